#pragma once

#include <map>
#include <span>

#include "hub/billing/prices.h"
#include "hub/federation/dispatch/dispatch.h"

namespace berth::hub {

/// What an hour of the job would cost on each worker: on the flavors that it has admitted the job on, or else on the
/// first that have room by its last report. The snapshot must have a Workload.
[[nodiscard]] std::map<ClusterName, double> hourly_prices(const Negotiation& negotiation,
                                                          const control::WorkloadSnapshot& snapshot,
                                                          std::span<Worker* const> workers,
                                                          const billing::Prices& prices, Time now);

}  // namespace berth::hub
