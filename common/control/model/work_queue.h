#pragma once

#include <deque>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "common/control/model/timetable.h"
#include "common/control/model/workload_entry.h"

namespace berth::control {

/// The entries that are to be reconciled: next, in the background, or at a time.
///
/// Most of a large backlog only waits, and nothing comes of a waiting workload until the engine reserves quota for it,
/// upon which it is reconciled anyway. So a change that touches very many leaves them stale, and a sweep catches up.
class WorkQueue {
 public:
  /// Up to this many are dirty before `mark_soon` leaves an entry stale, so a small cluster never has stale entries.
  static constexpr std::size_t most_marked_at_once = 256;

  /// Has the entry reconciled next.
  void mark(WorkloadEntry& entry);
  /// The same, unless very many entries are marked already and this entry holds nothing, so that it can wait.
  void mark_soon(WorkloadEntry& entry);
  /// Has the entry reconciled at that time, or at an earlier time that it has already.
  void wake(WorkloadEntry& entry, Time time) { alarms_.set(entry, time); }
  /// The same, but only once `note_change` has been called. So an entry that waits costs nothing while nothing happens.
  void recheck(WorkloadEntry& entry, Time earliest);
  /// Something has happened that the prospects of waiting workloads depend on.
  void note_change();
  void cancel_alarm(WorkloadEntry& entry) { alarms_.cancel(entry); }
  /// The entry is about to be erased. It must not be dirty.
  void forget(WorkloadEntry& entry);

  void mark_due(Time now);
  /// Marks some of the stale entries among `all`, unless it has done so a moment ago.
  void sweep(std::span<WorkloadEntry* const> all, Time now, bool is_paused);

  [[nodiscard]] std::size_t dirty_count() const { return dirty_.size(); }
  /// The entry that was marked first, of which there must be one. Marking it again does nothing until `begin_work`.
  [[nodiscard]] WorkloadEntry& take_next();
  /// The entry's objects have been read, so any later change calls for another reconciling.
  void begin_work(WorkloadEntry& entry);
  /// The entries that have been reconciled since the last call.
  [[nodiscard]] std::vector<WorkloadEntry*> take_touched();

  /// The entry that was marked last, of which there must be one.
  [[nodiscard]] WorkloadEntry& last_marked() const { return *dirty_.back(); }
  /// Takes back the last mark, as if `mark_soon` had been called in its place.
  void put_off_last();

  /// Of the alarms and the sweep.
  [[nodiscard]] std::optional<Time> next_wake() const;

 private:
  std::deque<WorkloadEntry*> dirty_;
  std::vector<WorkloadEntry*> touched_;
  Timetable alarms_{&WorkState::alarm_};
  std::unordered_map<WorkloadEntry*, Time> rechecks_;
  std::size_t stale_count_ = 0;
  /// The index that the sweep has come to, and when it goes on.
  std::size_t swept_ = 0;
  Time sweep_at_;
  /// One that holds quota has been reconciled since the last sweep.
  bool has_seen_holder_ = false;
};

}  // namespace berth::control
