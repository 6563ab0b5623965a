#pragma once
#include "common/control/model/cluster_model.h"

namespace berth::control {

/// Starts a local job when it is admitted, and stops it and takes back what was added when it is not.
void run_locally(ClusterModel& model, WorkloadSnapshot& snapshot);

}  // namespace berth::control
