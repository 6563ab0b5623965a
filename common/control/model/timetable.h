#pragma once

#include <optional>
#include <set>
#include <utility>

#include "common/control/model/workload_entry.h"

namespace berth::control {

/// Entries in the order of a time that each has as a member, so that a place costs only a pointer. `never` is no place.
class Timetable {
 public:
  explicit Timetable(Time WorkloadEntry::* time) : time_(time), entries_(Order{time}) {}

  /// An earlier time stays.
  void set(WorkloadEntry& entry, Time time) {
    if (entry.*time_ <= time) return;
    cancel(entry);
    entry.*time_ = time;
    entries_.insert(entries_.end(), &entry);
  }

  void cancel(WorkloadEntry& entry) {
    if (entry.*time_ == never) return;
    entries_.erase(&entry);
    entry.*time_ = never;
  }

  /// Null if none is due.
  [[nodiscard]] WorkloadEntry* take_due(Time now) {
    if (next().value_or(never) > now) return nullptr;
    WorkloadEntry* const entry = entries_.extract(entries_.begin()).value();
    entry->*time_ = never;
    return entry;
  }

  [[nodiscard]] std::optional<Time> next() const {
    return entries_.empty() ? std::nullopt : std::optional(*entries_.begin()->*time_);
  }

 private:
  struct Order {
    bool operator()(const WorkloadEntry* a, const WorkloadEntry* b) const {
      return std::pair(a->*time, a->serial()) < std::pair(b->*time, b->serial());
    }
    Time WorkloadEntry::* time = nullptr;
  };

  Time WorkloadEntry::* time_;
  std::set<WorkloadEntry*, Order> entries_;
};

}  // namespace berth::control
