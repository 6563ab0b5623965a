#include <nlohmann/json.hpp>

#include "common/system/log.h"
#include "storage/damaged_rows.h"
#include "storage/testing.h"

namespace berth::storage {
namespace {

using control::Verb;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr const char* waiting = R"({"spec":{"suspend":true,"note":"intact"}})";

class HomeTest : public StoreTest {
 protected:
  explicit HomeTest(Dialect dialect) : StoreTest(dialect) {
    log::configure({.sink = [this](std::string_view line) { logged_ += line; }});
    reopen();
  }
  ~HomeTest() override {
    close();
    log::configure({});
  }

  /// With a Workload of the same name.
  void submit(const std::string& name) {
    const std::string uid = string_at(*write(Verb::create, job(name), waiting).object, {"metadata", "uid"});
    Json workload = parse_json(waiting).value();
    make_at(workload, {"metadata", "ownerReferences"})
        .push_back({{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"name", name}, {"uid", uid}});
    ASSERT_TRUE(write(Verb::create, {&api::kinds::workload, "default", name}, dump(workload)).is_ok());
  }
  void damage(std::string_view kind, std::string_view name, std::string_view from, std::string_view to) {
    run_sql(fmt::format("UPDATE objects SET json = replace(json, '{}', '{}') WHERE kind = '{}' AND name = '{}'", from,
                        to, kind, name));
  }
  std::vector<std::string> column(const std::string& query) {
    std::vector<std::string> texts;
    EXPECT_TRUE(committer_->use_now([&](Database& database) {
      return database.run(query, {}, [&](const Row& row) { texts.push_back(row.text(0)); });
    }));
    return texts;
  }
  /// Reads them all first, which finds any damage.
  std::vector<std::string> names_of(const api::Kind& kind) {
    for (const control::ListPage page = home_->uncommitted().list({{&kind}}).value(); const auto& item : page.items)
      std::ignore = item.text();
    // The first round takes in what the damage has posted.
    for (int round = 0; round < 2; ++round) write(Verb::get, job("none"));
    const control::ListPage left = home_->uncommitted().list({{&kind}}).value();
    std::vector<std::string> names(left.items.size());
    std::ranges::transform(left.items, names.begin(), &control::Document::name);
    return names;
  }

  std::string logged_;
};

struct Home : HomeTest, testing::WithParamInterface<Dialect> {
  Home() : HomeTest(GetParam()) {}
};
INSTANTIATE_TEST_SUITE_P(, Home, testing::Values(Dialect::sqlite, Dialect::postgres), name_of_dialect);

TEST_P(Home, SetsDamagedRowsAsideAndServesTheOthers) {
  for (const char* name : {"a", "b", "c"}) submit(name);
  write(Verb::create, {&api::kinds::cluster_queue, "", "q"}, waiting);
  damage("Job", "a", R"("spec":{)", R"("spec":|)");
  damage("Workload", "b", "intact", "broken");
  damage("ClusterQueue", "q", "intact", "broken");
  for (int start = 0; start < 2; ++start) {
    reopen();
    EXPECT_THAT(names_of(api::kinds::job), ElementsAre("b", "c"));
    EXPECT_THAT(names_of(api::kinds::workload), ElementsAre("c"));
    EXPECT_THAT(names_of(api::kinds::cluster_queue), IsEmpty());
  }
  const std::vector<std::string> subjects = column("SELECT subject FROM damaged_rows");
  EXPECT_THAT(subjects, UnorderedElementsAre("Job default/a", "Workload default/b", "ClusterQueue q"));
  for (const std::string& subject : subjects) EXPECT_THAT(logged_, HasSubstr(subject));
  EXPECT_THAT(column("SELECT json FROM damaged_rows ORDER BY subject"),
              ElementsAre(HasSubstr("broken"), HasSubstr(R"("spec":|)"), HasSubstr("broken")));
  EXPECT_EQ(write(Verb::remove, job("b"), R"({"propagationPolicy":"Background"})").status, 200);
  EXPECT_EQ(write(Verb::create, job("a")).status, 201);
}

TEST_P(Home, ChecksTheRowsOfAnEarlierReleaseOnce) {
  for (const char* name : {"a", "b", "c"}) submit(name);
  const std::string query = "SELECT outline || ' ' || checksum FROM objects WHERE name = 'c' ORDER BY kind";
  const std::vector<std::string> before = column(query);
  run_sql("UPDATE objects SET checksum = NULL, outline = ''");
  damage("Workload", "a", R"("spec":{)", R"("spec":|)");
  damage("Workload", "b", R"("namespace":"default")", R"("namespace":"another")");
  reopen();
  EXPECT_EQ(column(query), before);
  EXPECT_THAT(column("SELECT cause FROM damaged_rows ORDER BY subject"),
              ElementsAre(HasSubstr("invalid JSON"), HasSubstr("another kind, name or UID")));
  EXPECT_THAT(names_of(api::kinds::job), ElementsAre("a", "b", "c"));
  EXPECT_THAT(names_of(api::kinds::workload), ElementsAre("c"));
}

TEST_P(Home, LeavesAKindThatIsNotEnabledAloneButRefusesOneOfALaterRelease) {
  const api::Kind theirs{"example.com", "v1", "Sweep", "sweeps"};
  const api::Kind later{api::berth_group, "v1", "Novelty", "novelties"};
  write(Verb::create, {&theirs, "", "s"});
  reopen();
  EXPECT_THAT(column("SELECT kind FROM objects WHERE name = 's'"), ElementsAre("Sweep"));
  write(Verb::create, {&later, "", "n"});
  home_.reset();
  EXPECT_THAT(EmbeddedHome::open(loop_, *committer_).error().message, HasSubstr("the kind Novelty"));
}

TEST_P(Home, KeepsRoutineEventsInMemoryAloneAndUsesNoVersionTwice) {
  for (const char* reason : {"Preempted", "Admitted", "Started"}) {
    const Json event = {{"reason", reason}, {"source", {{"component", "berth-hub"}}}};
    write(Verb::create, {&api::kinds::event, "default", std::string(reason).substr(1)}, dump(event));
  }
  EXPECT_EQ(names_of(api::kinds::event).size(), 3U);
  const std::uint64_t version = home_->uncommitted().version();
  reopen();
  EXPECT_THAT(names_of(api::kinds::event), ElementsAre("reempted"));
  EXPECT_EQ(home_->uncommitted().version(), version);
}

TEST_P(Home, AFirstListingWaitsForItsReaderAndTellsOfEachChangeOnce) {
  const std::string large = dump({{"spec", {{"note", std::string(600'000, 'x')}}}});
  for (const char* name : {"b", "d", "f", "h", "j"}) write(Verb::create, job(name), large);
  std::vector<std::string> seen;
  system::Task go_on;
  const auto watch = home_->follow(
      {.selection = {&api::kinds::job}, .when_ready = [&](system::Task task) { go_on = std::move(task); }},
      [&](const control::Change& change, bool is_new) {
        seen.push_back((change.is_removal ? "-" : is_new ? "+" : "~") + change.key.name);
      });
  settle();
  EXPECT_THAT(std::exchange(seen, {}), ElementsAre("+b", "+d"));
  for (const char* name : {"b", "f"}) write(Verb::merge_patch, job(name), waiting);
  for (const char* name : {"d", "h"}) write(Verb::remove, job(name));
  for (const char* name : {"a", "g"}) write(Verb::create, job(name));
  EXPECT_THAT(std::exchange(seen, {}), ElementsAre("~b", "-d", "+a"));
  go_on();
  write(Verb::remove, job("j"));
  EXPECT_THAT(seen, ElementsAre("+f", "+g", "+j", "-j"));
}

struct TextsOnDisk : HomeTest {
  TextsOnDisk() : HomeTest(Dialect::sqlite) {}
};

TEST_F(TextsOnDisk, OnlyObjectsAtRestLeaveMemoryAndOnlyOnceManyHaveFollowed) {
  submit("early");
  write(Verb::create, job("runs"), R"({"spec":{"note":"intact"}})");
  const std::string large = dump({{"spec", {{"suspend", true}, {"note", std::string(2'000'000, 'x')}}}});
  for (int number = 0; number < 9; ++number) write(Verb::create, job(fmt::format("large-{}", number)), large);
  submit("late");
  // Damage shows which of them are read from the disk.
  for (const char* name : {"early", "runs", "late"}) damage("Job", name, "intact", "broken");
  EXPECT_EQ(names_of(api::kinds::job).size(), 11U);
  EXPECT_THAT(column("SELECT subject FROM damaged_rows"), ElementsAre("Job default/early"));
}

TEST_F(TextsOnDisk, AVersionCanStillBeReadAfterItsRowHasChanged) {
  submit("a");
  reopen();
  const control::ListPage jobs = home_->uncommitted().list({{&api::kinds::job}}).value();
  const control::ListPage workloads = home_->uncommitted().list({{&api::kinds::workload}}).value();
  write(Verb::merge_patch, job("a"), R"({"spec":{"note":"edited"}})");
  write(Verb::remove, job("a"), R"({"propagationPolicy":"Background"})");
  for (const control::ListPage& page : {jobs, workloads})
    EXPECT_EQ(string_at(*page.items.at(0).tree(), {"spec", "note"}), "intact");
  EXPECT_THAT(column("SELECT subject FROM damaged_rows"), IsEmpty());
}

TEST_F(TextsOnDisk, AWriteThatFindsDamageLeavesTheRowAsItWasFound) {
  submit("a");
  damage("Job", "a", "intact", "broken");
  reopen();
  write(Verb::merge_patch, job("a"), R"({"spec":{"note":"edited"}})");
  EXPECT_THAT(names_of(api::kinds::job), IsEmpty());
  EXPECT_THAT(column("SELECT json FROM damaged_rows"), ElementsAre(HasSubstr("broken")));
}

}  // namespace
}  // namespace berth::storage
