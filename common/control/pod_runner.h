#pragma once

#include "common/control/entry.h"
#include "common/control/pod_views.h"

namespace berth::control {

/// `run_locally` for a job whose pods are gated: lets as many run as it has quota for, and deletes those that run
/// when it has none.
void run_pods(Site& site, Subject& subject);

/// Makes the next write towards deleting a pod that may be running, with a condition that says why.
void stop_pod(Site& site, const Member& member, const Why& why);
/// Pods that have no controller cannot outlive their Workload: nothing else would ever let them run.
void follow_deleted_workload(Site& site, const Subject& subject);
/// What deleting a job means for a view.
void remove_pods(Site& site, const api::ObjectKey& view, const std::string& message);

}  // namespace berth::control
