#pragma once
#include "common/control/model/cluster_model.h"

namespace berth::control {

/// Logs each ClusterQueue with its usage, its waiting workloads in their order, and those that hold its quota.
void dump_queues(ClusterModel& model);

}  // namespace berth::control
