#pragma once

#include <atomic>

#include "common/system/event_loop.h"

namespace berth::system {

/// A leader's right to act, which runs out unless it is renewed. Whatever leaves the process asks at the last moment,
/// so a process that was frozen finds it gone before anything can tell it so. Until a term is set, it never runs out.
/// Any thread may ask.
class LeaderLease {
 public:
  /// By `uptime`.
  void hold_until(Duration end) { end_ = end; }
  /// Nothing more is to be decided, but what has been decided may still be carried out.
  void retire() { is_retired_ = true; }

  [[nodiscard]] bool has_lapsed() const { return uptime() >= end_.load(); }
  [[nodiscard]] bool may_decide() const { return !is_retired_ && !has_lapsed(); }

 private:
  std::atomic<Duration> end_ = Duration::max();
  std::atomic<bool> is_retired_ = false;
};

inline constexpr const char* lapsed_lease = "this replica's Lease has run out";

}  // namespace berth::system
