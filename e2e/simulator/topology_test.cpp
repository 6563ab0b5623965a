#include "e2e/simulator/node_story.h"

namespace berth::simulator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

const Json in_one_rack = R"({"spec": {"completionMode": "Indexed", "template": {"metadata": {"annotations":
    {"kueue.x-k8s.io/podset-required-topology": "rack"}}}}})"_json;

class Topology : public NodeStory {
 protected:
  void make_site(const std::map<std::string, int>& nodes) {
    make_fleet(home());
    make_topology();
    for (const auto& [name, cpus] : nodes) add_node(name, cpus);
    make_queues({.quota = {{"a100", 100}}});
  }

  /// Job a has pods a-0 on a1 and a-1 on a2, which run. The nodes in `later` come afterwards.
  void run_a_pair(const std::map<std::string, int>& later, const Json& more = Json::object()) {
    make_site({{"a1", 1}, {"a2", 1}});
    Json all = in_one_rack;
    api::apply_merge_patch(all, more);
    submit({.name = "a", .pods = 2, .more = all});
    for (const int index : {0, 1}) make_pod("a", "a-" + std::to_string(index), index);
    run(1s);
    for (const char* pod : {"a-0", "a-1"}) bind(pod);
    for (const auto& [name, cpus] : later) add_node(name, cpus);
    run(1s);
    ASSERT_EQ(seats("a"), "a1:1 a2:1");
  }

  /// As the Job controller does when their Job is suspended.
  void remove_pods() {
    for (const Json& pod : here().list(api::kinds::pod)) expect_ok(here().remove(key_of(pod)));
    run();
  }

  std::string eviction() { return condition("a", "Evicted", "message"); }
};

INSTANTIATE_TEST_SUITE_P(, Topology, testing::Values(0, 1), NodeStory::name_of);

TEST_P(Topology, NodesAndPodsAreWatchedOnlyWhereAQueueNeedsThem) {
  make_fleet(home());
  make_queues({.quota = {{"plain", 4}}});
  EXPECT_FALSE(here().is_watched(api::kinds::pod) || here().is_watched(api::kinds::node));
  make_topology();
  add_node("a1", 2);
  create_queue(here(), {.team = "other", .quota = {{"a100", 4}}});
  run();
  EXPECT_TRUE(here().is_watched(api::kinds::pod) && here().is_watched(api::kinds::node));
  EXPECT_EQ(api(manager).is_watched(api::kinds::pod), home() == manager);
}

TEST_P(Topology, PodsAreLetGoInRankOrderAndNoMoreThanWereAssigned) {
  make_site({{"a1", 2}, {"a2", 1}, {"b1", 2}});
  submit({.name = "a", .pods = 3, .more = in_one_rack});
  EXPECT_EQ(seats("a"), "a1:2 a2:1");
  make_pod("a", "x", 2);
  run(1s);
  make_pod("a", "y", 1);
  make_pod("a", "z", 0);
  run(1s);
  make_pod("a", "twin", 2);
  run(1s);
  EXPECT_THAT((std::array{host_of("x"), host_of("y"), host_of("z"), host_of("twin")}),
              ElementsAre("a2", "a1", "a1", "gated"));
  expect_silence();
  set_phase("x", "Failed");
  run(1s);
  EXPECT_EQ(host_of("twin"), "a2");
}

TEST_P(Topology, AWorkloadsOwnPodsCountOnceAndOthersCountToo) {
  make_site({{"a1", 4}});
  submit({.name = "a", .pods = 2});  // It asks for no topology, but its queue has no other flavor.
  for (const int index : {0, 1}) make_pod("a", "a-" + std::to_string(index), index);
  expect_ok(here().create(manifest(api::kinds::pod, "daemon", R"({"nodeName": "a1.internal",
      "containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]})"_json,
                                   "team")));
  run(1s);
  for (const char* pod : {"a-0", "a-1"}) bind(pod);
  submit({.name = "b"});
  submit({.name = "c"});
  restart(home());
  run(20s);
  EXPECT_EQ(where("b"), here().name());
  EXPECT_EQ(where("c"), "");
  set_phase("daemon", "Succeeded");
  run();
  EXPECT_EQ(where("c"), here().name());
}

TEST_P(Topology, NothingIsAdmittedAfterARestartUntilThePodsAreListed) {
  make_site({{"a1", 1}});
  expect_ok(here().create(manifest(api::kinds::pod, "daemon", R"({"nodeName": "a1.internal",
      "containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]})"_json,
                                   "team")));
  run(1s);
  submit({.name = "a"});
  here().list_delays[&api::kinds::pod] = 20s;
  restart(home());
  run(1min);
  EXPECT_EQ(starts("a"), 0);
  here().remove(pod_key("daemon"));
  run();
  EXPECT_EQ(starts("a"), 1);
}

TEST_P(Topology, ADeletedNodeIsReplacedInItsRackAndTheJobGoesOn) {
  run_a_pair({{"a3", 1}, {"b1", 1}});
  remove_node("a1");
  run(100ms);
  here().remove(pod_key("a-0"));
  make_pod("a", "again", 0);
  run(600ms);
  EXPECT_EQ(host_of("again"), "gated");
  run();
  EXPECT_EQ(seats("a"), "a3:1 a2:1");
  EXPECT_EQ(host_of("again"), "a3");
  restart(home());
  submit({.name = "b", .pods = 2});
  EXPECT_EQ(where("b"), "");
  EXPECT_EQ(starts("a"), 1);
  expect_silence();
}

TEST_P(Topology, NoPodFollowsAReplacementThatIsNotStored) {
  run_a_pair({{"a3", 1}});
  here().refused_kinds = {&api::kinds::workload, &api::kinds::job};
  remove_node("a1");
  run(100ms);
  here().remove(pod_key("a-0"));
  make_pod("a", "again", 0);
  run();
  EXPECT_EQ(host_of("again"), "gated");
  here().refused_kinds.clear();
  run(20s);
  EXPECT_EQ(host_of("again"), "a3");
}

TEST_P(Topology, ANodeThatFailedDuringAnOutageIsReplacedAfterIt) {
  run_a_pair({{"a3", 1}});
  fleet->crash(home());
  remove_node("a2");
  restart(home());
  EXPECT_EQ(seats("a"), "a1:1 a3:1");
}

TEST_P(Topology, ANodeWhosePodsHaveSucceededMayGo) {
  run_a_pair({}, R"({"spec": {"completionMode": "NonIndexed"}})"_json);
  set_phase("a-0", "Succeeded");
  fleet->cluster(home()).jobs.finish_one_pod("a");
  run();
  remove_node("a1");
  run(1min);
  EXPECT_EQ(where("a"), here().name());
  EXPECT_EQ(seats("a"), "a1:1 a2:1");
}

TEST_P(Topology, ANodeThatIsNotReadyIsKeptForAsLongAsItsPodsLive) {
  run_a_pair({{"a3", 1}});
  set_ready("a1", false);
  run(10min);
  EXPECT_EQ(seats("a"), "a1:1 a2:1");
  set_phase("a-0", "Failed");
  run();
  EXPECT_EQ(seats("a"), "a3:1 a2:1");
}

TEST_P(Topology, WithTheFixedTimeGateItIsKeptForThirtySeconds) {
  configuration.feature_gates["TASReplaceNodeDueToNotReadyOverFixedTime"] = true;
  run_a_pair({{"a3", 1}});
  set_ready("a1", false);
  run(28s);
  EXPECT_EQ(seats("a"), "a1:1 a2:1");
  run(4s);
  EXPECT_EQ(seats("a"), "a3:1 a2:1");
}

TEST_P(Topology, WithoutTheTerminationGateATaintCountsAtOnceAndAbsenceAfterThirtySeconds) {
  configuration.feature_gates["TASReplaceNodeOnPodTermination"] = false;
  run_a_pair({{"a3", 1}, {"a4", 1}});
  taint("a1", "repair", "NoSchedule");
  run();
  EXPECT_EQ(seats("a"), "a3:1 a2:1");
  set_ready("a2", false);
  set_phase("a-1", "Failed");
  run(28s);
  EXPECT_EQ(seats("a"), "a3:1 a2:1");
  run(4s);
  EXPECT_EQ(seats("a"), "a3:1 a4:1");
}

TEST_P(Topology, ATaintCountsUnlessThePodsTolerateItForGood) {
  run_a_pair({{"a3", 1}}, R"({"spec": {"template": {"spec": {"tolerations": [{"key": "fine", "operator": "Exists"},
      {"key": "brief", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60}]}}}})"_json);
  taint("a1", "fine", "NoExecute");
  set_phase("a-0", "Failed");
  taint("a2", "brief", "NoExecute");
  taint("a3", "brief", "NoExecute");
  run();
  EXPECT_EQ(seats("a"), "a1:1 a2:1");
  here().remove(pod_key("a-1"));
  run();
  EXPECT_EQ(seats("a"), "a1:1 a3:1");
  expect_silence();
}

TEST_P(Topology, APodThatWasSentToATaintedNodeIsFailedSoThatAnotherIsMade) {
  run_a_pair({{"a3", 1}});
  here().remove(pod_key("a-0"));
  make_pod("a", "stranded", 0);
  run(1s);
  ASSERT_EQ(host_of("stranded"), "a1");
  taint("a1", "repair", "NoSchedule");
  run();
  EXPECT_EQ(seats("a"), "a3:1 a2:1");
  const Json pod = here().get(pod_key("stranded"));
  EXPECT_EQ(string_at(pod, {"status", "phase"}), "Failed");
  EXPECT_TRUE(is(pod, "TerminatedByKueue"));
  EXPECT_THAT(events_here("PodTerminatedByKueue"), SizeIs(1));
}

TEST_P(Topology, APodThatWaitsForATaintedNodeOnWhichAnotherRunsWaitsOnlyUntilTheRecoveryTimeout) {
  configuration.wait_for_pods_ready.recovery_timeout = 5min;
  make_site({{"a1", 2}});
  submit({.name = "a", .pods = 2, .more = in_one_rack});
  make_pod("a", "a-0", 0);
  run();
  bind("a-0");
  add_node("a2", 2);
  taint("a1", "repair", "NoSchedule");
  run();
  make_pod("a", "again", 1);
  fleet->cluster(home()).jobs.set_ready("a", false);
  run(4min);
  EXPECT_EQ(host_of("again"), "gated");
  EXPECT_EQ(seats("a"), "a1:2");
  may_stop("a");
  run(3min);
  remove_pods();
  EXPECT_EQ(starts("a"), 2);
  EXPECT_EQ(seats("a"), "a2:2");
}

TEST_P(Topology, WithoutAReplacementTheJobIsEvictedAndPlacedAfresh) {
  run_a_pair({{"b1", 2}});
  may_stop("a");
  remove_node("a1");
  run(20s);
  remove_pods();
  EXPECT_THAT(eviction(), HasSubstr("Node a1 failed, and no suitable node has room"));
  EXPECT_EQ(starts("a"), 2);
  EXPECT_EQ(seats("a"), "b1:2");
  EXPECT_THAT(array_at(job("a", home()), {"spec", "template", "spec", "schedulingGates"}), SizeIs(1));
}

TEST_P(Topology, TwoFailedNodesEvictTheJobAndItsTemplateIsPutBack) {
  run_a_pair({{"a3", 1}});
  may_stop("a");
  remove_node("a1");
  run(300ms);
  remove_node("a2");
  run(10s);
  remove_pods();
  EXPECT_THAT(eviction(), HasSubstr("Several of its nodes failed: a1, a2"));
  if (home() == manager) EXPECT_EQ(condition("a", "Evicted", "reason"), "NodeFailures");
  EXPECT_TRUE(at(workload("a"), {"status", "unhealthyNodes"}).is_null());
  EXPECT_THAT(array_at(job("a"), {"spec", "template", "spec", "schedulingGates"}), IsEmpty());
  EXPECT_THAT(at(job("a"), {"spec", "template", "metadata", "annotations"}), SizeIs(1));
}

TEST_P(Topology, WithTheirGateSeveralFailedNodesAreReplacedInTheirRack) {
  configuration.feature_gates = {{"TASReplaceMultipleFailedNodes", true}};
  make_site({{"b1", 1}, {"b2", 1}, {"b3", 1}});
  submit({.name = "a", .pods = 3, .more = in_one_rack});
  for (const char* spare : {"a1", "a2", "b4", "b5"}) add_node(spare, 1);
  run(1s);
  for (const char* failed : {"b1", "b2"}) remove_node(failed);
  run(10s);
  EXPECT_EQ(seats("a"), "b4:1 b5:1 b3:1");
  EXPECT_EQ(starts("a"), 1);
}

TEST_P(Topology, APodWithoutItsPodSetsLabelIsFailedTooIfItsNodeWasReplaced) {
  run_a_pair({{"a3", 1}});
  remove_node("a1");
  run();
  Json late = here().get(pod_key("a-0"));
  late["metadata"] = {{"name", "late"}, {"namespace", "team"}, {"annotations", late["metadata"]["annotations"]}};
  late["spec"].erase("nodeName");
  expect_ok(here().create(late));
  set_phase("late", "Pending");
  run();
  EXPECT_EQ(string_at(here().get(pod_key("late")), {"status", "phase"}), "Failed");
}

TEST_P(Topology, LevelsAndNodeLabelsMayChangeUnderARunningJob) {
  run_a_pair({{"b1", 1}});
  Json other = here().get(node_key("b1.internal"));
  expect_ok(here().patch(key_of(other), {{"metadata", {{"labels", {{"gpu", "h100"}, {"kind", "gpu"}}}}}}));
  for (const char* host : {"a1.internal", "a2.internal"})
    expect_ok(here().patch(node_key(host), {{"metadata", {{"labels", {{"kind", "gpu"}}}}}}));
  submit({.name = "b"});
  submit({.name = "c"});
  EXPECT_EQ(where("b"), "");
  expect_ok(here().patch({&api::kinds::topology, "", "site"}, R"({"spec": {"levels": [
      {"nodeLabel": "kind"}, {"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]}})"_json));
  expect_ok(here().patch({&api::kinds::resource_flavor, "", "a100"},
                         R"({"spec": {"nodeLabels": {"gpu": null, "kind": "gpu"}}})"_json));
  run(10s);
  EXPECT_EQ(seats("b"), "b1:1");
  EXPECT_EQ(where("c"), "");
  EXPECT_EQ(starts("a"), 1);
}

TEST_P(Topology, WithoutFailFastTheJobWaitsForANodeOrForItsOwnToRecover) {
  configuration.feature_gates["TASFailedNodeReplacementFailFast"] = false;
  run_a_pair({});
  set_ready("a1", false);
  run(100ms);
  set_phase("a-0", "Failed");
  make_pod("a", "again", 0);
  expect_silence();
  EXPECT_EQ(host_of("again"), "gated");
  if (home() == manager) EXPECT_EQ(at(workload("a"), {"status", "unhealthyNodes"}), R"([{"name": "a1"}])"_json);
  set_ready("a1", true);
  run();
  EXPECT_EQ(host_of("again"), "a1");
  EXPECT_TRUE(at(workload("a"), {"status", "unhealthyNodes"}).is_null());
  remove_node("a2");
  run(2min);
  add_node("a3", 1);
  run(1s);
  EXPECT_EQ(seats("a"), "a1:1 a3:1");
}

TEST_P(Topology, ReplacementCanBeTurnedOffForTaints) {
  configuration.feature_gates["TASReplaceNodeOnNodeTaints"] = false;
  run_a_pair({{"a3", 1}});
  taint("a1", "repair", "NoExecute");
  set_phase("a-0", "Failed");
  run(1min);
  EXPECT_EQ(seats("a"), "a1:1 a2:1");
}

TEST_P(Topology, ReplacementCanBeTurnedOffAltogether) {
  configuration.feature_gates["TASFailedNodeReplacement"] = false;
  run_a_pair({{"a3", 1}});
  remove_node("a1");
  run(1min);
  EXPECT_EQ(seats("a"), "a1:1 a2:1");
}

TEST_P(Topology, AFlavorThatIsMadeAgainRemembersWhatItsNodesHold) {
  run_a_pair({});
  const api::ObjectKey flavor{&api::kinds::resource_flavor, "", "a100"};
  const Json spec = here().get(flavor)["spec"];
  expect_ok(here().remove(flavor));
  expect_ok(here().patch(flavor, R"({"metadata": {"finalizers": null}})"_json));
  run();
  expect_ok(here().create(manifest(api::kinds::resource_flavor, "a100", spec)));
  submit({.name = "b"}, manager, 30s);
  EXPECT_EQ(starts("b"), 0);
  for (const char* pod : {"a-0", "a-1"}) set_phase(pod, "Succeeded");
  finish("a");
  run(30s);
  EXPECT_EQ(starts("b"), 1);
}

TEST_P(Topology, ADeletedTopologyStaysWhileAFlavorNamesIt) {
  make_fleet(home());
  make_topology();
  run();
  const api::ObjectKey key{&api::kinds::topology, "", "site"};
  here().remove(key);
  run();
  EXPECT_FALSE(here().get(key).is_null());
  here().remove({&api::kinds::resource_flavor, "", "a100"});
  run();
  EXPECT_TRUE(here().get(key).is_null());
}

class LocalTopology : public Topology {};
INSTANTIATE_TEST_SUITE_P(, LocalTopology, testing::Values(0), NodeStory::name_of);

TEST_P(LocalTopology, AFailedNodeIsListedUntilItIsReplaced) {
  run_a_pair({{"a3", 1}});
  remove_node("a1");
  run(500ms);
  EXPECT_EQ(workload("a")["status"]["unhealthyNodes"], R"([{"name": "a1"}])"_json);
  run();
  EXPECT_TRUE(array_at(workload("a"), {"status", "unhealthyNodes"}).empty());
}

TEST_P(LocalTopology, AStrayPodOfAWaitingWorkloadIsFailedWithItsNode) {
  make_site({{"a1", 1}});
  submit({.name = "a", .pods = 2, .more = in_one_rack});
  Json stray = manifest(api::kinds::pod, "stray", job_manifest({})["spec"]["template"]["spec"], "team");
  make_at(stray, {"spec", "nodeSelector", api::labels::hostname}) = "a1";
  make_at(stray, {"metadata", "annotations", api::annotations::workload}) = key_of(workload("a")).name;
  expect_ok(here().create(stray));
  set_phase("stray", "Pending");
  run();
  EXPECT_EQ(string_at(here().get(pod_key("stray")), {"status", "phase"}), "Pending");
  taint("a1", "broken", "NoSchedule");
  run();
  EXPECT_EQ(string_at(here().get(pod_key("stray")), {"status", "phase"}), "Failed");
}

}  // namespace
}  // namespace berth::simulator
