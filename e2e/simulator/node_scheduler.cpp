#include "e2e/simulator/node_scheduler.h"

#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "e2e/simulator/manifests.h"

namespace berth::simulator {

void NodeScheduler::add_node(const std::string& name, const std::string& flavor, int cpus) {
  nodes_[name] = {{{"gpu", flavor}, {std::string(api::labels::hostname), name}}, std::int64_t{1000} * cpus};
  Json node = manifest(api::kinds::node, name);
  node["metadata"]["labels"] = nodes_[name].labels;
  server_.create(node);
  Json patch = R"({"status": {"conditions": [{"type": "Ready", "status": "True"}]}})"_json;
  patch["status"]["allocatable"] = {
      {"cpu", std::to_string(cpus)}, {"nvidia.com/gpu", std::to_string(cpus)}, {"pods", "110"}};
  server_.patch(key_of(node), patch);
}

std::string NodeScheduler::take(const api::PodSpec& pod, std::int64_t millicores) {
  const std::optional<api::NodeSelector>& required = pod.affinity.node_affinity.required;
  auto best = nodes_.end();
  for (auto it = nodes_.begin(); it != nodes_.end(); ++it) {
    const auto& [name, node] = *it;
    if (node.free >= millicores && api::has_labels(node.labels, pod.node_selector) &&
        (!required || matches(*required, node.labels, name)) && (best == nodes_.end() || node.free > best->second.free))
      best = it;
  }
  if (best == nodes_.end()) return "";
  best->second.free -= millicores;
  return best->first;
}

void NodeScheduler::give_back(const std::string& node, std::int64_t millicores) {
  if (const auto it = nodes_.find(node); it != nodes_.end()) it->second.free += millicores;
}

}  // namespace berth::simulator
