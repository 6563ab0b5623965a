#pragma once

#include <span>

#include "common/admission/model/model.h"

namespace berth::admission {

[[nodiscard]] Plan make_plan(const Shape& shape, const Queue& queue, std::span<const FlavorId> excluded);

/// The first of the flavor's taints that keeps the pod set away, or null.
[[nodiscard]] const api::Taint* untolerated_taint(const PodSetShape& pod_set, const Flavor& flavor);

}  // namespace berth::admission
