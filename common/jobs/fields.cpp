#include "common/jobs/fields.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>

#include "common/api/codec.h"
#include "common/jobs/topology.h"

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
  auto& gates = pod_spec["schedulingGates"].get_ref<Json::array_t&>();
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

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text;
}

std::int32_t count_at(const Json& value, JsonPath path, std::int32_t otherwise) {
  return as_count(int_at(value, path).value_or(otherwise));
}

std::int32_t times(std::int32_t one, std::int32_t other) { return as_count(std::int64_t{one} * other); }

std::int32_t pods_of_job(const Json& spec) {
  const std::int32_t parallelism = count_at(spec, {"parallelism"}, 1);
  return std::min(parallelism, count_at(spec, {"completions"}, parallelism));
}

PodSetSource& PodSetReader::read(const std::string& name, std::int32_t count, api::Steps place) {
  const Json& pod_template = api::find_at(job_, place);
  return add(name, count, std::move(place), pod_template);
}

PodSetSource& PodSetReader::read(const std::string& name, std::int32_t count, api::Steps place, Json pod_template) {
  PodSetSource& source = add(name, count, std::move(place), pod_template);
  source.derived = std::make_shared<const Json>(std::move(pod_template));
  return source;
}

PodSetSource& PodSetReader::add(const std::string& name, std::int32_t count, api::Steps place,
                                const Json& pod_template) {
  PodSetSource& source = sources_.emplace_back();
  source.place = std::move(place);
  source.pod_set.name = lower_case(name);
  source.pod_set.count = count;
  if (auto decoded = api::decode<api::PodTemplate>(pod_template)) {
    source.pod_set.template_ = std::move(*decoded);
    source.pod_set.topology_request = topology_request_of(source.pod_set.template_.metadata.annotations);
  } else {
    const api::FieldPath path = api::field_path(source.place);
    for (const api::FieldError& error : decoded.error())
      refuse(error.path.str().empty() ? path : path / error.path.str(), error.message);
  }
  return source;
}

PodSetSources PodSetReader::finish() {
  if (sources_.empty() && errors_.empty()) refuse(api::FieldPath("spec"), "has no pod template");
  if (!errors_.empty()) return std::unexpected(std::move(errors_));
  return std::move(sources_);
}

void index_pods(api::PodSet& pod_set, std::string_view label) {
  if (label.empty()) return;
  if (!pod_set.topology_request) pod_set.topology_request.emplace();
  pod_set.topology_request->pod_index_label = label;
}

void index_groups(api::PodSet& pod_set, std::string_view label, std::int32_t groups) {
  if (label.empty()) return;
  if (!pod_set.topology_request) pod_set.topology_request.emplace();
  pod_set.topology_request->sub_group_index_label = label;
  pod_set.topology_request->sub_group_count = groups;
}

}  // namespace berth::jobs
