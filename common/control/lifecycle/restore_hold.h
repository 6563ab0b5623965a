#pragma once

#include "common/control/model/cluster_model.h"
#include "common/control/model/workload_snapshot.h"

/// A backup does not know what has run since it was taken. So after a restore, no job from before is started until
/// somebody releases it, or its pods turn out to be running still.
namespace berth::control {

[[nodiscard]] bool is_held_by_restore(const ClusterModel& model, const WorkloadEntry& entry,
                                      const api::Workload& workload);
[[nodiscard]] bool is_held_by_restore(const ClusterModel& model, const WorkloadSnapshot& snapshot);
/// Why such a workload waits.
[[nodiscard]] Reason restore_reason(const ClusterModel& model);
/// The patch to a Workload that releases it. There must have been a restore.
[[nodiscard]] Json release_patch(const ClusterModel& model);
/// Releases a workload whose attempt has outlasted the restore. Call it after the entry's runner.
void release_if_running(ClusterModel& model, const WorkloadSnapshot& snapshot);

}  // namespace berth::control
