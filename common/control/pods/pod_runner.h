#pragma once

#include "common/control/model/workload_snapshot.h"
#include "common/control/pods/context.h"

namespace berth::control {

/// `run_locally` for a job whose pods are gated: lets as many run as it has quota for, and deletes those that run
/// when it has none. `has_live` is the word of the census, which knows better how long a deleted pod may run.
void run_pods(const PodContext& context, WorkloadSnapshot& snapshot, bool has_live);

/// Makes the next write towards deleting a pod that may be running, with a condition that says why.
void stop_pod(const PodContext& context, const Member& member, const Reason& why);
/// Pods that have no controller cannot outlive their Workload: nothing else would ever let them run.
void follow_deleted_workload(const PodContext& context, const WorkloadSnapshot& snapshot);
/// Shows on the pods of a view that they will never run. A server's pods stay as they are, or others would take their
/// places without end.
void fail_gated_pods(const PodContext& context, const WorkloadEntry& entry, const Reason& why);
/// What deleting a job means for a view.
void remove_pods(const PodContext& context, const api::ObjectKey& view, const std::string& message);

}  // namespace berth::control
