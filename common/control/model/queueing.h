#pragma once

#include "common/api/configuration.h"
#include "common/api/workload.h"

namespace berth::control {

/// Whether a workload whose pods do not get ready in time is evicted.
[[nodiscard]] bool waits_for_pods(const api::Configuration& configuration);

/// The workload's place in time in its queue: its creation, or the eviction after which it starts again at the back.
[[nodiscard]] Time queued_at(const api::Configuration& configuration, const api::Workload& workload);

/// While a gate of its spec is not open in its status, a workload may evict nobody.
[[nodiscard]] bool has_closed_preemption_gate(const api::Workload& workload);

}  // namespace berth::control
