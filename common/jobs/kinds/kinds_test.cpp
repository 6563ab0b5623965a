#include <gmock/gmock.h>

#include "common/api/testing.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"
#include "common/jobs/registry.h"

namespace berth::jobs {
namespace {

using api::fixtures::yaml;
using testing::ElementsAre;

class Kinds : public testing::Test {
 protected:
  Kinds() {
    configuration.integrations.frameworks.assign(api::built_in_frameworks().begin(), api::built_in_frameworks().end());
    adapters = make_adapters(context);
  }

  const Adapter& adapter(std::string_view kind) const {
    return **std::ranges::find(adapters, kind, [](const auto& one) { return one->kind().name; });
  }

  /// Every pod set is given the same.
  Json start(std::string_view kind, const Json& job) const {
    const PodSetInfo info{.updates = {{.node_selector = {{"gpu", "a100"}}, .tolerations = {{.key = "gpu"}}}},
                          .gates = {"example.com/gate"}};
    return started(adapter(kind), job, std::vector(adapter(kind).pod_sets(job)->size(), info)).value();
  }

  api::Configuration configuration;
  /// What any related object turns out to be.
  Json related;
  Context context{configuration, [this](const api::ObjectKey&) { return related.is_null() ? nullptr : &related; },
                  [](const Json&) { return true; }};
  Adapters adapters;
};

const std::string ray_cluster =
    R"({enableInTreeAutoscaling: true, headGroupSpec: {template: {spec: {containers: [{image: ray}]}}},
    workerGroupSpecs: [{groupName: crew, replicas: 2, template: {spec: {containers: [{name: c}]}}}]})";

TEST_F(Kinds, UndoingAStartSparesLaterEditsInsideAList) {
  const Json submitted =
      yaml("metadata: {annotations: {a: b}}\nspec: {suspend: false, rayClusterSpec: " + ray_cluster + "}");
  Json running = start("RayJob", submitted);
  EXPECT_EQ(running["spec"]["submitterPodTemplate"]["spec"]["containers"][0]["image"], "ray");
  EXPECT_EQ(as_submitted(running), submitted);
  running["spec"]["rayClusterSpec"]["workerGroupSpecs"][0]["replicas"] = 5;
  EXPECT_EQ(as_submitted(running)["spec"]["rayClusterSpec"]["workerGroupSpecs"][0],
            yaml("{groupName: crew, replicas: 5, template: {spec: {containers: [{name: c}]}}}"));
}

TEST_F(Kinds, AnAutoscaledRayJobIsAsLargeAsItsCluster) {
  const Json job = yaml(
      "metadata: {annotations: {kueue.x-k8s.io/elastic-job: 'true'}}\nstatus: {rayClusterName: c}\n"
      "spec: {rayClusterSpec: " +
      ray_cluster + "}");
  EXPECT_EQ(adapter("RayJob").pod_sets(job)->at(1).pod_set.count, 2);
  related = yaml("spec: {workerGroupSpecs: [{groupName: crew, replicas: 7}]}");
  EXPECT_EQ(adapter("RayJob").pod_sets(job)->at(1).pod_set.count, 7);
}

TEST_F(Kinds, SparksOwnSelectorChoosesTheFlavorAndSurvivesAnEviction) {
  const Json submitted = yaml(
      "metadata: {annotations: {a: b}}\nspec: {suspend: false, nodeSelector: {disk: ssd}, driver: {}, executor: {}}");
  EXPECT_EQ(adapter("SparkApplication").pod_sets(submitted)->at(1).pod_set.template_.spec.node_selector.at("disk"),
            "ssd");
  const Json running = start("SparkApplication", submitted);
  EXPECT_FALSE(running["spec"].contains("nodeSelector"));
  for (const char* role : {"driver", "executor"}) {
    EXPECT_EQ(running["spec"][role]["nodeSelector"], yaml("{disk: ssd, gpu: a100}"));
    EXPECT_EQ(running["spec"][role]["template"]["spec"]["schedulingGates"].size(), 1);
  }
  EXPECT_EQ(as_submitted(running), submitted);
}

TEST_F(Kinds, ATrainJobGetsOnePatchThatKeepsItsRuntimesTolerations) {
  related = yaml(R"(spec: {template: {spec: {replicatedJobs: [
      {name: init, template: {spec: {template: {spec: {}}}}},
      {name: node, template: {spec: {template: {spec: {tolerations: [{key: own}]}}}}}]}}})");
  const Json submitted =
      yaml("spec: {runtimePatches: [{manager: kueue.x-k8s.io/manager}, {manager: example.com/user}]}");
  const Json running = start("TrainJob", submitted);
  ASSERT_EQ(running["spec"]["runtimePatches"].size(), 2);
  const api::PodSpec node = adapter("TrainJob").pod_sets(running)->at(1).pod_set.template_.spec;
  EXPECT_THAT(node.tolerations, ElementsAre(api::Toleration{.key = "own"}, api::Toleration{.key = "gpu"}));
  EXPECT_EQ(node.node_selector.at("gpu"), "a100");
  EXPECT_EQ(as_submitted(running)["spec"]["runtimePatches"], submitted["spec"]["runtimePatches"]);
}

TEST_F(Kinds, TheWorkersOfAnMpiJobAreNumberedAfterALauncherThatIsOne) {
  Json job =
      yaml("spec: {runLauncherAsWorker: true, mpiReplicaSpecs: {Launcher: {template: {}}, Worker: {template: {}}}}");
  adapter("MPIJob").apply_defaults(job);
  EXPECT_EQ(job["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["metadata"]["annotations"],
            yaml("kueue.x-k8s.io/pod-index-offset: '1'"));
}

TEST_F(Kinds, ReadsWhatEachStatusSays) {
  const struct {
    std::string kind, status;
    Outcome outcome;
    bool is_active;
  } cases[] = {
      {"RayJob", "{jobDeploymentStatus: Complete, jobStatus: FAILED}", Outcome::failed, false},
      {"RayJob", "{jobDeploymentStatus: Running, jobStatus: SUCCEEDED}", Outcome::none, true},
      {"RayJob", "{jobDeploymentStatus: ValidationFailed}", Outcome::failed, false},
      {"RayCluster", "{state: failed}", Outcome::none, false},
      {"AppWrapper", "{phase: Failed, conditions: [{type: ResourcesDeployed, status: 'True'}]}", Outcome::none, true},
      {"AppWrapper", "{phase: Failed, conditions: [{type: ResourcesDeployed, status: 'False'}]}", Outcome::failed,
       false},
      {"TFJob", "{replicaStatuses: {PS: {active: 0}, Worker: {active: 2}}}", Outcome::none, true},
      {"TFJob", "{conditions: [{type: Failed, status: 'True'}]}", Outcome::failed, false},
      {"SparkApplication", "{applicationState: {state: SUBMISSION_FAILED}}", Outcome::failed, false},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.status);
    const Json status = yaml(c.status);
    EXPECT_EQ(adapter(c.kind).progress(status).outcome, c.outcome);
    EXPECT_EQ(adapter(c.kind).progress(status).is_active, c.is_active);
    // As when its worker was lost.
    EXPECT_FALSE(adapter(c.kind).progress(adapter(c.kind).project(Json(), {Json(), status, {}})).is_active);
  }
}

TEST_F(Kinds, AJobSetGivesBackThePodsOfJobsThatHaveSucceeded) {
  const Json job =
      yaml("spec: {replicatedJobs: [{name: a, replicas: 3, template: {spec: {parallelism: 4}}}, {name: b}]}");
  EXPECT_THAT(adapter("JobSet").reclaimable(job, yaml("replicatedJobsStatus: [{name: a, succeeded: 2}, {name: b}]")),
              ElementsAre(api::ReclaimablePod{"a", 8}));
}

TEST_F(Kinds, AFederatedSetKeepsEachGroupWithinItsRequiredDomain) {
  const api::PodSet all = adapter("LeaderWorkerSet")
                              .pod_sets(yaml(R"(spec: {replicas: 3, leaderWorkerTemplate: {size: 4,
      workerTemplate: {metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}}}}})"))
                              ->at(0)
                              .pod_set;
  EXPECT_EQ(all.count, 12);
  EXPECT_EQ(all.topology_request, (api::PodSetTopologyRequest{.pod_index_label = std::string(lws::worker_label),
                                                              .sub_group_index_label = std::string(lws::group_label),
                                                              .sub_group_count = 3,
                                                              .pod_set_slice_required_topology = "rack",
                                                              .pod_set_slice_size = 4}));
}

}  // namespace
}  // namespace berth::jobs
