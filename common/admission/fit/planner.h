#pragma once

#include <span>

#include "common/admission/model/model.h"

namespace berth::admission {

[[nodiscard]] Plan make_plan(const Shape& shape, const Queue& queue, std::span<const FlavorId> excluded);

/// The first of the flavor's taints that keeps the pod set away, or null.
[[nodiscard]] const api::Taint* untolerated_taint(const PodSetShape& pod_set, const Flavor& flavor, bool fits_nodes);

/// A node label to which the two give different values, so that no node is of both; or null.
[[nodiscard]] const std::string* contradiction_between(const Flavor& one, const Flavor& other);

}  // namespace berth::admission
