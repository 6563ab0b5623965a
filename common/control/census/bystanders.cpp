#include "common/control/census/bystanders.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace berth::control {
namespace {

bool has_queueing_key(const Json& map) {
  return map.is_object() && std::ranges::any_of(map.get_ref<const Json::object_t&>(), [](const auto& pair) {
           return pair.first.contains("kueue.x-k8s.io/") || pair.first.contains("berth.dev/");
         });
}

Json part_of(const Json& object, std::initializer_list<std::string_view> fields) {
  Json part = Json::object();
  for (const std::string_view field : fields) {
    if (const Json& value = at(object, {field}); !value.is_null()) make_at(part, {field}) = value;
  }
  return part;
}

/// Who owns it, and what it takes of which node.
Json trimmed_pod(const Json& pod) {
  Json part = part_of(pod, {"apiVersion", "kind"});
  part["metadata"] = part_of(at(pod, {"metadata"}),
                             {"name", "namespace", "uid", "resourceVersion", "deletionTimestamp", "ownerReferences"});
  part["spec"] = part_of(at(pod, {"spec"}), {"nodeName", "overhead", "resources"});
  for (const char* field : {"initContainers", "containers"}) {
    for (const Json& container : array_at(pod, {"spec", field}))
      part["spec"][field].push_back(part_of(container, {"resources", "restartPolicy"}));
  }
  part["status"] = part_of(at(pod, {"status"}), {"phase"});
  return part;
}

Json trimmed_node(const Json& node) {
  Json part = part_of(node, {"apiVersion", "kind", "metadata", "spec"});
  part["status"] = part_of(at(node, {"status"}), {"allocatable", "capacity", "conditions"});
  return part;
}

}  // namespace

std::optional<Change> trimmed(const Change& change) {
  const bool is_node = change.key.kind == &api::kinds::node;
  if (change.is_removal || !change.object || (!is_node && change.key.kind != &api::kinds::pod)) return std::nullopt;
  const Json& object = *change.object;
  if (!is_node && (has_queueing_key(at(object, {"metadata", "labels"})) ||
                   has_queueing_key(at(object, {"metadata", "annotations"}))))
    return std::nullopt;
  return Change{change.key, std::make_shared<const Json>(is_node ? trimmed_node(object) : trimmed_pod(object))};
}

}  // namespace berth::control
