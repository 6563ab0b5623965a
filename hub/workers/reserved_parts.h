#pragma once

#include <string>

#include "hub/workers/registry.h"
#include "hub/workers/standing.h"

/// On which workers a reservation has its room.
namespace berth::hub {

/// The queue's flavor to which a worker's is charged. Empty if the queue does not cover the resource.
[[nodiscard]] std::string own_flavor(const api::ClusterQueue& queue, const std::string& resource,
                                     const std::string& theirs);
/// The most that the queue could ever have of one flavor.
[[nodiscard]] std::int64_t reach_of(const control::ClusterModel& model, const api::ClusterQueue& queue,
                                    const std::string& resource);

/// Sets the flavor and the parts in its status. Room that it can have throughout goes before room that it can have only
/// while no earlier reservation holds.
void choose_parts(Standing& one, const api::ClusterQueue& queue, const control::ClusterModel& model,
                  const Registry& registry);
/// How much of its part on that worker the rivals of the stretch leave to it.
[[nodiscard]] std::int64_t left_of(const api::ReservedPart& part, const Standing& one, const Worker& worker,
                                   const Stretch& stretch);

}  // namespace berth::hub
