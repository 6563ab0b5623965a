#pragma once

#include <optional>
#include <span>

#include "common/admission/model/model.h"

/// What a ClusterQueue's `perUser` means for its workloads.
namespace berth::admission {

/// Adds what the workload holds, or that it waits, to its user's figures. With -1 it takes that away.
void tally_user(const Workload& workload, int sign, Time now);
/// Brings the moving averages up to now, and forgets the users who no longer matter.
void age_users(Queue& queue, Time now);

/// Among workloads of one priority, the lower goes first. Zero without a fair order.
[[nodiscard]] double user_score_of(const Workload& workload, const Queue& queue);

/// A resource of which a workload would take its user past the queue's cap.
struct UserExcess {
  ResourceId resource{};
  Amount needed = 0;
  Amount held = 0;
  Amount cap = 0;
};
/// For so many pods of each pod set, or with no counts for the fewest that it can run with.
[[nodiscard]] std::optional<UserExcess> user_excess_of(const Workload& workload, const Queue& queue,
                                                       std::span<const std::int32_t> counts = {});

}  // namespace berth::admission
