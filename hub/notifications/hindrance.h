#pragma once

#include <functional>
#include <string>

#include "common/control/model/cluster_model.h"

namespace berth::notifications {

/// Why no worker could ever hold a waiting job; else empty. Workers are offered only a job that has global quota, so
/// the model alone does not know. It may be slow.
using FleetCheck = std::function<std::string(const control::WorkloadEntry&)>;

/// Whether the job holds quota while its pods are known not to run, or cannot be admitted until someone acts. Waiting
/// for quota or for other jobs is no hindrance.
[[nodiscard]] bool is_hindered(const control::ClusterModel& model, const control::WorkloadEntry& entry);
/// For a job that is hindered. It may have to unpack the Workload.
[[nodiscard]] Reason hindrance_of(const control::ClusterModel& model, const control::WorkloadEntry& entry);

}  // namespace berth::notifications
