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

#include "common/system/leader_lease.h"
#include "storage/database.h"

namespace berth::storage {

/// Owns the database, and commits on a thread of its own: all that was submitted during one commit goes into the next.
///
/// Call it from the loop's thread. Batches take effect, and their `done` runs on the loop, in the order of submission.
/// When a commit fails nothing more is acknowledged: it is tried again until it succeeds. Each takes effect once.
class Committer {
 public:
  /// Runs on the committer's thread, inside a transaction, and again if that is rolled back.
  using Batch = std::move_only_function<Result<>(Database&)>;
  using Done = std::move_only_function<void(const Result<>&)>;

  struct Settings {
    /// Nothing is committed while it has lapsed. May be null.
    const system::LeaderLease* leader_lease = nullptr;
    /// Called on the loop when another process has had the database, so that no commit can ever succeed. May be null.
    std::function<void(const Error&)> on_barred;
  };

  /// Opens the database as `open_database` does.
  [[nodiscard]] static Result<std::unique_ptr<Committer>> open(system::EventLoop& loop, const std::string& location);
  /// It has no database yet, and takes no work.
  Committer(system::EventLoop& loop, Settings settings);
  /// Commits what is left, unless that fails, and acknowledges none of it.
  ~Committer();

  /// Closes the one before. Nothing may be unacknowledged.
  void attach(std::unique_ptr<Database> database);

  /// Either may be null. With no batch, `done` tells that everything submitted before is durable.
  void submit(Batch batch, system::Task done);
  /// The query runs once everything submitted before is durable, and sees nothing submitted later. Its failure holds
  /// nothing up. It fails at once while there is a fault.
  void read(Batch query, Done done);
  /// The batch is tried once, in a transaction of its own. If it succeeds, nothing after it is ever run or
  /// acknowledged.
  void submit_last(Batch batch, Done done);
  /// For start-up: runs `work` on the calling thread, between commits.
  [[nodiscard]] Result<> use_now(const std::function<Result<>(Database&)>& work);
  /// As `Database::snapshot`.
  [[nodiscard]] std::unique_ptr<Database> snapshot() const { return database_->snapshot(); }

  /// Why commits are failing, or that one is taking very long.
  [[nodiscard]] std::optional<Error> fault() const;
  /// The first of those.
  [[nodiscard]] bool is_failing() const;
  /// Rows that were inserted, updated or deleted.
  [[nodiscard]] std::int64_t rows_written() const { return rows_written_; }
  /// Batches not yet acknowledged. Nothing here bounds them: callers turn new work away when there are many.
  [[nodiscard]] std::size_t backlog() const { return unacknowledged_.size(); }

 private:
  enum class Kind { write, read, last };
  struct Work {
    Batch batch;
    Kind kind = Kind::write;
    /// Of a read, or of the last batch.
    std::shared_ptr<Result<>> outcome;
  };

  void enqueue(Kind kind, Batch batch, Done done);
  void hand_over_if_due();
  void hand_over();
  void work();
  [[nodiscard]] Result<> carry_out(std::vector<Work>& group, bool needs_recovery);
  [[nodiscard]] Result<> commit(std::span<Work> group);
  void note_fault(const Error& error);
  void acknowledge();

  system::EventLoop& loop_;
  Settings settings_;
  std::deque<system::Task> unacknowledged_;
  /// They go to the thread together, which is then woken once.
  std::vector<Work> gathered_;
  bool is_handing_over_ = false;
  /// How many of the unacknowledged are committed.
  std::size_t committed_ = 0;
  system::Lifetime lifetime_;

  std::mutex database_mutex_;
  std::unique_ptr<Database> database_;

  std::atomic<std::int64_t> rows_written_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Work> submitted_;
  std::optional<Error> fault_;
  /// By `uptime`.
  std::optional<Duration> busy_since_;
  bool is_stopping_ = false;

  std::thread thread_;
};

}  // namespace berth::storage
