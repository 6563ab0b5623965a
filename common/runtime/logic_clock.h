#pragma once

#include <optional>

#include "common/base/time.h"

namespace berth::runtime {

/// The time for state machines, which must never go backwards. It runs with the uptime, and follows the wall clock when
/// that is stepped forward. After a step backward it stays ahead of the wall clock, until the program starts over.
class LogicClock {
 public:
  /// Smaller differences come of reading two clocks one after the other.
  static constexpr Duration tolerance = std::chrono::milliseconds(100);

  [[nodiscard]] Time read(Time wall, Duration uptime) {
    if (!origin_ || wall - uptime > *origin_ + tolerance) origin_ = wall - uptime;
    return *origin_ + uptime;
  }

 private:
  std::optional<Time> origin_;
};

/// By this process's clock. For the event loop's thread alone.
[[nodiscard]] Time logic_time();
/// Sets that clock to the wall clock. No state machine may be left that has been given an earlier reading.
void reset_logic_time();

}  // namespace berth::runtime
