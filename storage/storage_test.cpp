#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "storage/testing.h"

namespace berth::storage {
namespace {

using namespace std::chrono_literals;
using control::Verb;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Storage : public StoreTest, public testing::WithParamInterface<Dialect> {
 protected:
  Storage() : StoreTest(GetParam()) {}

  EmbeddedHome::OnChange recorder() {
    return [this](const control::Change& change, bool is_new) {
      seen_.push_back((change.is_removal ? "-" : is_new ? "+" : "~") + change.key.name);
    };
  }
  std::vector<std::string> seen_;
};
INSTANTIATE_TEST_SUITE_P(, Storage, testing::Values(Dialect::sqlite, Dialect::postgres), name_of_dialect);

TEST_P(Storage, MigratesOnceAndWhollyOrNotAtAll) {
  ASSERT_TRUE(open_database(path_).value()->run("INSERT INTO named_values VALUES ('a', '1')"));
  std::vector<std::string_view> steps(migrations(GetParam()).begin(), migrations(GetParam()).end());
  steps.emplace_back("UPDATE named_values SET value = value || '2'");
  steps.emplace_back("not sql");
  EXPECT_THAT(open_database(path_, {.steps = steps}).error().message, HasSubstr("cannot migrate"));
  steps.pop_back();
  for (int i = 0; i < 2; ++i)
    EXPECT_EQ(open_database(path_, {.steps = steps}).value()->integer("SELECT value FROM named_values").value(), 12);
}

TEST_P(Storage, RefusesANewerDatabaseUntouched) {
  ASSERT_TRUE(open_database(path_).value()->set_schema_version(99));
  const auto state = [&] {
    if (GetParam() == Dialect::sqlite) return system::read_file(path_).value();
    return std::to_string(outsider()->integer("SELECT xmin::text FROM owner").value());
  };
  const std::string before = state();
  const OpenError refusal = open_database(path_, {.by_force = true}).error();
  EXPECT_THAT(refusal.message, HasSubstr("has schema version 99, and this release knows only up to"));
  EXPECT_TRUE(refusal.is_lasting);
  EXPECT_TRUE(state() == before);
}

TEST_P(Storage, CommitsNothingWhileTheMandateHasLapsed) {
  system::LeaderLease leader_lease;
  reopen({.leader_lease = &leader_lease});
  // It runs out in the middle of the transaction.
  queue_->commit({.puts = {{"u"}}}, [&] { seen_.emplace_back("row"); });
  committer_->submit(
      [&, is_first = true](Database&) mutable {
        if (std::exchange(is_first, false)) leader_lease.hold_until({});
        return Result<>();
      },
      nullptr);
  await([&] { return committer_->fault().has_value(); });
  EXPECT_THAT(rows(), IsEmpty());
  EXPECT_THAT(seen_, IsEmpty());
  leader_lease.hold_until(Duration::max());
  settle();
  EXPECT_THAT(seen_, ElementsAre("row"));
  close();
}

TEST_P(Storage, AFailedReadHoldsNoCommitUp) {
  reopen();
  committer_->read([](Database& database) { return database.run("SELECT a FROM nowhere"); },
                   [&](const Result<>& read) { seen_.push_back(read ? "read" : read.error().message); });
  queue_->commit({.puts = {{"u"}}}, [&] { seen_.emplace_back("row"); });
  settle();
  EXPECT_THAT(seen_, ElementsAre(HasSubstr("nowhere"), "row"));
}

TEST_P(Storage, TakesAnyText) {
  reopen();
  queue_->commit({.history = {{.uid = "u", .detail = "gr\u00f6\u00df '?1' \\"},
                              {.uid = "u", .detail = std::string("a\0b\xff", 4)}}},
                 nullptr);
  const std::vector<HistoryRow> stored = history("u");
  ASSERT_EQ(stored.size(), 2U);
  EXPECT_EQ(stored[0].detail, "gr\u00f6\u00df '?1' \\");
  EXPECT_EQ(stored[1].detail, GetParam() == Dialect::sqlite ? std::string("a\0b\xff", 4) : "a\uFFFDb\uFFFD");
}

TEST_P(Storage, FindsActionsAndTheLastJobOfAName) {
  reopen();
  queue_->commit({.history = {{"old", "lab", "a", Time(1s), "Placed"},
                              {"new", "lab", "a", Time(2s), "Action"},
                              {"b", "lab", "b", Time(3s), "Action"}}},
                 nullptr);
  const auto note = [&](const Result<std::vector<HistoryRow>>& read) {
    for (const HistoryRow& row : read.value()) seen_.push_back(row.uid);
  };
  queue_->read_history_of_last("lab", "a", note);
  queue_->read_actions(1, note);
  settle();
  EXPECT_THAT(seen_, ElementsAre("new", "b"));
}

TEST_P(Storage, KeepsRowsAndHistoryAcrossARestart) {
  reopen();
  const QueueRow placed{"u1", "lab", "a", "research", "east", R"({"attempt":1})"};
  const HistoryRow started{"u1", "lab", "a", Time(9s), "Started", "east", "1.1", ""};
  QueueChanges first{.puts = {{"u1"}, {"u2"}}};
  first.history.assign(4500, {"u1", "lab", "a", Time(1s), "Queued"});
  queue_->commit(first, nullptr);
  queue_->commit({{placed}, {"u2"}, {started, {"u2", "lab", "b", Time(9s)}}}, nullptr);
  prune(Time(9s), INT64_MAX);
  reopen();
  EXPECT_THAT(rows(), ElementsAre(placed));
  EXPECT_THAT(history("u1"), ElementsAre(started));
}

TEST_P(Storage, ReadsUsageInStepsAndCountsNoStretchTwice) {
  reopen();
  QueueChanges changes;
  // Many end at the same moment, which is where a step must take up again.
  for (int i = 0; i < 5000; ++i) changes.usage.push_back({.uid = std::to_string(i), .end = Time(i < 4500 ? 10s : 20s)});
  queue_->commit(changes, nullptr);
  queue_->commit(changes, nullptr);
  const auto count = [&](Duration since, Duration until) {
    int found = 0;
    bool is_done = false;
    usage_->read_rows(
        Time(since), Time(until), [&](const UsageRow&) { ++found; },
        [&](const Result<>& read) { is_done = read.has_value(); });
    await([&] { return is_done; });
    return found;
  };
  EXPECT_EQ(count(0s, 30s), 5000);
  EXPECT_EQ(count(0s, 10s), 4500);
  EXPECT_EQ(count(10s, 30s), 500);

  prune(Time(15s), INT64_MAX);
  EXPECT_EQ(count(0s, 30s), 500);
}

TEST_P(Storage, AFullDiskHoldsBackEveryAnswerUntilThereIsRoom) {
  reopen();
  const auto watch = home_->follow({{&api::kinds::job}}, recorder()).value();
  settle();
  // PostgreSQL's disk is not ours to fill, but a full one is an error like any other.
  run_sql(GetParam() == Dialect::sqlite ? "PRAGMA max_page_count=1"
                                        : R"(ALTER TABLE queue ADD CONSTRAINT "disk is full" CHECK (false))");
  queue_->commit({.puts = {{.uid = "u", .state = std::string(100'000, 'x')}}}, [&] { seen_.emplace_back("row"); });
  for (int i = 0; i < 2; ++i) {
    home_->write({.key = job("a"), .body = "{}"},
                 [&](const control::WriteResult& result) { seen_.push_back(std::to_string(result.status)); });
  }
  home_->list({{&api::kinds::job}}, [&](const Result<control::ListPage>& page) {
    seen_.push_back(fmt::format("{} listed", page.value().items.size()));
  });
  await([&] { return committer_->fault().has_value(); });
  EXPECT_THAT(committer_->fault()->message, HasSubstr("disk is full"));
  EXPECT_THAT(seen_, IsEmpty());
  EXPECT_THAT(rows(), IsEmpty());

  run_sql(GetParam() == Dialect::sqlite ? "PRAGMA max_page_count=100000"
                                        : R"(ALTER TABLE queue DROP CONSTRAINT "disk is full")");
  settle();
  EXPECT_THAT(seen_, ElementsAre("row", "+a", "201", "409", "1 listed"));
  EXPECT_FALSE(committer_->fault());
}

TEST_P(Storage, ARestartRestoresObjectsOwnersAndTheVersion) {
  reopen();
  const api::ObjectKey space{&api::kinds::namespace_, "", "default"};
  const api::ObjectKey workload{&api::kinds::workload, "default", "w"};
  const Json old_space = *write(Verb::get, space).object;
  const Json owner = *write(Verb::create, job("a"), R"({"spec":{"ttlSecondsAfterFinished":0}})").object;
  write(Verb::create, workload,
        R"({"metadata":{"ownerReferences":[{"apiVersion":"batch/v1","kind":"Job","name":"a","uid":")" +
            string_at(owner, {"metadata", "uid"}) + R"("}]}})");
  write(Verb::create, job("b"));
  write(Verb::remove, job("b"));
  reopen();
  EXPECT_EQ(*write(Verb::get, space).object, old_space);
  EXPECT_EQ(*write(Verb::get, job("a")).object, owner);
  EXPECT_EQ(write(Verb::get, job("b")).status, 404);
  EXPECT_EQ(string_at(*write(Verb::create, job("c")).object, {"metadata", "resourceVersion"}), "6");

  // The restart comes before the timer can run.
  home_->write(
      {0, Verb::merge_patch, job("a"), true, R"({"status":{"conditions":[{"type":"Failed","status":"True"}]}})"},
      [](const control::WriteResult&) {});
  reopen();
  await([&] { return !home_->uncommitted().find(job("a")); });
  EXPECT_EQ(write(Verb::get, workload).status, 404);
}

TEST_P(Storage, AWatchListsWhatExistsAndMissesNothingMeanwhile) {
  reopen();
  const auto ignore = [](const control::WriteResult&) {};
  for (int i = 0; i < 1200; ++i) home_->write({.key = job(fmt::format("j{}", i)), .body = "{}"}, ignore);
  std::set<std::string> names;
  std::size_t when_listed = 0;
  home_->watch(
      {&api::kinds::job},
      [&](const control::Change& change) {
        EXPECT_TRUE(change.is_removal ? names.erase(change.key.name) == 1 : names.insert(change.key.name).second);
      },
      [&](control::Listed) { when_listed = names.size(); });
  write(Verb::remove, job("j999"));
  await([&] { return when_listed > 0; });
  EXPECT_GE(when_listed, 1199U);
  EXPECT_EQ(names.size(), 1199U);
}

TEST_P(Storage, AFollowerResumesFiltersAndStops) {
  reopen();
  write(Verb::create, job("old"), R"({"metadata":{"labels":{"team":"x"}}})");
  const std::uint64_t version = home_->uncommitted().version();
  write(Verb::create, job("a"));
  write(Verb::merge_patch, job("a"), R"({"metadata":{"labels":{"team":"x"}}})");
  auto watch = home_->follow({{&api::kinds::job, "team=x"}, "default", version}, recorder()).value();
  write(Verb::merge_patch, job("a"), R"({"spec":{"suspend":true}})");
  write(Verb::merge_patch, job("a"), R"({"metadata":{"labels":null}})");
  watch.reset();
  write(Verb::remove, job("old"));
  EXPECT_THAT(seen_, ElementsAre("+a", "~a", "-a"));
  reopen();
  EXPECT_EQ(home_->follow({{&api::kinds::job}, "", version}, recorder()).error().status, 410);
  EXPECT_EQ(home_->follow({{&api::kinds::job, "a in ("}}, recorder()).error().status, 400);
}

/// Writes without end, and tells `pipe` the number of each Job once it and its row are acknowledged.
[[noreturn]] void write_until_killed(const std::string& path, int first, int pipe) {
  system::EventLoop loop;
  const auto committer = Committer::open(loop, path).value();
  const auto home = EmbeddedHome::open(loop, *committer).value();
  QueueStore queue(*committer);
  std::function<void()> write_next = [&, next = first]() mutable {
    const int number = next++;
    queue.commit({.puts = {{std::to_string(number)}}}, nullptr);
    home->write({.key = job(fmt::format("j{}", number)), .body = "{}"},
                [&, number](const control::WriteResult& result) {
                  if (!result.is_ok() || ::write(pipe, &number, sizeof number) < 0) ::_exit(1);
                  write_next();
                });
  };
  for (int i = 0; i < 20; ++i) write_next();
  loop.run_until([] { return false; });
  ::_exit(1);
}

TEST_P(Storage, AKilledWriterLosesNothingAcknowledged) {
  std::vector<int> acknowledged;
  for (int round = 1; round <= 3; ++round) {
    int ends[2];
    ASSERT_EQ(::pipe(ends), 0);
    const pid_t child = ::fork();
    ASSERT_GE(child, 0);
    if (child == 0) write_until_killed(path_, round * 1'000'000, ends[1]);
    ::close(ends[1]);
    int count = 0;
    for (int number = 0; ::read(ends[0], &number, sizeof number) > 0;) {
      acknowledged.push_back(number);
      if (++count != round * 70) continue;
      EXPECT_THAT(open_database(path_).error().message, HasSubstr("in use by another process"));
      ::kill(child, SIGKILL);
    }
    ::close(ends[0]);
    int status = 0;
    ::waitpid(child, &status, 0);
    ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  }
  reopen();
  std::set<std::string> uids;
  for (const QueueRow& row : rows()) uids.insert(row.uid);
  for (const int number : acknowledged) {
    ASSERT_TRUE(uids.contains(std::to_string(number)));
    ASSERT_TRUE(home_->uncommitted().find(job(fmt::format("j{}", number))));
  }
}

}  // namespace
}  // namespace berth::storage
