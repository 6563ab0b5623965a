#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "common/base/error.h"

namespace berth {

using Duration = std::chrono::microseconds;
/// Wall-clock time. Logic is told the time; only the edges read a clock.
using Time = std::chrono::sys_time<Duration>;
inline constexpr Time never = Time::max();

/// RFC 3339 in UTC, cut to whole seconds as Kubernetes stores it.
[[nodiscard]] std::string format_time(Time time);
/// RFC 3339 in UTC with six decimals, as in Leases.
[[nodiscard]] std::string format_micro_time(Time time);
[[nodiscard]] Result<Time> parse_time(std::string_view text);

/// Go's notation, such as "1h30m" or "250ms".
[[nodiscard]] std::string format_duration(Duration duration);
/// Also takes days and weeks, of 24 and 168 hours: "4d12h".
[[nodiscard]] Result<Duration> parse_duration(std::string_view text);

}  // namespace berth
