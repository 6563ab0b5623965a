#include "common/api/validation/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "common/api/names.h"
#include "common/json/fault_limit.h"

namespace berth::api {

void Findings::add(const FieldPath& path, std::string message) {
  if (errors_.size() < most_faults) errors_.push_back({path, std::move(message)});
}

void Findings::add(const FieldErrors& errors) {
  for (const FieldError& error : errors) add(error.path, error.message);
}

void Findings::add_of_schema(const FieldPath& path, std::string message) {
  if (errors_.size() < most_faults) errors_.push_back({path, std::move(message), true});
}

void Findings::check_qualified_name(std::string_view name, const FieldPath& path) {
  if (is_qualified_name(name)) return;
  add(path, fmt::format(R"("{:.320}" is not a valid name: use up to 63 letters, digits, '-', '_' and '.', )"
                        "starting and ending with a letter or digit, optionally after a domain and '/'",
                        name));
}

void Findings::check_label_value(std::string_view value, const FieldPath& path) {
  if (is_label_value(value)) return;
  add(path, fmt::format(R"("{:.320}" is not a valid label value: use up to 63 letters, digits, '-', '_' and '.', )"
                        "starting and ending with a letter or digit",
                        value));
}

void Findings::check_labels(const StringMap& labels, const FieldPath& path) {
  for (const auto& [key, value] : labels) {
    check_qualified_name(key, path);
    check_label_value(value, path);
  }
}

void Findings::check_annotations(const StringMap& annotations, const FieldPath& path) {
  constexpr std::size_t most_bytes = 262'144;
  std::size_t bytes = 0;
  for (const auto& [key, value] : annotations) {
    std::string lower = key;  // Unlike a label's, the domain of an annotation's key may have capitals.
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    check_qualified_name(lower, path);
    bytes += key.size() + value.size();
  }
  if (bytes > most_bytes) add(path, fmt::format("must have at most {} bytes in all, not {}", most_bytes, bytes));
}

void Findings::check_selector(const LabelSelector& selector, const FieldPath& path) {
  using enum SelectorOperator;
  check_labels(selector.match_labels, path / "matchLabels");
  for (std::size_t i = 0; i < selector.match_expressions.size(); ++i) {
    const auto& [key, test, values] = selector.match_expressions[i];
    const FieldPath here = (path / "matchExpressions")[i];
    check_qualified_name(key, here / "key");
    if (test == gt || test == lt) add(here / "operator", "must be In, NotIn, Exists or DoesNotExist");
    if ((test == in || test == not_in) && values.empty()) add(here / "values", "must not be empty for In and NotIn");
    if ((test == exists || test == does_not_exist) && !values.empty())
      add(here / "values", "must be empty for Exists and DoesNotExist");
    for (std::size_t j = 0; j < values.size(); ++j) check_label_value(values[j], (here / "values")[j]);
  }
}

void Findings::check_toleration_keys(const std::vector<Toleration>& tolerations, const FieldPath& path) {
  for (std::size_t i = 0; i < tolerations.size(); ++i) {
    if (!tolerations[i].key.empty()) check_qualified_name(tolerations[i].key, path[i] / "key");
  }
}

void Findings::check_not_negative(const Quantity& quantity, const FieldPath& path) {
  if (quantity.is_negative()) add(path, "must not be negative");
}

void Findings::check_first_use(std::set<std::string>& seen, const std::string& name, const FieldPath& path) {
  if (!seen.insert(name).second) add(path, fmt::format(R"("{}" appears twice)", name));
}

}  // namespace berth::api
