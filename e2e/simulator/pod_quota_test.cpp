// Quota follows the pods, whatever a job's status says.

#include "common/objects/next_write.h"
#include "e2e/simulator/pod_story.h"

namespace berth::simulator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Json hiding = {{script::hides_terminating, "true"}};

using PodQuota = PodStoryAnywhere;
INSTANTIATE_TEST_SUITE_P(Story, PodQuota, testing::Values(0, 1), PodQuota::name_of);

TEST_P(PodQuota, APreemptorWaitsForPodsThatTheStatusLeavesOut) {
  make_queue(1, preempt_lower);
  start({.name = "victim", .priority = "low", .stop_time = 10min}, hiding);
  start({.name = "urgent", .priority = "high"}, Json::object(), 9min);
  EXPECT_EQ(shown("victim"), "Stopping");
  EXPECT_EQ(starts("urgent"), 0);
  run(70s);
  EXPECT_EQ(shown("urgent"), "Running");
}

TEST_P(PodQuota, AJobThatFailsBeforeItsPodsAreSeenKeepsItsQuotaUntilTheyGo) {
  make_queue(2);
  for (const char* node : {"n0", "n1"}) here().scheduler.add_node(node, "a100", 1);
  api(home()).watch_lags[&api::kinds::pod] = 4s;
  here().faulty_nodes["n0"] = 1;
  start({.name = "a", .pods = 2, .stop_time = 60s, .more = R"({"spec": {"backoffLimit": 0}})"_json}, hiding, 100ms);
  start({.name = "b", .pods = 2}, Json::object(), 30s);
  EXPECT_TRUE(is(job("a"), "Failed"));
  EXPECT_EQ(starts("b"), 0);
  run(50s);
  EXPECT_EQ(starts("b"), 1);
}

TEST_P(PodQuota, ADeletedJobKeepsItsQuotaWhileItsPodsTerminate) {
  make_queue(1);
  start({.name = "a", .stop_time = 60s});
  start({.name = "b"});
  api(manager).remove(job_key("a"));
  run(30s);
  restart(manager);
  EXPECT_EQ(starts("b"), 0);
  run(40s);
  EXPECT_EQ(shown("b"), "Running");
}

TEST_P(PodQuota, APodOnADeadNodeIsWrittenOffAMinuteAfterItsGracePeriod) {
  make_queue(1, preempt_lower);
  start({.name = "victim", .priority = "low", .stop_time = 30s});
  here().kill_node("n0");
  start({.name = "urgent", .priority = "high"}, Json::object(), 80s);
  EXPECT_EQ(starts("urgent"), 0);
  run(50s);
  EXPECT_EQ(shown("urgent"), "Running");
  here().finish("urgent", 0);
  run(10s);
  EXPECT_EQ(shown("victim"), "Running");
}

TEST_P(PodQuota, AJobFailsAlthoughItsPodOnADeadNodeNeverGoes) {
  make_queue(1);
  start({.name = "a", .stop_time = 30s, .more = R"({"spec": {"backoffLimit": 0}})"_json});
  start({.name = "b"});
  here().kill_node("n0");
  run(10s);
  EXPECT_THAT(why("a"), HasSubstr("is on node n0, which is unreachable"));
  run(3min);
  EXPECT_EQ(shown("a"), "Failed");
  EXPECT_EQ(shown("b"), "Running");
}

TEST_P(PodQuota, APreemptorChoosesAgainWhenItsVictimOutlastsItsGracePeriod) {
  make_queue(2, preempt_lower);
  start({.name = "sound", .priority = "low", .stop_time = 1s});
  start({.name = "stuck", .priority = "low", .stop_time = 1s}, {{script::stop_time, "1h"}});
  start({.name = "urgent", .priority = "high"}, Json::object(), 8s);
  EXPECT_EQ(shown("sound"), "Running");
  run(12s);
  EXPECT_EQ(shown("urgent"), "Running");
  EXPECT_THAT(why("stuck"), HasSubstr("slow to go"));
}

TEST_P(PodQuota, WhatPodsAskBeyondTheAdmissionIsChargedWhereThereIsRoom) {
  make_queue(3);
  here().forced_cpu = "2";
  start({.name = "a"});
  start({.name = "b", .pods = 2}, Json::object(), 1min);
  EXPECT_EQ(shown("a"), "Running");
  EXPECT_EQ(starts("a"), 1);
  EXPECT_EQ(starts("b"), 0);
  here().forced_cpu = "";
  here().finish("a", 0);
  run();
  EXPECT_EQ(shown("b"), "Running");
}

TEST_P(PodQuota, AJobIsEvictedWhereThereIsNoRoomForIt) {
  make_queue(1);
  here().forced_cpu = "1500m";
  start({.name = "a"}, Json::object(), 10s);
  EXPECT_EQ(where("a"), "");
  EXPECT_EQ(condition("a", "Evicted", "reason"), "OverQuota");
  EXPECT_THAT(condition("a", "Evicted", "message"), HasSubstr("500m cpu more than it was admitted with"));
  run(30min);
  EXPECT_LT(starts("a"), 12);
}

TEST_P(PodQuota, OnlyThePodsOfJobsAreWatched) {
  make_queue(1);
  api(manager).create(
      manifest(api::kinds::pod, "bystander", at(job_manifest({}), {"spec", "template", "spec"}), "team"));
  start({.name = "a"});
  EXPECT_EQ(model().cache.keys(api::kinds::pod, "team").size(), home() == manager ? 1U : 0U);
  EXPECT_FALSE(api(home()).is_watched(api::kinds::event));
}

using Orphans = PodStory;

TEST_F(Orphans, ThePodsOfALocalJobStayChargedAndAreLeftAlone) {
  make_fleet(1, {});
  start({.name = "a"});
  start({.name = "b"});
  api(manager).remove(job_key("a"), "Orphan");
  run(5min);
  restart(manager);
  EXPECT_EQ(where("a"), "manager");
  EXPECT_EQ(starts("b"), 0);
  pods(manager).finish("a", 0);
  run();
  EXPECT_EQ(shown("b"), "Running");
}

TEST_F(Orphans, ThoseOfACopyAreDeletedBeforeTheJobRunsAgain) {
  make_fleet(1, {1, 1});
  start({.name = "a", .stop_time = 20s});
  api(number_of(where("a"))).remove(job_key("a"), "Orphan");
  run(15s);
  EXPECT_EQ(starts("a"), 1);
  run(15s);
  EXPECT_EQ(starts("a"), 2);
  EXPECT_EQ(shown("a"), "Running");
}

TEST_F(Orphans, ThoseThatTheAgentHasYetToSeeAreWaitedForToo) {
  make_fleet(1, {1, 1});
  for (const int worker : {1, 2}) api(worker).watch_lags[&api::kinds::pod] = 1500ms;
  start({.name = "a", .stop_time = 20s}, Json::object(), 0s);
  for (int step = 0; step < 1000 && starts("a") == 0; ++step) run(1ms);
  ASSERT_EQ(starts("a"), 1);
  api(number_of(where("a"))).remove(job_key("a"), "Orphan");
  run(15s);
  EXPECT_EQ(starts("a"), 1);
  run(20s);
  EXPECT_EQ(starts("a"), 2);
}

TEST_F(Orphans, AnAgentFindsThoseOfACopyThatWentWhileItWasAway) {
  make_fleet(2, {1});
  start({.name = "a", .stop_time = 20s});
  fleet->crash(1);
  api(1).webhook = nullptr;
  api(1).patch(job_key("a"), R"({"metadata": {"finalizers": null}})"_json);
  api(1).remove(job_key("a"), "Orphan");
  ASSERT_TRUE(job("a", 1).is_null());
  fleet->start(1);
  start({.name = "b"}, Json::object(), 15s);
  EXPECT_EQ(starts("a") + starts("b"), 1);
  run(15s);
  EXPECT_EQ(starts("a") + starts("b"), 2);
}

TEST_F(Orphans, ACopyThatFailsByItsDeletionWhileItsAgentIsAwayRunsAgain) {
  make_fleet(1, {1});
  start({.name = "a", .more = R"({"spec": {"backoffLimit": 0}})"_json});
  referee->submissions.at("a").has_copy_deleted = true;
  fleet->crash(1);
  api(1).remove(job_key("a"));
  run(3s);
  for (const Json& pod : api(1).list(api::kinds::pod)) api(1).remove(key_of(pod));
  run(3s);
  fleet->start(1);
  run(2min);
  EXPECT_EQ(starts("a"), 2);
  EXPECT_EQ(where("a"), "worker1");
}

TEST_F(Orphans, AFailureStandsAlthoughTheCopyIsDeletedInTheSameMoment) {
  make_fleet(1, {1});
  start({.name = "a", .more = R"({"spec": {"backoffLimit": 0}})"_json});
  pods(1).finish("a", 3);
  api(1).remove(job_key("a"));
  run(30s);
  EXPECT_EQ(shown("a"), "Failed");
  EXPECT_THAT(route("a"), ElementsAre("worker1"));
  EXPECT_THAT(api(1).list(api::kinds::job), IsEmpty());
}

}  // namespace
}  // namespace berth::simulator
