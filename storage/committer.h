#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "common/system/event_loop.h"
#include "storage/sqlite.h"

namespace berth::storage {

/// Owns the database, and commits on a thread of its own: all that was submitted during one commit goes into the next.
///
/// Call it from the loop's thread. Batches take effect, and their `done` runs on the loop, in the order of submission.
/// When a commit fails nothing more is acknowledged: it is tried again until it succeeds.
class Committer {
 public:
  /// Runs on the committer's thread, inside a transaction, and again if that is rolled back.
  using Batch = std::move_only_function<Result<>(Database&)>;

  /// Opens the file as `open_database` does.
  [[nodiscard]] static Result<std::unique_ptr<Committer>> open(system::EventLoop& loop, const std::string& path);
  Committer(system::EventLoop& loop, std::unique_ptr<Database> database);
  /// Commits what is left, unless that fails, and acknowledges none of it.
  ~Committer();

  /// Either may be null. With no batch, `done` tells that everything submitted before is durable.
  void submit(Batch batch, system::Task done);
  /// For start-up: runs `work` on the calling thread, between commits.
  [[nodiscard]] Result<> use_now(const std::function<Result<>(Database&)>& work);

  /// Why commits are failing, if they are.
  [[nodiscard]] std::optional<Error> fault() const;
  /// Rows that were inserted, updated or deleted.
  [[nodiscard]] std::int64_t rows_written() const { return rows_written_; }
  /// Batches not yet acknowledged. Nothing here bounds them: callers turn new work away when there are many.
  [[nodiscard]] std::size_t backlog() const { return unacknowledged_.size(); }

 private:
  void hand_over_if_due();
  void hand_over();
  void work();
  void acknowledge();

  system::EventLoop& loop_;
  std::deque<system::Task> unacknowledged_;
  /// They go to the thread together, which is then woken once.
  std::vector<Batch> gathered_;
  bool is_handing_over_ = false;
  /// How many of the unacknowledged are committed.
  std::size_t committed_ = 0;
  system::Lifetime lifetime_;

  std::mutex database_mutex_;
  std::unique_ptr<Database> database_;

  std::atomic<std::int64_t> rows_written_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Batch> submitted_;
  std::optional<Error> fault_;
  bool is_stopping_ = false;

  std::thread thread_;
};

}  // namespace berth::storage
