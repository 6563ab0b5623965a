#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <vector>

#include "common/admission/model/model.h"

namespace berth::admission {

/// A window, and the room that the engine keeps for it.
struct WindowRoom {
  Window window;
  /// The seats point into these.
  std::deque<PodSetShape> shapes;
  Seats seats;
  /// The quota that must be free at its start, and what must stay free now for that.
  Charges wanted;
  Charges charges;
  /// The charges allow for these earlier windows, with so much each.
  std::vector<std::pair<const WindowRoom*, Amount>> allowances;
  /// How much of the quota that it wants will not be there.
  Amount lack = 0;
  std::string obstacle;

  [[nodiscard]] bool is_owned_by(const LocalQueue& local_queue) const {
    return std::ranges::any_of(window.owners, [&](const WindowOwner& owner) {
      return owner.namespace_ == local_queue.namespace_ &&
             (owner.local_queue.empty() || owner.local_queue == local_queue.name);
    });
  }
};

/// The present, and all for whom room is kept.
struct Calendar {
  Time now;
  std::vector<Workload*> with_holds;
  std::list<WindowRoom> windows;
  /// The first time at which something lapses that has been in a workload's way, such as a minimum run time.
  Time next_lapse = never;
  /// The work done since `Pace` last looked, in units of about a microsecond.
  std::int64_t effort = 0;
};

/// From a decision to the start of the pods. A job that is let in before a planned start must have this to spare.
inline constexpr Duration start_lag = std::chrono::seconds(5);
/// Where a start cannot be planned, as jobs without a limit are in the way, jobs this short may use the held room.
inline constexpr Duration blind_backfill = std::chrono::minutes(65);

/// When a workload that was admitted at that time would be gone at the latest.
[[nodiscard]] inline Time end_from(const Workload& workload, Time start) {
  const Duration limit = workload.hints.timing->limit;
  return limit == Duration{} || start == never ? never : start + limit + start_lag;
}

/// When the holder will be gone at the latest, and no earlier than now.
[[nodiscard]] inline Time end_of(const Workload& holder, Time now) {
  if (holder.hints.eviction_cost == EvictionCost::unreachable) return never;
  return holder.state == State::evicting ? now : std::max(now, holder.holding->ends_by);
}

}  // namespace berth::admission
