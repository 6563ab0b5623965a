#pragma once

#include "common/control/model/workload_snapshot.h"

namespace berth::control {

/// Makes the job an owner of the Workload, or for a group each of its pods, and labels the Workload as theirs. With
/// `blocks_deletion` a foreground deletion of the job waits for the Workload.
void claim_workload(const WorkloadSnapshot& snapshot, Json& workload, bool blocks_deletion = true);

}  // namespace berth::control
