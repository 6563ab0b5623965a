#include "common/jobs/fields.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>

namespace berth::jobs {
namespace {

std::int32_t as_count(std::int64_t number) {
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(number, 0, std::numeric_limits<std::int32_t>::max()));
}

const Json& find_item(const Json& list, auto is_wanted) {
  static const Json null;
  const auto it = std::ranges::find_if(list, is_wanted);
  return it == list.end() ? null : *it;
}

}  // namespace

const std::string& label(const Json& object, std::string_view key) {
  return string_at(object, {"metadata", "labels", key});
}

const std::string& annotation(const Json& object, std::string_view key) {
  return string_at(object, {"metadata", "annotations", key});
}

api::FieldPath label_path(std::string_view key) { return api::FieldPath("metadata.labels").key(key); }

api::FieldPath annotation_path(std::string_view key) { return api::FieldPath("metadata.annotations").key(key); }

const std::string& name_of(const Json& object) { return string_at(object, {"metadata", "name"}); }

const std::string& namespace_of(const Json& object) { return string_at(object, {"metadata", "namespace"}); }

const Json& controller_of(const Json& object) {
  return find_item(array_at(object, {"metadata", "ownerReferences"}),
                   [](const Json& owner) { return bool_at(owner, {"controller"}) == true; });
}

const Json& true_condition(const Json& status, std::string_view type) {
  return find_item(array_at(status, {"conditions"}), [&](const Json& condition) {
    return string_at(condition, {"type"}) == type && string_at(condition, {"status"}) == "True";
  });
}

void drop_dependencies(Json& object) {
  for (const std::string_view name : {api::annotations::after, api::annotations::same_cluster_as})
    erase_at(object, {"metadata", "annotations", name});
}

bool has_gate(const Json& pod_spec, std::string_view gate) {
  return std::ranges::any_of(array_at(pod_spec, {"schedulingGates"}),
                             [&](const Json& item) { return string_at(item, {"name"}) == gate; });
}

void add_gate(Json& pod_spec, std::string_view gate) {
  if (has_gate(pod_spec, gate)) return;
  Json gates = array_at(pod_spec, {"schedulingGates"});
  gates.push_back({{"name", gate}});
  make_at(pod_spec, {"schedulingGates"}) = std::move(gates);
}

void remove_gate(Json& pod_spec, std::string_view gate) {
  if (!has_gate(pod_spec, gate)) return;
  auto& gates = items_of(pod_spec["schedulingGates"]);
  std::erase_if(gates, [&](const Json& item) { return string_at(item, {"name"}) == gate; });
  if (gates.empty()) pod_spec.erase("schedulingGates");
}

std::optional<std::int32_t> parse_int32(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<bool> parse_bool(std::string_view text) {
  constexpr std::string_view yes[] = {"true", "True", "TRUE", "t", "T", "1"};
  constexpr std::string_view no[] = {"false", "False", "FALSE", "f", "F", "0"};
  if (std::ranges::count(yes, text) > 0) return true;
  if (std::ranges::count(no, text) > 0) return false;
  return std::nullopt;
}

std::int32_t count_at(const Json& value, JsonPath path, std::int32_t otherwise) {
  return as_count(int_at(value, path).value_or(otherwise));
}

std::int32_t times(std::int32_t one, std::int32_t other) { return as_count(std::int64_t{one} * other); }

std::int32_t pods_of_job(const Json& spec) {
  const std::int32_t parallelism = count_at(spec, {"parallelism"}, 1);
  return std::min(parallelism, count_at(spec, {"completions"}, parallelism));
}

}  // namespace berth::jobs
