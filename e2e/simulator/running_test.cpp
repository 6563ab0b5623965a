// Running a fleet from the manager alone.

#include "common/jobs/fields.h"
#include "e2e/simulator/story.h"

namespace berth::simulator {
namespace {

using testing::HasSubstr;

Json note(std::string_view name, const std::string& value) {
  return {{"metadata", {{"annotations", {{name, value}}}}}};
}

class Running : public Story {
 protected:
  void edit(const api::Kind& kind, const std::string& name, const Json& patch, int cluster = manager) {
    const control::WriteResult result = api(cluster).patch({&kind, "", name}, patch);
    EXPECT_TRUE(result.is_ok()) << result.message;
    run();
  }
  void edit_cluster(int number, const Json& spec) {
    edit(api::kinds::multi_kueue_cluster, api(number).name(), {{"spec", spec}});
  }
  void automate() { edit(api::kinds::multi_kueue_config, "all", {{"spec", {{"quotaManagement", "Automated"}}}}); }

  /// CPUs, as `flavor=amount` with spaces between.
  std::string quota(int cluster = manager, const std::string& name = "team") {
    const Json queue = api(cluster).get({&api::kinds::cluster_queue, "", name});
    std::string text;
    const Json& effective = at(queue, {"status", "effectiveQuotas"});
    for (const Json& group : array_at(effective.is_null() ? at(queue, {"spec"}) : effective, {"resourceGroups"})) {
      for (const Json& flavor : group["flavors"])
        text += (text.empty() ? "" : " ") + string_at(flavor, {"name"}) + "=" +
                string_at(flavor["resources"][0], {"nominalQuota"});
    }
    return text;
  }

  void add_node(int cluster, const std::string& name, const std::string& gpu, int cpus) {
    Json node = manifest(api::kinds::node, name);
    node["metadata"]["labels"][api::labels::hostname] = name;
    if (!gpu.empty()) node["metadata"]["labels"]["gpu"] = gpu;
    EXPECT_TRUE(api(cluster).create(node).is_ok());
    edit(api::kinds::node, name,
         {{"status",
           {{"allocatable", {{"cpu", std::to_string(cpus)}, {"pods", "110"}}},
            {"conditions", R"([{"type": "Ready", "status": "True"}])"_json}}}},
         cluster);
  }
};

class AnyDispatcher : public Running, public testing::WithParamInterface<std::string_view> {};

TEST_P(AnyDispatcher, FillsTheCheapestClusterBeforeItSpills) {
  configuration.multi_kueue.dispatcher_name = GetParam();
  make_fleet(100, {4, 1, 2});
  edit_cluster(1, {{"cost", 9}});
  edit_cluster(2, {{"cost", 5}});
  std::string places;
  for (const char* name : {"a", "b", "c", "d"}) {
    submit({.name = name});
    run();
    places += where(name).back();
  }
  EXPECT_EQ(places, "3321");
  finish("a");
  submit({.name = "e", .more = note("berth.dev/preferred-clusters", "berth.dev/cluster=worker1")});
  run();
  EXPECT_EQ(where("e"), "worker1");
}

INSTANTIATE_TEST_SUITE_P(Running, AnyDispatcher,
                         testing::Values("", api::dispatchers::all_at_once, api::dispatchers::incremental));

TEST_F(Running, ASelectorHasNoLimitOfTwentyAndFollowsLabels) {
  make_fleet(1, {1, 1});
  edit(api::kinds::multi_kueue_config, "all",
       R"({"spec": {"clusters": null, "clusterSelector": {"matchLabels": {"tier": "gpu"}}}})"_json);
  for (int number = 3; number < 30; ++number) {
    Json cluster = manifest(api::kinds::multi_kueue_cluster, "idle" + std::to_string(number),
                            R"({"clusterSource": {"agent": {}}})"_json);
    cluster["metadata"]["labels"]["tier"] = "gpu";
    ASSERT_TRUE(api(manager).create(cluster).is_ok());
  }
  submit({.name = "a"});
  run();
  EXPECT_EQ(where("a"), "");
  edit(api::kinds::multi_kueue_cluster, "worker2", R"({"metadata": {"labels": {"tier": "gpu"}}})"_json);
  EXPECT_EQ(where("a"), "worker2");
}

TEST_F(Running, AJobThatMayGoNowhereSaysSoAndBlocksNobody) {
  make_fleet(1, {1, 1});
  submit({.name = "picky", .more = note("berth.dev/clusters", "region=eu")});
  submit({.name = "easy"});
  run();
  EXPECT_NE(where("easy"), "");
  EXPECT_THAT(condition("picky", "QuotaReserved", "message"), HasSubstr("No cluster matches its annotation"));
  finish("easy");
  edit(api::kinds::multi_kueue_cluster, "worker2", R"({"metadata": {"labels": {"region": "eu"}}})"_json);
  EXPECT_EQ(where("picky"), "worker2");
}

TEST_F(Running, ACordonedClusterKeepsItsJobsAndGetsNoneThatWereOnOffer) {
  make_fleet(4, {1});
  submit({.name = "a"});
  submit({.name = "b"});
  edit_cluster(1, {{"cordoned", true}});
  EXPECT_EQ(where("a"), "worker1");
  finish("a");
  EXPECT_EQ(where("b"), "");
  EXPECT_THAT(condition("b", "QuotaReserved", "message"), HasSubstr("cordoned"));
  edit_cluster(1, {{"cordoned", false}});
  EXPECT_EQ(where("b"), "worker1");
}

TEST_F(Running, ADrainMovesWhatIsLeftAtItsDeadlineAlsoAfterARestart) {
  make_fleet(4, {2, 4});
  submit({.name = "a", .pods = 2, .stop_time = 20s});
  ASSERT_EQ(where("a"), "worker1");
  edit_cluster(1, {{"drainDeadline", format_time(world.now() + 1h)}});
  restart(manager);
  run(59min);
  EXPECT_EQ(where("a"), "worker1");
  may_stop("a");
  run(2min);
  EXPECT_EQ(where("a"), "worker2");
  EXPECT_THAT(events("EvictedDueToClusterDrained"), testing::SizeIs(1));
}

TEST_F(Running, AutomatedQuotaSumsEachFlavorAndOutlastsAShortOutage) {
  make_fleet(2);
  create_queue(api(manager), {.quota = {{"a100", 1}, {"h100", 99}}, .checks = {std::string(federation_check)}});
  create_queue(api(1), {.quota = {{"a100", 4}, {"h100", 2}}});
  create_queue(api(2), {.quota = {{"a100", 8}, {"t4", 5}}});
  automate();
  EXPECT_EQ(quota(), "a100=12 h100=2");
  const Json queue = api(manager).get(queue_key());
  EXPECT_THAT(string_at(*true_condition(queue, "MultiKueueManagerQuotaAutomation"), {"message"}),
              HasSubstr("cpu of flavor t4"));
  run(10min);
  EXPECT_EQ(api(manager).get(queue_key()), queue);

  fleet->set_network(2, Network::cut);
  restart(manager);
  run(15s);
  EXPECT_EQ(quota(), "a100=12 h100=2");
  run(30s);
  EXPECT_EQ(quota(), "a100=4 h100=2");
  fleet->set_network(2, Network::sound);
  run(1min);
  EXPECT_EQ(quota(), "a100=12 h100=2");
}

TEST_F(Running, AnEmptyWorkerMakesItsQueueFromItsNodesAndItsTeamFromAJob) {
  make_fleet(1);
  fleet->cluster(1).team_queue = "fleet";
  restart(1);
  add_node(1, "n1", "a100", 2);
  add_node(1, "n2", "a100", 3);
  add_node(1, "n3", "", 1);
  add_node(1, "n4", "Tesla_T4", 7);
  EXPECT_EQ(quota(1, "fleet"), "default=1 a100=5 tesla-t4=7");
  edit(api::kinds::node, "n4", {{"spec", {{"unschedulable", true}}}}, 1);
  EXPECT_EQ(quota(1, "fleet"), "default=1 a100=5");

  create_queue(api(manager), {.quota = {{"a100", 0}}, .checks = {std::string(federation_check)}});
  automate();
  EXPECT_EQ(quota(), "a100=6");
  submit({.name = "a", .pods = 4});
  run();
  EXPECT_EQ(where("a"), "worker1");
  EXPECT_EQ(jobs::label(api(1).get({&api::kinds::local_queue, "team", "queue"}), "app.kubernetes.io/managed-by"),
            "berth-agent");
}

TEST_F(Running, AnAgentLeavesAQueueThatItDidNotMake) {
  make_fleet(4, {3});
  fleet->cluster(1).team_queue = "team";
  restart(1);
  add_node(1, "n1", "a100", 64);
  EXPECT_EQ(quota(1), "a100=3");
}

}  // namespace
}  // namespace berth::simulator
