#include "e2e/simulator/node_story.h"

namespace berth::simulator {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

const api::ObjectKey check_key{&api::kinds::admission_check, "", "nodes"};
const api::ObjectKey config_key{&api::kinds::provisioning_request_config, "", "atomic"};

class Provisioning : public NodeStory {
 protected:
  void create_check() {
    expect_ok(here().create(manifest(api::kinds::admission_check, "nodes", R"({
        "controllerName": "kueue.x-k8s.io/provisioning-request",
        "parameters": {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": "atomic"}})"_json)));
  }
  void create_config(const Json& more = Json::object(), const std::string& name = "atomic") {
    Json spec = R"({"provisioningClassName": "atomic.example.com", "parameters": {"zone": "a", "spot": "no"}})"_json;
    api::apply_merge_patch(spec, more);
    expect_ok(here().create(manifest(api::kinds::provisioning_request_config, name, spec)));
  }
  void make_site(const Json& config = Json::object(), QueueSpec queue = {.quota = {{"a100", 4}}}) {
    if (!fleet) make_fleet(home());
    create_check();
    create_config(config);
    queue.checks.emplace_back("nodes");
    make_queues(queue);
  }

  std::vector<Json> requests() { return here().list(api::kinds::provisioning_request); }
  std::vector<Json> templates() { return here().list(api::kinds::pod_template); }
  /// Null unless there is exactly one.
  Json request() { return requests().size() == 1 ? requests().front() : Json(); }
  std::string request_field(std::string_view field) { return string_at(request(), {"metadata", field}); }

  /// Plays the autoscaler: sets one condition of the request.
  void answer(const std::string& type, const std::string& message = "", bool holds = true) {
    const Json stored = request();
    ASSERT_FALSE(stored.is_null());
    Json patch = R"({"status": {"provisioningClassDetails": {"Rack": "b"}}})"_json;
    Json& conditions = patch["status"]["conditions"];
    for (const Json& other : array_at(stored, {"status", "conditions"})) {
      if (string_at(other, {"type"}) != type) conditions.push_back(other);
    }
    conditions.push_back({{"type", type}, {"status", holds ? "True" : "False"}, {"message", message}});
    expect_ok(here().patch(key_of(stored), patch));
    run(2s);
  }

  std::string state(const std::string& job_name, std::string_view field = "state") {
    const Json object = workload(job_name, home());
    for (const Json& item : array_at(object, {"status", "admissionChecks"})) {
      if (string_at(item, {"name"}) == "nodes") return string_at(item, {field});
    }
    return "";
  }
  bool is_active(const std::string& job_name) {
    return bool_at(workload(job_name, home()), {"spec", "active"}).value_or(true);
  }
};

INSTANTIATE_TEST_SUITE_P(, Provisioning, testing::Values(0, 1), NodeStory::name_of);

TEST_P(Provisioning, TheCheckIsActiveWhileItsConfigExists) {
  make_fleet(home());
  run();
  EXPECT_FALSE(here().is_watched(api::kinds::pod_template));
  create_config(Json::object(), "atomik");
  create_check();
  make_queues({.quota = {{"a100", 4}}, .checks = {"nodes"}});
  const Json inactive = array_at(here().get(check_key), {"status", "conditions"}).at(0);
  EXPECT_EQ(string_at(inactive, {"reason"}), "BadParametersRef");
  EXPECT_THAT(string_at(inactive, {"message"}), HasSubstr("did you mean \"atomik\""));
  EXPECT_FALSE(is(here().get(queue_key()), "Active"));
  create_config();
  run();
  EXPECT_TRUE(is(here().get(queue_key()), "Active"));
  submit({.name = "a"});
  here().remove(config_key);
  run();
  EXPECT_FALSE(is(here().get(check_key), "Active"));
  EXPECT_EQ(state("a", "message"), "the check is not active");
  expect_silence();
}

TEST_P(Provisioning, AJobStartsOnceItsNodesAreThereAndItsRequestGoesWhenItEnds) {
  make_site(R"({"podSetUpdates": {"nodeSelector": [{"key": "rack", "valueFromProvisioningClassDetail": "Rack"},
                                                   {"key": "row", "valueFromProvisioningClassDetail": "Row"}]}})"_json);
  submit({.name = "a", .pods = 3, .more = R"({"spec": {"template": {"spec": {"containers": [
      {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "2"}}}]}}}})"_json});
  const std::string name = request_field("name");
  EXPECT_EQ(name, string_at(workload("a", home()), {"metadata", "name"}) + "-nodes-1");
  EXPECT_EQ(at(request(), {"spec", "parameters"}), R"({"zone": "a", "spot": "no"})"_json);
  const Json pod_set = array_at(request(), {"spec", "podSets"}).at(0);
  EXPECT_EQ(at(pod_set, {"count"}), 3);
  const Json stored = here().get({&api::kinds::pod_template, "team", string_at(pod_set, {"podTemplateRef", "name"})});
  EXPECT_EQ(string_at(stored, {"template", "spec", "nodeSelector", "gpu"}), "a100");
  EXPECT_EQ(string_at(array_at(stored, {"template", "spec", "containers"}).at(0), {"image"}),
            home() == manager ? "busybox" : "pause");
  EXPECT_EQ(string_at(array_at(stored, {"metadata", "ownerReferences"}).at(0), {"name"}), name);

  answer("Provisioned", "in about an hour", false);
  EXPECT_EQ(state("a", "message"), "in about an hour");
  expect_silence();
  EXPECT_EQ(where("a"), "");
  answer("Provisioned", "they are there");
  ASSERT_EQ(where("a"), here().name());
  const Json running = at(job("a", home()), {"spec", "template"});
  EXPECT_EQ(at(running, {"spec", "nodeSelector"}), R"({"gpu": "a100", "rack": "b"})"_json);
  EXPECT_EQ(string_at(running, {"metadata", "annotations", "autoscaling.x-k8s.io/consume-provisioning-request"}), name);
  EXPECT_THAT(events_here("ProvisioningRequestCreated"), SizeIs(1));
  EXPECT_THAT(events_here("AdmissionCheckUpdated"), ElementsAre(HasSubstr("from Pending to Ready: they are there")));

  restart(home());
  answer("BookingExpired");
  expect_ok(here().patch(config_key, R"({"spec": {"parameters": {"zone": "b"}}})"_json));
  expect_silence();
  EXPECT_EQ(request_field("name"), name);
  finish("a");
  EXPECT_EQ(starts("a"), 1);
  EXPECT_THAT(requests(), IsEmpty());
  EXPECT_THAT(templates(), IsEmpty());
}

TEST_P(Provisioning, TheJobsAnnotationsAddToTheParameters) {
  make_site();
  submit({.name = "a", .more = R"({"metadata": {"annotations": {
      "provreq.kueue.x-k8s.io/spot": "yes", "provreq.kueue.x-k8s.io/maxRunDurationSeconds": "600"}}})"_json});
  EXPECT_EQ(at(request(), {"spec", "parameters"}),
            R"({"zone": "a", "spot": "yes", "maxRunDurationSeconds": "600"})"_json);
  expect_silence();
}

TEST_P(Provisioning, AJobWithoutAManagedResourceNeedsNoRequest) {
  make_site(R"({"managedResources": ["example.com/gpu"]})"_json);
  submit({.name = "a"});
  EXPECT_EQ(where("a"), here().name());
  EXPECT_THAT(events_here("ProvisioningRequestCreated"), IsEmpty());
}

TEST_P(Provisioning, FailuresAreRetriedAfterGrowingPausesUntilTheLimit) {
  make_site(R"({"retryStrategy": {"backoffLimitCount": 3, "backoffBaseSeconds": 20, "backoffMaxSeconds": 50}})"_json);
  submit({.name = "a"});
  for (int attempt = 1; const Duration pause : {20s, 40s, 50s}) {
    ASSERT_THAT(request_field("name"), EndsWith("-nodes-" + std::to_string(attempt++)));
    answer(attempt == 3 ? "BookingExpired" : "Failed", "out of stock");
    run(pause - 4s);
    EXPECT_THAT(requests(), IsEmpty());
    EXPECT_EQ(reserving(home()), 0);
    run(4s);
  }
  ASSERT_THAT(request_field("name"), EndsWith("-nodes-4"));
  answer("Failed", "out of stock");
  run(2min);
  EXPECT_FALSE(is_active("a"));
  EXPECT_THAT(requests(), IsEmpty());
  EXPECT_THAT(templates(), IsEmpty());
  EXPECT_THAT(events_here("AdmissionCheckUpdated"), SizeIs(4));
  EXPECT_EQ(starts("a"), 0);
}

TEST_P(Provisioning, ABookingThatExpiresWhileAnotherCheckIsPendingIsRetried) {
  make_fleet(home());
  simulator::create_check(here(), "budget");
  make_site(Json::object(), {.quota = {{"a100", 4}}, .checks = {"budget"}});
  submit({.name = "a"});
  answer("Provisioned");
  EXPECT_EQ(state("a"), "Ready");
  answer("BookingExpired");
  run(65s);
  EXPECT_THAT(request_field("name"), EndsWith("-nodes-2"));
  EXPECT_EQ(state("a"), "Pending");
}

TEST_P(Provisioning, RevokedCapacityStopsARunningJob) {
  make_site();
  submit({.name = "a"});
  answer("Provisioned");
  ASSERT_EQ(where("a"), here().name());
  may_stop("a");
  answer("CapacityRevoked", "time is up");
  run();
  EXPECT_EQ(where("a"), "");
  EXPECT_THAT(condition("a", "Evicted", "message"), HasSubstr("time is up"));
  // Through the hub it is queued again, for any worker.
  EXPECT_EQ(phase("a") == "Inactive", home() == manager);
}

TEST_P(Provisioning, AChangedConfigReplacesARequestThatIsStillOpen) {
  make_site();
  submit({.name = "a"});
  const std::string first = request_field("uid");
  expect_ok(here().patch(config_key, R"({"spec": {"provisioningClassName": "other.example.com"}})"_json));
  run();
  EXPECT_NE(request_field("uid"), first);
  EXPECT_EQ(string_at(request(), {"spec", "provisioningClassName"}), "other.example.com");
  EXPECT_THAT(templates(), SizeIs(1));
}

TEST_P(Provisioning, AnOpenRequestGoesWithItsConfig) {
  make_site();
  submit({.name = "a"});
  EXPECT_THAT(requests(), SizeIs(1));
  expect_ok(here().patch(check_key, R"({"spec": {"parameters": {"name": "missing"}}})"_json));
  run();
  EXPECT_THAT(requests(), IsEmpty());
}

TEST_P(Provisioning, ATemplateThatDiffersFromTheWorkloadIsNeverAdopted) {
  make_site();
  here().refused_kinds = {&api::kinds::pod_template};
  submit({.name = "a"});
  const std::string name = "ppt-" + string_at(workload("a", home()), {"metadata", "name"}) + "-nodes-1-main";
  Json planted = manifest(api::kinds::pod_template, name, nullptr, "team");
  planted["template"] = R"({"spec": {"hostNetwork": true, "containers": [
      {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": "64"}}}]}})"_json;
  expect_ok(here().create(planted));
  run(1min);
  EXPECT_THAT(requests(), IsEmpty());
  here().refused_kinds.clear();
  run(20s);
  const auto cpus = [&] {
    return string_at(array_at(templates().at(0), {"template", "spec", "containers"}).at(0),
                     {"resources", "requests", "cpu"});
  };
  EXPECT_THAT(requests(), SizeIs(1));
  EXPECT_EQ(cpus(), "1");
  EXPECT_TRUE(at(templates().at(0), {"template", "spec", "hostNetwork"}).is_null());
  expect_ok(here().patch(key_of(planted), {{"template", planted["template"]}}));
  run(1s);
  EXPECT_EQ(cpus(), "1");
}

TEST_P(Provisioning, ADefinitionThatIsInstalledLateNeedsNoRestart) {
  make_fleet(home());
  here().refused_kinds = {&api::kinds::provisioning_request};
  make_site();
  submit({.name = "a"});
  run(3min);
  EXPECT_THAT(state("a", "message"), HasSubstr("could not find the requested resource"));
  EXPECT_THAT(events_here("FailedCreate"), SizeIs(1));
  here().refused_kinds.clear();
  run(20s);
  EXPECT_EQ(state("a", "message"), "");
  answer("Provisioned");
  EXPECT_EQ(where("a"), here().name());
}

TEST_P(Provisioning, SomeoneElsesRequestOfTheSameNameIsLeftAloneAndNotBelieved) {
  make_site();
  here().refused_kinds = {&api::kinds::provisioning_request};
  submit({.name = "a"});
  const std::string name = string_at(workload("a", home()), {"metadata", "name"}) + "-nodes-1";
  expect_ok(here().create(manifest(api::kinds::provisioning_request, name, Json::object(), "team")));
  here().refused_kinds.clear();
  answer("Provisioned");
  run(20s);
  EXPECT_THAT(state("a", "message"), HasSubstr("is not this Workload's"));
  EXPECT_EQ(where("a"), "");
  here().remove(key_of(request()));
  run();
  EXPECT_EQ(string_at(request(), {"spec", "provisioningClassName"}), "atomic.example.com");
}

TEST_P(Provisioning, APreemptedJobsRequestIsDeleted) {
  make_site(Json::object(), {.quota = {{"a100", 1}}, .more = preempt_lower});
  submit({.name = "low", .priority = "low"});
  submit({.name = "high", .priority = "high"}, home());
  run();
  EXPECT_THAT(request_field("name"), HasSubstr("job-high-"));
  EXPECT_THAT(templates(), SizeIs(1));
}

TEST_P(Provisioning, WithoutTheCleanUpGateItIsKeptAndServesAgain) {
  configuration.feature_gates["CleanupProvisioningRequestsOnEviction"] = false;
  make_site(Json::object(), {.quota = {{"a100", 1}}, .more = preempt_lower});
  submit({.name = "low", .priority = "low"});
  const std::string first = request_field("uid");
  submit({.name = "high", .priority = "high"}, home());
  run();
  EXPECT_THAT(requests(), SizeIs(2));
  here().remove(job_key("high"));
  run();
  EXPECT_EQ(request_field("uid"), first);
  answer("Failed");
  run(65s);
  EXPECT_THAT(request_field("name"), EndsWith("-nodes-2"));
}

TEST_P(Provisioning, PodsArePlacedOnlyOnceTheirNodesHaveJoined) {
  make_fleet(home());
  make_topology();
  add_node("a1", 2);
  make_site(
      R"({"podSetUpdates": {"nodeSelector": [{"key": "rack", "valueFromProvisioningClassDetail": "Rack"}]}})"_json);
  submit({.name = "a", .pods = 2});
  const auto delayed = [&] {
    return string_at(array_at(workload("a", home()), {"status", "admission", "podSetAssignments"}).at(0),
                     {"delayedTopologyRequest"});
  };
  EXPECT_EQ(delayed(), "Pending");
  answer("Provisioned");
  expect_silence();
  EXPECT_EQ(where("a"), "");
  EXPECT_THAT(events_here("SecondPassFailed"), ElementsAre(HasSubstr("no room for the 2 pods")));
  add_node("b1", 1);
  add_node("b2", 1);
  run(1s);
  ASSERT_EQ(where("a"), here().name());
  EXPECT_EQ(delayed(), "Ready");
  EXPECT_EQ(seats("a"), "b1:1 b2:1");
  make_pod("a", "a-1", 1);
  run(1s);
  EXPECT_NE(host_of("a-1"), "gated");
}

/// Stories that only a Workload on the cluster itself has.
class LocalProvisioning : public Provisioning {};

INSTANTIATE_TEST_SUITE_P(, LocalProvisioning, testing::Values(0), NodeStory::name_of);

TEST_P(LocalProvisioning, ARestartKeepsAnOpenRequestAndWritesNothing) {
  make_site();
  submit({.name = "a"});
  run();
  const int writes = here().writes;
  restart(manager);
  EXPECT_EQ(here().writes, writes);
  answer("Provisioned");
  EXPECT_EQ(where("a"), "manager");
}

TEST_P(LocalProvisioning, ACheckThatIsAddedLaterAsksForNoNodesForARunningJob) {
  make_fleet(home());
  create_check();
  create_config();
  make_queues({.quota = {{"a100", 4}}});
  submit({.name = "a"});
  expect_ok(here().patch(queue_key(),
                         R"({"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": "nodes"}]}}})"_json));
  run();
  EXPECT_THAT(requests(), IsEmpty());
  EXPECT_EQ(state("a"), "Ready");
  expect_silence();
}

TEST_P(LocalProvisioning, AnElasticJobKeepsAndHeedsTheRequestsOfItsEarlierSlices) {
  configuration.object_retention_policies.workloads.after_finished = 1s;
  make_site();
  submit({.name = "a", .more = R"({"metadata": {"annotations": {"kueue.x-k8s.io/elastic-job": "true"}},
      "spec": {"completions": 100, "template": {"spec": {
          "schedulingGates": [{"name": "kueue.x-k8s.io/elastic-job"}]}}}})"_json});
  const api::ObjectKey first = key_of(request());
  answer("Provisioned");
  constexpr std::string_view consume = "autoscaling.x-k8s.io/consume-provisioning-request";
  Json leader = manifest(api::kinds::pod, "pod1", at(job("a"), {"spec", "template", "spec"}), "team");
  leader["metadata"].update(at(job("a"), {"spec", "template", "metadata"}));
  expect_ok(here().create(leader));
  run();
  EXPECT_EQ(at(here().get(key_of(leader)), {"metadata", "annotations", consume}), first.name);
  const auto say = [&](const api::ObjectKey& key, const char* type) {
    Json patch;
    make_at(patch, {"status", "conditions"}).push_back({{"type", type}, {"status", "True"}});
    expect_ok(here().patch(key, patch));
    run(10s);
  };
  for (const int pods : {2, 3}) {
    expect_ok(here().patch(job_key("a"), {{"spec", {{"parallelism", pods}}}}));
    run();
    for (const Json& open : requests()) {
      EXPECT_EQ(at(array_at(open, {"spec", "podSets"}).at(0), {"count"}), 1);
      if (!array_at(open, {"status", "conditions"}).empty()) continue;
      Json pod =
          manifest(api::kinds::pod, "pod" + std::to_string(pods), at(job("a"), {"spec", "template", "spec"}), "team");
      pod["metadata"].update(at(job("a"), {"spec", "template", "metadata"}));
      expect_ok(here().create(pod));
      say(key_of(open), "Provisioned");
      EXPECT_EQ(at(here().get(key_of(pod)), {"metadata", "annotations", consume}), key_of(open).name);
    }
    restart(manager);
    ASSERT_THAT(requests(), SizeIs(pods));
    EXPECT_EQ(here().count(api::kinds::workload), 1);
  }
  expect_silence();
  may_stop("a");
  say(first, "CapacityRevoked");
  EXPECT_EQ(where("a"), "");
  EXPECT_EQ(starts("a"), 1);
  EXPECT_THAT(requests(), IsEmpty());
  EXPECT_THAT(templates(), IsEmpty());
}

TEST_P(LocalProvisioning, PodSetsAreMergedByThePolicyAndEachGetsTheUpdates) {
  make_site();
  Json spec = {{"queueName", "queue"}};
  for (const auto& [name, image, cpu] : {std::tuple("one", "x", "1"), std::tuple("twin", "x", "1"),
                                         std::tuple("alike", "y", "1000m"), std::tuple("small", "x", "500m")}) {
    Json container = {{"name", "main"}, {"image", image}};
    make_at(container, {"resources", "limits", "cpu"}) = cpu;
    Json pod_set = {{"name", name}, {"count", 1}};
    make_at(pod_set, {"template", "spec", "containers"}).push_back(container);
    spec["podSets"].push_back(pod_set);
  }
  expect_ok(here().create(manifest(api::kinds::workload, "job-w-1", spec, "team")));
  const auto counts_under = [&](const Json& policy) {
    expect_ok(here().patch(config_key, {{"spec", {{"podSetMergePolicy", policy}}}}));
    run();
    std::vector<std::int64_t> counts;
    const Json stored = request();
    for (const Json& pod_set : array_at(stored, {"spec", "podSets"}))
      counts.push_back(int_at(pod_set, {"count"}).value());
    EXPECT_THAT(templates(), SizeIs(counts.size()));
    return counts;
  };
  EXPECT_THAT(counts_under(nullptr), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(counts_under("IdenticalPodTemplates"), ElementsAre(2, 1, 1));
  EXPECT_THAT(counts_under("IdenticalWorkloadSchedulingRequirements"), ElementsAre(3, 1));
  EXPECT_EQ(at(array_at(templates().at(0), {"template", "spec", "containers"}).at(0), {"resources", "requests"}),
            R"({"cpu": "1"})"_json);
  answer("Provisioned");
  EXPECT_THAT(at(array_at(workload("w"), {"status", "admissionChecks"}).at(0), {"podSetUpdates"}), SizeIs(4));
}

TEST_P(LocalProvisioning, APartlyAdmittedJobAsksForThePodsThatItGot) {
  make_site();
  submit({.name = "a",
          .pods = 10,
          .more = R"({"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "2"}}})"_json});
  EXPECT_EQ(at(array_at(request(), {"spec", "podSets"}).at(0), {"count"}), 4);
}

TEST_P(LocalProvisioning, ALongWorkloadNameStillGivesValidNames) {
  make_site();
  Json spec = R"({"queueName": "queue", "podSets": [{"name": "main", "count": 1,
      "template": {"spec": {"containers": [{"name": "main", "image": "x"}]}}}]})"_json;
  expect_ok(here().create(manifest(api::kinds::workload, "job-w-" + std::string(240, 'x') + ".tail", spec, "team")));
  run();
  answer("Provisioned");
  EXPECT_EQ(phase("w"), "Admitted");
}

}  // namespace
}  // namespace berth::simulator
