#pragma once

#include <string>

#include "hub/federation/dispatch/dispatch.h"

namespace berth::hub {

/// What the first few of the nominated clusters have said, for the job's owner.
[[nodiscard]] std::string answers_text(const Negotiation& negotiation);

}  // namespace berth::hub
