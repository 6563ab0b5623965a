#pragma once

#include "hub/federation/hub.h"
#include "hub/overview/forecast.h"

namespace berth::overview {

/// Why the job is where it is: one sentence, a line for each queue, check and cluster that has a say, and perhaps an
/// estimate of its start.
[[nodiscard]] Json why(hub::Hub& hub, const control::WorkloadEntry& entry, const RunTimes& run_times, Time now);

}  // namespace berth::overview
