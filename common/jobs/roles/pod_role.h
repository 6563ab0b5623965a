#pragma once

#include <string>

#include "common/json/json.h"

namespace berth::jobs {

/// The name that Kueue gives to the role of pods with that spec in a group.
[[nodiscard]] std::string role_hash(const Json& pod_spec);

}  // namespace berth::jobs
