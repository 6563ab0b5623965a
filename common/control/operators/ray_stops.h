#pragma once

#include <memory>

#include "common/control/model/feature_controller.h"
#include "common/control/operators/context.h"

namespace berth::control {

/// Carries out the suspensions that KubeRay ignores: that of a RayService whose clusters exist already, and that of a
/// RayJob which waits for its user to submit something.
[[nodiscard]] std::unique_ptr<FeatureController> make_ray_stops(const OperatorContext& context);

/// Whether it is the Job with which KubeRay clears Redis for a RayCluster that is being deleted. The cluster cannot go
/// before that Job has run.
[[nodiscard]] bool is_redis_cleanup(const ObjectCache& cache, const Json& job);

}  // namespace berth::control
