#pragma once

#include <string_view>

#include "common/control/model/cluster_model.h"

namespace berth::control {

/// The value that the Workload's priority class had when it was last read. It tells a change to the class, which
/// the Workload follows, from an edit of the Workload's priority, which stays.
inline constexpr std::string_view class_value_annotation = "berth.dev/priority-class-value";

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
