#pragma once

#include <string>

#include "hub/federation/hub.h"
#include "hub/overview/troubles.h"

namespace berth::overview {

/// What is wrong with the fleet's set-up, each with its fix, and what was looked at and found well.
[[nodiscard]] Json examine(hub::Hub& hub, const std::string& release);

}  // namespace berth::overview
