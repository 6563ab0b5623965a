// What `why` says must come true.

#include <gmock/gmock.h>

#include "e2e/simulator/lab_story.h"
#include "hub/overview/fleet.h"
#include "hub/overview/warnings.h"

namespace berth::simulator {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Why : public LabStory {};

TEST_F(Why, JobsOfAWorkersOtherQueuesAreNotNamed) {
  make_fleet(1);
  for (const auto& [team, cpus] : {std::pair("team", 2), {"vision", 6}}) {
    create_queue(api(1), {.team = team, .quota = {{"a100", cpus}}});
    add_team({.team = team, .quota = {{"a100", 100}}});
  }
  start({.name = "day", .cpus = 2, .more = limited_to(24h)});
  start({.name = "minute", .cpus = 6, .team = "vision", .more = limited_to(1min)});
  start({.name = "next", .cpus = 2});
  EXPECT_THAT(why("next"), AllOf(HasSubstr("held by team/day (2)"), Not(HasSubstr("minute"))));
  EXPECT_NEAR(ask_why("next")["estimate"]["inSeconds"].get<double>(), 86'400, 60);
}

TEST_F(Why, AQueueThatMayNotBorrowWaitsOnlyForItsOwn) {
  make_fleet(0);
  create_queue(api(manager), {.team = "other", .quota = {{"a100", 8}}, .more = {{"cohortName", "lab"}}});
  create_queue(api(manager), {.quota = {{"a100", 2}},
                              .more = R"({"cohortName": "lab", "resourceGroups": [{"coveredResources": ["cpu"],
      "flavors": [{"name": "a100", "resources": [{"name": "cpu", "nominalQuota": 2, "borrowingLimit": 0}]}]}]})"_json});
  run();
  start({.name = "theirs", .cpus = 8, .team = "other", .more = limited_to(1min)});
  start({.name = "ours", .cpus = 2});
  start({.name = "next", .cpus = 2});
  EXPECT_THAT(why("next"), AllOf(HasSubstr("team/ours"), Not(HasSubstr("theirs")), Not(HasSubstr("estimate"))));
}

TEST_F(Why, CanNeverRunComesFirstAlsoBehindOthers) {
  make_lab({"a", "a"});
  add_team({.quota = {{"a100", 16}}});
  start_many("holder", 2, {.cpus = 8, .more = limited_to(1h)});
  start({.name = "vast", .cpus = 12});
  EXPECT_THAT(string_at(ask_why("vast"), {"summary"}), StartsWith("Can never run"));
  EXPECT_FALSE(ask_why("vast").contains("estimate"));
}

TEST_F(Why, AJobThatCanNeverRunIsNotWaitedFor) {
  make_fleet(4, {2, 2});
  start_many("holder", 2, {.cpus = 2, .more = limited_to(1h)});
  start({.name = "vast", .cpus = 3, .more = limited_to(9h)});
  start({.name = "next", .cpus = 2});
  EXPECT_THAT(why("next"), AllOf(Not(HasSubstr("vast")), Not(HasSubstr("estimate"))));
}

TEST_F(Why, AJobThatNoNodeCouldHoldIsKnownAsSuchWhileItWaitsForQuota) {
  make_lab({"aa"});
  add_team({.quota = {{"a100", 16}}});
  start({.name = "holder", .pods = 2, .cpus = 8});
  start({.name = "vast", .cpus = 16});
  start({.name = "next", .pods = 2, .cpus = 8});
  EXPECT_THAT(why("vast"), HasSubstr("Can never run"));
  EXPECT_THAT(overview::why_no_cluster_holds(fleet->hub(), entry("vast")), HasSubstr("a pod needs 16 cpu"));
  EXPECT_EQ(overview::why_no_cluster_holds(fleet->hub(), entry("next")), "");
}

TEST_F(Why, JobsThatWaitForOthersHaveNoPlaceInTheLine) {
  make_fleet(2, {2});
  start({.name = "holder", .cpus = 2});
  start_many("later", 4, {}, {{api::annotations::after, "holder"}});
  start_many("next", 2, {.cpus = 2});
  EXPECT_THAT(why("next0"), AllOf(HasSubstr("position 1 of 2"), Not(HasSubstr("later"))));
  EXPECT_THAT(why("next1"), HasSubstr("position 2 of 2"));
}

TEST_F(Why, TheTaintOfTheChosenNodeIsNamedAlsoIfItsWholeFlavorHasIt) {
  make_lab({"aah"});
  const Json tainted = R"({"spec": {"taints": [{"key": "owner", "effect": "NoSchedule"}]}})"_json;
  for (const char* node : {"a2", "h3"}) api(1).patch({&api::kinds::node, "", node}, tainted);
  add_team({.quota = {{"a100", 16}, {"h100", 8}}});
  for (const std::string node : {"a2", "h3"}) {
    Json chosen;
    make_at(chosen, {"spec", "template", "spec", "nodeSelector", api::labels::hostname}) = node;
    start({.name = node, .more = chosen});
    EXPECT_THAT(why(node), HasSubstr("does not tolerate the taint owner"));
  }
}

TEST_F(Why, AJobThatWaitsLongShowsAsSuspendedUnlessTheLineIsLong) {
  make_fleet(1, {1});
  start({.name = "holder"});
  start({.name = "next"}, Json::object(), 2s);
  EXPECT_FALSE(is(job("next"), "Suspended"));
  run(10s);
  EXPECT_TRUE(is(job("next"), "Suspended"));
  EXPECT_TRUE(at(job("holder"), {"status", "conditions"}).is_null());
  api(manager).remove(job_key("holder"));
  run(20s);
  EXPECT_EQ(starts("next"), 1);
  EXPECT_FALSE(is(job("next"), "Suspended"));

  for (int index = 0; index < 101; ++index)
    ASSERT_TRUE(api(manager).create(job_manifest({.name = fmt::format("many{}", index)})).is_ok());
  run(30s);
  EXPECT_FALSE(is(job("many0"), "Suspended"));
}

TEST_F(Why, TheSecondForTheSameRoomStartsAfterTheFirst) {
  make_lab({"a"});
  add_team({.quota = {{"a100", 100}}});
  start_many("job", 3, {.cpus = 8, .more = limited_to(1h)});
  EXPECT_NEAR(ask_why("job1")["estimate"]["inSeconds"].get<double>(), 3600, 60);
  EXPECT_NEAR(ask_why("job2")["estimate"]["inSeconds"].get<double>(), 7200, 120);
}

TEST_F(Why, FreeRoomThatASelectorRulesOutIsNoRoom) {
  make_lab({"a", "h"});
  add_team({.quota = {{"a100", 8}, {"h100", 8}}});
  start_many("job", 2, {.cpus = 8, .flavor = "h100"});
  EXPECT_THAT(why("job1"), AllOf(Not(HasSubstr("has room")), HasSubstr("team/job0")));
}

TEST_F(Why, AWorkerWhoseQueueCoversNoGpusHasNoRoomForThem) {
  make_fleet(8, {8});
  create_queue(api(manager),
               {.quota = {{"a100", 8}},
                .checks = {std::string(federation_check)},
                .more = R"({"resourceGroups": [{"coveredResources": ["cpu", "nvidia.com/gpu"], "flavors": [
      {"name": "a100", "resources": [{"name": "cpu", "nominalQuota": 8},
                                     {"name": "nvidia.com/gpu", "nominalQuota": 8}]}]}]})"_json});
  run();
  start({.name = "job", .more = R"({"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "train",
      "resources": {"requests": {"nvidia.com/gpu": 1}, "limits": {"nvidia.com/gpu": 1}}}]}}}})"_json});
  EXPECT_THAT(string_at(ask_why("job"), {"summary"}), StartsWith("Can never run"));
  EXPECT_THAT(why("job"), AllOf(Not(HasSubstr("has room")), HasSubstr("nvidia.com/gpu")));
}

TEST_F(Why, ALoanIsShownAcrossCohorts) {
  make_fleet(0);
  api(manager).create(manifest(api::kinds::cohort, "lab", {{"parentName", "org"}}));
  create_queue(api(manager), {.team = "gold", .quota = {{"a100", 8}}, .more = {{"cohortName", "org"}}});
  create_queue(api(manager), {.team = "red",
                              .quota = {{"a100", 8}},
                              .more = R"({"cohortName": "lab", "resourceGroups": [{"coveredResources": ["cpu"],
      "flavors": [{"name": "a100", "resources": [{"name": "cpu", "nominalQuota": 8, "lendingLimit": 0}]}]}]})"_json});
  create_queue(api(manager), {.quota = {{"a100", 2}}, .more = {{"cohortName", "lab"}}});
  run();
  start({.name = "job", .cpus = 10});
  std::map<std::string, double> lent;
  const Json queues = overview::queues(model(), std::nullopt);
  for (const Json& item : queues["items"]) lent[string_at(item, {"name"})] = item["quota"][0]["lent"].get<double>();
  EXPECT_EQ(lent["gold"], 8);
  EXPECT_EQ(lent["red"], 0);
}

TEST_F(Why, CohortsInACycleMakeTheirQueuesInactive) {
  make_fleet(2, {}, {{"cohortName", "a"}});
  api(manager).create(manifest(api::kinds::cohort, "a", {{"parentName", "b"}}));
  api(manager).create(manifest(api::kinds::cohort, "b", {{"parentName", "a"}}));
  run();
  start({.name = "job"});
  EXPECT_THAT(why("job"), HasSubstr("the parents of the cohorts a, b form a cycle"));
  EXPECT_FALSE(is(api(manager).get(queue_key()), "Active"));
}

/// On a fleet and a load that follow from the seed.
class WhyHolds : public LabStory, public testing::WithParamInterface<int> {
 protected:
  void make_load(bool backfills) {
    std::vector<std::string> workers(dice.pick(1, 3));
    int cpus = 0;
    for (std::string& nodes : workers) {
      nodes.assign(dice.pick(1, 3), 'a');
      cpus += 8 * static_cast<int>(nodes.size());
    }
    make_lab(workers);
    Json policy = Json::object();
    if (backfills) policy["backfill"] = {{"planAfter", "1m"}};
    if (!backfills && dice.percent(25)) policy["queueingStrategy"] = "StrictFIFO";
    add_team({.quota = {{"a100", std::max(8, cpus * dice.pick(2, 6) / 4)}}, .more = policy});
  }

  /// Its limit is from 2 to 8 minutes. With `ends`, it runs for most of that or all.
  void add_job(bool ends, bool has_priority) {
    const Duration limit = dice.pick(2, 8) * 1min;
    JobSpec spec{.name = jobs.emplace_back(fmt::format("j{}", jobs.size())),
                 .pods = dice.percent(30) ? 2 : 1,
                 .cpus = std::array{1, 2, 4, 4, 8, 8}.at(dice.pick(0, 5)),
                 .priority = has_priority && dice.percent(30) ? "high" : "",
                 .more = limited_to(limit)};
    if (ends) spec.run_time = limit * dice.pick(5, 12) / 10;
    start(spec, Json::object(), ends ? dice.pick(1s, 40s) : 1s);
  }

  static void add_named(const Json& line, std::set<std::string>& names) {
    for (const Json& job : array_at(line, {"jobs"})) names.insert(string_at(job, {"subject"}).substr(5));
  }

  World dice{static_cast<std::uint64_t>(GetParam())};
  std::vector<std::string> jobs;
};

TEST_P(WhyHolds, EndingTheJobsThatItNamesLetsTheJobStart) {
  const bool backfills = GetParam() % 2 == 0;
  make_load(backfills);
  while (jobs.size() < 14) add_job(false, true);
  std::vector<std::string> waiting;
  std::ranges::copy_if(jobs, std::back_inserter(waiting), [&](const std::string& job) { return starts(job) == 0; });
  if (waiting.empty()) return;
  const std::string job = waiting[dice.pick(0, static_cast<int>(waiting.size()) - 1)];
  const Json answer = ask_why(job);
  std::set<std::string> named;
  std::vector<const Json*> clusters;
  for (const Json& line : answer["lines"]) {
    if (line["kind"] == "queue") add_named(line, named);
    if (line["kind"] == "cluster" && line["state"] != "never") clusters.push_back(&line);
  }
  const bool is_hopeless = string_at(answer, {"summary"}).starts_with("Can never run");
  if (is_hopeless) {
    named.insert(jobs.begin(), jobs.end());
    named.erase(job);
  } else {
    add_named(*clusters.at(dice.pick(0, static_cast<int>(clusters.size()) - 1)), named);
  }
  // The ends are not seen at one instant, so a smaller job from behind could take the first part of the room.
  const auto turn_of = [&](const std::string& one) {
    return std::pair(-entry(one).summary().priority, entry(one).serial());
  };
  for (const std::string& other : waiting) {
    if (other != job && (backfills || turn_of(other) > turn_of(job))) named.insert(other);
  }
  // Those that wait go first, so that none of them takes what the others leave.
  for (const bool runs : {false, true}) {
    for (const std::string& other : named) {
      if ((starts(other) > 0) == runs) api(manager).remove(job_key(other));
    }
  }
  run(20s);
  EXPECT_EQ(starts(job), is_hopeless ? 0 : 1) << dump(answer) << "\nnow: " << why(job);
}

TEST_P(WhyHolds, WhereItSaysThatThereIsRoomTheJobIsAdmitted) {
  make_load(GetParam() % 2 == 0);
  while (jobs.size() < 5) add_job(false, false);
  api(manager).patch(queue_key(), {{"spec", {{"stopPolicy", "Hold"}}}});
  for (const std::string& other : jobs) {
    if (starts(other) == 0) api(manager).remove(job_key(other));
  }
  run();
  add_job(false, false);
  const Json answer = ask_why(jobs.back());
  const Json& line = answer["lines"][dice.pick(0, fleet->workers() - 1)];
  const Json only_there = {{hub::required_clusters_annotation, "berth.dev/cluster=" + string_at(line, {"subject"})}};
  api(manager).patch(job_key(jobs.back()), {{"metadata", {{"annotations", only_there}}}});
  run(1s);
  Json queue = api(manager).get(queue_key())["spec"];
  queue["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = 1000;
  queue["stopPolicy"] = "None";
  api(manager).patch(queue_key(), {{"spec", queue}});
  run(10s);
  EXPECT_EQ(starts(jobs.back()), line["state"] == "room" ? 1 : 0) << dump(answer);
}

class PlansHold : public WhyHolds {};

TEST_P(PlansHold, APlannedStartIsNotMissed) {
  make_load(true);
  fleet->keeps_frames = false;
  std::map<std::string, Time> promised;
  const auto note_promises = [&] {
    for (const std::string& job : jobs) {
      const std::optional<Time> start = planned_start(job);
      if (start && (!promised.contains(job) || *start < promised[job])) promised[job] = *start;
    }
  };
  for (; jobs.size() < 20; note_promises()) {
    add_job(true, false);
    if (dice.percent(4)) restart(dice.pick(0, fleet->workers()));
  }
  for (int round = 0; round < 60; ++round, note_promises()) run(20s);
  for (const auto& [job, start] : promised) {
    // A start that is due is shown as the present, and takes a moment.
    if (start + 30s < world.now())
      EXPECT_LE(start_of(job), start + 30s) << job << " was planned for " << format_time(start) << " and started "
                                            << format_time(std::min(start_of(job), world.now()));
  }
}

INSTANTIATE_TEST_SUITE_P(Loads, WhyHolds, testing::Range(0, 40));
INSTANTIATE_TEST_SUITE_P(Loads, PlansHold, testing::Values(0, 2, 7, 10, 19, 23));

}  // namespace
}  // namespace berth::simulator
