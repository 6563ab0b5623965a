#pragma once

#include "common/control/model/cluster_model.h"

namespace berth::overview {

/// Whether something other than room keeps a waiting job out of its queue, such as its dependencies. It then goes
/// before no other job.
[[nodiscard]] bool is_held_back(const control::ClusterModel& model, const control::WorkloadEntry& entry);

}  // namespace berth::overview
