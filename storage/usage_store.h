#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "storage/committer.h"
#include "storage/model/usage_sums.h"

namespace berth::storage {

// Each of these runs inside a transaction.
/// Adds a bounded number of rows to the sums, and says whether more may be left.
[[nodiscard]] Result<bool> sum_new_usage(Database& database);
/// Likewise drops sums.
[[nodiscard]] Result<bool> drop_sums_before(Database& database, Time time);
/// Notes that rows which end up to that time may have been deleted.
[[nodiscard]] Result<> note_usage_pruned(Database& database, Time time);

/// How far the records reach for a reading.
struct UsageCoverage {
  /// When the earliest begins; `never` if there are none.
  Time begins = never;
  /// Some from before then may have been dropped.
  Time whole_since;
  /// If not, the period begins or ends within a day of which only sums are left, and has its part of them by time.
  bool is_exact = true;
};

/// Reads stored usage in small steps, so that commits go on meanwhile. Callbacks run on the loop.
class UsageStore {
 public:
  struct Reading {
    Period period;
    /// Nothing stored ends later.
    Time now;
    /// The reading has all that was committed before this is called, and nothing later.
    std::function<void()> on_begin;
    OnSum on_sum;
    std::function<void(const Result<UsageCoverage>&)> done;
  };
  using OnUsageRow = std::function<void(const UsageRow&)>;
  using Done = std::function<void(const Result<>&)>;

  /// The committer must outlive it.
  explicit UsageStore(Committer& committer) : committer_(committer) {}

  /// One at a time, in the order of the calls.
  void read_sums(Reading reading);
  /// The rows that end after `since` and no later than `until`, in the order of their ends.
  void read_rows(Time since, Time until, OnUsageRow on_row, Done done);
  /// For submitting what sums up or deletes rows, which a reading would count twice or miss.
  void between_readings(system::Task task);

 private:
  struct Progress;
  struct Scan;

  void take_turns();
  void begin(const std::shared_ptr<Progress>& progress);
  static void plan(Progress& progress);
  void go_on(const std::shared_ptr<Progress>& progress, const Result<>& outcome);
  [[nodiscard]] static Scan scan_of_rows(std::string_view condition, Time since, std::int64_t bound, OnUsageRow on_row);
  void run(Scan scan, Done done);

  Committer& committer_;
  std::deque<system::Task> turns_;
  bool is_reading_ = false;
  system::Lifetime lifetime_;
};

}  // namespace berth::storage
