#pragma once

#include "common/control/model/workload_snapshot.h"

namespace berth::control {

class ClusterModel;

/// For a job of this cluster whose reservation was found at a start: leaves out of its admission the time in which
/// this process was away, and the job had yet to be started or had been stopped already.
void discount_outage(ClusterModel& model, const WorkloadSnapshot& snapshot);

}  // namespace berth::control
