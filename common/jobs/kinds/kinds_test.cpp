#include <gmock/gmock.h>

#include "common/api/names.h"
#include "common/api/testing.h"
#include "common/jobs/crd_fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"
#include "common/jobs/references.h"
#include "common/jobs/registry.h"

namespace berth::jobs {
namespace {

using api::fixtures::yaml;
using testing::ElementsAre;
using testing::HasSubstr;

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

  /// Of one pod of the job's last pod set.
  Json resources(std::string_view kind, const Json& job) const {
    return adapter(kind).pod_sets(job)->back().whole_template(job)["spec"]["containers"][0]["resources"];
  }

  /// Of a CRD whose spec has that schema.
  Json summary(std::string_view kind, const std::string& spec) const {
    Json version = {{"name", adapter(kind).kind().version}};
    make_at(version, {"schema", "openAPIV3Schema", "properties", "spec"}) = yaml(spec);
    Json crd;
    make_at(crd, {"spec", "versions"}).push_back(version);
    return summarise_crd(crd, adapter(kind).kind(), crd_fields(adapter(kind), configuration));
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

const std::string four_cards =
    R"(spec: {mlPolicy: {numNodes: 1}, template: {spec: {replicatedJobs: [{name: node, template: {
    metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}},
    spec: {template: {spec: {containers: [{name: node, resources: {limits: {gpu: '4', cpu: '1'}}}]}}}}}]}}})";

TEST_F(Kinds, ATrainJobsResourcesAreMergedIntoItsRuntimes) {
  related = yaml(four_cards);
  EXPECT_EQ(
      resources("TrainJob", yaml(R"(spec: {trainer: {resourcesPerNode: {requests: {memory: 48Gi}, limits: {cpu: '8'}}},
      runtimePatches: [{trainingRuntimeSpec: {template: {spec: {replicatedJobs: [
          {name: node, template: {spec: {template: {spec: {containers: []}}}}}]}}}}]})")),
      yaml("{requests: {memory: 48Gi}, limits: {gpu: '4', cpu: '8'}}"));
}

TEST_F(Kinds, ATrainJobKeepsTheRuntimeThatTrainerHasItsSnapshotOf) {
  related = yaml(four_cards);
  const Adapter& trainer = adapter("TrainJob");
  Json local = yaml("spec: {suspend: true}");
  trainer.apply_defaults(local);
  Json federated = local;
  trainer.set_managed_by(federated, api::controllers::multikueue);
  const auto set_cards = [&](const char* cards) {
    api::reach(related, api::steps_of("spec.template.spec.replicatedJobs[0].template.spec.template.spec.containers[0]."
                                      "resources.limits.gpu")) = cards;
  };
  const auto cards = [&](const Json& job) { return string_at(resources("TrainJob", job), {"limits", "gpu"}); };
  set_cards("6");
  EXPECT_EQ(cards(local), "4");
  EXPECT_EQ(cards(federated), "6");

  trainer.set_suspended(federated, false);
  const Json copy = start("TrainJob", portable_copy(trainer, local));
  set_cards("8");
  EXPECT_EQ(cards(federated), "6");
  EXPECT_EQ(cards(copy), "6");
  related = nullptr;
  EXPECT_EQ(cards(start("TrainJob", local)), "4");
}

TEST_F(Kinds, AJobSetInStagesIsReadyWhenAllThatCanExistIs) {
  Json job = yaml(R"(spec: {replicatedJobs: [{name: fetch}, {name: empty, replicas: 0},
      {name: train, replicas: 2, dependsOn: [{name: fetch, status: Complete}]},
      {name: watch, dependsOn: [{name: train, status: Ready}]}]})");
  const struct {
    std::string statuses;
    bool is_ready;
  } cases[] = {
      {"[]", false},
      {"[{name: fetch, ready: 1}]", true},
      {"[{name: fetch, succeeded: 1}]", false},
      {"[{name: fetch, succeeded: 1}, {name: train, ready: 1}]", false},
      {"[{name: fetch, succeeded: 1}, {name: train, ready: 2}]", false},
      {"[{name: fetch, succeeded: 1}, {name: train, ready: 1, succeeded: 1}, {name: watch, ready: 1}]", true},
  };
  for (const auto& c : cases) {
    job.update(yaml("status: {replicatedJobsStatus: " + c.statuses + "}"));
    EXPECT_EQ(adapter("JobSet").are_pods_ready(job), c.is_ready) << c.statuses;
  }
}

TEST_F(Kinds, SparksSettingsShapeItsPodsLikeItsFields) {
  Json job = yaml(R"(spec: {memoryOverheadFactor: '0.5', nodeSelector: {zone: b}, imagePullSecrets: [key],
      volumes: [{name: data, persistentVolumeClaim: {claimName: corpus}}, {name: idle, secret: {secretName: unused}}],
      driver: {serviceAccount: spark}, executor: {memory: 1g, memoryLimit: 4g, volumeMounts: [{name: data}]},
      sparkConf: {spark.kubernetes.memoryOverheadFactor: '1', spark.executor.resource.gpu.amount: '2',
          spark.executor.resource.gpu.vendor: nvidia.com, spark.kubernetes.node.selector.zone: a,
          spark.kubernetes.node.selector.disk: ssd, spark.kubernetes.executor.node.selector.example.com/pool: spot,
          spark.kubernetes.executor.label.tier: batch, spark.kubernetes.executor.annotation.note: kept}})");
  const Adapter& spark = adapter("SparkApplication");
  EXPECT_EQ(resources("SparkApplication", job),
            yaml("{requests: {cpu: '1', memory: 2048Mi}, limits: {memory: 4096Mi, nvidia.com/gpu: '2'}}"));
  const Json executor = spark.pod_sets(job)->back().whole_template(job);
  EXPECT_EQ(executor["spec"]["nodeSelector"], yaml("{zone: b, disk: ssd, example.com/pool: spot}"));
  EXPECT_EQ(executor["metadata"], yaml("{labels: {tier: batch}, annotations: {note: kept}}"));
  std::vector<std::string> needed;
  for (const auto& [key, is_required] : references_of(spark, job)) needed.push_back(key.name);
  EXPECT_THAT(needed, testing::UnorderedElementsAre("corpus", "key", "spark"));

  job["spec"]["sparkConf"].erase("spark.executor.resource.gpu.vendor");
  EXPECT_THAT(describe(spark.pod_sets(job).error()), HasSubstr("[spark.executor.resource.gpu.vendor]: is required"));
  job["spec"]["sparkConf"] =
      yaml("{spark.executor.instances: many, spark.streaming.dynamicAllocation.enabled: 'true'}");
  EXPECT_EQ(spark.validate(job, nullptr).size(), 2);
}

TEST_F(Kinds, AFinishedKubeflowJobKeepsItsWorkersOnlyIfItAsksTo) {
  for (const char* kind : {"MPIJob", "TFJob"}) {
    Json silent = yaml("spec: {}");
    Json asking = yaml("spec: {runPolicy: {cleanPodPolicy: None}}");
    for (Json* job : {&silent, &asking}) adapter(kind).apply_defaults(*job);
    EXPECT_EQ(silent["spec"]["runPolicy"]["cleanPodPolicy"], "Running");
    EXPECT_EQ(asking["spec"]["runPolicy"]["cleanPodPolicy"], "None");
  }
}

TEST_F(Kinds, StoppingACopyOfAStatefulSetKeepsItsClaimsAndDeletingItFollowsItsPolicy) {
  const Json set = yaml("spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}}");
  EXPECT_EQ(portable_copy(adapter("StatefulSet"), set)["spec"]["persistentVolumeClaimRetentionPolicy"],
            yaml("{whenDeleted: Delete, whenScaled: Retain}"));
}

TEST_F(Kinds, ACrdThatLacksAFieldNamesTheReleaseThatHasIt) {
  const struct {
    std::string kind, spec;
    Purpose purpose;
    std::string fault;
  } cases[] = {
      {"TrainJob", "properties: {suspend: {}}", Purpose::running,
       "the CRD of TrainJob has no spec.runtimePatches, so the operator is too old: Berth needs Trainer 2.2 or later"},
      {"TrainJob", "properties: {suspend: {}}", Purpose::holding, ""},
      {"TrainJob", "x-kubernetes-preserve-unknown-fields: true", Purpose::running, ""},
      {"SparkApplication", "properties: {driver: {}}", Purpose::dispatching,
       "the CRD of SparkApplication has no spec.suspend, so the operator is too old: Berth needs spark-operator 2.4 or "
       "later"},
      {"MPIJob", "properties: {runPolicy: {properties: {suspend: {}}}}", Purpose::running, ""},
      {"MPIJob", "properties: {runPolicy: {properties: {suspend: {}}}}", Purpose::dispatching,
       "the CRD of MPIJob has no spec.runPolicy.managedBy, so the operator is too old: a federated queue needs "
       "mpi-operator 0.6 or later"},
  };
  for (const auto& c : cases) {
    const Json found = summary(c.kind, c.spec);
    EXPECT_EQ(crd_fault(&found, c.purpose), c.fault) << c.kind << ": " << c.spec;
  }
}

TEST_F(Kinds, ARayServiceIsSuspendedByItsOwnFieldOnlyWhereTheCrdHasThat) {
  const Adapter& service = adapter("RayService");
  Json job;
  related = summary("RayService", "properties: {rayClusterConfig: {properties: {suspend: {}}}}");
  service.set_suspended(job, true);
  EXPECT_EQ(job, yaml("spec: {rayClusterConfig: {suspend: true}}"));
  related = summary("RayService", "properties: {suspend: {}, rayClusterConfig: {properties: {suspend: {}}}}");
  service.set_suspended(job, true);
  EXPECT_EQ(job, yaml("spec: {suspend: true, rayClusterConfig: {suspend: true}}"));
  service.set_suspended(job, false);
  EXPECT_EQ(job, yaml("spec: {rayClusterConfig: {suspend: false}}"));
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
      {"SparkApplication", "{applicationState: {state: SUBMISSION_FAILED}}", Outcome::none, true},
      {"SparkApplication", "{applicationState: {state: PENDING_RERUN}}", Outcome::none, true},
      {"SparkApplication", "{applicationState: {state: FAILED}}", Outcome::failed, false},
      {"JobSet", "{replicatedJobsStatus: [{name: a, active: 0, ready: 1, suspended: 1}]}", Outcome::none, false},
      {"RayService", "{conditions: [{type: Suspending, status: 'True'}]}", Outcome::none, true},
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

TEST_F(Kinds, AnAppWrappersWorkloadHasTheContainersThatKueueDerives) {
  const auto container_for = [&](const std::string& text) {
    const Json job =
        yaml("{metadata: {name: a}, spec: {components: [template: {apiVersion: v1, kind: Pod, spec: {containers: [" +
             text + "]}}]}}");
    const Adapter& wrapper = adapter("AppWrapper");
    return wrapper.pod_spec_in_workload(wrapper.pod_sets(job)->front(), job)["containers"][0];
  };
  EXPECT_EQ(
      container_for(
          "{name: c, image: 'pause:3', args: [a], env: [name: A], resources: {limits: {cpu: 1}, claims: [name: g]}}"),
      yaml("{name: c, image: 'pause:3', args: [a], resources: {limits: {cpu: 1}}, imagePullPolicy: IfNotPresent, "
           "terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File}"));
  for (const auto& [image, policy] : {std::pair("pause", "Always"),
                                      {"host:5000/pause", "Always"},
                                      {"pause:latest", "Always"},
                                      {"pause@sha256:1", "IfNotPresent"},
                                      {"pause:latest@sha256:1", "Always"}}) {
    EXPECT_EQ(container_for(std::string("{image: '") + image + "'}")["imagePullPolicy"], policy) << image;
  }
  EXPECT_EQ(container_for("{image: pause, imagePullPolicy: Never}")["imagePullPolicy"], "Never");
}

TEST_F(Kinds, ANewTrainJobHasThePatchThatKueueWouldStartItWith) {
  Json job = yaml("spec: {runtimePatches: [manager: example.com/user]}");
  for (int times = 0; times < 2; ++times) adapter("TrainJob").apply_defaults(job);
  EXPECT_EQ(job["spec"]["runtimePatches"], yaml("[{manager: example.com/user}, {manager: kueue.x-k8s.io/manager, "
                                                "trainingRuntimeSpec: {template: {spec: {}}}}]"));
}

}  // namespace
}  // namespace berth::jobs
