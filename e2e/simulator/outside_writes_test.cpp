// What other controllers, and users, do to Workloads and to the objects that those depend on.

#include "common/control/lifecycle/job_sync.h"
#include "e2e/simulator/workload_story.h"

namespace berth::simulator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

const Json of_a_pipeline = R"({"metadata": {"ownerReferences": [
    {"apiVersion": "example.com/v1", "kind": "Pipeline", "name": "p", "uid": "p", "controller": true}]}})"_json;

class OutsideWrites : public WorkloadStory {
 protected:
  std::string usage() {
    return string_at(api(manager).get(queue_key())["status"]["flavorsReservation"][0]["resources"][0], {"total"});
  }
  void make_slice(const std::string& name, int pods, const std::string& replaced, Json more = Json::object()) {
    api::apply_merge_patch(more, of_a_pipeline);
    make_at(more, {"metadata", "annotations", api::annotations::workload_slice_replacement_for}) = "team/" + replaced;
    make_workload(name, pods, more);
  }
  void set_class(const std::string& name, int value) {
    EXPECT_TRUE(api(manager).patch({&api::kinds::workload_priority_class, "", name}, {{"value", value}}).is_ok());
    run();
  }
};

class OutsideWritesAnywhere : public OutsideWrites, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Workers, OutsideWritesAnywhere, testing::Values(0, 1));

TEST_P(OutsideWritesAnywhere, AnEvictionStopsTheJobAndQueuesItAgain) {
  make_fleet(1, std::vector(GetParam(), 1));
  submit({.name = "a"});
  submit({.name = "urgent", .priority = "high"});
  may_stop("a");
  add_condition(key_of(workload("a")), "Evicted", "Maintenance");
  run();
  EXPECT_EQ(where("a"), "");
  EXPECT_EQ(bool_at(job("a"), {"spec", "suspend"}), true);
  EXPECT_EQ(condition("a", "Evicted", "reason"), "Maintenance");
  EXPECT_NE(where("urgent"), "");
  finish("urgent");
  run(1min);
  EXPECT_EQ(starts("a"), 2);
  EXPECT_NE(where("a"), "");
}

TEST_P(OutsideWritesAnywhere, ASecondWorkloadOfAJobIsDeleted) {
  make_fleet(4, std::vector(GetParam(), 4));
  submit({.name = "a"});
  Json owned;
  make_at(owned, {"metadata", "ownerReferences"}) = workload("a")["metadata"]["ownerReferences"];
  make_workload("second", 3, owned);
  EXPECT_TRUE(api(manager).get(key("second")).is_null());
  EXPECT_THAT(events("DeletedWorkload"), ElementsAre(HasSubstr("second")));
  EXPECT_EQ(usage(), "1");
  EXPECT_EQ(starts("a"), 1);
}

TEST_P(OutsideWritesAnywhere, AWorkloadThatKueueMadeFollowsItsClassAndKeepsAnEdit) {
  make_fleet(1, std::vector(GetParam(), 1));
  submit({.name = "a", .priority = "low"});
  api(manager).patch(key_of(workload("a")),
                     {{"metadata", {{"annotations", {{control::class_value_annotation, nullptr}}}}}});
  run();
  set_class("low", 99);
  EXPECT_EQ(workload("a")["spec"]["priority"], 99);
  edit_workload("a", {{"priority", 7}});
  set_class("high", 2000);
  restart(manager);
  EXPECT_EQ(workload("a")["spec"]["priority"], 7);
}

TEST_P(OutsideWritesAnywhere, AJobThatIsSuspendedMayChangeItsQueueInTheSameUpdate) {
  make_fleet(1, std::vector(GetParam(), 1));
  submit({.name = "a"});
  may_stop("a");
  Json edit = {{"metadata", {{"labels", {{api::labels::queue_name, "other"}, {api::labels::priority_class, "high"}}}}}};
  EXPECT_THAT(api(manager).patch(job_key("a"), edit).message, HasSubstr("cannot change while the job runs"));
  make_at(edit, {"spec", "suspend"}) = true;
  EXPECT_EQ(api(manager).patch(job_key("a"), edit).message, "");
  run(10s);
  EXPECT_EQ(where("a"), "");
  EXPECT_EQ(workload("a")["spec"]["queueName"], "other");
  EXPECT_EQ(workload("a")["spec"]["priority"], 1000);
  EXPECT_EQ(usage(), "0");
}

TEST_F(OutsideWrites, AnOutsideKindsWorkloadFollowsItsClassUnlessAManagerMadeIt) {
  make_fleet(1, {});
  Json classed = R"({"spec": {"priority": 10,
      "priorityClassRef": {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "low"}}})"_json;
  make_workload("own", 1, classed);
  make_at(classed, {"metadata", "labels", api::labels::multikueue_origin}) = "manager";
  make_workload("copy", 1, classed);
  set_class("low", 99);
  EXPECT_EQ(api(manager).get(key("own"))["spec"]["priority"], 99);
  EXPECT_EQ(api(manager).get(key("copy"))["spec"]["priority"], 10);
}

TEST_F(OutsideWrites, ASliceNeedsOnlyWhatItAddsAndFinishesTheOneBefore) {
  make_fleet(3, {});
  make_workload("first", 2, of_a_pipeline);
  make_slice("second", 3, "first");
  EXPECT_EQ(status_of("second", "phase"), "Admitted");
  EXPECT_EQ(status_of("first", "reason"), "WorkloadSliceReplaced");
  EXPECT_EQ(api(manager).get(key("second"))["status"]["admission"]["podSetAssignments"][0]["count"], 3);
  EXPECT_EQ(usage(), "3");

  make_slice("too-large", 4, "second");
  restart(manager);
  EXPECT_EQ(status_of("too-large", "phase"), "Pending");
  EXPECT_EQ(status_of("second", "phase"), "Admitted");
  api(manager).remove(key("too-large"));

  Json smaller = api(manager).get(key("second"))["spec"];
  smaller["podSets"][0]["count"] = 2;
  EXPECT_TRUE(api(manager).patch(key("second"), {{"spec", smaller}}).is_ok());
  run();
  EXPECT_EQ(usage(), "2");
  submit({.name = "a"});
  make_slice("third", 1, "second");
  EXPECT_EQ(status_of("third", "phase"), "Admitted");
  EXPECT_EQ(status_of("second", "reason"), "WorkloadSliceReplaced");
  EXPECT_EQ(usage(), "2");
}

TEST_F(OutsideWrites, ASliceWhoseBaseHasGoneOrHadOtherPodsWaitsForAllOfItsOwn) {
  make_fleet(4, {});
  make_workload("first", 1, of_a_pipeline);
  Json pods = job_manifest({.cpus = 2})["spec"]["template"];
  make_slice("heavier", 1, "first", {{"spec", {{"podSets", {{{"name", "main"}, {"count", 1}, {"template", pods}}}}}}});
  EXPECT_EQ(status_of("first", "reason"), "WorkloadSliceReplaced");
  EXPECT_EQ(usage(), "2");

  make_workload("base", 2, of_a_pipeline);
  make_slice("next", 3, "base");
  add_condition(key("base"), "Finished", "Succeeded");
  EXPECT_EQ(status_of("next", "phase"), "Pending");
  add_condition(key("heavier"), "Finished", "Succeeded");
  EXPECT_EQ(usage(), "3");
}

TEST_F(OutsideWrites, ACrashAtAnyMomentOfASlicesAdmissionLosesNoQuota) {
  for (Duration pause = 0ms; pause < 60ms; pause += 3ms) {
    if (!fleet) make_fleet(3, {});
    const std::string first = fmt::format("first-{}", pause.count());
    make_workload(first, 2, of_a_pipeline);
    make_workload("rival", 2, of_a_pipeline);
    Json second = api(manager).get(key(first));
    second.erase("status");
    second["metadata"] = {{"name", first + "-next"}, {"namespace", "team"}};
    make_at(second, {"metadata", "annotations", api::annotations::workload_slice_replacement_for}) = "team/" + first;
    second["spec"]["podSets"][0]["count"] = 3;
    api(manager).create(second);
    run(pause);
    restart(manager);
    EXPECT_EQ(status_of(first, "reason"), "WorkloadSliceReplaced") << first;
    EXPECT_EQ(status_of("rival", "phase"), "Pending") << first;
    EXPECT_EQ(usage(), "3") << first;
    for (const std::string& name : {std::string("rival"), first, first + "-next"}) api(manager).remove(key(name));
    run();
  }
}

TEST_F(OutsideWrites, ACheckIsResetAtTheEvictionThoughTheOwnerKeepsTheQuota) {
  make_fleet(0);
  create_check(api(manager), "budget");
  create_queue(api(manager), {.quota = {{"a100", 1}}, .checks = {"budget"}});
  run();
  make_workload("outside", 1, of_a_pipeline);
  const auto checks = [&] { return api(manager).get(key("outside"))["status"]["admissionChecks"]; };
  for (const char* state : {"Ready", "Rejected"}) {
    Json answered = checks();
    answered[0]["state"] = state;
    api(manager).patch(key("outside"), {{"status", {{"admissionChecks", answered}}}});
    run();
  }
  const Json object = api(manager).get(key("outside"));
  EXPECT_TRUE(is(object, "Evicted") && is(object, "QuotaReserved"));
  EXPECT_EQ(bool_at(object, {"spec", "active"}), false);
  EXPECT_EQ(checks()[0]["state"], "Pending");
}

TEST_F(OutsideWrites, AnUnusedReservationGoesBackWhenEitherQueueIsDeleted) {
  make_fleet(0);
  create_check(api(manager), "silent");
  for (const api::ObjectKey& queue : {api::ObjectKey{&api::kinds::local_queue, "team", "queue"}, queue_key()}) {
    create_queue(api(manager), {.quota = {{"a100", 1}}, .checks = {"silent"}});
    run();
    if (job("a").is_null()) submit({.name = "a"});
    run();
    EXPECT_EQ(phase("a"), "QuotaReserved");
    api(manager).remove(queue);
    run();
    EXPECT_EQ(phase("a"), "Pending");
    EXPECT_TRUE(api(manager).get(queue).is_null());
  }
}

TEST_F(OutsideWrites, ADeactivatedWorkloadIsPendingAndOneAboveItsLimitsInadmissible) {
  make_fleet(4, {});
  submit({.name = "a"});
  may_stop("a");
  edit_workload("a", {{"active", false}});
  EXPECT_EQ(condition("a", "QuotaReserved", "reason"), "Pending");

  Json pods = job_manifest({})["spec"]["template"];
  pods["spec"]["resources"] = R"({"requests": {"cpu": "3"}, "limits": {"cpu": "2"}})"_json;
  make_workload("greedy", 1, {{"spec", {{"podSets", {{{"name", "main"}, {"count", 1}, {"template", pods}}}}}}});
  EXPECT_EQ(status_of("greedy", "reason"), "Inadmissible");
  EXPECT_THAT(events("Pending"), ElementsAre(HasSubstr("a pod requests 3 cpu, which is above its limit of 2")));
}

TEST_F(OutsideWrites, APrebuiltWorkloadMustHaveItsJobsClaimsAndTopology) {
  make_fleet(4, {});
  for (const auto& [name, pods] :
       {std::pair("claims", R"({"spec": {"resourceClaims": [{"name": "g", "resourceClaimTemplateName": "t"}]}})"_json),
        {"rack", R"({"metadata": {"annotations": {"kueue.x-k8s.io/podset-required-topology": "rack"}}})"_json}}) {
    make_workload(name, 1);
    Json more = {{"spec", {{"template", pods}}}};
    make_at(more, {"metadata", "labels", api::labels::prebuilt_workload_name}) = name;
    submit({.name = name, .more = more});
    EXPECT_EQ(status_of(name, "reason"), "OutOfSync");
    EXPECT_EQ(starts(name), 0);
  }
}

TEST_F(OutsideWrites, APrebuiltWorkloadsAnnotationNeedsItsGate) {
  configuration.feature_gates = {{"WorkloadIdentifierAnnotations", false}};
  make_fleet(4, {});
  submit(
      {.name = "a", .more = {{"metadata", {{"annotations", {{api::annotations::prebuilt_workload_name, "none"}}}}}}});
  EXPECT_EQ(where("a"), "manager");
}

TEST_F(OutsideWrites, AClusterThatIsAwayIsNotNominated) {
  configuration.multi_kueue.dispatcher_name = api::dispatchers::all_at_once;
  make_fleet(4, {1, 1});
  for (const char* name : {"a", "b"}) submit({.name = name});
  submit({.name = "waits"});
  run();
  EXPECT_THAT(workload("waits")["status"]["nominatedClusterNames"], SizeIs(2));
  fleet->crash(2);
  run(1min);
  EXPECT_EQ(workload("waits")["status"]["nominatedClusterNames"], Json::array({"worker1"}));
}

}  // namespace
}  // namespace berth::simulator
