#pragma once

#include <memory>

#include "common/control/model/feature_controller.h"
#include "common/control/operators/context.h"

namespace berth::control {

/// Deletes the unready pods of a worker's copy of a StatefulSet that has been scaled to zero. A StatefulSet that keeps
/// its pods in order does not scale down while two of them are unready.
[[nodiscard]] std::unique_ptr<FeatureController> make_stateful_set_stops(const OperatorContext& context);

}  // namespace berth::control
