#pragma once

#include <optional>
#include <vector>

#include "common/control/model/cluster_model.h"
#include "hub/workers/registry.h"

namespace berth::hub {

/// `quotaManagement: Automated`: divides the workers' quota among the federated ClusterQueues that lead to it, by their
/// shares, and keeps the result in each queue's `status.effectiveQuotas`.
///
/// A worker's flavor counts towards the manager's of the same name, or else towards the only one that its resource
/// group lists. A group that lists the flavor `default` and covers an accelerator also gets the flavors and
/// accelerators of the workers that follow their nodes. While a worker is away but not yet lost, quotas only grow.
class QuotaFollower {
 public:
  QuotaFollower(control::ClusterModel& model, Workers& workers, const Registry& registry)
      : model_(model), workers_(workers), registry_(registry) {}

  /// Something that the sums depend on may have changed.
  void notice();
  void step();
  [[nodiscard]] std::optional<Time> next_wake() const { return due_; }

 private:
  struct Claim;

  [[nodiscard]] Claim claim_of(const api::ClusterQueue& queue,
                               const std::vector<const control::LocalQueueName*>& servers);
  void learn(Claim& claim, api::ResourceGroup& group);
  /// Makes it if it is missing.
  [[nodiscard]] bool has_flavor(const protocol::NodeFlavor& flavor);
  static void divide_among(std::vector<Claim>& claims);
  void show(Claim& claim);
  void write(const api::ClusterQueue& queue, const api::ClusterQueueStatus& status);

  control::ClusterModel& model_;
  Workers& workers_;
  const Registry& registry_;
  std::optional<Time> due_;
};

}  // namespace berth::hub
