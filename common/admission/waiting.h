#pragma once

// The waiting side of a ClusterQueue: lanes, parking and whose turn it is.

#include <vector>

#include "common/admission/model/dirty_trees.h"
#include "common/admission/model/model.h"

namespace berth::admission {

enum class Arrival : std::uint8_t {
  /// If its lane is parked, it is parked too.
  joins_lane,
  opens_lane,
};

/// Puts the workload in the lane where it now belongs, or in none. Its order must not have changed while it is in one.
void refile(Workload& workload, Arrival arrival, DirtyTrees& dirty_trees);
/// Takes it out of its lane for a moment, so that its order can change. `refile` must follow.
void lift(Workload& workload);
/// Takes it out of its queue, and forgets its tries.
void dequeue(Workload& workload);

/// Whose turn it is, or null.
[[nodiscard]] Workload* head_of(Queue& queue);
/// Parks every workload of the lane, and later arrivals too.
void park(Queue& queue, Lane& lane);
void park_alone(Workload& workload);
/// Makes all that are parked due for a try. A queue with more parked lanes than that gets shelves for them.
void unpark_all(Queue& queue, std::size_t most_unshelved);

/// Every workload that counts as pending in the queue, in no order.
[[nodiscard]] std::vector<Workload*> pending_in(const Queue& queue);
/// The order of turns, were nothing parked.
[[nodiscard]] bool has_earlier_turn(const Queue& queue, const Workload& a, const Workload& b);

}  // namespace berth::admission
