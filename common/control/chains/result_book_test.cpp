#include "common/control/chains/result_book.h"

#include <gmock/gmock.h>

#include "common/control/chains/progress.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

const Time noon = parse_time("2027-01-01T12:00:00Z").value();

JobFacts result_called(const std::string& name, Time expires_at = noon + 1min) {
  return {.key = {&api::kinds::job, "team", name},
          .uid = "u1",
          .labels = {{"sweep", "lr"}},
          .fate = Fate::failed,
          .ended_at = noon,
          .cluster = "east",
          .expires_at = expires_at,
          .is_removed = true};
}

TEST(ResultBook, ReadsTheStoredFormAndPassesOverOtherValues) {
  ResultBook book;
  book.load({{"result/team/train/Job.batch",
              R"({"apiVersion":"batch/v1","kind":"Job","uid":"u1","fate":"Failed","endedAt":"2027-01-01T12:00:00Z",
                  "labels":{"sweep":"lr"},"cluster":"east","expiresAt":"2027-01-01T12:01:00Z"})"},
             {"result/team/torn/Job.batch", R"({"apiVersion":"batch/v1")"},
             {"restored", "2027-01-01T12:00:00Z"}});
  std::string cursor;
  EXPECT_EQ(book.next_in("tea", cursor), std::nullopt);
  EXPECT_EQ(book.next_in("team", cursor), result_called("train"));
  EXPECT_EQ(book.next_in("team", cursor), std::nullopt);
}

TEST(ResultBook, HoldsAnAwaitedJobUntilItsResultIsCommitted) {
  ResultBook book;
  book.store_in_database();
  const JobFacts job = result_called("train");
  book.keep(job, true, noon);
  EXPECT_THAT(book.note_committed(6), IsEmpty());
  const ResultBook::Values stored = book.take_unsaved(7);
  EXPECT_THAT(book.note_committed(6), IsEmpty());
  EXPECT_TRUE(book.holds(job.key));
  EXPECT_THAT(book.note_committed(7), ElementsAre(job.key));
  book.keep(job, true, noon);
  EXPECT_FALSE(book.holds(job.key));
  EXPECT_THAT(book.take_unsaved(8), IsEmpty());

  ResultBook restarted;
  restarted.load(stored);
  EXPECT_EQ(restarted.find(job.key), job);
}

TEST(ResultBook, ErasesAResultAWeekAfterItsTimeToLive) {
  ResultBook book;
  book.store_in_database();
  const JobFacts job = result_called("train");
  book.keep(job, false, noon);
  EXPECT_THAT(book.expire(noon + ResultBook::retention), IsEmpty());
  EXPECT_THAT(book.expire(noon + ResultBook::retention + 1min), ElementsAre(job.key));
  EXPECT_THAT(book.take_unsaved(1), ElementsAre(testing::Pair("result/team/train/Job.batch", "")));
}

TEST(ResultBook, PastItsLimitDropsWhatWouldGoFirst) {
  ResultBook book;
  JobFacts job = result_called("");
  job.labels["large"] = std::string(ResultBook::most_bytes / 3, 'x');
  for (const int minutes : {3, 1, 2}) {
    EXPECT_THAT(book.trim(), IsEmpty());
    job.key.name = std::to_string(minutes);
    job.expires_at = noon + std::chrono::minutes(minutes);
    book.keep(job, false, noon);
  }
  EXPECT_THAT(book.trim(), ElementsAre(result_called("1").key));
}

TEST(ChainProgress, HasAStoredFormThatStays) {
  const ChainProgress progress{.digest = 4000000000, .since = noon, .met = {0, 2}, .cluster = ""};
  const std::string text = R"({"cluster":"","met":[0,2],"of":4000000000,"since":"2027-01-01T12:00:00Z"})";
  EXPECT_EQ(encode(progress), text);
  EXPECT_EQ(decode_progress(text), progress);
  EXPECT_EQ(decode_progress("[1]"), std::nullopt);
}

}  // namespace
}  // namespace berth::control
