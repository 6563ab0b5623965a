#pragma once

#include <memory>

#include "common/control/model/feature_controller.h"
#include "common/control/pods/context.h"

namespace berth::control {

/// Forces out pods that are stuck terminating on an unreachable node, if they are marked as safe to delete that way,
/// so that their job can replace them or give its quota back. Watches Pods and Nodes.
[[nodiscard]] std::unique_ptr<FeatureController> make_failure_recovery(const PodContext& context);

}  // namespace berth::control
