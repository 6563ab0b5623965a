#pragma once

#include <optional>
#include <string_view>

#include "common/api/configuration.h"
#include "common/base/error.h"

namespace berth::api {

/// What one workload has in place of the Configuration's `waitForPodsReady.timeout` and `recoveryTimeout`.
struct OwnTimeouts {
  Duration start{};
  std::optional<Duration> recovery;
};

/// Reads the annotation `wait-for-pods-ready`. Neither timeout may be longer than `most`.
[[nodiscard]] Result<OwnTimeouts> parse_own_timeouts(std::string_view text, Duration most);

}  // namespace berth::api
