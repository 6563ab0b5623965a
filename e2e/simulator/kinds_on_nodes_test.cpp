// Kinds other than Job where their pods meet nodes: their places in a topology, and the time that they take to stop.

#include <fmt/format.h>

#include "common/api/testing.h"
#include "common/control/cluster_controller.h"
#include "common/jobs/fields.h"
#include "e2e/simulator/node_story.h"

namespace berth::simulator {
namespace {

using api::fixtures::yaml;
using testing::ElementsAre;

const std::string in_one_rack = R"({metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}},
    spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}})";

class KindsOnNodes : public NodeStory {
 protected:
  void SetUp() override {
    NodeStory::SetUp();
    configuration.integrations.frameworks = {"batch/job", "pod", "statefulset", "jobset.x-k8s.io/jobset"};
    make_fleet(home());
    make_topology();
    for (const char* host : {"a1", "b1", "b2"}) add_node(host, 1);
    make_queues({.quota = {{"a100", 100}}});
  }

  /// The simulated API server calls the webhooks only for Jobs and Workloads.
  void create(Json object, int cluster) {
    ASSERT_EQ(api::fixtures::error_of(api(cluster).webhook(*key_of(object).kind, object, nullptr)), "no error");
    expect_ok(api(cluster).create(object));
    run(5s);
  }

  /// Returns it as the cluster that runs it has it.
  Json queue(const std::string& name, const std::string& text) {
    Json object = yaml(text);
    make_at(object, {"metadata", "name"}) = name;
    make_at(object, {"metadata", "namespace"}) = "team";
    make_at(object, {"metadata", "labels", api::labels::queue_name}) = "queue";
    create(object, manager);
    return here().get(key_of(object));
  }

  void make_pod_of(const Json& owner, Json pod, const std::string& name, const Json& labels) {
    api::apply_merge_patch(pod, manifest(api::kinds::pod, name, Json::object(), "team"));
    make_at(pod, {"metadata", "labels"}).update(labels);
    pod["metadata"]["ownerReferences"].push_back({{"apiVersion", owner["apiVersion"]},
                                                  {"kind", owner["kind"]},
                                                  {"name", jobs::name_of(owner)},
                                                  {"uid", owner["metadata"]["uid"]},
                                                  {"controller", true}});
    create(std::move(pod), home());
  }

  std::array<std::string, 2> hosts() { return {host_of("first"), host_of("second")}; }
};

INSTANTIATE_TEST_SUITE_P(, KindsOnNodes, testing::Values(0, 1), NodeStory::name_of);

TEST_P(KindsOnNodes, AGroupsPodsGetTheirPlacesByRankAndSoDoesAReplacement) {
  const auto add = [&](const std::string& name, int index) {
    Json pod = yaml(in_one_rack);
    api::apply_merge_patch(pod, yaml(fmt::format(R"({{apiVersion: v1, kind: Pod, metadata: {{
        labels: {{kueue.x-k8s.io/pod-group-name: crew, kueue.x-k8s.io/pod-group-pod-index: '{}'}},
        annotations: {{kueue.x-k8s.io/pod-group-total-count: '2'}}}}}})",
                                                 index)));
    queue(name, dump(pod));
  };
  add("second", 1);
  add("first", 0);
  EXPECT_THAT(hosts(), ElementsAre("b1", "b2"));
  for (const char* pod : {"first", "second"}) bind(pod);
  set_phase("second", "Failed");
  run(5s);
  add("third", 1);
  EXPECT_EQ(host_of("third"), "b2");
  expect_silence();
}

TEST_P(KindsOnNodes, AStatefulSetsPodsGetTheirPlacesByRank) {
  const Json set =
      queue("web", "{apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 2, template: " + in_one_rack + "}}");
  ASSERT_FALSE(set.is_null());
  make_pod_of(set, set["spec"]["template"], "second", {{"apps.kubernetes.io/pod-index", "1"}});
  make_pod_of(set, set["spec"]["template"], "first", {{"apps.kubernetes.io/pod-index", "0"}});
  EXPECT_THAT(hosts(), ElementsAre("b1", "b2"));
  expect_silence();
}

TEST_P(KindsOnNodes, AJobSetsPodsGetTheirPlacesByTheirJobs) {
  const Json set = queue("sweep",
                         "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, spec: {replicatedJobs: [{name: a, "
                         "replicas: 2, template: {spec: {template: " +
                             in_one_rack + "}}}]}}");
  ASSERT_FALSE(set.is_null());
  for (const auto& [name, index] : {std::pair("second", "1"), std::pair("first", "0")}) {
    make_pod_of(set, set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"], name,
                {{"jobset.sigs.k8s.io/job-index", index}, {"batch.kubernetes.io/job-completion-index", "0"}});
  }
  EXPECT_THAT(hosts(), ElementsAre("b1", "b2"));
  expect_silence();
}

/// On a bare controller, as the simulated API server gives no pod a grace period.
bool counts_while_terminating(bool has_fast_release, bool is_copy) {
  api::Configuration configuration;
  configuration.integrations.frameworks = {"pod"};
  configuration.feature_gates["FastQuotaReleaseInPodIntegration"] = has_fast_release;

  control::ClusterModel model(std::move(configuration), "test", control::Role::for_hub);
  control::ClusterController controller(model);
  for (const control::Watch& watch : model.watches.all()) controller.on(control::Listed{watch.kind});
  Json pod = yaml(R"({apiVersion: v1, kind: Pod, metadata: {name: a, namespace: team, uid: u, resourceVersion: '1',
      labels: {kueue.x-k8s.io/managed: 'true'}, deletionGracePeriodSeconds: 30}})");
  pod["metadata"]["deletionTimestamp"] = format_time(Time{} + 90s);
  if (is_copy) make_at(pod, {"metadata", "annotations", jobs::marks::attempt}) = "one";
  controller.on(control::Change{{&api::kinds::pod, "team", "a"}, std::make_shared<const Json>(std::move(pod))});
  controller.step(Time{} + 60s);
  return model.pods.members({&api::views::single_pod, "team", "a"}).at(0)->may_run(model.now);
}

TEST(FastQuotaRelease, GivesUpATerminatingPodUnlessThatCouldThenRunOnTwoClusters) {
  EXPECT_TRUE(counts_while_terminating(false, false));
  EXPECT_FALSE(counts_while_terminating(true, false));
  EXPECT_TRUE(counts_while_terminating(true, true));
}

}  // namespace
}  // namespace berth::simulator
