#pragma once

#include <optional>
#include <string>

#include "common/admission/model/timing.h"
#include "common/api/queues.h"
#include "common/control/model/workload_snapshot.h"

namespace berth::control {

/// The run limit, in seconds, of a job that gives none in that queue, which may be null.
[[nodiscard]] std::optional<std::int32_t> default_limit_in(const api::ClusterQueue* queue);
/// Why the queue does not take a job with that limit. Empty if it does.
[[nodiscard]] std::string limit_fault(const api::ClusterQueue* queue, std::int32_t seconds);

/// What the Workload and its job say of time. The snapshot must have a Workload.
[[nodiscard]] admission::Timing timing_of(const WorkloadSnapshot& snapshot, Time now);

}  // namespace berth::control
