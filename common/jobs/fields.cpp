#include "common/jobs/fields.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

#include "common/api/codec.h"
#include "common/api/names.h"

namespace berth::jobs {
namespace {

namespace notes = api::annotations;

std::optional<api::PodSetTopologyRequest> read_topology_request(const api::StringMap& annotations,
                                                                const api::FieldPath& path, api::FieldErrors& errors) {
  const auto find = [&](std::string_view key) -> std::optional<std::string> {
    const auto it = annotations.find(std::string(key));
    return it == annotations.end() ? std::nullopt : std::optional(it->second);
  };
  api::PodSetTopologyRequest request{.required = find(notes::podset_required_topology),
                                     .preferred = find(notes::podset_preferred_topology),
                                     .pod_set_slice_required_topology = find(notes::podset_slice_required_topology)};
  if (const auto text = find(notes::podset_unconstrained_topology)) {
    request.unconstrained = parse_bool(*text);
    if (request.unconstrained != true) {
      errors.push_back({path.key(notes::podset_unconstrained_topology), "must be \"true\", or be left out"});
    }
  }
  if (std::ranges::count(
          std::array{request.required.has_value(), request.preferred.has_value(), request.unconstrained.has_value()},
          true) > 1) {
    errors.push_back({path, "may ask for only one of a required, a preferred and an unconstrained topology"});
  }
  const auto size = find(notes::podset_slice_size);
  if (size) request.pod_set_slice_size = parse_int32(*size);
  if (size.has_value() != request.pod_set_slice_required_topology.has_value()) {
    errors.push_back({path.key(notes::podset_slice_size),
                      fmt::format("must be given together with {}", notes::podset_slice_required_topology)});
  } else if (size && request.pod_set_slice_size.value_or(0) < 1) {
    errors.push_back({path.key(notes::podset_slice_size), fmt::format("\"{}\" is not a whole number above 0", *size)});
  }
  if (request.required || request.preferred) request.pod_set_group_name = find(notes::podset_group_name);
  if (request == api::PodSetTopologyRequest{}) return std::nullopt;
  return request;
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

std::optional<std::int32_t> parse_int32(std::string_view text) {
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

api::PodSet read_pod_set(const Json& pod_template, const api::FieldPath& path, api::FieldErrors& errors) {
  auto decoded = api::decode<api::PodTemplate>(pod_template);
  if (!decoded) {
    for (const api::FieldError& error : decoded.error()) {
      errors.push_back({error.path.str().empty() ? path : path / error.path.str(), error.message});
    }
    return {};
  }
  api::PodSet pod_set{.template_ = std::move(*decoded)};
  if (!pod_set.template_.metadata.annotations.empty()) {
    pod_set.topology_request =
        read_topology_request(pod_set.template_.metadata.annotations, path / "metadata" / "annotations", errors);
  }
  return pod_set;
}

}  // namespace berth::jobs
