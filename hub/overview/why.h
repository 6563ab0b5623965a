#pragma once

#include "common/json/json.h"
#include "hub/overview/obstacles.h"

namespace berth::overview {

/// Why the job is where it is: one sentence, a line for each queue, check and cluster that has a say, and perhaps its
/// planned or estimated start.
[[nodiscard]] Json why(hub::Hub& hub, const control::WorkloadEntry& entry, const Prognoses& prognoses, Time now);

}  // namespace berth::overview
