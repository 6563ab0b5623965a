#pragma once

#include <optional>

#include "common/control/model/cluster_model.h"
#include "hub/federation/registry.h"

namespace berth::hub {

/// `quotaManagement: Automated`: keeps the nominal quotas of a federated ClusterQueue at the sum of its workers'.
///
/// A worker's flavor counts towards the manager's of the same name, or else towards the only one of its resource
/// group. While a worker is away but not yet lost, quotas only grow.
class QuotaFollower {
 public:
  QuotaFollower(control::ClusterModel& model, Workers& workers, const Registry& registry)
      : model_(model), workers_(workers), registry_(registry) {}

  /// Something that the sums depend on may have changed.
  void notice();
  void step();
  [[nodiscard]] std::optional<Time> next_wake() const { return due_; }

 private:
  void follow(const api::ClusterQueue& queue);

  control::ClusterModel& model_;
  Workers& workers_;
  const Registry& registry_;
  std::optional<Time> due_;
};

}  // namespace berth::hub
