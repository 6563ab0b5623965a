#include "common/control/model/work_queue.h"

#include <gtest/gtest.h>

#include <deque>

namespace berth::control {
namespace {

using namespace std::chrono_literals;

WorkloadEntry* work_on_next(WorkQueue& work) {
  WorkloadEntry& entry = work.take_next();
  work.begin_work(entry);
  return &entry;
}

TEST(WorkQueue, AnEntryWaitsOnceHoweverOftenItIsMarked) {
  WorkQueue work;
  WorkloadEntry first;
  WorkloadEntry second;
  for (WorkloadEntry* entry : {&first, &second, &first}) work.mark(*entry);
  EXPECT_EQ(work.dirty_count(), 2);
  EXPECT_EQ(work_on_next(work), &first);
  work.mark(first);
  EXPECT_EQ(work_on_next(work), &second);
  EXPECT_EQ(work_on_next(work), &first);
  EXPECT_EQ(work.take_touched(), (std::vector{&first, &second}));
}

TEST(WorkQueue, TheEarlierOfTwoAlarmsCounts) {
  WorkQueue work;
  WorkloadEntry entry;
  work.wake(entry, Time(5s));
  work.wake(entry, Time(9s));
  EXPECT_EQ(work.next_wake(), Time(5s));
  work.mark_due(Time(4s));
  EXPECT_FALSE(entry.is_dirty());
  work.mark_due(Time(5s));
  EXPECT_TRUE(entry.is_dirty());
  EXPECT_EQ(work.next_wake(), std::nullopt);
}

TEST(WorkQueue, TheSweepReachesEachStaleEntryOnce) {
  WorkQueue work;
  std::deque<WorkloadEntry> entries(1000);
  std::vector<WorkloadEntry*> all;
  for (WorkloadEntry& entry : entries) work.mark_soon(*all.emplace_back(&entry));
  EXPECT_EQ(work.dirty_count(), WorkQueue::most_marked_at_once);

  std::size_t reconciled = 0;
  while (work.dirty_count() > 0 || work.next_wake()) {
    if (const std::optional<Time> due = work.next_wake()) work.sweep(all, *due, false);
    for (; work.dirty_count() > 0; ++reconciled) work_on_next(work);
  }
  EXPECT_EQ(reconciled, entries.size());
  EXPECT_EQ(work.take_touched().size(), entries.size());
}

}  // namespace
}  // namespace berth::control
