#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/control/model/workload_entry.h"

namespace berth::control {

/// What the status of a workload that runs on a worker says about the fleet.
struct PlacementStatus {
  /// This field and the next are of the latest attempt, and stay when that is over.
  std::string attempt;
  ClusterName cluster;
  std::string message;
  /// Absent where an outside dispatcher writes the list.
  std::optional<std::vector<std::string>> nominated;
  /// While an attempt is under way: its flavors on the worker, and whether it could go to a cluster where it has not
  /// failed.
  std::vector<std::string> flavors;
  bool has_untried_clusters = false;
};

/// The hub's part of each workload's status. Empty on a worker.
class Placements {
 public:
  /// Null for a workload that has nothing to say about the fleet. The pointer lasts until `erase`.
  [[nodiscard]] const PlacementStatus* find(const WorkloadEntry& entry) const {
    const auto it = statuses_.find(&entry);
    return it == statuses_.end() ? nullptr : &it->second;
  }
  /// Makes an empty status if there is none.
  PlacementStatus& edit(const WorkloadEntry& entry) { return statuses_[&entry]; }
  void erase(const WorkloadEntry& entry) { statuses_.erase(&entry); }

 private:
  std::unordered_map<const WorkloadEntry*, PlacementStatus> statuses_;
};

}  // namespace berth::control
