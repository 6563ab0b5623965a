#pragma once

#include <memory>

#include "common/control/keeper.h"

namespace berth::control {

/// The controller of the admission checks that have Cluster Autoscaler make nodes before a workload starts. It watches
/// nothing until there is such a check. Like a controller outside, it knows a check's state from the Workload alone.
[[nodiscard]] std::unique_ptr<Keeper> make_provisioning_keeper(Site& site);

}  // namespace berth::control
