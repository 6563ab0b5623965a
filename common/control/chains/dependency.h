#pragma once

#include <cstdint>
#include <expected>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/kinds.h"
#include "common/api/selectors.h"
#include "common/json/field_error.h"

namespace berth::control {

/// What must have become of a job's parents. `started` is what `berth.dev/same-cluster-as` waits for.
enum class Need : std::uint8_t { succeeded, failed, ended, started };
[[nodiscard]] std::string_view name_of(Need need);

/// One thing that a job waits for: the job of a name, or the jobs that a selector matches.
struct Dependency {
  Need need = Need::succeeded;
  /// Empty for a selector.
  std::string name;
  /// As it was written. Empty for any kind.
  std::string kind;
  api::LabelSelector selector;
  /// How many jobs the selector must match. Zero if that was not said.
  std::int32_t count = 0;

  [[nodiscard]] bool is_named() const { return !name.empty(); }
  [[nodiscard]] bool takes(const api::Kind& candidate) const;
  [[nodiscard]] bool matches(const api::ObjectKey& job, const api::StringMap& labels) const;
  /// As people write it: `sweep=lr`.
  [[nodiscard]] std::string selector_text() const;
  /// As a clause of the annotation. Equal for dependencies that mean the same.
  [[nodiscard]] std::string text() const;
  /// For a sentence: `train`, `RayJob tune` or `the jobs with "sweep=lr"`.
  [[nodiscard]] std::string subject() const;
};

using Dependencies = std::vector<Dependency>;

inline constexpr std::size_t most_dependencies = 100;
inline constexpr std::size_t longest_dependency_text = 32'768;

/// Whether it has either annotation, and is no copy of a job that has waited elsewhere.
[[nodiscard]] bool has_dependencies(const Json& job);
/// Those of `berth.dev/after` in their order, and then that of `berth.dev/same-cluster-as`.
[[nodiscard]] std::expected<Dependencies, api::FieldError> read_dependencies(const Json& job);
/// Sets both annotations so that they read back as these.
void write_dependencies(std::span<const Dependency> dependencies, api::StringMap& annotations);
/// The annotation in which such a dependency is written.
[[nodiscard]] std::string_view annotation_of(Need need);

}  // namespace berth::control
