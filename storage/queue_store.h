#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/api/time.h"
#include "storage/committer.h"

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

/// The global queue, its history, and a few named values. Callbacks keep the committer's order.
class QueueStore {
 public:
  explicit QueueStore(Committer& committer) : committer_(committer) {}

  /// These two block, and are for start-up. Rows come in the order in which they were first put.
  [[nodiscard]] Result<> load_rows(const std::function<void(QueueRow)>& on_row);
  [[nodiscard]] Result<std::map<std::string, std::string>> load_values();

  /// `done`, which may be null, runs once the changes and all before them are durable.
  void commit(QueueChanges changes, system::Task done);
  /// In the order of appending, with all that was committed before this call.
  void read_history(std::string uid, std::move_only_function<void(Result<std::vector<HistoryRow>>)> done);
  /// Works in small steps, so that other commits go on meanwhile.
  void prune_history(Time older_than, system::Task done);

 private:
  Committer& committer_;
  system::Lifetime lifetime_;
};

}  // namespace berth::storage
