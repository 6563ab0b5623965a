#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"

/// What an attempt has held, and when. A cluster keeps this for its own jobs, and an agent reports it for the hub's.
namespace berth::protocol {

/// An amount of one resource on one flavor, in whole units: cores, not millicores.
struct Share {
  std::string flavor;
  std::string resource;
  double amount = 0;

  bool operator==(const Share&) const = default;
};

/// A stretch of an attempt in which it held the same quota.
struct UsageInterval {
  Time start;
  /// The epoch while it lasts.
  Time end;
  std::vector<Share> shares;
  /// From when on its pods ran, rather than only held the quota. Absent if they did not.
  std::optional<Time> running_since;
  /// It lies before the start of the agent, which takes it that the whole admission was held and ran.
  bool is_presumed = false;

  bool operator==(const UsageInterval&) const = default;
};
/// In order, and without gaps.
using Usage = std::vector<UsageInterval>;

inline constexpr std::size_t most_usage_intervals = 32;

[[nodiscard]] inline bool is_closed(const Usage& usage) { return !usage.empty() && usage.back().end != Time{}; }
/// Ends the last interval, which must exist, at that time or else at its own start.
void close(Usage& usage, Time time);
/// What is held from now on. Past `most_usage_intervals`, two neighbours become one with their mean.
void note_usage(Usage& usage, std::vector<Share> shares, bool is_running, Time now);
/// What was reported, with what is `known` from earlier reports in place of what is presumed.
[[nodiscard]] Usage merged(const Usage& known, Usage reported);

}  // namespace berth::protocol
