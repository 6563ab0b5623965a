#include "storage/history_pruner.h"

#include <gmock/gmock.h>

#include "storage/testing.h"

namespace berth::storage {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t mebibyte = 1 << 20;

class Pruning : public StoreTest, public testing::WithParamInterface<Dialect> {
 protected:
  Pruning() : StoreTest(GetParam()) { reopen(); }

  /// Each job has a timeline of one row, a usage record, and kept lines if it is given any.
  void finish_jobs(int count, const std::string& lines) {
    QueueChanges changes;
    for (int i = 0; i < count; ++i) {
      const std::string uid = std::to_string(++jobs_);
      const Time time{std::chrono::seconds(jobs_)};
      changes.history.push_back({uid, "lab", uid, time, "Finished"});
      if (!lines.empty())
        changes.history.push_back({uid, "lab", uid, time, std::string(events::evidence), "", "", lines});
      changes.usage.push_back({.uid = uid, .end = time});
    }
    queue_->commit(std::move(changes), nullptr);
  }
  std::int64_t number(const std::string& sql) {
    std::int64_t found = 0;
    EXPECT_TRUE(committer_->use_now([&](Database& database) {
      found = database.integer(sql).value();
      return Result<>();
    }));
    return found;
  }
  /// The first job that still has such rows, and how many have.
  std::pair<std::int64_t, std::int64_t> kept(const std::string& rows) {
    return {number("SELECT coalesce(min(CAST(uid AS INTEGER)), 0) FROM " + rows),
            number("SELECT count(*) FROM " + rows)};
  }
  auto lines() { return kept("history WHERE event = 'Evidence'"); }
  auto timelines() { return kept("history WHERE event = 'Finished'"); }
  auto usage() { return kept("usage"); }

  int jobs_ = 0;
};
INSTANTIATE_TEST_SUITE_P(, Pruning, testing::Values(Dialect::sqlite, Dialect::postgres), name_of_dialect);

TEST_P(Pruning, DropsNothingWithinTheLimits) {
  finish_jobs(20, std::string(32'000, 'x'));
  prune(Time(), mebibyte);
  EXPECT_EQ(lines(), std::pair(1L, 20L));
}

TEST_P(Pruning, TheOldestLinesGoFirstAndOnlyAsManyAsNeedTo) {
  // Bytes count, not characters.
  std::string text;
  for (int i = 0; i < 16'000; ++i) text += "é";
  finish_jobs(200, text);
  prune(Time(), mebibyte);
  // The other rows take 120,000 bytes, and each job's lines 32,300.
  EXPECT_EQ(lines(), std::pair(173L, 28L));
  EXPECT_EQ(timelines(), std::pair(1L, 200L));
  EXPECT_EQ(usage(), std::pair(1L, 200L));

  reopen();
  finish_jobs(10, text);
  prune(Time(), mebibyte);
  EXPECT_EQ(lines(), std::pair(183L, 28L));
}

TEST_P(Pruning, ManySmallJobsLeaveRoomForTheLatestLines) {
  finish_jobs(9000, "");
  finish_jobs(20, std::string(32'000, 'x'));
  prune(Time(), mebibyte);
  EXPECT_EQ(lines(), std::pair(9013L, 8L));
  for (const auto& [first, count] : {timelines(), usage()}) {
    EXPECT_GT(count, 1000);
    EXPECT_EQ(first + count - 1, 9020);
  }
  EXPECT_LE(std::int64_t{8} * 32'300 + (timelines().second + usage().second) * 300, mebibyte);
}

TEST_P(Pruning, WhatHasGoneForItsAgeNoLongerCounts) {
  const std::string text(32'000, 'x');
  finish_jobs(30, text);
  prune(Time(), mebibyte);
  prune(Time(1h), mebibyte);
  EXPECT_EQ(timelines().second, 0);
  // In SQLite these get the ids of the rows that have gone.
  finish_jobs(30, text);
  prune(Time(), mebibyte);
  EXPECT_EQ(lines(), std::pair(31L, 30L));
  finish_jobs(30, text);
  prune(Time(), mebibyte);
  EXPECT_EQ(lines(), std::pair(60L, 31L));
}

}  // namespace
}  // namespace berth::storage
