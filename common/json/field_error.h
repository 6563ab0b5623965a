#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::api {

/// A place in an object as Kubernetes writes it: `spec.podSets[0].template.spec.overhead[cpu]`.
class FieldPath {
 public:
  FieldPath() = default;
  explicit FieldPath(std::string text) : text_(std::move(text)) {}

  [[nodiscard]] FieldPath operator/(std::string_view field) const;
  [[nodiscard]] FieldPath operator[](std::size_t index) const;
  /// An entry of a map.
  [[nodiscard]] FieldPath key(std::string_view key) const;
  [[nodiscard]] const std::string& str() const { return text_; }
  bool operator==(const FieldPath&) const = default;

 private:
  std::string text_;
};

struct FieldError {
  FieldPath path;
  std::string message;
  /// Kueue has the rule in its CRD, so that its API server answers Invalid, where a webhook answers Forbidden.
  bool is_of_schema = false;
  bool operator==(const FieldError&) const = default;
};

using FieldErrors = std::vector<FieldError>;

/// `path: message`.
[[nodiscard]] std::string describe(const FieldError& error);
/// The first twenty on one line, and a count of the rest.
[[nodiscard]] std::string describe(const FieldErrors& errors);

}  // namespace berth::api
