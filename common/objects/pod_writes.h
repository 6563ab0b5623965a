#pragma once

#include <string_view>

#include "common/api/pod.h"
#include "common/objects/home.h"

namespace berth::control {

/// Whether the Pod has succeeded or failed.
[[nodiscard]] bool has_ended(const Json& pod);

/// Fails the Pod, unless it has ended, and gives it the condition in place of any of that type.
[[nodiscard]] Write fail_pod_write(const api::ObjectKey& key, const Json& pod, const api::CoreCondition& condition);

/// Takes one scheduling gate off and adds to the node selector.
[[nodiscard]] Write ungate_write(const api::ObjectKey& key, const Json& pod, std::string_view gate,
                                 const api::StringMap& node_selector = {});

}  // namespace berth::control
