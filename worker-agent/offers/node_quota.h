#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/control/model/cluster_model.h"
#include "common/protocol/messages.h"
#include "worker-agent/offers/settings.h"

namespace berth::agent {

/// Keeps the ClusterQueue `Settings::team_queue`, and its flavors, in step with what the cluster's Nodes can allocate,
/// and has the engine place that queue's pods on them.
class NodeQuota {
 public:
  /// It writes nothing unless the settings ask for it.
  NodeQuota(control::ClusterModel& model, const Settings& settings);

  void notice(const api::ObjectKey& key);
  void step();
  [[nodiscard]] std::optional<Time> next_wake() const { return due_; }
  /// A sentence for each sort of node or resource that jobs cannot have.
  [[nodiscard]] const std::vector<std::string>& omissions() const { return omissions_; }
  [[nodiscard]] const protocol::NodeSorts& sorts() const { return sorts_; }

 private:
  /// What matters of a Node.
  struct Member {
    std::string flavor;
    /// The label that names its flavor, if it has one.
    api::StringMap flavor_label;
    /// Only to notice a change. The engine has the labels.
    std::size_t labels_hash = 0;
    api::ResourceList allocatable;
    /// Those that keep pods off for good.
    std::vector<api::Taint> taints;
    /// By declared pool: whether it is one of that pool's.
    std::vector<bool> pools;
    /// Why it takes no jobs, as the end of a sentence. Empty if it does.
    std::string obstacle;
    bool operator==(const Member&) const = default;
  };
  struct Sum {
    api::ResourceFlavorSpec spec;
    api::ResourceList allocatable;
  };
  using Sums = std::map<std::string, Sum>;

  [[nodiscard]] Member member_of(const api::Node& node) const;
  [[nodiscard]] std::vector<admission::Growth> growth() const;
  [[nodiscard]] Sums sum_up(const std::vector<admission::Growth>& growth);
  [[nodiscard]] std::vector<protocol::NodeSort> sort_nodes(const std::vector<admission::Growth>& growth) const;
  /// Says whether they all exist.
  bool make_flavors(const Sums& flavors);
  void keep_queue(const Sums& flavors);

  control::ClusterModel& model_;
  const Settings& settings_;
  std::vector<std::string> flavor_labels_;
  std::map<std::string, Member> nodes_;
  std::vector<std::string> omissions_;
  protocol::NodeSorts sorts_;
  std::optional<Time> due_;
  bool has_warned_ = false;
};

}  // namespace berth::agent
