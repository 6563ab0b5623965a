#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/time.h"

namespace berth::storage {

/// What the hub must remember of one workload.
struct QueueRow {
  std::string uid;
  std::string namespace_;
  std::string name;
  std::string cluster_queue;
  std::string cluster;
  /// JSON that only the hub's logic reads.
  std::string state;

  bool operator==(const QueueRow&) const = default;
};

struct HistoryRow {
  std::string uid;
  std::string namespace_;
  std::string name;
  Time at;
  std::string event;
  std::string cluster;
  std::string attempt;
  std::string detail;

  bool operator==(const HistoryRow&) const = default;
};

/// History rows whose detail is JSON.
namespace events {
inline constexpr std::string_view action = "Action";
inline constexpr std::string_view evidence = "Evidence";
}  // namespace events

/// A stretch of time in which a job held the same quota. There is one for each `uid` and `start`.
struct UsageRow {
  std::string uid;
  std::string namespace_;
  std::string queue;
  std::string cluster_queue;
  std::string user;
  std::string cluster;
  Time attempt_start;
  Time start;
  Time end;
  /// The reason for which the attempt ended.
  std::string outcome;
  /// JSON, as `encode` in usage_sums.h writes it.
  std::string shares;

  bool operator==(const UsageRow&) const = default;
};

/// The names of single values.
namespace values {
/// When the manager's objects were put back from a backup, for as long as jobs from before then are held.
inline constexpr std::string_view restored = "restored";
/// JSON that only the hub's logic reads.
inline constexpr std::string_view witness = "witness";
inline constexpr std::string_view recent_use = "recent-use";
inline constexpr std::string_view last_heard = "last-heard";
/// Followed by a time: the prices from then on.
inline constexpr std::string_view prices_prefix = "prices/";
/// In microseconds: no usage is missing after the first, and no row of it after the second.
inline constexpr std::string_view usage_begins = "usage-begins";
inline constexpr std::string_view usage_pruned = "usage-pruned";
/// Likewise: the earliest start of a row that is in the sums.
inline constexpr std::string_view usage_first = "usage-first";
}  // namespace values

/// Stored together or not at all, in the order of the members.
struct QueueChanges {
  std::vector<QueueRow> puts;
  /// By UID.
  std::vector<std::string> erasures;
  std::vector<HistoryRow> history;
  std::vector<UsageRow> usage;
  /// By name. An empty value is erased.
  std::map<std::string, std::string> values;
};

}  // namespace berth::storage
