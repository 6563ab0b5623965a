#pragma once

#include "common/control/model/cluster_model.h"
#include "common/control/webhooks/findings.h"

namespace berth::control {

/// Reviews a queued job's `berth.dev/after` and `berth.dev/same-cluster-as`. `kind` is that of a view for a pod. `old`
/// is null on a create, and `is_running` is of no concern then.
void review_dependencies(const ClusterModel& model, const api::Kind& kind, const Json& job, const Json* old,
                         bool is_running, Findings& findings);

}  // namespace berth::control
