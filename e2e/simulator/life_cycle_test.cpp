#include "common/json/patch.h"
#include "e2e/simulator/workload_story.h"

namespace berth::simulator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class LifeCycle : public WorkloadStory {
 protected:
  void set_ready(const std::string& name, bool is_ready) {
    for (int number = 0; number <= fleet->workers(); ++number) fleet->cluster(number).jobs.set_ready(name, is_ready);
  }
  /// Its pods run, and never get ready unless the test says so.
  void submit_unready(const JobSpec& spec) {
    set_ready(spec.name, false);
    submit(spec);
    may_stop(spec.name);
  }
  std::int64_t requeues(const std::string& name) {
    return int_at(workload(name), {"status", "requeueState", "count"}).value_or(0);
  }

  static Json prebuilt(const std::string& name) {
    return {{"metadata", {{"labels", {{api::labels::prebuilt_workload_name, name}}}}}};
  }

  api::WaitForPodsReady& waiting = configuration.wait_for_pods_ready;
};

/// The same on one cluster, and through the hub.
class Anywhere : public LifeCycle, public testing::WithParamInterface<int> {
 protected:
  void make(int cpus) { make_fleet(cpus, std::vector(GetParam(), cpus)); }
};
INSTANTIATE_TEST_SUITE_P(Workers, Anywhere, testing::Values(0, 1));

TEST_P(Anywhere, PodsThatNeverGetReadyBackOffDoublyUntilTheLimitAndStartAfreshWhenActivated) {
  waiting = {.timeout = 100s, .requeuing_strategy = {.backoff_limit_count = 2, .backoff_base_seconds = 60}};
  make(1);
  submit_unready({.name = "a"});
  run(95s);
  EXPECT_EQ(condition("a", "PodsReady", "reason"), "WaitForStart");
  EXPECT_NE(where("a"), "");
  run(10s);
  EXPECT_EQ(condition("a", "Evicted", "reason"), "PodsReadyTimeout");
  EXPECT_EQ(condition("a", "Requeued", "status"), "False");
  EXPECT_EQ(requeues("a"), 1);
  run(50s);
  EXPECT_EQ(starts("a"), 1);
  run(10s);
  EXPECT_EQ(starts("a"), 2);
  EXPECT_EQ(condition("a", "Requeued", "reason"), "BackoffFinished");
  run(100s + 110s);
  EXPECT_EQ(starts("a"), 2);
  run(15s + 100s);
  EXPECT_EQ(starts("a"), 3);
  EXPECT_EQ(phase("a"), "Inactive");
  EXPECT_EQ(condition("a", "Evicted", "reason"), "DeactivatedDueToRequeuingLimitExceeded");
  EXPECT_TRUE(at(workload("a"), {"status", "requeueState"}).is_null());

  edit_workload("a", {{"active", true}});
  EXPECT_EQ(starts("a"), 4);
  EXPECT_EQ(condition("a", "Requeued", "reason"), "Reactivated");
  run(105s);
  EXPECT_EQ(phase("a"), "Pending");
  EXPECT_EQ(requeues("a"), 1);
}

TEST_P(Anywhere, APodThatFailsLaterHasTheRecoveryTimeout) {
  waiting = {.timeout = 10min, .recovery_timeout = 1min};
  make(1);
  submit({.name = "a"});
  run(1h);
  EXPECT_EQ(condition("a", "PodsReady", "reason"), "Started");
  set_ready("a", false);
  run(50s);
  EXPECT_EQ(condition("a", "PodsReady", "reason"), "WaitForRecovery");
  set_ready("a", true);
  run(5min);
  EXPECT_EQ(condition("a", "PodsReady", "reason"), "Recovered");
  may_stop("a");
  set_ready("a", false);
  run(65s);
  EXPECT_EQ(where("a"), "");
  EXPECT_EQ(workload("a")["status"]["schedulingStats"]["evictions"][0]["underlyingCause"], "WaitForRecovery");
}

TEST_P(Anywhere, PodsThatGotReadyWhileBerthWasDownAreLeftAlone) {
  waiting.timeout = 1min;
  make(1);
  set_ready("a", false);
  submit({.name = "a"});
  for (int number = 0; number <= GetParam(); ++number) fleet->crash(number);
  set_ready("a", true);
  run(10min);
  fleet->start_all();
  run(10min);
  EXPECT_EQ(starts("a"), 1);
  EXPECT_TRUE(is(workload("a"), "PodsReady"));
}

TEST_P(Anywhere, BlockAdmissionStartsOneJobAtATimeInOrderAcrossQueues) {
  waiting.block_admission = true;
  make(3);
  for (int number = 0; number <= GetParam(); ++number) {
    const bool is_federated = number == 0 && GetParam() > 0;
    create_queue(api(number), {.team = "other",
                               .quota = {{"a100", 1}},
                               .checks = std::vector(is_federated ? 1 : 0, std::string(federation_check))});
  }
  run();
  submit_unready({.name = "first"});
  submit_unready({.name = "second", .team = "other"});
  submit_unready({.name = "third"});
  run();
  EXPECT_EQ(starts("second") + starts("third"), 0);
  EXPECT_EQ(condition("third", "QuotaReserved", "reason"), "Waiting");
  set_ready("first", true);
  run();
  EXPECT_EQ(starts("second"), 1);
  EXPECT_EQ(starts("third"), 0);
  finish("second");
  EXPECT_EQ(starts("third"), 1);
}

TEST_F(LifeCycle, AnEvictedJobThatWasNotReadyBlocksAdmissionUntilItsPodsAreGone) {
  waiting = {.timeout = 20s, .block_admission = true};
  make_fleet(2, {});
  submit_unready({.name = "slow", .stop_time = 25s});
  submit({.name = "next"});
  run(30s);
  EXPECT_TRUE(is(workload("slow"), "Evicted"));
  EXPECT_EQ(starts("next"), 0);
  run(20s);
  EXPECT_EQ(starts("next"), 1);
}

TEST_F(LifeCycle, AJobThatNewQuotaWouldFitSaysThatAdmissionIsBlocked) {
  waiting.block_admission = true;
  make_fleet(0);
  for (const char* team : {"team", "other"})
    create_queue(api(manager), {.team = team, .quota = {{"a100", 5}}, .more = {{"cohortName", "lab"}}});
  run();
  submit_unready({.name = "first", .cpus = 11});
  submit_unready({.name = "second", .cpus = 11, .team = "other"});
  run();
  create_queue(api(manager), {.team = "third", .quota = {{"a100", 25}}, .more = {{"cohortName", "lab"}}});
  run(8s);
  EXPECT_EQ(starts("first"), 1);
  EXPECT_EQ(condition("second", "QuotaReserved", "reason"), "Waiting")
      << condition("second", "QuotaReserved", "message");
}

TEST_P(Anywhere, AJobMayHaveTimeoutsOfItsOwn) {
  waiting.timeout = 60s;
  configuration.feature_gates = {{"WorkloadLevelWaitForPodsReady", true}};
  make(2);
  const auto with = [](const std::string& text) {
    return Json{{"metadata", {{"annotations", {{api::annotations::wait_for_pods_ready, text}}}}}};
  };
  submit_unready({.name = "patient", .more = with(R"({"timeoutSeconds": 300, "recoveryTimeoutSeconds": 10})")});
  submit_unready({.name = "hasty", .more = with(R"({"timeoutSeconds": 20})")});
  run(30s);
  EXPECT_EQ(condition("hasty", "Evicted", "reason"), "PodsReadyTimeout");
  run(4min);
  EXPECT_EQ(starts("patient"), 1);
  EXPECT_NE(where("patient"), "");
  EXPECT_THAT(api(manager).patch(job_key("patient"), with(R"({"timeoutSeconds": 900})")).message,
              HasSubstr("cannot change while the job runs"));
  set_ready("patient", true);
  run();
  set_ready("patient", false);
  run(20s);
  EXPECT_THAT(condition("patient", "Evicted", "message"), HasSubstr("again within 10s"));

  for (const auto& [text, fault] :
       {std::pair("600", "must be JSON"),
        {"{}", "needs timeoutSeconds"},
        {R"({"timeoutSeconds": 7201})", "at most waitForPodsReady.maxTimeoutOnWorkload (2h)"},
        {R"({"timeoutSeconds": 0})", "above 0"},
        {R"({"timeout": 5})", "takes only"}}) {
    EXPECT_THAT(api(manager).create(job_manifest({.name = "wrong", .more = with(text)})).message, HasSubstr(fault));
  }
}

TEST_F(LifeCycle, ARestartDoesNotStretchTheTimeoutAndTheGateTurnsItOff) {
  waiting.timeout = 100s;
  make_fleet(1, {});
  submit_unready({.name = "a"});
  run(60s);
  restart(manager);
  run(40s);
  EXPECT_EQ(where("a"), "");

  configuration.feature_gates["DisableWaitForPodsReady"] = true;
  World other(2);
  Fleet calm(other, 0, configuration);
  calm.start_all();
  create_queue(calm.manager().api, {.quota = {{"a100", 1}}});
  calm.manager().jobs.set_ready("a", false);
  other.run(5s);
  calm.manager().api.create(job_manifest({.name = "a"}));
  other.run(1h);
  EXPECT_NE(true_condition(workload_of(calm.manager().api, "a"), "Admitted"), nullptr);
  EXPECT_THAT(calm.runs(), SizeIs(1));
}

class Requeuing : public LifeCycle, public testing::WithParamInterface<api::RequeuingTimestamp> {};
INSTANTIATE_TEST_SUITE_P(Timestamps, Requeuing,
                         testing::Values(api::RequeuingTimestamp::eviction, api::RequeuingTimestamp::creation));

TEST_P(Requeuing, TheTimestampDecidesWhoIsNext) {
  waiting = {.timeout = 1min, .requeuing_strategy = {.timestamp = GetParam(), .backoff_base_seconds = 10}};
  make_fleet(1, {});
  submit_unready({.name = "a"});
  submit({.name = "b"});
  submit({.name = "c"});
  run(2min);
  restart(manager);
  finish("b");
  EXPECT_EQ(where(GetParam() == api::RequeuingTimestamp::eviction ? "c" : "a"), "manager");
}

TEST_P(Anywhere, ARetryWaitsForItsDelay) {
  make_fleet(GetParam());
  create_check(api(manager), "budget");
  QueueSpec queue{.quota = {{"a100", 1}}};
  if (GetParam() > 0) {
    create_queue(api(1), queue);
    queue.checks.emplace_back(federation_check);
  }
  queue.checks.emplace_back("budget");
  create_queue(api(manager), queue);
  run();
  submit({.name = "a"});
  EXPECT_THAT(events("QuotaReserved"), SizeIs(1));
  answer_check("a", "budget",
               {{"state", "Retry"}, {"requeueAfterSeconds", 60}, {"lastTransitionTime", format_time(world.now())}});
  run(50s);
  EXPECT_EQ(phase("a"), "Pending");
  EXPECT_EQ(check("a", "budget", "state"), "Pending");
  EXPECT_EQ(workload("a")["status"]["admissionChecks"][0]["requeueAfterSeconds"], 60);
  run(10s);
  EXPECT_EQ(phase("a"), "QuotaReserved");
  EXPECT_THAT(events("Admitted"), IsEmpty());
  const Json update = R"({"name": "main", "nodeSelector": {"budget": "ok"}})"_json;
  answer_check("a", "budget", {{"state", "Ready"}, {"podSetUpdates", {update}}});
  EXPECT_THAT(events("Admitted"), SizeIs(1));
  EXPECT_EQ(at(job("a", GetParam()), {"spec", "template", "spec", "nodeSelector", "budget"}), "ok");
}

TEST_F(LifeCycle, ACheckOnOneFlavorSparesTheOtherAndItsQueueFollowsItsState) {
  make_fleet(0);
  create_queue(
      api(manager),
      {.quota = {{"a100", 1}, {"spot", 1}},
       .more = R"({"admissionChecksStrategy": {"admissionChecks": [{"name": "risk", "onFlavors": ["spot"]}]}})"_json});
  run();
  EXPECT_FALSE(is(api(manager).get(queue_key()), "Active"));
  create_check(api(manager), "risk");
  run();
  submit({.name = "a"});
  submit({.name = "b"});
  EXPECT_EQ(phase("a") + phase("b"), "AdmittedQuotaReserved");

  const api::ObjectKey check_key{&api::kinds::admission_check, "", "risk"};
  api(manager).remove(check_key);
  run();
  EXPECT_FALSE(api(manager).get(check_key).is_null());
  api(manager).patch(queue_key(), R"({"spec": {"admissionChecksStrategy": null}})"_json);
  run();
  EXPECT_TRUE(api(manager).get(check_key).is_null());
  EXPECT_EQ(where("b"), "manager");
}

TEST_P(Anywhere, FinishedWorkloadsAndDeactivatedJobsAreDeletedOnTime) {
  configuration.object_retention_policies.workloads = {.after_finished = 10min, .after_deactivated_by_kueue = 20min};
  make(3);
  submit({.name = "done"});
  submit({.name = "paused"});
  submit({.name = "late", .more = R"({"metadata": {"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "5"}}})"_json});
  may_stop("late");
  may_stop("paused");
  finish("done");
  edit_workload("paused", {{"active", false}});
  run(9min);
  EXPECT_FALSE(workload("done").is_null());
  restart(manager);
  run(2min);
  EXPECT_TRUE(workload("done").is_null());
  EXPECT_FALSE(job("late").is_null());
  run(10min);
  EXPECT_TRUE(job("late").is_null());
  EXPECT_TRUE(workload("late").is_null());
  EXPECT_FALSE(job("paused").is_null());
  EXPECT_FALSE(job("done").is_null());
  EXPECT_THAT(events("Deleted"), SizeIs(2));
}

TEST_P(Anywhere, RetentionGoesByTheLatestDeactivation) {
  configuration.object_retention_policies.workloads.after_deactivated_by_kueue = 10min;
  make(2);
  submit({.name = "paused", .more = R"({"metadata": {"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "5"}}})"_json});
  submit({.name = "drained"});
  may_stop("paused");
  may_stop("drained");
  run(20s);
  ASSERT_EQ(condition("paused", "Evicted", "reason"), "DeactivatedDueToMaximumExecutionTimeExceeded");
  api(manager).patch(queue_key(), R"({"spec": {"stopPolicy": "HoldAndDrain"}})"_json);
  run();
  edit_workload("paused", {{"active", true}});
  run(1h);
  edit_workload("paused", {{"active", false}});
  add_condition(key_of(workload("drained")), "DeactivationTarget", "Budget");
  run(9min);
  EXPECT_FALSE(job("drained").is_null());
  run(2min);
  EXPECT_TRUE(job("drained").is_null());
  EXPECT_EQ(condition("paused", "Evicted", "reason"), "Deactivated");
  EXPECT_FALSE(job("paused").is_null());
}

TEST_P(Anywhere, APartlyAdmittedJobGivesBackOnlyWhatItsRemainingPodsDoNotNeed) {
  make(3);
  submit({.name = "a",
          .pods = 4,
          .more = R"({"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "2"}}})"_json});
  submit({.name = "b"});
  ASSERT_EQ(at(job("a", GetParam()), {"spec", "parallelism"}), 3);
  for (int succeeded = 1; succeeded <= 2; ++succeeded) {
    fleet->cluster(GetParam()).jobs.finish_one_pod("a");
    run();
    restart(GetParam());
    EXPECT_EQ(starts("b"), succeeded == 2 ? 1 : 0) << succeeded;
  }
  EXPECT_EQ(starts("a"), 1);
}

TEST_F(LifeCycle, IndexesThatHaveSucceededDoNotCutTheCompletionsOfTheNextAttempt) {
  make_fleet(4, {});
  // The test plays its controller.
  const Json more = R"({"spec": {"completionMode": "Indexed", "managedBy": "example.com/test"},
      "metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "2",
                                   "kueue.x-k8s.io/job-completions-equal-parallelism": "true"}}})"_json;
  ASSERT_TRUE(api(manager).create(job_manifest({.name = "a", .pods = 4, .more = more})).is_ok());
  run();
  ASSERT_TRUE(
      api(manager).patch(job_key("a"), R"({"status": {"succeeded": 2, "completedIndexes": "0-1"}})"_json).is_ok());
  run();
  edit_workload("a", {{"active", false}});
  ASSERT_EQ(phase("a"), "Inactive");
  edit_workload("a", {{"active", true}});
  EXPECT_EQ(at(job("a"), {"spec", "suspend"}), false);
  EXPECT_EQ(at(job("a"), {"spec", "completions"}), 4);
  submit({.name = "b", .pods = 2});
  EXPECT_EQ(where("b"), "manager");
}

TEST_P(Anywhere, ALocalQueueHoldsAndDrains) {
  make(2);
  const api::ObjectKey queue{&api::kinds::local_queue, "team", "queue"};
  const auto set_policy = [&](const char* policy) {
    api(manager).patch(queue, {{"spec", {{"stopPolicy", policy}}}});
    run();
  };
  submit({.name = "a"});
  set_policy("Hold");
  submit({.name = "b"});
  run();
  EXPECT_EQ(phase("a") + phase("b"), "AdmittedPending");
  may_stop("a");
  set_policy("HoldAndDrain");
  EXPECT_EQ(condition("a", "Requeued", "reason"), "LocalQueueStopped");
  set_policy("None");
  EXPECT_EQ(condition("a", "Requeued", "reason"), "LocalQueueRestarted");
  EXPECT_EQ(phase("a") + phase("b"), "AdmittedAdmitted");
}

TEST_F(LifeCycle, AnotherControllerCanAskForADeactivation) {
  make_fleet(1, {});
  submit({.name = "runs"});
  submit({.name = "waits"});
  may_stop("runs");
  run();
  for (const char* name : {"waits", "runs"}) {
    add_condition(key_of(workload(name)), "DeactivationTarget", "Budget");
    EXPECT_EQ(phase(name), "Inactive");
    EXPECT_EQ(condition(name, "Evicted", "reason"), "DeactivatedDueToBudget");
    EXPECT_EQ(condition(name, "DeactivationTarget", "status"), "");
  }
  EXPECT_EQ(where("runs"), "");
}

TEST_P(Anywhere, AJobRunsOnItsPrebuiltWorkloadWhicheverComesFirst) {
  make(4);
  make_workload("early", 2);
  submit({.name = "a", .pods = 2, .more = prebuilt("early")});
  submit({.name = "b", .more = prebuilt("late")});
  submit({.name = "rival", .pods = 2, .more = prebuilt("early")});
  EXPECT_EQ(starts("b"), 0);
  make_workload("late", 1);
  restart(manager);
  EXPECT_EQ(starts("a") + starts("b"), 2);
  EXPECT_EQ(starts("rival"), 0);
  EXPECT_EQ(api(manager).count(api::kinds::workload), 2);
  EXPECT_EQ(api(manager).get(key("early"))["metadata"]["ownerReferences"][0]["name"], "a");
  finish("a");
  EXPECT_EQ(status_of("early", "reason"), "Succeeded");
  api(manager).remove(job_key("a"));
  run();
  make_workload("early", 2);
  EXPECT_EQ(starts("rival"), 1);
}

TEST_F(LifeCycle, APrebuiltWorkloadThatIsTooSmallEndsAndItsSuccessorIsUsed) {
  make_fleet(4, {});
  make_workload("made", 1);
  submit({.name = "a", .pods = 3, .more = prebuilt("made")});
  run();
  EXPECT_EQ(status_of("made", "reason"), "OutOfSync");
  EXPECT_EQ(starts("a"), 0);
  EXPECT_EQ(reserving(manager), 0);
  api(manager).remove(key("made"));
  make_workload("made", 3);
  EXPECT_EQ(where("a"), "manager");
}

TEST_F(LifeCycle, AnOutsideControllersWorkloadKeepsItsQuotaUntilThatControllerGivesItBack) {
  make_fleet(2, {}, preempt_lower);
  make_workload("outside", 2, R"({"metadata": {"ownerReferences": [
      {"apiVersion": "example.com/v1", "kind": "Pipeline", "name": "p", "uid": "p", "controller": true}]}})"_json);
  api(manager).patch(key("outside"), R"({"status": {"reclaimablePods": [{"name": "main", "count": 1}]}})"_json);
  submit({.name = "small", .priority = "high"});
  EXPECT_EQ(where("small"), "manager");
  submit({.name = "a", .priority = "high"});
  run(1min);
  Json object = api(manager).get(key("outside"));
  EXPECT_TRUE(is(object, "Evicted"));
  EXPECT_EQ(starts("a"), 0);
  for (Json& item : object["status"]["conditions"]) {
    if (item["type"] == "QuotaReserved" || item["type"] == "Admitted") item["status"] = "False";
  }
  api(manager).patch(key("outside"),
                     {{"status", {{"admission", nullptr}, {"conditions", object["status"]["conditions"]}}}});
  run();
  EXPECT_EQ(where("a"), "manager");
}

TEST_P(Anywhere, AGatedJobWaitsUntilItsGateIsTakenOff) {
  make(1);
  const auto gates = [](const Json& value) {
    return Json{{"metadata", {{"annotations", {{api::annotations::admission_gated_by, value}}}}}};
  };
  submit({.name = "a", .more = gates("example.com/audit")});
  run();
  EXPECT_EQ(condition("a", "QuotaReserved", "reason"), "AdmissionGated");
  api(manager).patch(job_key("a"), gates(nullptr));
  run();
  EXPECT_EQ(starts("a"), 1);
}

TEST_F(LifeCycle, ABoostReordersAWaitingWorkload) {
  configuration.feature_gates["PriorityBoost"] = true;
  make_fleet(1, {});
  for (const char* name : {"runs", "a", "b"}) submit({.name = name});
  api(manager).patch(key_of(workload("b")),
                     {{"metadata", {{"annotations", {{api::annotations::priority_boost, "5"}}}}}});
  run();
  finish("runs");
  EXPECT_EQ(where("b"), "manager");
}

TEST_P(Anywhere, AWaitingJobThatChangesSizeKeepsItsPlace) {
  make(2);
  submit({.name = "runs", .pods = 2});
  submit({.name = "a", .more = R"({"spec": {"completions": 2}})"_json});
  submit({.name = "b", .pods = 2});
  api(manager).patch(job_key("a"), R"({"spec": {"parallelism": 2}})"_json);
  run();
  EXPECT_EQ(workload("a")["status"]["resourceRequests"][0]["resources"]["cpu"], "2");
  finish("runs");
  EXPECT_EQ(starts("a"), 1);
  EXPECT_EQ(starts("b"), 0);
}

TEST_P(Anywhere, ALimitOnlyJobIsChargedTheSameAfterEveryRequeue) {
  waiting = {.timeout = 1min, .requeuing_strategy = {.backoff_base_seconds = 5}};
  make(4);
  Json spec = job_manifest({})["spec"];
  spec["template"]["spec"]["containers"][0]["resources"] = R"({"limits": {"cpu": "3"}})"_json;
  submit_unready({.name = "a", .more = {{"spec", spec}}});
  for (int attempt = 1; attempt <= 3; ++attempt, run(75s)) {
    EXPECT_EQ(starts("a"), attempt);
    EXPECT_EQ(workload("a")["status"]["admission"]["podSetAssignments"][0]["resourceUsage"]["cpu"], "3");
  }
}

TEST_P(Anywhere, AJobWaitsForTheLimitRangeThatWouldRefuseItsPods) {
  make(4);
  const Json range = manifest(api::kinds::limit_range, "small",
                              R"({"limits": [{"type": "Container", "max": {"cpu": "500m"}}]})"_json, "team");
  api(GetParam()).create(range);
  run();
  submit({.name = "a"});
  run();
  EXPECT_THAT(condition("a", "QuotaReserved", "message"), HasSubstr(R"(LimitRange "small" allows at most 500m)"));
  EXPECT_THAT(events("Pending"), SizeIs(1));
  api(GetParam()).remove(key_of(range));
  run();
  EXPECT_EQ(starts("a"), 1);
}

TEST_F(LifeCycle, AJobIsRequeuedWhenItsClaimTemplateAppears) {
  configuration.resources.device_class_mappings = {{.name = "cpu", .device_class_names = {"gpu.example.com"}}};
  make_fleet(4, {});
  submit(
      {.name = "a",
       .more =
           R"({"spec": {"template": {"spec": {"resourceClaims": [{"name": "c", "resourceClaimTemplateName": "two"}]}}}})"_json});
  run();
  EXPECT_EQ(condition("a", "Requeued", "reason"), "Inadmissible");
  api(manager).create(manifest(api::kinds::resource_claim_template, "two", R"({"spec": {"devices": {"requests": [
      {"name": "r", "exactly": {"deviceClassName": "gpu.example.com", "count": 2}}]}}})"_json,
                               "team"));
  run();
  EXPECT_EQ(condition("a", "Requeued", "reason"), "DRAResourcesResolved");
  EXPECT_EQ(workload("a")["status"]["admission"]["podSetAssignments"][0]["resourceUsage"]["cpu"], "3");
}

TEST_F(LifeCycle, CohortsSumTheQueuesBeneathThemAndLocalQueuesListTheirFlavors) {
  make_fleet(2, {}, {{"cohortName", "lab"}});
  create_queue(api(manager), {.team = "other", .quota = {{"a100", 1}}, .more = {{"cohortName", "all"}}});
  api(manager).create(manifest(api::kinds::cohort, "lab", {{"parentName", "all"}}));
  api(manager).create(manifest(api::kinds::cohort, "all", Json::object()));
  run();
  submit({.name = "a", .pods = 2});
  submit({.name = "b", .team = "other"});
  submit({.name = "waits"});
  run();
  const auto figures = [&](const char* cohort) {
    Json status = api(manager).get({&api::kinds::cohort, "", cohort})["status"];
    return dump(
        {status["admittedWorkloads"], status["pendingWorkloads"], status["flavorsUsage"][0]["resources"][0]["total"]});
  };
  EXPECT_EQ(figures("lab"), R"([1,1,"2"])");
  EXPECT_EQ(figures("all"), R"([2,1,"3"])");
  EXPECT_EQ(api(manager).get({&api::kinds::local_queue, "team", "queue"})["status"]["flavors"],
            R"([{"name": "a100", "resources": ["cpu"], "nodeLabels": {"gpu": "a100"}}])"_json);
}

TEST_F(LifeCycle, TheFinerReasonsTellWaitsApart) {
  configuration.feature_gates = {{"UnadmittedWorkloadsObservability", true}};
  make_fleet(1, {});
  for (const JobSpec& spec : {JobSpec{"runs"}, {"waits"}, {"huge", 2}, {.name = "picky", .flavor = "h100"}})
    submit(spec);
  run();
  EXPECT_EQ(condition("waits", "QuotaReserved", "reason"), "WaitingForQuota");
  EXPECT_EQ(condition("huge", "QuotaReserved", "reason"), "ExceedsMaxQuota");
  EXPECT_EQ(condition("picky", "QuotaReserved", "reason"), "NoMatchingFlavor");
  EXPECT_EQ(condition("waits", "Admitted", "reason"), "NoReservation");
}

TEST_F(LifeCycle, AHundredIdleWorkloadsCauseNoWriteAndAMessageDoesNotGrowWithEachPreemption) {
  make_fleet(1, {}, preempt_lower);
  submit({.name = "victim", .priority = "low"});
  may_stop("victim");
  std::size_t length = 0;
  for (int round = 10; round < 30; ++round) {
    submit({.name = fmt::format("boss{}", round), .priority = "high", .run_time = 1s});
    run(10s);
    if (round == 10) length = condition("victim", "Evicted", "message").size();
  }
  EXPECT_EQ(starts("victim"), 21);
  EXPECT_EQ(condition("victim", "Evicted", "message").size(), length);
  for (int number = 0; number < 99; ++number) submit({.name = fmt::format("idle{}", number)});
  run(10s);
  const int before = api(manager).writes + api(manager).event_writes;
  run(5min);
  EXPECT_EQ(api(manager).writes + api(manager).event_writes, before);
}

TEST_F(LifeCycle, AJobWhoseStopIsCutShortByAnOutageStillStartsOnAnotherFlavor) {
  for (Duration delay = 0ms; delay < 2400ms; delay += delay < 200ms ? 10ms : 200ms) {
    World own(static_cast<std::uint64_t>(delay / 1ms));
    Fleet cluster(own, 0, configuration);
    ApiServer& server = cluster.manager().api;
    cluster.start_all();
    create_queue(server, {.quota = {{"a100", 1}, {"h100", 1}}});
    own.run(5s);
    server.create(job_manifest({.name = "a"}));
    own.run(5s);
    const api::ObjectKey workload_key = key_of(workload_of(server, "a"));
    server.patch(workload_key, {{"spec", {{"active", false}}}});
    own.run(delay);
    server.is_down = true;
    own.run(3s);
    server.is_down = false;
    own.run(30s);
    EXPECT_TRUE(at(server.get(job_key("a")), {"status", "startTime"}).is_null());
    server.patch({&api::kinds::resource_flavor, "", "a100"},
                 R"({"spec": {"nodeTaints": [{"key": "k", "effect": "NoSchedule"}]}})"_json);
    own.run(1s);
    server.patch(workload_key, {{"spec", {{"active", true}}}});
    own.run(5s);
    EXPECT_EQ(at(server.get(job_key("a")), {"spec", "template", "spec", "nodeSelector", "gpu"}), "h100");
    EXPECT_THAT(own.violations(), IsEmpty());
  }
}

TEST_F(LifeCycle, ADeletedClusterQueueGoesOnceOnlyFinishedOrInactiveWorkloadsAreLeft) {
  make_fleet(3, {});
  for (const char* name : {"done", "inactive", "evicted"}) {
    submit({.name = name, .stop_time = 20s});
    may_stop(name);
  }
  finish("done");
  edit_workload("inactive", {{"active", false}});
  run(20s);
  edit_workload("evicted", {{"active", false}});
  api(manager).remove(queue_key());
  run();
  EXPECT_FALSE(api(manager).get(queue_key()).is_null());
  api(manager).remove(job_key("evicted"));
  run();
  EXPECT_TRUE(api(manager).get(queue_key()).is_null());
}

TEST_F(LifeCycle, OnlyJobsInManagedNamespacesAreQueuedAndTheyGetTheDefaultQueueAndCopiedLabels) {
  configuration.manage_jobs_without_queue_name = true;
  configuration.managed_jobs_namespace_selector = {
      {.match_labels = {{std::string(api::labels::namespace_name), "team"}}}};
  configuration.integrations.label_keys_to_copy = {"project"};
  make_fleet(1, {});
  api(manager).create(manifest(api::kinds::namespace_, "free"));
  const Json unlabelled =
      R"({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": null, "project": "x", "other": "y"}}})"_json;
  submit({.name = "outside", .team = "free", .more = unlabelled});
  submit({.name = "stuck", .more = unlabelled});
  api(manager).create(manifest(api::kinds::local_queue, "default", {{"clusterQueue", "team"}}, "team"));
  run();
  submit({.name = "a", .more = unlabelled});
  EXPECT_EQ(where("outside") + where("stuck") + where("a"), "managermanager");
  EXPECT_TRUE(workload("outside").is_null());
  const Json labels = {{"project", "x"}, {api::labels::job_uid, job("a")["metadata"]["uid"]}};
  EXPECT_EQ(workload("a")["metadata"]["labels"], labels);
  EXPECT_THAT(events("Pending"), ElementsAre(HasSubstr("LocalQueue")));
}

}  // namespace
}  // namespace berth::simulator
