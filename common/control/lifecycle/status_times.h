#pragma once

#include <optional>

#include "common/base/time.h"
#include "common/json/json.h"

namespace berth::control {

/// The latest time that a job's status gives for a change, wherever the kinds of job have those. For a job that has
/// ended or been suspended, that is when.
[[nodiscard]] std::optional<Time> last_change_in(const Json& status);

}  // namespace berth::control
