#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/api/time.h"
#include "storage/committer.h"
#include "storage/queue_rows.h"

namespace berth::storage {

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
