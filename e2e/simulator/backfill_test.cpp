// Planned starts, run limits and protected run time.

#include <gmock/gmock.h>

#include "e2e/simulator/lab_story.h"
#include "hub/overview/calendar.h"

namespace berth::simulator {
namespace {

using testing::HasSubstr;

const Json backfills = R"({"backfill": {}})"_json;

class Backfill : public LabStory {
 protected:
  /// One of two nodes is taken for up to an hour, and a gang waits for both.
  void plan_a_gang(const Json& policy = backfills) {
    make_lab({"aa"});
    add_team({.quota = {{"a100", 16}}, .more = policy});
    start({.name = "holder", .cpus = 8, .more = limited_to(1h)});
    start({.name = "gang", .pods = 2, .cpus = 8, .more = limited_to(1h)});
    run();
  }
};

TEST_F(Backfill, OnlyAJobThatEndsInTimeFillsInAndTheGangStartsAsPlanned) {
  plan_a_gang();
  const Time planned = planned_start("gang").value();
  EXPECT_NEAR((planned - start_of("holder")) / 1s, 3600, 45);
  start({.name = "long", .cpus = 4, .more = limited_to(2h)});
  start({.name = "endless", .cpus = 4});
  start({.name = "short", .cpus = 4, .more = limited_to(30min)});
  EXPECT_EQ(starts("short"), 1);
  EXPECT_THAT(why("long"), HasSubstr("team/gang"));
  EXPECT_EQ(ask_why("gang")["estimate"]["isPlanned"], true);
  EXPECT_THAT(dump(overview::calendar(fleet->hub(), world.now())), HasSubstr(R"("kind":"Planned")"));
  run(61min);
  EXPECT_LE(start_of("gang"), planned);
  EXPECT_EQ(starts("long") + starts("endless"), 0);
  EXPECT_FALSE(planned_start("gang"));
}

TEST_F(Backfill, AWorkerThatCannotHoldRoomIsLeftAloneUntilTheGlobalQuotaIsThere) {
  make_fleet(2, {2, 2}, backfills, R"({"queueingStrategy": "StrictFIFO"})"_json);
  start({.name = "holder", .pods = 2, .more = limited_to(1h)});
  start({.name = "gang", .pods = 2, .more = limited_to(1h)}, Json::object(), 10s);
  const auto offers = [&] { return told(1, "offer").size() + told(2, "offer").size(); };
  const std::size_t before = offers();
  run(50s);
  EXPECT_EQ(offers(), before);
  end(number_of(where("holder")), "holder");
  EXPECT_EQ(shown("gang"), "Running");
}

TEST_F(Backfill, AWorkerWhoseWritesFailedForAWhileGetsTheJobAfterwards) {
  make_fleet(1);
  create_queue(api(manager), {.quota = {{"a100", 2}}, .checks = {std::string(federation_check)}, .more = backfills});
  create_check(api(1), "own");
  create_queue(api(1), {.quota = {{"a100", 2}}, .checks = {"own"}});
  run();
  start({.name = "job"});
  api(1).failing_kinds = {&api::kinds::workload, &api::kinds::cluster_queue, &api::kinds::local_queue};
  answer_check("job", "own", {{"state", "Retry"}}, 1);
  run(20s);
  api(1).failing_kinds.clear();
  run(40s);
  ASSERT_FALSE(workload("job", 1).is_null()) << "it is no longer offered";
  answer_check("job", "own", {{"state", "Ready"}}, 1);
  EXPECT_EQ(shown("job"), "Running");
}

TEST_F(Backfill, OnALargeFleetAPlanComparesTheSameWorkersUntilTheyHaveAnswered) {
  constexpr int workers = 24;
  make_lab(std::vector<std::string>(workers, "aa"));
  add_team({.quota = {{"a100", 16}}, .more = backfills});
  start({.name = "holder", .cpus = 8, .more = limited_to(1h)});
  start({.name = "gang", .pods = 2, .cpus = 8, .more = limited_to(1h)});
  run();
  int asked = 0;
  const auto is_of_gang = [](const Json& offer) { return string_at(offer, {"job", "name"}) == "gang"; };
  for (int worker = 1; worker <= workers; ++worker)
    asked += std::ranges::any_of(told(worker, "offer"), is_of_gang) ? 1 : 0;
  EXPECT_EQ(asked, 16);
  EXPECT_TRUE(planned_start("gang"));
}

class LargeFleet : public LabStory {
 protected:
  static constexpr int workers = 24;
  int workers_asked_for(const std::string& job) {
    const auto is_its = [&](const Json& offer) { return string_at(offer, {"job", "name"}) == job; };
    int asked = 0;
    for (int worker = 1; worker <= workers; ++worker)
      asked += std::ranges::any_of(told(worker, "offer"), is_its) ? 1 : 0;
    return asked;
  }
  /// It can run on a100 alone, which its queue must borrow while it has h100 of its own.
  void start_a_borrower(const Json& policy) {
    make_lab(std::vector<std::string>(workers, "ah"));
    const Json in_cohort = merged({{"cohortName", "lab"}}, policy);
    add_team({.team = "other", .quota = {{"a100", 8}, {"h100", 0}}, .more = in_cohort});
    add_team({.quota = {{"a100", 0}, {"h100", 16}}, .more = in_cohort});
    Json selects;
    make_at(selects, {"spec", "template", "spec", "nodeSelector", "gpu"}) = "a100";
    start({.name = "borrower", .cpus = 8, .more = selects}, Json::object(), 5s);
    EXPECT_EQ(shown("borrower"), "Running");
  }
};

TEST_F(LargeFleet, AJobThatMustBorrowIsNotOfferedToEveryWorkerFirst) {
  start_a_borrower(Json::object());
  EXPECT_LT(workers_asked_for("borrower"), workers);
}

TEST_F(LargeFleet, NorIsItUnderBackfill) {
  start_a_borrower(backfills);
  EXPECT_LT(workers_asked_for("borrower"), workers / 2);
}

TEST_F(LargeFleet, APreemptorAsksWhereItsVictimsAre) {
  make_lab(std::vector<std::string>(workers, "a"));
  add_team({.quota = {{"a100", 8 * workers}}, .more = merged(preempt_lower, backfills)});
  start({.name = "victim", .cpus = 8, .priority = "low"}, on(9));
  start_many("peer", workers - 1, {.cpus = 8, .priority = "high"});
  start({.name = "urgent", .cpus = 8, .priority = "high"}, Json::object(), 20s);
  EXPECT_EQ(where("urgent"), "worker9");
  EXPECT_EQ(evictions(), 1);
}

TEST_F(Backfill, ABacklogOfSinglePodsLeavesAGangItsPlan) {
  make_lab({"aa"});
  add_team({.quota = {{"a100", 16}}, .more = R"({"backfill": {"planAfter": "1s"}})"_json});
  start_many("holder", 2, {.cpus = 8, .more = limited_to(1h)});
  start_many("single", 3, {.cpus = 8, .more = limited_to(1min)});
  run(2min);
  start({.name = "gang", .pods = 2, .cpus = 8, .more = limited_to(1h)}, Json::object(), 10s);
  EXPECT_TRUE(planned_start("single1"));
  EXPECT_FALSE(planned_start("single2"));
  EXPECT_TRUE(planned_start("gang"));
}

TEST_F(Backfill, APlanMovesUpWhenJobsEndEarly) {
  plan_a_gang();
  end(1, "holder");
  EXPECT_EQ(shown("gang"), "Running");
}

TEST_F(Backfill, AHigherPriorityStillComesFirst) {
  plan_a_gang();
  const Time planned = planned_start("gang").value();
  start({.name = "urgent", .cpus = 8, .priority = "high", .more = limited_to(3h)}, Json::object(), 10s);
  EXPECT_EQ(shown("urgent"), "Running");
  EXPECT_GT(planned_start("gang").value(), planned + 1h);
}

TEST_F(Backfill, APlanOutlastsARestartOfEitherSide) {
  plan_a_gang();
  const Time planned = planned_start("gang").value();
  start({.name = "long", .cpus = 4, .more = limited_to(2h)});
  for (const int cluster : {1, manager, 1}) {
    restart(cluster);
    run(1min);
    EXPECT_EQ(starts("long"), 0) << cluster;
    EXPECT_NEAR((planned_start("gang").value() - planned) / 1s, 0, 5) << cluster;
  }
}

TEST_F(Backfill, APlanKeepsNobodyOffOtherClusters) {
  make_lab({"aa", "a"});
  add_team({.quota = {{"a100", 24}}, .more = backfills});
  start({.name = "holder", .cpus = 8, .more = limited_to(1h)}, on(1));
  start({.name = "gang", .pods = 2, .cpus = 8, .more = limited_to(1h)});
  start({.name = "long", .cpus = 8, .more = limited_to(9h)}, Json::object(), 10s);
  EXPECT_EQ(where("long"), "worker2");
  EXPECT_EQ(string_at(workload("gang"), {"status", "plannedStart", "clusterName"}), "worker1");
}

TEST_F(Backfill, AJobOfOnePodIsNotPassedForEver) {
  make_lab({"a"});
  add_team({.quota = {{"a100", 8}}, .more = R"({"backfill": {"planAfter": "10m"}})"_json});
  start({.name = "small0", .cpus = 4, .run_time = 4min, .more = limited_to(5min)}, Json::object(), 2min);
  start({.name = "wide", .cpus = 8, .run_time = 1min, .more = limited_to(10min)});
  for (int n = 1; n < 15; ++n)
    start({.name = fmt::format("small{}", n), .cpus = 4, .run_time = 4min, .more = limited_to(5min)}, Json::object(),
          2min);
  EXPECT_GT(start_of("wide"), start_of("small5"));
  EXPECT_LT(start_of("wide"), start_of("small12"));
}

TEST_F(Backfill, ALaterGangKeepsNoQuotaFromThePlannedJobThatIsInItsWay) {
  make_fleet(2, {2}, backfills);
  for (const char* name : {"one", "two"}) submit({.name = name, .more = limited_to(2h)}, 1);
  start({.name = "lowly", .priority = "low"});
  start({.name = "single", .priority = "high"});
  start({.name = "gang", .pods = 2, .priority = "high"});
  ASSERT_TRUE(planned_start("gang"));
  finish("one");
  run(1min);
  EXPECT_EQ(starts("single"), 1);
}

TEST_F(Backfill, ItWorksOnQuotaAloneToo) {
  make_fleet(4, {}, backfills);
  start({.name = "holder", .cpus = 2, .more = limited_to(1h)});
  start({.name = "gang", .pods = 4, .more = limited_to(1h)});
  start({.name = "long", .more = limited_to(2h)});
  start({.name = "short", .more = limited_to(30min)});
  EXPECT_EQ(starts("long"), 0);
  EXPECT_EQ(starts("short"), 1);
}

class RunLimit : public LabStory {};

TEST_F(RunLimit, AQueueGivesADefaultAndRefusesWhatIsOverItsCeiling) {
  make_fleet(4, {4}, R"({"runLimit": {"default": "10m", "max": "2h"}})"_json);
  EXPECT_THAT(api(manager).create(job_manifest({.name = "over", .more = limited_to(3h)})).message,
              HasSubstr("a run limit of 3h is above the 2h (7200 seconds) that ClusterQueue team allows"));
  start({.name = "plain"});
  start({.name = "asks", .more = limited_to(2h)}, Json::object(), 11min);
  EXPECT_EQ(shown("plain"), "Inactive");
  EXPECT_EQ(shown("asks"), "Running");
}

class Protection : public LabStory {};

TEST_F(Protection, AMinimumRunTimeHoldsOffAHigherPriority) {
  make_lab({"a"});
  add_team({.quota = {{"a100", 8}},
            .more = merged(preempt_lower, R"({"minimumRunTime": {"againstPriority": "10m"}})"_json)});
  start({.name = "weak", .cpus = 8, .priority = "low"});
  start({.name = "urgent", .cpus = 8, .priority = "high"}, Json::object(), 9min);
  EXPECT_EQ(evictions(), 0);
  run(2min);
  EXPECT_EQ(shown("urgent"), "Running");
}

TEST_F(Protection, ACohortsMinimumHoldsOffReclaimButNotPriority) {
  make_lab({"aa"});
  api(manager).create(manifest(api::kinds::cohort, "lab", R"({"minimumRunTime": {"againstReclaim": "10m"}})"_json));
  for (const char* team : {"team", "other"})
    add_team({.team = team, .quota = {{"a100", 8}}, .more = merged(reclaims, preempt_lower)});
  start_many("weak", 2, {.cpus = 8, .priority = "low", .team = "other"});
  start({.name = "mine", .cpus = 8}, Json::object(), 9min);
  EXPECT_EQ(evictions(), 0);
  EXPECT_THAT(why("mine"), HasSubstr("jobs that it could preempt are protected for a time"));
  run(2min);
  EXPECT_EQ(shown("mine"), "Running");
}

TEST_F(Protection, AReclaimWaitsInProportionToTheWorkThatWouldBeLost) {
  make_lab({"aaa"});
  api(manager).create(manifest(api::kinds::cohort, "lab", R"({"reclaimDelay": {"percent": 50, "max": "15m"}})"_json));
  add_team({.team = "other", .quota = {{"a100", 0}}, .more = reclaims});
  add_team({.quota = {{"a100", 24}}, .more = reclaims});
  start({.name = "old", .cpus = 8, .team = "other"}, Json::object(), 30min);
  start({.name = "middling", .cpus = 8, .team = "other"}, Json::object(), 10min);
  start({.name = "young", .cpus = 8, .team = "other"}, Json::object(), 10min);
  start_many("mine", 3, {.cpus = 8});
  for (int evicted = 0; evicted < 3; ++evicted) {
    run(evicted == 0 ? 4min : 3min);
    EXPECT_EQ(evictions(), evicted);
    run(2min);
    EXPECT_EQ(starts("mine0") + starts("mine1") + starts("mine2"), evicted + 1);
  }
}

TEST_F(Protection, AReclaimDelayBeginsWhenThePreemptorComesBackToItsQueue) {
  make_lab({"aa"});
  api(manager).create(manifest(api::kinds::cohort, "lab", R"({"reclaimDelay": {"percent": 50, "max": "15m"}})"_json));
  add_team({.team = "other", .quota = {{"a100", 0}}, .more = reclaims});
  add_team({.quota = {{"a100", 16}}, .more = reclaims});
  start({.name = "parent", .cpus = 1, .run_time = 20min});
  start({.name = "child", .pods = 2, .cpus = 8}, {{api::annotations::after, "parent"}});
  start({.name = "borrower", .cpus = 8, .team = "other"}, Json::object(), 29min);
  EXPECT_EQ(starts("child"), 0);
  run(2min);
  EXPECT_EQ(starts("child"), 1);

  may_stop("child");
  edit_workload("child", {{"active", false}});
  run(10min);
  edit_workload("child", {{"active", true}});
  run(4min);
  EXPECT_EQ(starts("child"), 1);
  run(2min);
  EXPECT_EQ(starts("child"), 2);
}

TEST_F(Protection, AJobThatWasPreemptedWaitsForTheReclaimDelayToo) {
  make_lab({"aa"});
  api(manager).create(manifest(api::kinds::cohort, "lab", R"({"reclaimDelay": {"percent": 50, "max": "1h"}})"_json));
  add_team({.team = "other", .quota = {{"a100", 0}}, .more = reclaims});
  add_team({.quota = {{"a100", 16}}, .more = merged(reclaims, preempt_lower)});
  start({.name = "early", .cpus = 8, .priority = "low"});
  start({.name = "borrower", .cpus = 8, .team = "other"}, Json::object(), 20min);
  start({.name = "urgent", .cpus = 8, .priority = "high"}, Json::object(), 9min);
  EXPECT_EQ(evictions(), 1);
  EXPECT_EQ(starts("early"), 1);
  run(2min);
  EXPECT_EQ(starts("early"), 2);
}

TEST_F(Protection, TheVictimIsWhoeverLosesLeastSinceItsCheckpoint) {
  make_lab({"aa"});
  add_team({.quota = {{"a100", 16}}, .more = merged(preempt_lower, backfills)});
  start({.name = "old", .cpus = 8, .priority = "low"}, Json::object(), 30min);
  start({.name = "young", .cpus = 8, .priority = "low"}, Json::object(), 10min);
  api(manager).patch(
      job_key("old"),
      {{"metadata", {{"annotations", {{api::annotations::checkpointed_at, format_time(world.now())}}}}}});
  run(1min);
  start({.name = "urgent", .cpus = 8, .priority = "high"}, Json::object(), 20s);
  EXPECT_EQ(shown("urgent"), "Running");
  EXPECT_EQ(shown("young"), "Running");
}

TEST_F(Protection, OneJobIsNotEvictedAgainAndAgain) {
  make_lab({"a"});
  add_team({.quota = {{"a100", 8}}, .more = merged(preempt_lower, backfills)});
  start({.name = "weak", .cpus = 8, .priority = "low"});
  for (int n = 0; n < 20; ++n)
    start({.name = fmt::format("urgent{}", n), .cpus = 8, .priority = "high", .run_time = 1s}, Json::object(), 15s);
  EXPECT_LE(evictions(), 4);
  run(20min);
  EXPECT_EQ(shown("urgent19"), "Succeeded");
}

}  // namespace
}  // namespace berth::simulator
