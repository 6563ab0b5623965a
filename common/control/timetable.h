#pragma once

#include <optional>
#include <set>
#include <tuple>

#include "common/control/entry.h"

namespace berth::control {

/// Entries in the order of a time that each has as a member, so that a place costs only a pointer. `never` is no place.
class Timetable {
 public:
  explicit Timetable(Time Entry::* time) : time_(time), entries_(Order{time}) {}

  /// An earlier time stays.
  void set(Entry& entry, Time time) {
    if (entry.*time_ <= time) return;
    cancel(entry);
    entry.*time_ = time;
    entries_.insert(entries_.end(), &entry);
  }

  void cancel(Entry& entry) {
    if (entry.*time_ == never) return;
    entries_.erase(&entry);
    entry.*time_ = never;
  }

  /// Null if none is due.
  [[nodiscard]] Entry* take_due(Time now) {
    if (next().value_or(never) > now) return nullptr;
    Entry* const entry = entries_.extract(entries_.begin()).value();
    entry->*time_ = never;
    return entry;
  }

  [[nodiscard]] std::optional<Time> next() const {
    return entries_.empty() ? std::nullopt : std::optional(*entries_.begin()->*time_);
  }

 private:
  struct Order {
    bool operator()(const Entry* a, const Entry* b) const {
      return std::tie(a->*time, a->serial) < std::tie(b->*time, b->serial);
    }
    Time Entry::* time = nullptr;
  };

  Time Entry::* time_;
  std::set<Entry*, Order> entries_;
};

}  // namespace berth::control
