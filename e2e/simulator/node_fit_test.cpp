// Admission by the room on the nodes.

#include <gmock/gmock.h>

#include "e2e/simulator/lab_story.h"
#include "hub/overview/fleet.h"
#include "hub/overview/nodes.h"
#include "hub/shares/shares.h"

namespace berth::simulator {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class NodesDecide : public LabStory {};

TEST_F(NodesDecide, SmallJobsArePackedSoThatWholeNodesStayFree) {
  make_lab({"aaaa"});
  add_team({.quota = {{"a100", 32}}});
  start_many("small", 8, {});
  start({.name = "gang", .pods = 3, .cpus = 8});
  EXPECT_EQ(shown("gang"), "Running");
}

TEST_F(NodesDecide, AGangWaitsWithoutPodsAndSaysWhy) {
  make_lab({"aa"});
  add_team({.quota = {{"a100", 32}}});
  start_many("small", 2, {.cpus = 5});
  start({.name = "wide", .cpus = 6}, Json::object(), 10s);
  EXPECT_EQ(starts("wide"), 0);
  EXPECT_THAT(why("wide"),
              AllOf(HasSubstr("6 cpu are free on a100 nodes, but no node has 6"), HasSubstr("held for it")));
  end(1, "small1");
  EXPECT_EQ(shown("wide"), "Running");
}

TEST_F(NodesDecide, AJobLargerThanAnyNodeHoldsNoQuotaUntilThereIsOne) {
  make_lab({"aa"});
  add_team({.quota = {{"a100", 16}}});
  start({.name = "vast", .cpus = 16}, Json::object(), 10s);
  EXPECT_EQ(reserving(manager), 0);
  EXPECT_THAT(why("vast"), HasSubstr("no a100 node has more than 8"));
  add_node(1, "a9", 16);
  run(10s);
  EXPECT_EQ(pods(1).nodes_of("vast"), "a9");
}

TEST_F(NodesDecide, VictimsMakeRoomOnOneNode) {
  make_lab({"aa", "a"});
  add_team({.quota = {{"a100", 12}}, .more = reclaims});
  add_team({.team = "other", .quota = {{"a100", 12}}, .more = reclaims});
  for (int wave = 0; wave < 4; ++wave) {
    start_many(fmt::format("one{}-", wave), 2, {.cpus = 2, .team = "other"}, on(1));
    start_many(fmt::format("two{}-", wave), 1, {.cpus = 2, .team = "other"}, on(2));
  }
  start({.name = "mine", .cpus = 8}, Json::object(), 20s);
  EXPECT_EQ(shown("mine"), "Running");
  EXPECT_EQ(evictions(), 4);
}

TEST_F(NodesDecide, AGuaranteeIsReclaimedWhenTheFreeQuotaIsScattered) {
  make_lab({"aaaa", "a"});
  add_team({.quota = {{"a100", 12}}, .more = reclaims});
  add_team({.team = "other", .quota = {{"a100", 28}}, .more = reclaims});
  start_many("one", 7, {.cpus = 4, .team = "other"}, on(1));
  start_many("two", 1, {.cpus = 4, .team = "other"}, on(2));
  start({.name = "mine", .cpus = 8}, Json::object(), 20s);
  EXPECT_EQ(shown("mine"), "Running");
  EXPECT_EQ(evictions(), 1);
}

TEST_F(NodesDecide, AHoldThatOnlyWaitsDoesNotTakeTheRoomThatWasMade) {
  make_lab({""});
  for (const char* node : {"a1", "a2"}) add_node(1, node, 3);
  add_team({.team = "other", .quota = {{"a100", 3}}, .more = reclaims});
  add_team({.quota = {{"a100", 9}}, .more = reclaims});
  start({.name = "wide", .pods = 2, .cpus = 2, .priority = "high", .team = "other", .stop_time = 6s});
  start({.name = "narrow", .pods = 2, .cpus = 1, .priority = "high", .team = "other", .stop_time = 3s});
  start({.name = "next", .pods = 2, .cpus = 2, .priority = "high", .team = "other"});
  start({.name = "mine", .pods = 2, .cpus = 1, .priority = "low"}, Json::object(), 12s);
  EXPECT_EQ(shown("mine"), "Running");
  EXPECT_EQ(starts("narrow") + starts("wide"), 3);
}

TEST_F(NodesDecide, NobodyIsEvictedForAJobThatWouldStillHaveNoNode) {
  make_lab({"aa"});
  add_team({.quota = {{"a100", 16}}, .more = preempt_lower});
  start_many("firm", 2, {.cpus = 5, .priority = "high"});
  start_many("weak", 2, {.cpus = 3, .priority = "low"});
  start({.name = "wide", .cpus = 6, .priority = "high"}, Json::object(), 1min);
  EXPECT_EQ(evictions(), 0);
  end(1, "firm0");
  run(10s);
  EXPECT_EQ(shown("wide"), "Running");
  EXPECT_EQ(evictions(), 1);
}

TEST_F(NodesDecide, AFlavorWithQuotaButNoNodesHidesNoPreemption) {
  make_lab({"h"});
  add_team({.quota = {{"a100", 8}, {"h100", 8}}, .more = preempt_lower});
  start({.name = "weak", .cpus = 8, .priority = "low"}, Json::object(), 5s);
  start({.name = "urgent", .cpus = 8, .priority = "high"}, Json::object(), 20s);
  EXPECT_EQ(shown("urgent"), "Running");
}

TEST_F(NodesDecide, AFlavorWithoutAFreeNodeHidesNoOther) {
  make_lab({"aah"});
  add_team({.quota = {{"a100", 16}, {"h100", 8}}});
  start_many("small", 2, {.cpus = 5, .flavor = "a100"});
  start({.name = "wide", .cpus = 6}, Json::object(), 5s);
  EXPECT_EQ(pods(1).nodes_of("wide"), "h3");
}

TEST_F(NodesDecide, OwnQuotaGoesBeforeBorrowed) {
  make_lab({"a", "h"});
  add_team({.team = "other", .quota = {{"a100", 8}, {"h100", 0}}, .more = reclaims});
  add_team({.quota = {{"a100", 0}, {"h100", 16}}, .more = reclaims});
  start({.name = "first", .cpus = 8}, Json::object(), 5s);
  start({.name = "second", .cpus = 8}, Json::object(), 5s);
  EXPECT_EQ(where("first"), "worker2");
  EXPECT_EQ(where("second"), "worker1");
}

TEST_F(NodesDecide, AnUrgentGangIsNotOvertakenAndKeepsNobodyOffOtherClusters) {
  make_lab({"aa", "a"});
  add_team({.quota = {{"a100", 40}}});
  start_many("small", 4, {.cpus = 4, .priority = "low"}, on(1));
  start({.name = "gang", .pods = 2, .cpus = 8, .priority = "high"});
  start({.name = "late", .cpus = 4, .priority = "low"}, on(1));
  start({.name = "elsewhere", .cpus = 4, .priority = "low"}, Json::object(), 5s);
  EXPECT_EQ(where("elsewhere"), "worker2");
  for (const char* name : {"small0", "small1", "small2", "small3"}) end(1, name);
  EXPECT_EQ(starts("late"), 0);
  EXPECT_EQ(shown("gang"), "Running");
}

TEST_F(NodesDecide, WhatAHoldHasGatheredOutlastsARestartOfEitherSide) {
  make_lab({"aa"});
  add_team({.quota = {{"a100", 64}}});
  start_many("small", 2, {.cpus = 5, .priority = "low"});
  start({.name = "gang", .pods = 2, .cpus = 8, .priority = "high"});
  end(1, "small0");
  start({.name = "late", .cpus = 4, .priority = "low"});
  for (const int cluster : {1, manager}) {
    restart(cluster);
    run(20s);
    EXPECT_EQ(starts("late"), 0) << cluster;
  }
  end(1, "small1");
  EXPECT_EQ(shown("gang"), "Running");
}

TEST_F(NodesDecide, QuotaThatWasLentIsNotUsedTwiceAfterARestart) {
  make_lab({"aa", "aa"});
  add_team({.quota = {{"a100", 32}}});
  start_many("small", 4, {.cpus = 4}, on(1));
  api(2).patch({&api::kinds::node, "", "a2"}, {{"spec", {{"unschedulable", true}}}});
  run();
  start({.name = "gang", .pods = 2, .cpus = 8});
  start({.name = "elsewhere", .cpus = 8}, Json::object(), 10s);
  ASSERT_EQ(where("elsewhere"), "worker2");
  fleet->crash(manager);
  for (const char* node : {"a3", "a4"}) add_node(2, node);
  run();
  fleet->start(manager);
  run(1min);
  EXPECT_EQ(starts("gang"), 0);
}

TEST_F(NodesDecide, AHeldJobLendsTheQuotaThatItCannotUseYet) {
  make_lab({"aa", "a"});
  add_team({.quota = {{"a100", 32}}});
  start_many("small", 4, {.cpus = 4, .priority = "low"}, on(1));
  start({.name = "gang", .pods = 2, .cpus = 8, .priority = "high"});
  start({.name = "elsewhere", .cpus = 8, .priority = "low"}, Json::object(), 10s);
  EXPECT_EQ(where("elsewhere"), "worker2");
  for (const char* name : {"small0", "small1", "small2", "small3"}) end(1, name);
  EXPECT_EQ(shown("gang"), "Running");
}

TEST_F(NodesDecide, GpusThatIdleWhileAJobWaitsAreReported) {
  make_lab({"aa"});
  add_team({.quota = {{"a100", 0}},
            .more = R"({"resourceGroups": [{"coveredResources": ["cpu", "nvidia.com/gpu"], "flavors": [
      {"name": "a100", "resources": [{"name": "cpu", "nominalQuota": 16}, {"name": "nvidia.com/gpu", "nominalQuota": 4}]}]}]})"_json});
  JobSpec spec;
  Json& containers = make_at(spec.more, {"spec", "template", "spec", "containers"}) =
      at(job_manifest({}), {"spec", "template", "spec", "containers"});
  containers[0]["resources"]["limits"]["nvidia.com/gpu"] = "4";
  start_many("job", 2, spec);
  EXPECT_EQ(overview::idle_accelerators(fleet->hub()).at("nvidia.com/gpu").waiting, nullptr);
  run(3min);
  EXPECT_EQ(overview::idle_accelerators(fleet->hub()).at("nvidia.com/gpu").waiting, &entry("job1"));
  EXPECT_THAT(doctor(), AllOf(HasSubstr("12 are free while jobs wait"), HasSubstr("berthctl why job1")));
}

TEST_F(NodesDecide, WhatTheHubHearsOfAJobDoesNotGrowWithTheNodes) {
  make_lab({"aa", std::string(300, 'a')});
  add_team({.quota = {{"a100", 32}}});
  const auto bytes_for_a_job = [&](int worker) {
    const std::vector<std::string>& frames = fleet->cluster(worker).frames_from;
    const std::size_t known = frames.size();
    start({.name = fmt::format("job{}", worker), .pods = 2, .cpus = 8, .run_time = 1s}, on(worker), 10s);
    std::size_t bytes = 0;
    for (const std::string& frame : std::span(frames).subspan(known)) bytes += frame.size();
    return bytes;
  };
  const std::size_t with_few = bytes_for_a_job(1);
  EXPECT_LT(bytes_for_a_job(2), with_few * 3 / 2);
  EXPECT_EQ(shown("job2"), "Succeeded");
}

TEST_F(NodesDecide, TheManagerLearnsFlavorsAndDividesThemByShares) {
  make_lab({"hhhh", "aah"});
  const Json groups =
      R"({"resourceGroups": [{"coveredResources": ["cpu", "nvidia.com/gpu"], "flavors": [{"name": "default",
      "resources": [{"name": "cpu", "nominalQuota": 0}, {"name": "nvidia.com/gpu", "nominalQuota": 0}]}]}]})"_json;
  api(manager).patch({&api::kinds::multi_kueue_config, "", "all"}, {{"spec", {{"quotaManagement", "Automated"}}}});
  for (const char* team : {"team", "second", "third"})
    add_team({.team = team, .quota = {{"default", 0}}, .more = groups});
  const Json written = api(manager).get(queue_key())["spec"];
  api(manager).patch(queue_key(), {{"metadata", {{"annotations", {{hub::share_annotation, "50%, a100=25%"}}}}}});
  run();
  const auto gpus = [&](const std::string& team) {
    const Json queue = api(manager).get({&api::kinds::cluster_queue, "", team});
    std::string text;
    for (const Json& flavor : array_at(queue, {"status", "effectiveQuotas", "resourceGroups"}).at(0)["flavors"])
      text += fmt::format("{}={} ", string_at(flavor, {"name"}), string_at(flavor["resources"][1], {"nominalQuota"}));
    return text;
  };
  EXPECT_EQ(gpus("team"), "default=0 a100=4 h100=20 ");
  EXPECT_EQ(gpus("third"), "default=0 a100=6 h100=10 ");
  EXPECT_EQ(api(manager).get(queue_key())["spec"], written);
  EXPECT_EQ(string_at(api(manager).get({&api::kinds::resource_flavor, "", "h100"}), {"spec", "nodeLabels", "gpu"}),
            "h100");
  EXPECT_EQ(overview::clusters(fleet->hub())["items"][0]["accelerators"][0]["freeNodes"], 4);

  api(1).patch({&api::kinds::node, "", "h1"}, {{"spec", {{"unschedulable", true}}}});
  run();
  EXPECT_EQ(gpus("team"), "default=0 a100=4 h100=16 ");
  EXPECT_THAT(doctor(), HasSubstr("cordoned are left out: 1, such as h1"));
  api(manager).patch(queue_key(), {{"metadata", {{"annotations", {{hub::share_annotation, "b200=25%"}}}}}});
  run();
  EXPECT_THAT(doctor(), HasSubstr("share of flavor b200, but no such flavor"));
}

}  // namespace
}  // namespace berth::simulator
