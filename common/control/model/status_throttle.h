#pragma once

#include <algorithm>
#include <optional>

#include "common/control/model/timetable.h"

namespace berth::control {

/// Spaces out the status writes that nobody waits for, so that a large backlog cannot crowd out those that start jobs.
class StatusThrottle {
 public:
  static constexpr Duration spacing = std::chrono::milliseconds(5);
  /// Turns that nobody took are kept for this long.
  static constexpr Duration burst = std::chrono::milliseconds(50);

  /// Gives the entry a turn at that time or later. An entry that is in line already keeps its time.
  void put_off(WorkloadEntry& entry, Time time) {
    if (entry.status_due_ == never) line_.set(entry, time);
  }
  /// The entry's status has been written, or is to be composed afresh.
  void cancel(WorkloadEntry& entry) {
    line_.cancel(entry);
    entry.has_turn_ = false;
  }

  /// The next entry whose turn has come, or null.
  [[nodiscard]] WorkloadEntry* take_due(Time now) {
    WorkloadEntry* const entry = next_turn_ <= now ? line_.take_due(now) : nullptr;
    if (entry == nullptr) return nullptr;
    next_turn_ = std::max(next_turn_, now - burst) + spacing;
    entry->has_turn_ = true;
    return entry;
  }

  [[nodiscard]] std::optional<Time> next_wake() const {
    const std::optional<Time> due = line_.next();
    return due ? std::optional(std::max(*due, next_turn_)) : std::nullopt;
  }

  /// The home takes writes as fast as it takes jobs. So a job that joins a long queue is told at once why it waits,
  /// while its objects are at hand.
  bool are_writes_cheap = false;

 private:
  Timetable line_{&ThrottleState::status_due_};
  Time next_turn_;
};

}  // namespace berth::control
