#pragma once

#include "common/control/model/cluster_model.h"

namespace berth::control {

/// Sends the next write to a Workload that has come to rest for this step: its status, or once that is up to date, the
/// removal of its finalizer or its deletion after its time of retention. A write that nobody waits for is put off.
void write_workload(ClusterModel& model, const WorkloadSnapshot& snapshot);

}  // namespace berth::control
