#pragma once

#include "common/control/model/cluster_model.h"

namespace berth::control {

/// Gives back the quota of the pods that the job no longer needs by `status`, which may be a worker's.
void reclaim(ClusterModel& model, WorkloadEntry& entry, const jobs::Adapter& adapter, const Json& job,
             const Json& status);

}  // namespace berth::control
