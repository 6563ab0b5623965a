#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/admission/model/node_fit.h"
#include "common/api/configuration.h"

namespace berth::agent {

struct Settings {
  api::Configuration configuration;
  /// Where the agent keeps its Lease.
  std::string own_namespace;
  /// False for one that only queues its cluster's own jobs.
  bool serves_a_hub = true;
  /// What the hub may run here; empty for all. Kinds are named as in `integrations.frameworks`, such as batch/job.
  std::vector<std::string> allowed_namespaces;
  std::vector<std::string> allowed_kinds;
  /// The program's version, and a word that is new at each start.
  std::string release;
  std::string instance;
  /// Whether an attempt's end is reported with how its pods ended and their last lines.
  bool keeps_evidence = false;
  /// Whether a job is refused while an object that its pods use is missing, and whether it may bring such objects.
  bool checks_needs = false;
  bool accepts_carried = false;
  /// Whether the hub may run commands in its jobs' pods, and connect to their ports.
  bool allows_exec = false;
  /// The ClusterQueue of the LocalQueues that the agent makes for the hub's jobs. Empty if it is to make none.
  std::string team_queue;
  /// Whether that ClusterQueue is to follow the Nodes, and the label whose values are its flavors.
  bool follows_nodes = false;
  std::string flavor_label;
  /// The node labels of the levels above the hostname, the widest first.
  std::vector<std::string> node_levels;
  /// The pools that an autoscaler grows, each with the most nodes that it may have in all.
  std::vector<admission::Growth> pools;
  /// False where jobs run as local processes.
  bool has_nodes = true;

  [[nodiscard]] bool allows_namespace(std::string_view name) const {
    return allowed_namespaces.empty() || std::ranges::count(allowed_namespaces, name) > 0;
  }
  [[nodiscard]] bool allows_kind(std::string_view name) const {
    return allowed_kinds.empty() || std::ranges::count(allowed_kinds, name) > 0;
  }
};

}  // namespace berth::agent
