#include <fmt/format.h>

#include "common/api/testing.h"
#include "common/jobs/fields.h"
#include "common/jobs/pods.h"
#include "common/json/patch.h"
#include "e2e/simulator/story.h"

namespace berth::simulator {
namespace {

using api::fixtures::yaml;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// There is no kubelet: a pod runs from when it has no gate until a test ends it, or it is deleted.
class Kinds : public Story {
 protected:
  Kinds() {
    configuration.integrations.frameworks = {
        "batch/job",         "pod",           "deployment",       "statefulset", "jobset.x-k8s.io/jobset",
        "ray.io/raycluster", "ray.io/rayjob", "ray.io/rayservice"};
  }

  static api::ObjectKey pod_key(const std::string& name) { return {&api::kinds::pod, "team", name}; }
  Json pod(const std::string& name, int cluster = manager) { return api(cluster).get(pod_key(name)); }

  static Json pod_manifest(const std::string& name, int group_size = 0, const std::string& more = "{}") {
    Json made = manifest(api::kinds::pod, name, at(job_manifest({.name = name}), {"spec", "template", "spec"}), "team");
    make_at(made, {"metadata", "labels", api::labels::queue_name}) = "queue";
    if (group_size > 0) {
      make_at(made, {"metadata", "labels", api::labels::pod_group_name}) = "crew";
      make_at(made, {"metadata", "annotations", api::annotations::pod_group_total_count}) = std::to_string(group_size);
    }
    api::apply_merge_patch(made, yaml(more));
    return made;
  }

  Json create(Json object, int cluster = manager) {
    // The simulated API server calls the webhooks only for Jobs and Workloads.
    const Result<> verdict = api(cluster).webhook(*key_of(object).kind, object, nullptr);
    EXPECT_TRUE(verdict.has_value()) << verdict.error().message;
    const control::WriteResult result = api(cluster).create(object);
    EXPECT_TRUE(result.is_ok()) << result.message;
    run(3s);
    return result.object ? *result.object : Json();
  }
  /// What the webhooks have against the edit.
  std::string refusal(const api::ObjectKey& key, const Json& patch) {
    const Json old = api(manager).get(key);
    Json edited = old;
    api::apply_merge_patch(edited, patch);
    return api::fixtures::error_of(api(manager).webhook(*key.kind, edited, &old));
  }
  void add_pod(const std::string& name, int group_size = 0, const std::string& more = "{}") {
    create(pod_manifest(name, group_size, more));
  }
  void end_pod(const std::string& name, const std::string& phase, int cluster = manager) {
    EXPECT_TRUE(api(cluster).patch(pod_key(name), {{"status", {{"phase", phase}}}}).is_ok());
    run();
  }

  std::vector<std::string> running(int cluster = manager) {
    std::vector<std::string> names;
    for (const Json& one : api(cluster).list(api::kinds::pod)) {
      const std::string& phase = string_at(one, {"status", "phase"});
      if (array_at(one, {"spec", "schedulingGates"}).empty() && at(one, {"metadata", "deletionTimestamp"}).is_null() &&
          phase != "Succeeded" && phase != "Failed") {
        names.push_back(jobs::name_of(one));
      }
    }
    return names;
  }
  std::vector<Json> workloads() { return api(manager).list(api::kinds::workload); }
  Json pod_group() { return api(manager).get({&api::kinds::workload, "team", "crew"}); }
  void set_active(bool is_active) {
    EXPECT_TRUE(api(manager).patch(key_of(workloads().at(0)), {{"spec", {{"active", is_active}}}}).is_ok());
    run(10s);
  }
  void expect_rest() {
    const auto writes = [&] { return api(manager).writes + api(manager).event_writes + api(fleet->workers()).writes; };
    run(3min);
    const int before = writes();
    run(5min);
    EXPECT_EQ(writes(), before);
  }

  static Json owned_by(Json object, const Json& owner) {
    make_at(object, {"metadata", "ownerReferences"}) = Json::array({{{"apiVersion", owner["apiVersion"]},
                                                                     {"kind", owner["kind"]},
                                                                     {"name", jobs::name_of(owner)},
                                                                     {"uid", owner["metadata"]["uid"]},
                                                                     {"controller", true}}});
    return object;
  }
  /// Takes all but its metadata.
  static Json queued(const std::string& name, const std::string& text) {
    Json made = yaml(text);
    made["metadata"] = job_manifest({.name = name})["metadata"];
    return made;
  }
  /// Makes or replaces the CRD, whose spec has that schema.
  void install(const std::string& name, const std::string& version, const std::string& spec, int cluster = manager) {
    Json crd =
        yaml(fmt::format("{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: "
                         "{{name: {}}}, spec: {{versions: [{{name: {}}}]}}}}",
                         name, version));
    make_at(crd["spec"]["versions"][0], {"schema", "openAPIV3Schema", "properties", "spec"}) = yaml(spec);
    api(cluster).remove(key_of(crd));
    EXPECT_TRUE(api(cluster).create(crd).is_ok());
    run(6min);
  }
  static Json server(const api::Kind& kind, int replicas) {
    Json made =
        manifest(kind, "web", {{"replicas", replicas}, {"template", job_manifest({})["spec"]["template"]}}, "team");
    make_at(made, {"metadata", "labels", api::labels::queue_name}) = "queue";
    return made;
  }
  static Json pod_of(const Json& server, const std::string& name) {
    Json made = manifest(api::kinds::pod, name, nullptr, "team");
    api::apply_merge_patch(made, server["spec"]["template"]);
    return owned_by(made, server);
  }
};

TEST_F(Kinds, APodGetsEachTolerationOnce) {
  make_fleet(2, {});
  api(manager).patch({&api::kinds::resource_flavor, "", "a100"},
                     yaml("spec: {tolerations: [{key: a, operator: Equal, value: b}]}"));
  run();
  add_pod("one", 0, "spec: {tolerations: [{key: a, value: b}]}");
  EXPECT_THAT(running(), ElementsAre("one"));
  EXPECT_THAT(pod("one")["spec"]["tolerations"], SizeIs(1));
  expect_rest();
}

TEST_F(Kinds, APodThatIsDeletedAsItSucceedsIsRecordedAndLetGo) {
  make_fleet(2, {});
  add_pod("one", 0, "metadata: {finalizers: [example.com/theirs]}");
  api(manager).patch(pod_key("one"), yaml("status: {phase: Succeeded}"));
  api(manager).remove(pod_key("one"));
  run();
  EXPECT_EQ(pod("one")["metadata"]["finalizers"], yaml("[example.com/theirs]"));
  EXPECT_EQ(workloads().at(0)["status"]["reason"], "Succeeded");
  EXPECT_EQ(reserving(manager), 0);
}

TEST_F(Kinds, APodThatEndsBetweenBeingMarkedAndDeletedKeepsItsResult) {
  make_fleet(2, {});
  add_pod("one");
  api(manager).patch(pod_key("one"),
                     yaml("status: {phase: Succeeded, conditions: [{type: TerminationTarget, status: 'True'}]}"));
  run();
  EXPECT_EQ(workloads().at(0)["status"]["reason"], "Succeeded");
  EXPECT_EQ(reserving(manager), 0);
}

TEST_F(Kinds, ThePodsOfAServerWhoseKindIsNoLongerQueuedAreNotGated) {
  configuration.integrations.frameworks = {"batch/job", "pod"};
  make_fleet(0, {});
  Json set = server(api::kinds::stateful_set, 1);
  make_at(set, {"spec", "template", "metadata", "annotations", jobs::pod_notes::parent}) = jobs::parents::stateful_set;
  create(pod_of(*api(manager).create(set).object, "web-0"));
  EXPECT_THAT(running(), ElementsAre("web-0"));
}

TEST_F(Kinds, ASavedServerWithoutItsQueuesLabelRunsUnqueued) {
  make_fleet(0, {});
  Json saved = create(server(api::kinds::stateful_set, 1));
  saved["metadata"] = {{"name", "free"}, {"namespace", "team"}};
  create(pod_of(create(saved), "free-0"));
  EXPECT_THAT(running(), ElementsAre("free-0"));
}

TEST_F(Kinds, NoControllerOnAWorkerAdoptsACopy) {
  make_fleet(1, {1});
  add_pod("one");
  const Json copy = pod("one", 1);
  Json adopted = owned_by(copy, yaml("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web, uid: x}}"));
  EXPECT_THAT(api::fixtures::error_of(api(1).webhook(api::kinds::pod, adopted, &copy)), HasSubstr("ownerReferences"));
}

TEST_F(Kinds, AGroupGainsNothingByTakingTheNameOfAnotherJobsWorkload) {
  make_fleet(2, {});
  submit({.name = "train"});
  run();
  const Json before = workload("train");
  add_pod("thief", 1,
          fmt::format("metadata: {{labels: {{{}: {}}}}}", api::labels::pod_group_name, jobs::name_of(before)));
  EXPECT_THAT(running(), IsEmpty());
  EXPECT_THAT(events("WorkloadNameConflict"), SizeIs(1));
  api(manager).remove(pod_key("thief"));
  run();
  EXPECT_TRUE(pod("thief").is_null());
  EXPECT_EQ(workload("train"), before);
}

TEST_F(Kinds, APodCannotAskForMoreByClaimingARole) {
  make_fleet(8, {});
  add_pod("a", 2);
  add_pod("b", 2);
  end_pod("b", "Failed");
  add_pod("greedy", 2,
          fmt::format("{{metadata: {{annotations: {{{}: '{}'}}}}, spec: {{containers: [{{resources: {{requests: {{cpu: "
                      "5}}}}}}]}}}}",
                      jobs::pod_notes::role, jobs::role_of(pod("a"))));
  EXPECT_THAT(running(), ElementsAre("a"));
  EXPECT_THAT(events("FailedToStart"), ElementsAre(HasSubstr("requests more than its role")));
}

TEST_F(Kinds, AGroupWhoseRolesAnotherHasNamedCanReplaceAPod) {
  make_fleet(2, {});
  for (const char* name : {"a", "b"}) add_pod(name, 2, "metadata: {annotations: {kueue.x-k8s.io/role-hash: 5302eca3}}");
  end_pod("b", "Failed");
  add_pod("c", 2);
  EXPECT_THAT(running(), ElementsAre("a", "c"));
}

TEST_F(Kinds, AGroupsWorkloadCopiesALabelFromAnyPod) {
  configuration.integrations.label_keys_to_copy = {"project"};
  make_fleet(2, {});
  add_pod("a", 2);
  add_pod("b", 2, "metadata: {labels: {project: moon}}");
  EXPECT_EQ(jobs::label(pod_group(), "project"), "moon");
}

TEST_F(Kinds, OfTwoFailedPodsTheOneThatFailedFirstIsLetGoAtTheFirstReplacement) {
  make_fleet(3, {});
  for (const char* name : {"a", "b", "c"}) add_pod(name, 3);
  for (const char* name : {"a", "b"}) {
    const Json unready = {
        {"type", "ContainersReady"}, {"status", "False"}, {"lastTransitionTime", format_time(world.now())}};
    api(manager).patch(pod_key(name), {{"status", {{"conditions", Json::array({unready})}}}});
    end_pod(name, "Failed");
  }
  add_pod("d", 3);
  EXPECT_THAT(running(), ElementsAre("c", "d"));
  EXPECT_THAT(array_at(pod("a"), {"metadata", "finalizers"}), IsEmpty());
  EXPECT_THAT(array_at(pod("b"), {"metadata", "finalizers"}), SizeIs(1));
}

TEST_F(Kinds, NobodyButBerthLiftsTheGateOrFreesAPodFromItsQueue) {
  make_fleet(0, {});
  add_pod("one");
  EXPECT_THAT(refusal(pod_key("one"), yaml("spec: {schedulingGates: null}")), HasSubstr("schedulingGates"));
  EXPECT_THAT(refusal(pod_key("one"), yaml("metadata: {labels: {kueue.x-k8s.io/managed: null}}")),
              HasSubstr("kueue.x-k8s.io/managed"));
}

TEST_F(Kinds, AnEvictedGroupHoldsNoQuotaAndLetsItsPodsGoInTime) {
  make_fleet(2, {});
  add_pod("a", 2);
  add_pod("b", 2);
  set_active(false);
  set_active(true);
  EXPECT_TRUE(is(pod("a"), jobs::termination_target));
  EXPECT_TRUE(is(pod_group(), "WaitingForReplacementPods"));
  EXPECT_EQ(reserving(manager), 0);
  restart(manager);
  run(11min);
  EXPECT_EQ(api(manager).count(api::kinds::pod), 0);
  EXPECT_THAT(workloads(), IsEmpty());
}

TEST_F(Kinds, AnEvictedGroupKeepsItsWorkloadForItsReplacements) {
  make_fleet(2, {});
  add_pod("a", 2);
  add_pod("b", 2);
  const Json uid = pod_group()["metadata"]["uid"];
  set_active(false);
  set_active(true);
  add_pod("c", 2);
  EXPECT_THAT(running(), IsEmpty());
  add_pod("d", 2);
  EXPECT_THAT(running(), ElementsAre("c", "d"));
  EXPECT_EQ(api(manager).count(api::kinds::pod), 2);
  EXPECT_EQ(pod_group()["metadata"]["uid"], uid);
  expect_rest();
}

TEST_F(Kinds, AGroupThatIsAdmittedAgainRunsAllThatHaveNotSucceeded) {
  make_fleet(3, {});
  for (const char* name : {"a", "b", "c"}) add_pod(name, 3);
  end_pod("a", "Succeeded");
  set_active(false);
  set_active(true);
  for (const char* name : {"d", "e"}) add_pod(name, 3);
  EXPECT_THAT(running(), ElementsAre("d", "e"));
  expect_rest();
}

TEST_F(Kinds, AGroupThatIsNotRetriableEndsWithItsPodsAndItsNameCanBeUsedAgain) {
  make_fleet(2, {});
  add_pod("a", 2, "metadata: {annotations: {kueue.x-k8s.io/retriable-in-group: 'false'}}");
  add_pod("b", 2);
  end_pod("a", "Failed");
  EXPECT_FALSE(is(pod_group(), "Finished"));
  end_pod("b", "Succeeded");
  EXPECT_TRUE(is(pod_group(), "Finished"));
  add_pod("c", 1);
  EXPECT_THAT(events("WorkloadNameConflict"), ElementsAre(HasSubstr("earlier group")));
  api(manager).remove(key_of(pod_group()));
  run();
  EXPECT_THAT(running(), ElementsAre("c"));
  expect_rest();
}

TEST_F(Kinds, DeletingAGroupsWorkloadDeletesItsPods) {
  make_fleet(1, {});
  add_pod("a", 2);
  add_pod("b", 2);
  api(manager).remove(key_of(pod_group()));
  run();
  EXPECT_EQ(api(manager).count(api::kinds::pod), 0);
  EXPECT_THAT(workloads(), IsEmpty());
}

TEST_F(Kinds, FastAdmissionLetsPodsInAsTheyCome) {
  make_fleet(3, {});
  const std::string fast = "metadata: {annotations: {kueue.x-k8s.io/pod-group-fast-admission: 'true'}}";
  add_pod("a", 3, fast);
  EXPECT_EQ(pod_group()["spec"]["podSets"][0]["count"], 3);
  add_pod("b", 3, fast);
  EXPECT_THAT(running(), ElementsAre("a", "b"));
}

class SucceededPods : public Kinds, public testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(Kinds, SucceededPods, testing::Bool());

TEST_P(SucceededPods, GiveBackTheirQuotaAndCountAsReadyOnlyWithTheGate) {
  configuration.feature_gates["PodIntegrationCountSucceededPodsAsReady"] = GetParam();
  make_fleet(2, {});
  add_pod("a", 2);
  add_pod("b", 2);
  api(manager).patch(pod_key("b"), yaml("status: {conditions: [{type: Ready, status: 'True'}]}"));
  end_pod("a", "Succeeded");
  EXPECT_EQ(is(pod_group(), "PodsReady"), GetParam());
  EXPECT_EQ(pod_group()["status"]["reclaimablePods"][0]["count"], 1);
}

TEST_F(Kinds, ADeploymentsPodCanBeLabelledWithTheDeploymentsUid) {
  configuration.feature_gates["DeploymentJobUIDLabel"] = true;
  make_fleet(2, {});
  const Json deployment = create(server(api::kinds::deployment, 1));
  Json one = pod_of(deployment, "web-abc-1");
  one["metadata"]["ownerReferences"][0].update(yaml("{kind: ReplicaSet, name: web-abc}"));
  one["metadata"]["labels"]["pod-template-hash"] = "abc";
  create(one);
  EXPECT_EQ(jobs::label(workloads().at(0), api::labels::job_uid), string_at(deployment, {"metadata", "uid"}));
  EXPECT_THAT(array_at(pod("web-abc-1"), {"metadata", "finalizers"}), IsEmpty());
}

TEST_F(Kinds, AStatefulSetRunsNoMorePodsThanItWasAdmittedWith) {
  make_fleet(4, {});
  const Json set = create(server(api::kinds::stateful_set, 2));
  for (const char* name : {"web-0", "web-1", "web-2"}) create(pod_of(set, name));
  EXPECT_THAT(running(), ElementsAre("web-0", "web-1"));
  EXPECT_THAT(refusal(key_of(set), yaml("spec: {replicas: 3}")), HasSubstr("spec.replicas"));
  EXPECT_THAT(refusal(key_of(set), yaml("spec: {template: {spec: {nodeSelector: {a: b}}}}")),
              HasSubstr("spec.template.spec.nodeSelector"));
  const Json bad = yaml("spec: {template: {metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: '?'}}}}");
  EXPECT_THAT(refusal(key_of(set), bad), HasSubstr("podset-required-topology"));
}

TEST_F(Kinds, AnEvictedStatefulSetWithoutPodsFreesItsQuota) {
  make_fleet(2, {}, preempt_lower);
  create(server(api::kinds::stateful_set, 2));
  EXPECT_EQ(reserving(manager), 1);
  submit({.name = "urgent", .pods = 2, .priority = "high"});
  run();
  EXPECT_EQ(where("urgent"), "manager");
}

TEST_F(Kinds, OnlyTheChildOfALiveQueuedParentGoesWithoutAWorkload) {
  make_fleet(0, {});
  Json parent = yaml("{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, spec: {replicatedJobs: [{name: a}]}}");
  parent["metadata"] = job_manifest({.name = "parent"})["metadata"];
  parent["spec"]["replicatedJobs"][0]["template"] = job_manifest({});
  parent = create(parent);
  const auto is_queued = [&](const std::string& name, const std::string& change) {
    Json owner = parent;
    api::apply_merge_patch(owner, yaml(change));
    // With a second owner that is there, it is not collected.
    Json child = owned_by(job_manifest({.name = name}), owner);
    child["metadata"]["ownerReferences"].push_back(owned_by({}, parent)["metadata"]["ownerReferences"][0]);
    child["metadata"]["ownerReferences"][1].erase("controller");
    EXPECT_EQ(create(child)["spec"]["suspend"], true) << name;
    return !workload(name).is_null();
  };
  EXPECT_FALSE(is_queued("child", "{}"));
  EXPECT_TRUE(is_queued("stale", "metadata: {uid: earlier}"));
  EXPECT_TRUE(is_queued("lost", "metadata: {name: gone, uid: earlier}"));
  EXPECT_TRUE(is_queued("nightly", "{apiVersion: batch/v1, kind: CronJob}"));
  EXPECT_TRUE(is_queued("unreadable", "{apiVersion: example.com/v1, kind: Thing}"));
}

const std::string ray_cluster =
    R"({headGroupSpec: {template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}},
    workerGroupSpecs: [{groupName: crew, replicas: 1, template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}]})";

TEST_F(Kinds, AnElasticRayClusterGrowsWithoutStopping) {
  make_fleet(4, {});
  Json cluster = yaml("{apiVersion: ray.io/v1, kind: RayCluster, spec: " + ray_cluster + "}");
  cluster["metadata"] = job_manifest({.name = "ray"})["metadata"];
  make_at(cluster, {"metadata", "annotations", api::annotations::elastic_job}) = "true";
  const api::ObjectKey key = key_of(create(cluster));
  Json groups = api(manager).get(key)["spec"]["workerGroupSpecs"];
  EXPECT_TRUE(jobs::has_gate(groups[0]["template"]["spec"], api::scheduling_gates::elastic_job));
  groups[0]["replicas"] = 3;
  api(manager).patch(key, {{"spec", {{"workerGroupSpecs", groups}}}});
  run(10s);
  EXPECT_EQ(api(manager).get(queue_key())["status"]["flavorsUsage"][0]["resources"][0]["total"], "4");
  EXPECT_THAT(events("Stopped"), IsEmpty());
}

TEST_F(Kinds, AFaultTolerantRayServiceKeepsItsQuotaWhileRedisIsCleanedUp) {
  make_fleet(4, {});
  api(manager).patch(queue_key(),
                     yaml("spec: {resourceGroups: [{coveredResources: [cpu, memory], flavors: [{name: a100, resources: "
                          "[{name: cpu, nominalQuota: 4}, {name: memory, nominalQuota: 1Gi}]}]}]}"));
  Json service = yaml("{apiVersion: ray.io/v1, kind: RayService, spec: {rayClusterConfig: " + ray_cluster + "}}");
  service["metadata"] = job_manifest({.name = "ray"})["metadata"];
  service["metadata"].update(yaml("{annotations: {ray.io/ft-enabled: 'true'}, finalizers: [ray.io/cleanup]}"));
  const api::ObjectKey key = key_of(create(service));
  api(manager).remove(key);
  run();
  EXPECT_EQ(reserving(manager), 1);
  api(manager).patch(key, yaml("metadata: {finalizers: null}"));
  run(10s);
  EXPECT_EQ(reserving(manager), 0);
}

/// Where the job runs: on the manager, or on a worker.
class Operators : public Kinds, public testing::WithParamInterface<int> {
 protected:
  static int home() { return GetParam(); }
  ApiServer& here() { return api(home()); }
  void SetUp() override { make_fleet(20, std::vector<int>(home(), 20)); }

  /// As KubeRay makes it, from the service as that is now.
  api::ObjectKey raise_cluster(const api::ObjectKey& service_key, const std::string& name) {
    const Json service = here().get(service_key);
    Json cluster = queued(name, "{apiVersion: ray.io/v1, kind: RayCluster}");
    cluster["spec"] = service["spec"]["rayClusterConfig"];
    return key_of(create(owned_by(cluster, service), home()));
  }
};
INSTANTIATE_TEST_SUITE_P(Kinds, Operators, testing::Values(0, 1));

const std::string ray_service =
    "{apiVersion: ray.io/v1, kind: RayService, spec: {rayClusterConfig: " + ray_cluster + "}}";
const std::string job_set = R"({apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, spec: {replicatedJobs: [
    {name: fetch, template: {spec: {template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}}},
    {name: train, dependsOn: [{name: fetch, status: Complete}], template: {spec: {template: {spec: {}}}}}]}})";

TEST_P(Operators, AnEvictedRayServiceHasAllItsClustersSuspended) {
  const api::ObjectKey service = key_of(create(queued("serve", ray_service)));
  const std::vector clusters = {raise_cluster(service, "active"), raise_cluster(service, "upgraded")};
  here().patch(service, yaml("status: {conditions: [{type: Ready, status: 'True'}]}"));
  run();
  for (const api::ObjectKey& cluster : clusters) EXPECT_EQ(here().get(cluster)["spec"]["suspend"], false);
  set_active(false);
  for (const api::ObjectKey& cluster : clusters) EXPECT_EQ(here().get(cluster)["spec"]["suspend"], true);
  EXPECT_EQ(reserving(manager), 1);
  here().patch(service, yaml("status: {conditions: []}"));
  run(10s);
  EXPECT_EQ(reserving(manager), 0);
  expect_rest();
}

TEST_F(Kinds, AStartedRayServiceGetsANewClusterForTheOneThatWasMadeSuspended) {
  make_fleet(2, {});
  submit({.name = "first"});
  const Json service = create(queued("serve", ray_service));
  Json cluster = queued("early", "{apiVersion: ray.io/v1, kind: RayCluster}");
  cluster["spec"] = service["spec"]["rayClusterConfig"];
  const api::ObjectKey key = key_of(create(owned_by(cluster, service)));
  EXPECT_EQ(api(manager).get(key)["spec"]["suspend"], true);
  finish("first");
  EXPECT_EQ(api(manager).get(key_of(service))["spec"]["rayClusterConfig"]["suspend"], false);
  EXPECT_TRUE(api(manager).get(key).is_null());
}

TEST_P(Operators, ARayJobThatWaitsForItsUserCanBeEvicted) {
  const api::ObjectKey key =
      key_of(create(queued("notebook",
                           "{apiVersion: ray.io/v1, kind: RayJob, spec: {submissionMode: InteractiveMode, "
                           "shutdownAfterJobFinishes: true, rayClusterSpec: " +
                               ray_cluster + "}}")));
  here().patch(key, yaml("status: {jobDeploymentStatus: Waiting}"));
  run(15s);
  EXPECT_TRUE(is(workloads().at(0), "PodsReady"));
  EXPECT_EQ(refusal(key, yaml("spec: {jobId: mine}")), "no error");
  api(manager).patch(key, yaml("spec: {jobId: mine}"));
  run();
  EXPECT_EQ(here().get(key)["spec"]["jobId"], "mine");
  set_active(false);
  EXPECT_EQ(here().get(key)["status"]["jobDeploymentStatus"], "Suspending");
  here().patch(key, yaml("status: {jobDeploymentStatus: Suspended}"));
  run(10s);
  EXPECT_EQ(reserving(manager), 0);
}

TEST_F(Kinds, RedisIsCleanedUpForARayClusterThatIsDeletedWhileItWaits) {
  make_fleet(0, {});
  Json waiting = queued("ray", "{apiVersion: ray.io/v1, kind: RayCluster, spec: " + ray_cluster + "}");
  waiting["metadata"]["finalizers"] = yaml("[ray.io/cleanup]");
  const Json cluster = create(waiting);
  Json cleanup = owned_by(job_manifest({.name = "ray-redis-cleanup"}), cluster);
  cleanup["metadata"]["labels"] = yaml("ray.io/node-type: redis-cleanup");
  for (const char* name : {"ray-redis-cleanup", "another"}) referee->submissions[name] = {.spec = {.name = name}};
  create(cleanup);
  EXPECT_EQ(starts("ray-redis-cleanup"), 0);
  api(manager).remove(key_of(cluster));
  run();
  EXPECT_EQ(starts("ray-redis-cleanup"), 1);
  cleanup["metadata"]["name"] = "another";
  EXPECT_NE(create(cleanup)["spec"]["suspend"], true);
}

TEST_P(Operators, AJobSetInStagesIsNotEvictedForItsLaterStage) {
  const api::ObjectKey key = key_of(create(queued("set", job_set)));
  here().patch(key, yaml("status: {replicatedJobsStatus: [{name: fetch, active: 1, ready: 1}, {name: train}]}"));
  run(1h);
  EXPECT_TRUE(is(workloads().at(0), "PodsReady"));
  EXPECT_THAT(events("Stopped"), IsEmpty());
}

TEST_P(Operators, AJobSetWithEmptyAndManyPartsIsStarted) {
  Json set = queued("set", job_set);
  Json part = set["spec"]["replicatedJobs"][0];
  set["spec"]["replicatedJobs"].clear();
  for (int i = 0; i < 14; ++i) {
    part.update({{"name", fmt::format("part-{}", i)}, {"replicas", i % 3}});
    set["spec"]["replicatedJobs"].push_back(part);
  }
  EXPECT_EQ(here().get(key_of(create(set)))["spec"]["suspend"], false);
  EXPECT_EQ(here().get(queue_key())["status"]["flavorsUsage"][0]["resources"][0]["total"], "13");
}

TEST_P(Operators, AJobWaitsWithTheReasonUntilItsOperatorIsUpgraded) {
  install("jobsets.jobset.x-k8s.io", "v1alpha2", "properties: {suspend: {}, managedBy: {}}", home());
  const api::ObjectKey key = key_of(create(queued("set", job_set)));
  run(10s);
  EXPECT_THAT(dump(workloads().at(0)["status"]), HasSubstr("Berth needs JobSet 0.6 or later"));
  EXPECT_EQ(reserving(home()), 0);
  expect_rest();
  install("jobsets.jobset.x-k8s.io", "v1alpha2", "properties: {suspend: {}, managedBy: {}, coordinator: {}}", home());
  EXPECT_EQ(here().get(key)["spec"]["suspend"], false);
}

TEST_P(Operators, AJobThatItsOperatorWouldRunRegardlessIsRefused) {
  install("rayservices.ray.io", "v1",
          home() == manager ? "properties: {rayClusterConfig: {}}"
                            : "properties: {rayClusterConfig: {properties: {suspend: {}}}}");
  Json service = queued("serve", ray_service);
  EXPECT_THAT(api::fixtures::error_of(api(manager).webhook(*key_of(service).kind, service, nullptr)),
              HasSubstr(home() == manager ? "Berth needs KubeRay 1.1" : "a federated queue needs KubeRay 1.6"));
}

TEST_F(Kinds, ACopyOfAStatefulSetIsStoppedThoughItsPodsAreUnready) {
  make_fleet(3, {3});
  const api::ObjectKey key = key_of(create(server(api::kinds::stateful_set, 3)));
  for (const char* name : {"web-0", "web-1", "web-2"}) create(pod_of(api(1).get(key), name), 1);
  api(1).patch(pod_key("web-0"), yaml("status: {conditions: [{type: Ready, status: 'True'}]}"));
  run();
  EXPECT_THAT(running(1), SizeIs(3));
  set_active(false);
  EXPECT_THAT(running(1), ElementsAre("web-0"));  // Which its controller can now delete.
}

TEST_F(Kinds, AnEditOfAJobOnAWorkerReachesItOrIsRefused) {
  make_fleet(4, {4});
  submit({.name = "train", .pods = 2});
  submit({.name = "waiting", .pods = 4});
  run();
  const api::ObjectKey key = job_key("train");
  EXPECT_THAT(refusal(key, yaml("spec: {backoffLimit: 9}")),
              HasSubstr("spec.backoffLimit: this edit would not reach the job's copy on worker worker1"));
  EXPECT_EQ(refusal(job_key("waiting"), yaml("spec: {backoffLimit: 9}")), "no error");
  // The first applies on the manager, and the second has the job queued again.
  for (const char* edit : {"spec: {ttlSecondsAfterFinished: 9}", "spec: {parallelism: 1}"})
    EXPECT_EQ(refusal(key, yaml(edit)), "no error") << edit;
  for (const int seconds : {7200, 9000}) {
    EXPECT_TRUE(api(manager).patch(key, {{"spec", {{"activeDeadlineSeconds", seconds}}}}).is_ok());
    run();
    EXPECT_EQ(job("train", 1)["spec"]["activeDeadlineSeconds"], seconds);
  }
  EXPECT_THAT(refusal(key, yaml("spec: {activeDeadlineSeconds: null}")), HasSubstr("spec.activeDeadlineSeconds"));
  EXPECT_EQ(starts("train"), 1);
}

TEST_F(Kinds, AJobOnAWorkerMayBeWrittenBackInAnotherSpelling) {
  make_fleet(4, {4});
  const api::ObjectKey key = key_of(create(queued("set", job_set)));
  Json spec = api(manager).get(key)["spec"];
  Json& pod_spec = spec["replicatedJobs"][0]["template"]["spec"]["template"]["spec"];
  pod_spec["containers"][0]["resources"] = yaml("{requests: {cpu: 1000m}, limits: {}}");
  pod_spec["volumes"] = Json::array();
  EXPECT_EQ(refusal(key, {{"spec", spec}}), "no error");
  pod_spec["containers"][0]["image"] = "next";
  EXPECT_THAT(refusal(key, {{"spec", spec}}),
              HasSubstr("spec.replicatedJobs[0].template.spec.template.spec.containers[0].image"));
}

TEST_F(Kinds, ARaisedPriorityProtectsAJobThatRunsOnAWorker) {
  make_fleet(8, {1}, Json::object(), preempt_lower);
  submit({.name = "train", .priority = "low"});
  run();
  EXPECT_TRUE(
      api(manager).patch(job_key("train"), yaml("metadata: {labels: {kueue.x-k8s.io/priority-class: high}}")).is_ok());
  run();
  submit({.name = "local", .priority = "high"}, 1, 10s);
  EXPECT_EQ(where("train"), "worker1");
  EXPECT_EQ(starts("local"), 0);
}

TEST_F(Kinds, ACheckThatRejectsAJobOnOneWorkerLeavesItTheOther) {
  make_fleet(2);
  create_check(api(1), "capacity");
  create_queue(api(manager), {.quota = {{"a100", 8}}, .checks = {"federation"}});
  create_queue(api(1), {.quota = {{"a100", 2}}, .checks = {"capacity"}});
  create_queue(api(2), {.quota = {{"a100", 4}}});
  run();
  submit({.name = "local", .pods = 4}, 2);
  submit({.name = "train"}, manager, 10s);
  const Json asking = api(1).list(api::kinds::workload).at(0);
  Json checks = asking["status"]["admissionChecks"];
  checks.at(0)["state"] = "Rejected";
  EXPECT_TRUE(api(1).patch(key_of(asking), {{"status", {{"admissionChecks", checks}}}}).is_ok());
  run();
  finish("local");
  run(30s);
  EXPECT_EQ(where("train"), "worker2");
}

TEST_F(Kinds, AWorkerWithoutAnAgentTakesNoEdit) {
  make_fleet(4, {4});
  fleet->set_hosted(1, true);
  for (const int cluster : {1, manager}) restart(cluster);
  submit({.name = "train"});
  run(10s);
  ASSERT_EQ(where("train"), "worker1");
  EXPECT_THAT(refusal(job_key("train"), yaml("spec: {activeDeadlineSeconds: 60}")), HasSubstr("would not reach"));
}

TEST_F(Kinds, APodIsNotSentToAWorkerBeforeAnotherControllerHasLiftedItsGate) {
  make_fleet(2, {2});
  add_pod("one", 0, "spec: {schedulingGates: [{name: sign-off}]}");
  EXPECT_THAT(workloads(), SizeIs(1));
  EXPECT_EQ(reserving(manager), 0);
  Json gates = pod("one")["spec"]["schedulingGates"];
  gates.erase(0);
  const Json lift = {{"spec", {{"schedulingGates", gates}, {"nodeSelector", {{"zone", "a"}}}}}};
  EXPECT_EQ(refusal(pod_key("one"), lift), "no error");
  api(manager).patch(pod_key("one"), lift);
  run();
  EXPECT_THAT(running(1), ElementsAre("one"));
  EXPECT_EQ(pod("one", 1)["spec"]["nodeSelector"]["zone"], "a");
  EXPECT_THAT(refusal(pod_key("one"), yaml("spec: {activeDeadlineSeconds: 5}")), HasSubstr("would not reach"));
}

TEST_F(Kinds, AReplacementInAGroupOnAWorkerWaitsForAnotherControllersGate) {
  make_fleet(2, {2});
  for (const char* name : {"a", "b"}) add_pod(name, 2);
  end_pod("b", "Failed", 1);
  add_pod("c", 2, "spec: {schedulingGates: [{name: sign-off}]}");
  EXPECT_TRUE(pod("c", 1).is_null());
  Json gates = pod("c")["spec"]["schedulingGates"];
  gates.erase(0);
  api(manager).patch(pod_key("c"), {{"spec", {{"schedulingGates", gates}}}});
  run();
  EXPECT_THAT(running(1), ElementsAre("a", "c"));
}

TEST_F(Kinds, AnEvictedPodOfAGroupMakesWayForItsNamesake) {
  make_fleet(2, {});
  Json unqueued = server(api::kinds::stateful_set, 1);
  unqueued["metadata"].erase("labels");
  const Json stateful = owned_by(pod_manifest("web-0", 2), create(unqueued));
  create(stateful);
  add_pod("front", 2);
  set_active(false);
  ASSERT_TRUE(pod("web-0").is_null());
  set_active(true);
  create(stateful);
  add_pod("front-again", 2);
  EXPECT_THAT(running(), ElementsAre("front-again", "web-0"));
}

TEST_P(Operators, AGroupThatDoesNotRetryHasFailedWhenAllItsPodsHave) {
  for (const char* name : {"a", "b"})
    add_pod(name, 2, "metadata: {annotations: {kueue.x-k8s.io/retriable-in-group: 'false'}}");
  for (const char* name : {"a", "b"}) end_pod(name, "Failed", home());
  run(10s);
  EXPECT_EQ(pod_group()["status"]["reason"], "Failed");
  EXPECT_EQ(reserving(manager), 0);
}

TEST_F(Kinds, ADeletedPodThatLingersGetsNoNewWorkloadAfterARestart) {
  make_fleet(2, {});
  add_pod("a", 1, "metadata: {finalizers: [example.com/linger]}");
  api(manager).remove(pod_key("a"));
  api(manager).remove(key_of(pod_group()));
  run();
  restart(manager);
  EXPECT_THAT(workloads(), IsEmpty());
  EXPECT_EQ(reserving(manager), 0);
}

TEST_F(Kinds, TheDefaultPriorityClassIsNotGivenInUnmanagedNamespaces) {
  configuration.feature_gates["WorkloadPriorityClassDefaulting"] = true;
  make_fleet(0, {});
  Json priority = manifest(api::kinds::workload_priority_class, "default");
  priority["value"] = 5;
  create(priority);
  api(manager).create(manifest(api::kinds::namespace_, "kube-system"));
  EXPECT_EQ(jobs::label(create(job_manifest({.name = "a"})), api::labels::priority_class), "default");
  EXPECT_EQ(
      jobs::label(create(pod_manifest("a", 0, "metadata: {namespace: kube-system}")), api::labels::priority_class), "");
}

TEST_F(Kinds, APodThatCameBeforeItsFederatedQueueIsDispatched) {
  make_fleet(2, {2});
  add_pod("early", 0, "metadata: {labels: {kueue.x-k8s.io/queue-name: later}}");
  for (const int cluster : {1, manager})
    create(manifest(api::kinds::local_queue, "later", {{"clusterQueue", "team"}}, "team"), cluster);
  run();
  EXPECT_THAT(running(1), ElementsAre("early"));
  EXPECT_THAT(running(manager), IsEmpty());
}

TEST_F(Kinds, AGroupOnAWorkerOutlivesRestartsAndRunsNoPodTwice) {
  make_fleet(3, {3});
  for (const char* name : {"a", "b", "c"}) add_pod(name, 3);
  ASSERT_THAT(running(1), ElementsAre("a", "b", "c"));
  const Json uid = pod("c", 1)["metadata"]["uid"];
  fleet->crash(manager);
  end_pod("a", "Succeeded", 1);
  end_pod("b", "Failed", 1);
  restart(1);
  fleet->start(manager);
  run(30s);
  EXPECT_EQ(pod("a")["status"]["phase"], "Succeeded");
  add_pod("b2", 3);
  EXPECT_THAT(running(1), ElementsAre("b2", "c"));
  EXPECT_EQ(pod("c", 1)["metadata"]["uid"], uid);
  expect_rest();

  // Someone on the worker deletes one, which stops them all.
  api(1).remove(pod_key("b2"));
  run(30s);
  EXPECT_THAT(running(1), ElementsAre("b2", "c"));
  EXPECT_NE(pod("c", 1)["metadata"]["uid"], uid);
  end_pod("b2", "Succeeded", 1);
  end_pod("c", "Succeeded", 1);
  run(30s);
  EXPECT_EQ(pod_group()["status"]["reason"], "Succeeded");
  EXPECT_EQ(api(1).count(api::kinds::pod), 0);
  EXPECT_EQ(referee->unfinished_business(), "");
}

TEST_F(Kinds, AWorkersOwnPodOfTheSameNameIsLeftAlone) {
  make_fleet(4, {4});
  create(pod_manifest("b", 0, "metadata: {labels: null}"), 1);
  const Json theirs = pod("b", 1);
  add_pod("a", 2);
  add_pod("b", 2);
  run(10s);
  EXPECT_THAT(api(1).list(api::kinds::pod), ElementsAre(theirs));
  EXPECT_THAT(dump(pod_group()["status"]), HasSubstr("unrelated pod called b"));
}

}  // namespace
}  // namespace berth::simulator
