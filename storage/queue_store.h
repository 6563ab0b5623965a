#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/time.h"
#include "storage/committer.h"
#include "storage/damaged_rows.h"
#include "storage/model/queue_rows.h"

namespace berth::storage {

/// Inside a transaction.
[[nodiscard]] Result<> store(Database& database, const QueueChanges& changes);

/// The global queue and its history. Callbacks keep the committer's order.
class QueueStore {
 public:
  using OnHistory = std::move_only_function<void(Result<std::vector<HistoryRow>>)>;

  explicit QueueStore(Committer& committer) : committer_(committer) {}

  /// It blocks, and is for start-up. Rows come in the order in which they were first put.
  [[nodiscard]] Result<> load_rows(const std::function<void(QueueRow)>& on_row);
  [[nodiscard]] Result<std::map<std::string, std::string>> load_values();
  /// For a row that cannot be read.
  void set_aside(QueueRow row, const std::string& cause);
  /// As `damaged_since`.
  void read_damaged(Time since, std::int64_t limit,
                    std::move_only_function<void(Result<std::vector<DamagedRow>>)> done);

  /// `done`, which may be null, runs once the changes and all before them are durable.
  void commit(QueueChanges changes, system::Task done);
  /// In the order of appending, with all that was committed before this call.
  void read_history(std::string uid, OnHistory done);
  /// Of the latest job of that name that was started or acted on.
  void read_history_of_last(std::string namespace_, std::string name, OnHistory done);
  /// The latest first.
  void read_actions(std::int64_t limit, OnHistory done);

 private:
  void select_history(std::string_view condition, std::string first, std::string second, OnHistory done);

  Committer& committer_;
};

}  // namespace berth::storage
