#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/api/configuration.h"

namespace berth::api {

/// Something in a Configuration that Kueue would act on, and Berth does not.
struct IdleSetting {
  /// Such as `controller.groupKindConcurrency` or `featureGates[TASCacheTopologyTree]`.
  std::string name;
  std::string_view why;
};

/// Those that are set, and not to their default.
[[nodiscard]] std::vector<IdleSetting> idle_settings(const Configuration& configuration);

/// Why changing that feature gate has no effect. Empty for one that is honoured or locked.
[[nodiscard]] std::string_view why_gate_is_idle(std::string_view gate);

}  // namespace berth::api
