#pragma once

#include "common/control/model/cluster_model.h"

namespace berth::overview {

/// For `why`: a line for each dependency of a job that waits for some. Empty for any other job.
[[nodiscard]] Json dependency_lines(const control::ClusterModel& model, const control::WorkloadEntry& entry, Time now);

/// The jobs near this one in its chain, as boxes in columns with links between them. Null if it is in no chain.
[[nodiscard]] Json chain_around(const control::ClusterModel& model, const control::WorkloadEntry& entry);

}  // namespace berth::overview
