#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/api/time.h"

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

/// Stored together or not at all, in the order of the members.
struct QueueChanges {
  std::vector<QueueRow> puts;
  /// By UID.
  std::vector<std::string> erasures;
  std::vector<HistoryRow> history;
  /// A key without a value is erased.
  std::map<std::string, std::optional<std::string>> values;
};

}  // namespace berth::storage
