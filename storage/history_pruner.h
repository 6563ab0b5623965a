#pragma once

#include <array>
#include <cstdint>

#include "common/base/time.h"
#include "storage/committer.h"
#include "storage/model/queue_rows.h"
#include "storage/usage_store.h"

namespace berth::storage {

/// Keeps the kept lines, the timelines and the usage records within an age and a size.
///
/// Over the size, the oldest kept lines go first, until they are down to a quarter of it. The oldest timelines go next,
/// and usage last, and each of those keeps a share too. So a recent job has all three, whichever of them grows fastest.
/// Usage goes only once it is in the sums, which have an age of their own and do not count towards the size.
class HistoryPruner {
 public:
  /// Both must outlive it, and nothing else may delete such rows.
  HistoryPruner(Committer& committer, UsageStore& usage) : committer_(committer), usage_(usage) {}

  /// Works in small steps, so that other commits go on meanwhile. The first call reads the size of every row, and later
  /// ones only of new rows. There must be no second call before `done`.
  void prune(Time now, Duration age, std::int64_t most_bytes, system::Task done);

  /// About as much as these changes add to what `most_bytes` limits.
  [[nodiscard]] static std::int64_t bytes_of(const QueueChanges& changes);

  /// What is known of one kind of row. Rows are told apart by their ids, which grow.
  struct Tally {
    /// Of the rows up to `counted_to`.
    std::int64_t bytes = 0;
    std::int64_t counted_to = 0;
    /// No row is left up to here.
    std::int64_t dropped_to = 0;
  };
  using Tallies = std::array<Tally, 3>;

 private:
  /// Does a bounded amount of work, and says whether there is more.
  using Step = std::function<Result<bool>(Database&, Tallies&)>;

  void repeat(const Step& step, bool is_writing, system::Task done);

  Committer& committer_;
  UsageStore& usage_;
  Tallies tallies_;
  system::Lifetime lifetime_;
};

}  // namespace berth::storage
