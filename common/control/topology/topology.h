#pragma once

#include <memory>

#include "common/control/model/feature_controller.h"
#include "common/control/topology/context.h"

namespace berth::control {

/// Carries out topology assignments: tells the engine of Nodes and Pods, finds nodes for workloads whose checks had to
/// make them first, lets gated pods go to their domains, and replaces nodes that fail. It watches nothing until a
/// queue that runs its jobs here has a flavor with a topology.
[[nodiscard]] std::unique_ptr<FeatureController> make_topology_controller(const TopologyContext& context);

/// Keeps a deleted Topology for as long as a ResourceFlavor names it.
[[nodiscard]] std::unique_ptr<FeatureController> make_topology_finalizer(const TopologyContext& context);

}  // namespace berth::control
