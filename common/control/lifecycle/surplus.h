#pragma once

#include "common/control/model/cluster_model.h"
#include "common/control/model/workload_snapshot.h"

/// What runs is charged, whoever has changed it: a resize, a webhook, or an operator that makes more pods than its job
/// asks for.
namespace berth::control {

/// Charges what the workload's live pods ask for beyond its admission, and evicts it if there is no room for that.
/// Call it after the entry's runner.
void charge_surplus(ClusterModel& model, const WorkloadSnapshot& snapshot);

/// How many pods the workload holds quota for.
[[nodiscard]] std::int64_t pods_held(const WorkloadSnapshot& snapshot);

}  // namespace berth::control
