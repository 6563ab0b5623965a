#include "common/jobs/lifecycle.h"
#include "e2e/simulator/story.h"

namespace berth::simulator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

/// A manager whose queue has no MultiKueue check.
class OneCluster : public Story {
 protected:
  void make_cluster(int cpus, const Json& more = Json::object()) {
    make_fleet(cpus, {}, more);
    referee->limits.push_back({"the quota", {"manager"}, {"team"}, false, cpus});
  }
  std::string refusal(const std::string& job, const Json& patch) {
    return api(manager).patch(job_key(job), patch).message;
  }
};

TEST_F(OneCluster, JobsQueueByPriorityAndRunWithTheirFlavorsLabels) {
  make_cluster(1);
  submit({.name = "first"});
  submit({.name = "low", .priority = "low"});
  submit({.name = "high", .priority = "high"});
  run();
  EXPECT_EQ(string_at(job("first"), {"spec", "template", "spec", "nodeSelector", "gpu"}), "a100");
  EXPECT_EQ(phase("high"), "Pending");
  finish("first");
  EXPECT_EQ(where("high"), "manager");
  finish("high", false);
  EXPECT_EQ(condition("high", "Finished", "reason"), "Failed");
  finish("low");
  EXPECT_EQ(referee->unfinished_business(), "");
}

TEST_F(OneCluster, JobsRunInTheOrderOfSubmissionWhicheverWorkloadIsStoredFirst) {
  make_cluster(1);
  const std::vector<std::string> names = {"e", "b", "g", "a", "h", "c", "f", "d"};
  for (const std::string& name : names) submit({.name = name}, manager, 0s);
  run();
  for (const std::string& name : names) {
    EXPECT_EQ(where(name), "manager") << name;
    finish(name);
  }
}

TEST_F(OneCluster, AJobWhoseWorkloadIsRefusedHoldsUpNoLaterOne) {
  make_cluster(1);
  api(manager).refused_kinds.insert(&api::kinds::workload);
  submit({.name = "refused"}, manager, 500ms);
  api(manager).refused_kinds.clear();
  submit({.name = "later"}, manager, 200ms);
  EXPECT_EQ(where("later"), "manager");
  EXPECT_THAT(events("FailedCreate"), SizeIs(1));
}

TEST_F(OneCluster, FreedQuotaGoesToThePreemptorHoweverSlowlyItsVictimsStop) {
  make_cluster(2, preempt_lower);
  submit({.name = "quick", .priority = "low", .stop_time = 5s});
  submit({.name = "slow", .priority = "low", .stop_time = 30s});
  may_stop("quick");
  may_stop("slow");
  submit({.name = "a", .pods = 2, .priority = "high"});
  run(10s);
  submit({.name = "newcomer", .priority = "low"});
  run(25s);
  EXPECT_EQ(where("a"), "manager");
  EXPECT_EQ(starts("quick") + starts("newcomer"), 1);
  EXPECT_THAT(events("Preempted"), SizeIs(2));
}

TEST_F(OneCluster, APartlyAdmittedJobGetsItsSizeAndSelectorsBackOnEviction) {
  make_cluster(6);
  submit({.name = "a",
          .pods = 10,
          .more = R"({"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "4"}}})"_json});
  EXPECT_EQ(at(job("a"), {"spec", "parallelism"}), 6);
  may_stop("a");
  edit_workload("a", {{"active", false}});
  EXPECT_EQ(at(job("a"), {"spec", "parallelism"}), 10);
  EXPECT_TRUE(at(job("a"), {"spec", "template", "spec", "nodeSelector"}).empty());
  EXPECT_TRUE(at(job("a"), {"status", "startTime"}).is_null());
}

TEST_F(OneCluster, ARestartChargesOnlyWhatRuns) {
  make_cluster(2);
  for (const char* name : {"done", "inactive", "runs"}) submit({.name = name});
  may_stop("inactive");
  finish("done");
  edit_workload("inactive", {{"active", false}});
  submit({.name = "waits", .pods = 2, .priority = "high"});
  restart(manager);
  EXPECT_EQ(reserving(manager), 1);
  EXPECT_EQ(starts("runs"), 1);
  EXPECT_EQ(starts("waits"), 0);
}

TEST_F(OneCluster, SucceededPodsGiveTheirQuotaBack) {
  make_cluster(2);
  submit({.name = "a", .pods = 2});
  submit({.name = "b"});
  fleet->manager().jobs.finish_one_pod("a");
  run();
  EXPECT_EQ(where("b"), "manager");
}

TEST_F(OneCluster, AFinishedJobWhoseWorkloadIsDeletedGetsNoNewOne) {
  make_cluster(1);
  submit({.name = "a"});
  finish("a");
  api(manager).remove(key_of(workload("a")));
  restart(manager);
  EXPECT_TRUE(workload("a").is_null());
}

TEST_F(OneCluster, AnOrphanedWorkloadFinishesAndANamesakeGetsItsOwn) {
  make_cluster(1);
  submit({.name = "a"});
  may_stop("a");
  const api::ObjectKey first = key_of(workload("a"));
  api(manager).remove(job_key("a"), "Orphan");
  submit({.name = "a"});
  run();
  EXPECT_EQ(string_at(api(manager).get(first), {"status", "reason"}), "OwnerNotFound");
  EXPECT_EQ(starts("a"), 2);
  EXPECT_EQ(reserving(manager), 1);
}

TEST_F(OneCluster, ACheckThatTurnsRetryOrRejectedEvictsAndResetsAllChecks) {
  make_fleet(0);
  for (const char* name : {"one", "two"}) create_check(api(manager), name);
  create_queue(api(manager), {.quota = {{"a100", 1}}, .checks = {"one", "two"}});
  run();
  submit({.name = "a"});
  may_stop("a");
  for (const std::string verdict : {"Retry", "Rejected"}) {
    answer_check("a", "one", {{"state", "Ready"}});
    EXPECT_EQ(where("a"), "");
    answer_check("a", "two", {{"state", "Ready"}});
    EXPECT_EQ(where("a"), "manager");
    answer_check("a", "two", {{"state", verdict}});
    EXPECT_EQ(where("a"), "");
    EXPECT_EQ(check("a", "one", "state") + check("a", "two", "state"), "PendingPending");
    EXPECT_EQ(phase("a"), verdict == "Retry" ? "QuotaReserved" : "Inactive");
  }
}

TEST_F(OneCluster, TheMaximumExecutionTimeCountsOverAttempts) {
  make_cluster(1);
  submit({.name = "a", .more = R"({"metadata": {"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "100"}}})"_json});
  may_stop("a");
  run(60s);
  api(manager).patch(queue_key(), R"({"spec": {"stopPolicy": "HoldAndDrain"}})"_json);
  run(5min);
  api(manager).patch(queue_key(), R"({"spec": {"stopPolicy": "None"}})"_json);
  run(35s);
  EXPECT_EQ(where("a"), "manager");
  run(10s);
  EXPECT_EQ(phase("a"), "Inactive");
  EXPECT_EQ(where("a"), "");
}

TEST_F(OneCluster, AWaitingJobFollowsItsPriorityClass) {
  make_cluster(1, preempt_lower);
  submit({.name = "runs", .priority = "high"});
  submit({.name = "a", .priority = "low"});
  may_stop("runs");
  api(manager).patch({&api::kinds::workload_priority_class, "", "low"}, {{"value", 5000}});
  run();
  EXPECT_EQ(where("a"), "manager");
}

TEST_F(OneCluster, AJobWithAnUnknownPriorityClassSaysSoAndWaitsForIt) {
  make_cluster(1);
  submit({.name = "a", .priority = "hihg"});
  EXPECT_THAT(events("FailedCreate"), ElementsAre(HasSubstr("did you mean \"high\"")));
  Json priority = manifest(api::kinds::workload_priority_class, "hihg");
  priority["value"] = 1;
  api(manager).create(priority);
  run();
  EXPECT_EQ(where("a"), "manager");
}

TEST_F(OneCluster, EditsThatWouldSlipPastTheQuotaAreRefusedOrRequeued) {
  make_cluster(2);
  submit({.name = "a", .more = R"({"spec": {"completions": 5}})"_json});
  EXPECT_THAT(refusal("a", R"({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": null}}})"_json),
              HasSubstr("cannot change while the job runs"));
  EXPECT_THAT(refusal("a", R"({"metadata": {"annotations": {"berth.dev/attempt": "1@x"}}})"_json),
              HasSubstr("is set by Berth alone"));
  may_stop("a");
  api(manager).patch(job_key("a"), R"({"spec": {"parallelism": 3}})"_json);
  run();
  EXPECT_EQ(where("a"), "");
  EXPECT_EQ(workload("a")["spec"]["podSets"][0]["count"], 3);
}

TEST_F(OneCluster, ADeletedQueueAndFlavorStayUntilNothingUsesThem) {
  make_cluster(1);
  const api::ObjectKey flavor{&api::kinds::resource_flavor, "", "a100"};
  submit({.name = "a"});
  for (const api::ObjectKey& key : {flavor, queue_key()}) {
    api(manager).patch(key, R"({"metadata": {"finalizers": ["kueue.x-k8s.io/resource-in-use"]}})"_json);
    api(manager).remove(key);
  }
  run();
  EXPECT_FALSE(api(manager).get(flavor).is_null());
  EXPECT_FALSE(is(api(manager).get(queue_key()), "Active"));
  finish("a");
  EXPECT_TRUE(api(manager).get(flavor).is_null());
  EXPECT_TRUE(api(manager).get(queue_key()).is_null());
}

TEST_F(OneCluster, QueueStatusShowsWhatIsBorrowedAndTheWeightedShare) {
  configuration.fair_sharing = {{api::PreemptionStrategy::less_than_initial_share}};
  make_fleet(2, {}, R"({"cohortName": "lab", "fairSharing": {"weight": "2"}})"_json);
  create_queue(api(manager), {.team = "idle", .quota = {{"a100", 6}}, .more = {{"cohortName", "lab"}}});
  run();
  submit({.name = "a", .pods = 6});
  run(2s);
  Json status = api(manager).get(queue_key())["status"];
  EXPECT_EQ(status["flavorsUsage"][0]["resources"][0]["borrowed"], "4");
  EXPECT_EQ(status["fairSharing"]["weightedShare"], 250);
}

TEST_F(OneCluster, TheLocalQueueThatHasUsedLessGoesFirstAlsoAfterARestart) {
  configuration.admission_fair_sharing = {.usage_half_life_time = 1h, .usage_sampling_interval = 1min};
  make_cluster(1, R"({"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}})"_json);
  api(manager).create(manifest(api::kinds::local_queue, "modest", {{"clusterQueue", "team"}}, "team"));
  submit({.name = "long"});
  run(30min);
  submit({.name = "greedy"});
  submit({.name = "modest", .more = R"({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "modest"}}})"_json});
  fleet->crash(manager);
  finish("long");
  restart(manager);
  EXPECT_EQ(where("modest"), "manager");
}

TEST_F(OneCluster, AWorkloadThatIsSeenBeforeItsJobIsNoOrphan) {
  make_cluster(1);
  const JobSpec spec{.name = "a"};
  referee->submissions["a"] = {.spec = spec, .cluster = manager};
  world.slow_percent = 100;
  world.has_faults = true;  // Only the news of the job is late.
  ASSERT_TRUE(api(manager).create(job_manifest(spec)).is_ok());
  world.has_faults = false;
  Json owner = job("a");
  const std::string uid = string_at(owner, {"metadata", "uid"});
  Json made =
      manifest(api::kinds::workload, jobs::workload_name(api::kinds::job, "a", uid), {{"queueName", "queue"}}, "team");
  made["spec"]["podSets"].push_back({{"name", "main"}, {"count", 1}, {"template", owner["spec"]["template"]}});
  made["metadata"]["ownerReferences"].push_back(
      {{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"name", "a"}, {"uid", uid}, {"controller", true}});
  ASSERT_TRUE(api(manager).create(made).is_ok());
  run(10s);
  EXPECT_EQ(where("a"), "manager");
  EXPECT_EQ(api(manager).count(api::kinds::workload), 1);
  EXPECT_FALSE(is(api(manager).get(key_of(made)), "Finished"));
}

TEST_F(OneCluster, AdmissionAndEvictionAreRetriedAfterAConflictAndLoseNoCondition) {
  make_cluster(1, R"({"stopPolicy": "Hold"})"_json);
  submit({.name = "a"});
  may_stop("a");
  run();
  for (const auto& [policy, outcome] : {std::pair("None", "Admitted"), std::pair("HoldAndDrain", "Evicted")}) {
    api(manager).patch(queue_key(), {{"spec", {{"stopPolicy", policy}}}});
    // Closer together than any request is quick, so each write that Berth tries meanwhile is out of date.
    const auto type = [&](int number) { return fmt::format("Seen{}{}", outcome, number); };
    for (int number = 0; number < 100; ++number, run(150us)) {
      Json object = workload("a");
      object["status"]["conditions"].push_back({{"type", type(number)},
                                                {"status", "True"},
                                                {"reason", "Done"},
                                                {"message", ""},
                                                {"lastTransitionTime", format_time(world.now())}});
      ASSERT_TRUE(
          api(manager).patch(key_of(object), {{"status", {{"conditions", object["status"]["conditions"]}}}}).is_ok());
    }
    EXPECT_FALSE(is(workload("a"), outcome));
    run(10s);
    const Json after = workload("a");
    EXPECT_TRUE(is(after, outcome));
    for (int number = 0; number < 100; ++number) EXPECT_TRUE(is(after, type(number))) << number;
  }
}

TEST_F(OneCluster, AnotherControllersConditionSurvives) {
  make_cluster(1);
  submit({.name = "first"});
  submit({.name = "a"});
  run();
  Json conditions = workload("a")["status"]["conditions"];
  conditions.push_back(
      R"({"type": "Audited", "status": "True", "reason": "Done", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"})"_json);
  fleet->manager().jobs.finish("first", true);
  run(40ms);
  api(manager).patch(key_of(workload("a")), {{"status", {{"conditions", conditions}}}});
  run();
  EXPECT_TRUE(is(workload("a"), "Audited"));
  EXPECT_TRUE(is(workload("a"), "Admitted"));
}

}  // namespace
}  // namespace berth::simulator
