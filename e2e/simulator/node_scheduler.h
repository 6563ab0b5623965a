#pragma once

#include <map>
#include <string>

#include "common/api/pod.h"
#include "e2e/simulator/api_server.h"

namespace berth::simulator {

/// Nodes with a number of CPUs, and a scheduler for them. Like kube-scheduler by default, it spreads: a pod goes to the
/// emptiest node that its selectors allow.
class NodeScheduler {
 public:
  explicit NodeScheduler(ApiServer& server) : server_(server) {}

  /// Its flavor is its label `gpu`. It has a GPU for each CPU, which this scheduler does not count.
  void add_node(const std::string& name, const std::string& flavor, int cpus);
  [[nodiscard]] bool has_nodes() const { return !nodes_.empty(); }

  /// Takes room on a node for the pod. Empty if none has it.
  [[nodiscard]] std::string take(const api::PodSpec& pod, std::int64_t millicores);
  void give_back(const std::string& node, std::int64_t millicores);

 private:
  struct Node {
    api::StringMap labels;
    std::int64_t free = 0;
  };

  ApiServer& server_;
  std::map<std::string, Node> nodes_;
};

}  // namespace berth::simulator
