#pragma once

#include <optional>

#include "common/control/model/cluster_model.h"

namespace berth::control {

/// What keeps a workload that holds no quota out of its queue, apart from what the engine sees for itself.
[[nodiscard]] std::optional<Reason> obstacle(ClusterModel& model, const WorkloadSnapshot& snapshot);

/// Tells the engine of the workload as it now stands, and whether anything keeps it out of its queue.
void tell_engine(ClusterModel& model, const WorkloadSnapshot& snapshot);

/// Why the workload's job and its queue disagree on where it is to run, if they do. `managedBy` cannot be changed,
/// so only submitting the job again mends this.
[[nodiscard]] std::optional<Reason> misrouting(const ClusterModel& model, const WorkloadSnapshot& snapshot);

[[nodiscard]] Eviction overtime_eviction(const api::Workload& workload);

/// For a workload that is inactive, or that a DeactivationTarget condition is about to make so.
[[nodiscard]] Eviction deactivation_of(const WorkloadSnapshot& snapshot);

/// For a workload that holds quota: admits it when its checks have passed, and evicts it when it is deleted or
/// deactivated, its queue drains, a check fails or its time is up.
void enforce_rules(ClusterModel& model, WorkloadSnapshot& snapshot);

}  // namespace berth::control
