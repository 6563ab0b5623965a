#pragma once

#include <optional>

#include "common/control/model/cluster_model.h"
#include "worker-agent/offers/settings.h"

namespace berth::agent {

/// Keeps the ClusterQueue `Settings::team_queue`, and its flavors, in step with what the cluster's Nodes can allocate.
/// Each value of the flavor label is a flavor, and nodes without it are the flavor `default`.
class NodeQuota {
 public:
  /// Does nothing at all unless the settings ask for it.
  NodeQuota(control::ClusterModel& model, const Settings& settings);

  void notice(const api::ObjectKey& key);
  void step();
  [[nodiscard]] std::optional<Time> next_wake() const { return due_; }

 private:
  /// What a Node adds to its flavor.
  struct Contribution {
    std::string label_value;
    api::ResourceList allocatable;
    /// Those that keep pods off for good.
    std::vector<api::Taint> taints;

    bool operator==(const Contribution&) const = default;
  };

  /// Says whether they all exist.
  bool make_flavors(const std::map<std::string, Contribution>& flavors);
  void keep_queue(const std::map<std::string, Contribution>& flavors);

  control::ClusterModel& model_;
  const Settings& settings_;
  std::map<std::string, Contribution> nodes_;
  std::optional<Time> due_;
  bool has_warned_ = false;
};

}  // namespace berth::agent
