#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/api/workload.h"
#include "common/json/json.h"
#include "common/protocol/pod_state.h"

namespace berth::control {

/// Which of a cluster's nodes are lost, and which keep failing jobs and are therefore avoided.
class NodeRoster {
 public:
  /// A node is avoided once so many different jobs have failed on it, lately and with no success between.
  static constexpr std::size_t failures_to_avoid = 3;
  static constexpr Duration failure_memory = std::chrono::hours(1);
  static constexpr Duration avoidance = std::chrono::minutes(30);
  /// And no more than a quarter of the nodes of one size, and never the last of them. A fault that seems to be on many
  /// nodes is more likely in the jobs, and the cluster must go on working.
  static constexpr std::size_t most_avoided = 10;

  /// `node` is null for one that is gone. Says whether it has become lost, or has come back.
  bool apply(const std::string& name, const Json* node);
  void note_listed() { is_listed_ = true; }

  /// False only for a home that is known to have no nodes, such as that of an agent which runs processes.
  [[nodiscard]] bool may_run_pods() const { return !is_listed_ || !nodes_.empty(); }
  /// The cluster has lost touch with it.
  [[nodiscard]] bool is_unreachable(const std::string& name) const;
  /// It is unreachable, or no longer exists.
  [[nodiscard]] bool is_lost(const std::string& name) const;

  /// Failures with the same `witness` count as one.
  void note_failure(const std::string& node, const std::string& witness, std::string what, Time now);
  void note_success(const std::string& node) { failures_.erase(node); }
  void clear(const std::string& node);
  void expire(Time now);
  [[nodiscard]] std::optional<Time> next_expiry() const;

  [[nodiscard]] const std::vector<protocol::AvoidedNode>& avoided() const { return avoided_; }
  [[nodiscard]] bool is_avoided(const std::string& node) const;
  /// As many of the nodes that are avoided, and of `more`, as the pod sets can do without. The last of `more` go first.
  [[nodiscard]] std::vector<std::string> to_avoid(std::span<const std::string> more,
                                                  std::span<const api::PodSet> pod_sets) const;
  /// The nodes that have begun or ceased to be avoided.
  [[nodiscard]] std::set<std::string> take_changed() { return std::exchange(changed_, {}); }

 private:
  struct Node {
    /// A digest of its CPUs and devices.
    std::size_t size = 0;
    bool is_unreachable = false;
    std::string cleared;
    /// Of a node that takes pods: its labels, taints and allocatable resources.
    std::optional<api::Node> usable;
  };

  std::map<std::string, Node> nodes_;
  bool is_listed_ = false;
  /// By node and witness.
  std::map<std::string, std::map<std::string, Time>> failures_;
  std::vector<protocol::AvoidedNode> avoided_;
  std::set<std::string> changed_;
};

}  // namespace berth::control
