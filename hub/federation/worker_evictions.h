#pragma once

#include "common/control/model/cluster_model.h"
#include "hub/federation/dispatch/record.h"

namespace berth::hub {

/// Of what a worker says, so much is passed on.
inline constexpr std::size_t longest_worker_message = 1000;

/// For a copy that its worker has stopped.
[[nodiscard]] control::Eviction eviction_by_worker(const control::ClusterModel& model,
                                                   const control::WorkloadSnapshot& snapshot,
                                                   const ClusterName& cluster, const protocol::Report& report);
/// For a copy that has gone. One that MultiKueue made has the job's time to live, so it may have finished.
[[nodiscard]] control::Eviction eviction_for_absence(const control::ClusterModel& model,
                                                     const control::WorkloadSnapshot& snapshot, const Record& record,
                                                     const protocol::Report& report);

}  // namespace berth::hub
