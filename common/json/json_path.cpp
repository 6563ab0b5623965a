#include "common/json/json_path.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

namespace berth::api {
namespace {

std::optional<std::size_t> index_of(const std::string& step) {
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(step.data(), step.data() + step.size(), index);
  return error == std::errc() && end == step.data() + step.size() ? std::optional(index) : std::nullopt;
}

template <class Value>
Value* child_of(Value& value, const std::string& step) {
  if (value.is_array()) {
    const std::optional<std::size_t> index = index_of(step);
    return index && *index < value.size() ? &value[*index] : nullptr;
  }
  const auto it = value.find(step);
  return it == value.end() ? nullptr : &*it;
}

}  // namespace

Result<Steps> parse_path(std::string_view text) {
  Steps steps;
  for (std::string_view rest = text; !rest.empty() || steps.empty();) {
    const bool is_bracketed = rest.starts_with('[');
    const bool is_joined = is_bracketed || steps.empty() || rest.starts_with('.');
    if (is_bracketed || !steps.empty()) rest.remove_prefix(1);
    const std::size_t end = is_bracketed ? rest.find(']') : std::min(rest.find_first_of(".[]"), rest.size());
    if (!is_joined || end == 0 || end == std::string_view::npos || std::ssize(steps) >= max_json_depth / 2)
      return fail(fmt::format("\"{:.200}\" is not a path such as spec.groups[0].template", text));
    steps.emplace_back(rest.substr(0, end));
    rest.remove_prefix(is_bracketed ? end + 1 : end);
  }
  return steps;
}

Steps steps_of(std::string_view text) { return text.empty() ? Steps() : parse_path(text).value_or(Steps()); }

Steps operator+(Steps first, const Steps& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

const Json& find_at(const Json& value, const Steps& steps) {
  static const Json null;
  const Json* here = &value;
  for (const std::string& step : steps) {
    here = child_of(*here, step);
    if (here == nullptr) return null;
  }
  return *here;
}

std::vector<const Json*> find_all(const Json& value, const Steps& steps) {
  std::vector<const Json*> found = {&value};
  for (const std::string& step : steps) {
    for (const Json* parent : std::exchange(found, {})) {
      if (step == "*" && parent->is_structured()) {
        for (const Json& child : *parent) found.push_back(&child);
      } else if (const Json* child = child_of(*parent, step)) {
        found.push_back(child);
      }
    }
  }
  return found;
}

Json& reach(Json& value, const Steps& steps) {
  Json* here = &value;
  for (const std::string& step : steps) {
    Json* child = child_of(*here, step);
    here = child != nullptr ? child : &make_at(*here, {step});
  }
  return *here;
}

void remove_at(Json& value, const Steps& steps) {
  Json* here = &value;
  for (std::size_t i = 0; here != nullptr && i + 1 < steps.size(); ++i) here = child_of(*here, steps[i]);
  if (here != nullptr && !steps.empty()) erase_at(*here, {steps.back()});
}

FieldPath field_path(const Steps& steps) {
  FieldPath path;
  for (const std::string& step : steps) path = index_of(step) || step.contains('.') ? path.key(step) : path / step;
  return path;
}

}  // namespace berth::api
