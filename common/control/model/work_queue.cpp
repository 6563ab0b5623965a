#include "common/control/model/work_queue.h"

#include <algorithm>
#include <utility>

namespace berth::control {
namespace {

constexpr std::size_t marked_per_sweep = 100;
constexpr std::size_t most_passed_per_sweep = 10'000;
constexpr Duration sweep_interval = std::chrono::milliseconds(25);
/// While jobs start and end. A sweep can take the whole of the usual interval, and each of their steps would wait for
/// one.
constexpr Duration busy_sweep_interval = 10 * sweep_interval;

}  // namespace

void WorkQueue::mark(WorkloadEntry& entry) {
  if (std::exchange(entry.is_stale_, false)) --stale_count_;
  if (!std::exchange(entry.is_dirty_, true)) dirty_.push_back(&entry);
}

void WorkQueue::mark_soon(WorkloadEntry& entry) {
  if (dirty_.size() < most_marked_at_once || entry.reservation() || entry.is_pinned() || entry.is_occupying())
    return mark(entry);
  if (!entry.is_dirty_ && !std::exchange(entry.is_stale_, true)) ++stale_count_;
}

void WorkQueue::forget(WorkloadEntry& entry) {
  require(!entry.is_dirty_, "an entry that is to be reconciled is kept");
  alarms_.cancel(entry);
  rechecks_.erase(&entry);
  if (std::exchange(entry.is_stale_, false)) --stale_count_;
}

void WorkQueue::recheck(WorkloadEntry& entry, Time earliest) {
  Time& time = rechecks_.try_emplace(&entry, earliest).first->second;
  time = std::min(time, earliest);
}

void WorkQueue::note_change() {
  for (const auto& [entry, earliest] : std::exchange(rechecks_, {})) alarms_.set(*entry, earliest);
}

void WorkQueue::mark_due(Time now) {
  while (WorkloadEntry* entry = alarms_.take_due(now)) mark(*entry);
}

void WorkQueue::sweep(std::span<WorkloadEntry* const> all, Time now, bool is_paused) {
  if (stale_count_ == 0 || now < sweep_at_) return;
  sweep_at_ = now + (std::exchange(has_seen_holder_, false) ? busy_sweep_interval : sweep_interval);
  if (is_paused || dirty_.size() >= most_marked_at_once) return;  // More urgent work comes first.
  std::size_t marked = 0;
  for (std::size_t passed = 0; stale_count_ > 0 && passed < most_passed_per_sweep && marked < marked_per_sweep;
       ++passed) {
    swept_ = (swept_ + 1) % all.size();
    if (!all[swept_]->is_stale_) continue;
    mark(*all[swept_]);
    ++marked;
  }
}

WorkloadEntry& WorkQueue::take_next() {
  WorkloadEntry& entry = *dirty_.front();
  dirty_.pop_front();
  return entry;
}

void WorkQueue::begin_work(WorkloadEntry& entry) {
  has_seen_holder_ |= static_cast<bool>(entry.reservation());
  entry.is_dirty_ = false;
  if (!rechecks_.empty()) rechecks_.erase(&entry);
  if (!std::exchange(entry.is_touched_, true)) touched_.push_back(&entry);
}

std::vector<WorkloadEntry*> WorkQueue::take_touched() {
  for (WorkloadEntry* entry : touched_) entry->is_touched_ = false;
  return std::exchange(touched_, {});
}

void WorkQueue::put_off_last() {
  WorkloadEntry& entry = last_marked();
  dirty_.pop_back();
  entry.is_dirty_ = false;
  mark_soon(entry);
}

std::optional<Time> WorkQueue::next_wake() const {
  return stale_count_ > 0 ? std::min(alarms_.next().value_or(never), sweep_at_) : alarms_.next();
}

}  // namespace berth::control
