#pragma once

#include <memory>

#include "common/control/model/cluster_model.h"
#include "common/control/model/feature_controller.h"

namespace berth::control {

/// Keeps a job out of its queue until its dependencies are met, and ends it when they never can be.
[[nodiscard]] std::unique_ptr<FeatureController> make_chain_keeper(ClusterModel& model);

}  // namespace berth::control
