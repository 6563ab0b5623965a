#pragma once

#include <cstddef>

#include "common/control/model/cluster_model.h"

/// What a job with gated pods needs in a federated queue. Its pods on the manager never run. They stay at their gate,
/// and show the status of their namesakes on the worker.
namespace berth::hub {

/// Writes the next changes, and says whether every pod shows its phase. `reported` is as `control::pod_statuses` gives
/// it. Once its attempt is over, only results still count.
[[nodiscard]] bool show_on_pods(control::ClusterModel& model, const api::ObjectKey& job, const Json& reported,
                                bool is_over);

/// The `spec.pods` of a view's copy. A pod that has succeeded has no spec: it is to be kept, but not to be made. One
/// that still has another controller's gate is left out.
[[nodiscard]] Json pods_to_copy(const control::ClusterModel& model, const api::ObjectKey& view);

/// Changes with whatever a running copy of the job must follow. Zero for a job that has nothing of the sort.
[[nodiscard]] std::size_t live_digest(const control::ClusterModel& model, const control::WorkloadSnapshot& snapshot);

}  // namespace berth::hub
