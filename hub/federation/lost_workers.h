#pragma once

#include <optional>
#include <string>

#include "common/control/model/cluster_model.h"
#include "hub/federation/dispatch/dispatch.h"
#include "hub/workers/registry.h"

namespace berth::hub {

/// What the hub waits beyond a fence and the pods' grace period.
inline constexpr Duration fence_margin = std::chrono::seconds(10);

/// How long a worker must have been silent before a copy with that fence has stopped for certain.
[[nodiscard]] Duration fence_wait(const control::WorkloadSnapshot& snapshot, Duration fence);

/// Wait, Requeue or Fence. `job` may be null.
[[nodiscard]] std::string lost_policy(const control::ClusterModel& model, const Dispatch& dispatch,
                                      const control::Document* job);

/// For an attempt whose worker cannot be reached: why it is to end now. If it is not, the job is woken when it may be.
[[nodiscard]] std::optional<control::Eviction> eviction_for_silence(control::ClusterModel& model, Workers& workers,
                                                                    Registry& registry, const Dispatch& dispatch,
                                                                    const control::WorkloadSnapshot& snapshot);

}  // namespace berth::hub
