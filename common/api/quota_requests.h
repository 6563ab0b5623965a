#pragma once

#include "common/api/configuration.h"
#include "common/api/workload.h"

namespace berth::api {

/// What one pod of the set is charged: its requests after the configuration's transformations and exclusions, and its
/// devices. Nothing is rounded.
[[nodiscard]] ResourceList quota_requests(const Resources& rules, const PodSet& pod_set);

}  // namespace berth::api
