#pragma once

#include "common/json/json.h"
#include "hub/federation/hub.h"

namespace berth::overview {

/// For each cluster: the jobs that run and their limits, the planned starts, and two weeks of reservations.
[[nodiscard]] Json calendar(hub::Hub& hub, Time now);

}  // namespace berth::overview
