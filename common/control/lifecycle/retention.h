#pragma once
#include "common/control/model/cluster_model.h"

namespace berth::control {

/// Applies `objectRetentionPolicies`: deletes a Workload that finished long enough ago, or the job of one that Berth
/// deactivated. The Workload must exist, and its status must be up to date.
void enforce_retention(ClusterModel& model, const WorkloadSnapshot& snapshot);

}  // namespace berth::control
