#pragma once

#include <string_view>

#include "common/control/model/cluster_model.h"

namespace berth::control {

/// Ends the entry if its job has finished or is gone.
void notice_end(ClusterModel& model, WorkloadSnapshot& snapshot);

/// Creates the Workload of a job, keeps its spec in step with the job, and deletes it when it is no longer wanted.
/// A job that changes size while it holds quota is evicted first. One that waits keeps its place.
void sync_workload(ClusterModel& model, WorkloadSnapshot& snapshot);

/// The catalog has changed, so the job and its Workload must be compared again.
void forget_match(WorkloadEntry& entry);

/// Whether the Workload still has its finalizer, though no pod depends on its quota. It goes once the status is
/// written.
[[nodiscard]] bool has_spent_finalizer(const ClusterModel& model, const WorkloadSnapshot& snapshot);

}  // namespace berth::control
