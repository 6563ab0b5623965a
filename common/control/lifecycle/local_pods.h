#pragma once

#include "common/control/model/cluster_model.h"
#include "common/control/model/workload_snapshot.h"

/// Holding a local job against its pods, as the census has them.
namespace berth::control {

/// Has the census follow the job's pods from its first admission on, and tells the ledger how they stand. Absent while
/// the job can have none.
std::optional<PodsId> follow_local_pods(ClusterModel& model, const WorkloadSnapshot& snapshot);

}  // namespace berth::control
