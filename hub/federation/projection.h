#pragma once

#include "common/control/model/cluster_model.h"
#include "hub/federation/dispatch.h"

/// Keeps a job on the manager showing what happens to it on the workers.
namespace berth::hub {

/// Whether a result would still be of use to the job on the manager.
[[nodiscard]] bool awaits_result(const control::WorkloadSnapshot& snapshot, const Record& record);

/// Writes the next change to the job. Says whether the job shows all that is known.
[[nodiscard]] bool project(control::ClusterModel& model, Dispatch& dispatch, const control::WorkloadSnapshot& snapshot);

}  // namespace berth::hub
