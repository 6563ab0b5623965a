#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/control/model/cluster_model.h"

/// `waitForPodsReady`: a workload whose pods do not all get ready in time gives its quota back, and waits a while.
namespace berth::control {

/// Evicts the workload if its pods are overdue. Call it after the entry's runner, so that it goes by the latest news.
void enforce_readiness(ClusterModel& model, const WorkloadSnapshot& snapshot);
/// The eviction of a workload whose pods were overdue: with the next backoff, or for good after too many.
[[nodiscard]] Eviction timeout_eviction(const ClusterModel& model, const WorkloadSnapshot& snapshot,
                                        std::string message);

}  // namespace berth::control
