#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/base/time.h"
#include "common/json/json.h"

namespace berth::control {

/// How far a job has come with its dependencies. Its Workload has this as an annotation, so that what has been met
/// stays met whatever becomes of the parents, the process or the database.
struct ChainProgress {
  /// Of the job's annotations. An edit begins anew.
  std::uint32_t digest = 0;
  /// When it began to wait.
  Time since;
  /// By their places among its dependencies.
  std::set<std::size_t> met;
  /// Where the job that it must stay with last ran, as in `JobFacts`.
  std::optional<std::string> cluster;

  bool operator==(const ChainProgress&) const = default;
};

[[nodiscard]] std::uint32_t digest_of_dependencies(const Json& job);

/// The stored form. Fields may be added, but none renamed.
[[nodiscard]] std::string encode(const ChainProgress& progress);
/// Absent if the text is none that `encode` gives.
[[nodiscard]] std::optional<ChainProgress> decode_progress(std::string_view text);

}  // namespace berth::control
