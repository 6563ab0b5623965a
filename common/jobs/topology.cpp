#include "common/jobs/topology.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "common/api/names.h"
#include "common/jobs/fields.h"

namespace berth::jobs {
namespace {

namespace notes = api::annotations;
using Layers = std::vector<api::PodsetSliceRequiredTopologyConstraint>;

constexpr std::string_view layers_key = notes::podset_slice_required_topology_constraints;
constexpr std::size_t most_layers = 3;

std::optional<std::string> find(const api::StringMap& annotations, std::string_view key) {
  const auto it = annotations.find(std::string(key));
  return it == annotations.end() ? std::nullopt : std::optional(it->second);
}

/// Empty if the text is no such list.
Layers parse_layers(const std::string& text) {
  const Result<Json> list = parse_json(text);
  if (!list || !list->is_array() || list->size() > most_layers) return {};
  Layers layers;
  for (const Json& layer : *list) {
    if (int_at(layer, {"size"}) > std::numeric_limits<std::int32_t>::max()) return {};
    layers.push_back({string_at(layer, {"topology"}), count_at(layer, {"size"}, 0)});
  }
  return layers;
}

void check_level(const std::string& level, api::FieldPath path, api::FieldErrors& errors) {
  if (api::is_qualified_name(level)) return;
  errors.push_back({std::move(path), fmt::format("\"{}\" is not the key of a node label", level)});
}

void check_layers(const std::string& text, const api::FieldPath& path, api::FieldErrors& errors) {
  const Layers layers = parse_layers(text);
  if (layers.empty()) {
    errors.push_back(
        {path, R"(must be a JSON list of one to three layers, such as [{"topology": "example.com/rack", "size": 4}])"});
  }
  std::set<std::string> levels;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    check_level(layers[i].topology, path[i] / "topology", errors);
    if (!levels.insert(layers[i].topology).second)
      errors.push_back({path[i] / "topology", "is the level of an earlier layer"});
    if (layers[i].size < 1) {
      errors.push_back({path[i] / "size", "must be a whole number above 0"});
    } else if (i > 0 && layers[i - 1].size % layers[i].size != 0) {
      errors.push_back({path[i] / "size", fmt::format("must divide {}, the size before it", layers[i - 1].size)});
    }
  }
}

void check_slices(const api::StringMap& annotations, const api::FieldPath& path,
                  const api::Configuration& configuration, api::FieldErrors& errors) {
  const auto level = find(annotations, notes::podset_slice_required_topology);
  const auto size = find(annotations, notes::podset_slice_size);
  if (size.has_value() != level.has_value()) {
    errors.push_back({path.key(notes::podset_slice_size),
                      fmt::format("must be given together with {}", notes::podset_slice_required_topology)});
  } else if (size && parse_int32(*size).value_or(0) < 1) {
    errors.push_back({path.key(notes::podset_slice_size), fmt::format("\"{}\" is not a whole number above 0", *size)});
  }
  const auto layers = find(annotations, layers_key);
  if (!layers) return;
  if (!is_enabled(configuration, "TASMultiLayerTopology")) {
    errors.push_back({path.key(layers_key), "needs the feature gate TASMultiLayerTopology"});
  } else if (level || size) {
    errors.push_back({path.key(layers_key), "takes the place of a slice's level and size, so those must be left out"});
  }
  check_layers(*layers, path.key(layers_key), errors);
}

void check_group_name(const api::StringMap& annotations, const api::FieldPath& path,
                      const api::Configuration& configuration, api::FieldErrors& errors) {
  const auto name = find(annotations, notes::podset_group_name);
  if (!name) return;
  const auto refuse = [&](const char* why) { errors.push_back({path.key(notes::podset_group_name), why}); };
  if (!name->empty() && name->find_first_not_of("0123456789") == std::string::npos) refuse("must not be a number");
  if (!find(annotations, notes::podset_required_topology) && !find(annotations, notes::podset_preferred_topology))
    refuse("needs a required or a preferred topology");
  if (is_enabled(configuration, "TASGroupedPodSetSlicing")) return;
  if (find(annotations, notes::podset_slice_required_topology) || find(annotations, notes::podset_slice_size) ||
      find(annotations, layers_key)) {
    refuse("cannot go with slices, unless the feature gate TASGroupedPodSetSlicing is on");
  }
}

void check_slice_fits(const PodSetSource& source, const api::Configuration& configuration, api::FieldErrors& errors) {
  if (!source.pod_set.topology_request) return;
  const api::PodSetTopologyRequest& request = *source.pod_set.topology_request;
  const Layers& layers = request.podset_slice_required_topology_constraints;
  const std::int32_t size = layers.empty() ? request.pod_set_slice_size.value_or(0) : layers.front().size;
  if (size < 1) return;
  const std::int32_t count = source.pod_set.count;
  api::FieldPath path = source.annotations_path().key(layers.empty() ? notes::podset_slice_size : layers_key);
  if (size > count) {
    errors.push_back({std::move(path), fmt::format("a slice of {} is more than the {} pods", size, count)});
  } else if (count % size != 0 && !is_enabled(configuration, "TASPartialSlices")) {
    errors.push_back({std::move(path), fmt::format("{} pods do not make whole slices of {}, which needs the feature "
                                                   "gate TASPartialSlices",
                                                   count, size)});
  }
}

void check_groups(const std::vector<PodSetSource>& sources, api::FieldErrors& errors) {
  std::map<std::string, std::vector<const PodSetSource*>> groups;
  for (const PodSetSource& source : sources) {
    const auto& request = source.pod_set.topology_request;
    if (request && request->pod_set_group_name) groups[*request->pod_set_group_name].push_back(&source);
  }
  const auto level_of = [](const PodSetSource* source) {
    const api::PodSetTopologyRequest request = source->pod_set.topology_request.value_or(api::PodSetTopologyRequest{});
    return std::pair(request.required, request.preferred);
  };
  for (const auto& [name, members] : groups) {
    for (const PodSetSource* member : members) {
      const api::FieldPath path = member->annotations_path();
      if (members.size() != 2 || (members[0]->pod_set.count != 1 && members[1]->pod_set.count != 1)) {
        errors.push_back({path.key(notes::podset_group_name),
                          fmt::format("group \"{}\" must be two pod sets, one of them a single pod", name)});
      }
      if (members.size() == 2 && level_of(members[0]) != level_of(members[1]))
        errors.push_back({path, fmt::format("both pod sets of group \"{}\" must ask for the same topology", name)});
    }
  }
}

}  // namespace

std::optional<api::PodSetTopologyRequest> topology_request_of(const api::StringMap& annotations) {
  if (annotations.empty()) return std::nullopt;
  api::PodSetTopologyRequest request{.required = find(annotations, notes::podset_required_topology)};
  if (!request.required) request.preferred = find(annotations, notes::podset_preferred_topology);
  if (request.required || request.preferred) {
    request.pod_set_group_name = find(annotations, notes::podset_group_name);
  } else {
    request.unconstrained = parse_bool(api::value_of(annotations, notes::podset_unconstrained_topology));
  }
  const auto level = find(annotations, notes::podset_slice_required_topology);
  const auto size = parse_int32(api::value_of(annotations, notes::podset_slice_size));
  if (const auto layers = find(annotations, layers_key)) {
    request.podset_slice_required_topology_constraints = parse_layers(*layers);
  } else if (level && size > 0) {
    request.pod_set_slice_required_topology = level;
    request.pod_set_slice_size = size;
  }
  if (request == api::PodSetTopologyRequest{}) return std::nullopt;
  return request;
}

api::FieldErrors validate_topology(const api::StringMap& annotations, const api::FieldPath& path,
                                   const api::Configuration& configuration) {
  api::FieldErrors errors;
  if (annotations.empty() || !is_enabled(configuration, "TopologyAwareScheduling")) return errors;
  for (const std::string_view key :
       {notes::podset_required_topology, notes::podset_preferred_topology, notes::podset_slice_required_topology}) {
    if (const auto level = find(annotations, key)) check_level(*level, path.key(key), errors);
  }
  const std::array modes = {notes::podset_required_topology, notes::podset_preferred_topology,
                            notes::podset_unconstrained_topology};
  if (std::ranges::count_if(modes, [&](std::string_view key) { return find(annotations, key).has_value(); }) > 1)
    errors.push_back({path, "may ask for only one of a required, a preferred and an unconstrained topology"});
  if (const auto text = find(annotations, notes::podset_unconstrained_topology)) {
    const std::optional<bool> value = parse_bool(*text);
    if (!value || (!*value && is_enabled(configuration, "TASRejectFalseUnconstrainedTopology")))
      errors.push_back({path.key(notes::podset_unconstrained_topology), "must be \"true\", or be left out"});
  }
  check_slices(annotations, path, configuration, errors);
  check_group_name(annotations, path, configuration, errors);
  return errors;
}

api::FieldErrors validate_topology(const std::vector<PodSetSource>& sources, const api::Configuration& configuration) {
  api::FieldErrors errors;
  if (!is_enabled(configuration, "TopologyAwareScheduling")) return errors;
  for (const PodSetSource& source : sources) {
    const api::StringMap& annotations = source.pod_set.template_.metadata.annotations;
    if (annotations.empty()) continue;
    std::ranges::move(validate_topology(annotations, source.annotations_path(), configuration),
                      std::back_inserter(errors));
    check_slice_fits(source, configuration, errors);
  }
  check_groups(sources, errors);
  return errors;
}

}  // namespace berth::jobs
