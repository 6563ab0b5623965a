#pragma once

#include <memory>

#include "common/control/model/feature_controller.h"
#include "common/control/provisioning/context.h"

namespace berth::control {

/// The controller of the admission checks that have Cluster Autoscaler make nodes before a workload starts. It watches
/// nothing until there is such a check. Like a controller outside, it knows a check's state from the Workload alone.
[[nodiscard]] std::unique_ptr<FeatureController> make_provisioning_controller(const ProvisioningContext& context);

}  // namespace berth::control
