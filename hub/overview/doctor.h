#pragma once

#include <string>

#include "hub/federation/hub.h"

namespace berth::overview {

/// What is wrong with the fleet's set-up, each with its fix, and what was looked at and found well.
[[nodiscard]] Json examine(hub::Hub& hub, const std::string& release);

/// One item of that list. `severity` is ok, warning or error.
[[nodiscard]] Json finding(std::string_view severity, const std::string& subject, const std::string& text,
                           const std::string& fix = "");

}  // namespace berth::overview
