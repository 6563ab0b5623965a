#pragma once

#include "common/control/model/cluster_model.h"
#include "hub/federation/dispatch/dispatch.h"

/// Keeps a job on the manager showing what happens to it on the workers.
namespace berth::hub {

/// Whether a result would still be of use to the job on the manager.
[[nodiscard]] bool awaits_result(const control::WorkloadSnapshot& snapshot, const Record& record);

/// Whether attempts that are over have finished work which the next must not do again.
[[nodiscard]] bool has_finished_work(const Dispatch& dispatch, const control::WorkloadSnapshot& snapshot);
/// Whether the job on the manager has yet to show all that work. Until it does, the copy is the second record of it.
[[nodiscard]] bool awaits_progress(const control::ClusterModel& model, const Dispatch& dispatch,
                                   const control::WorkloadSnapshot& snapshot);

/// Writes the next change to the job. Says whether the job shows all that is known.
[[nodiscard]] bool project(control::ClusterModel& model, Dispatch& dispatch, const control::WorkloadSnapshot& snapshot);

}  // namespace berth::hub
