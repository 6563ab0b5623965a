#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/control/model/cluster_model.h"

/// `waitForPodsReady`: a workload whose pods do not all get ready in time gives its quota back, and waits a while.
namespace berth::control {

/// Evicts the workload if its pods are overdue. Call it after the entry's runner, so that it goes by the latest news.
void enforce_readiness(ClusterModel& model, const WorkloadSnapshot& snapshot);
/// For a workload that is evicted or has ended: notes when its pods are taking too long for a preemptor to wait.
void judge_departure(ClusterModel& model, const WorkloadSnapshot& snapshot);
/// Whether `unscheduledTimeout` is in force.
[[nodiscard]] bool waits_for_scheduling(const api::Configuration& configuration);
/// The eviction of a workload whose pods were overdue: with the next backoff, or for good after too many.
[[nodiscard]] Eviction timeout_eviction(const ClusterModel& model, const WorkloadSnapshot& snapshot,
                                        std::string message);

}  // namespace berth::control
