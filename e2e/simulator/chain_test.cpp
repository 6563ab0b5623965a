// Jobs that wait for other jobs.

#include <fmt/format.h>

#include "common/api/testing.h"
#include "common/control/chains/result_book.h"
#include "common/control/chains/verdict.h"
#include "common/jobs/fields.h"
#include "common/json/patch.h"
#include "e2e/simulator/story.h"
#include "hub/federation/hub.h"

namespace berth::simulator {
namespace {

using api::fixtures::yaml;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string short_lived = "{spec: {ttlSecondsAfterFinished: 0}}";
const std::string in_sweep = "{metadata: {labels: {sweep: lr}}}";
const std::string short_lived_in_sweep = "{metadata: {labels: {sweep: lr}}, spec: {ttlSecondsAfterFinished: 0}}";

class Chain : public Story {
 protected:
  /// `more` is a merge patch in YAML.
  static JobSpec chained(const std::string& name, const std::string& after, const std::string& more = "{}") {
    JobSpec spec{.name = name, .more = yaml(more)};
    if (!after.empty()) make_at(spec.more, {"metadata", "annotations", api::annotations::after}) = after;
    return spec;
  }
  void add(const std::string& name, const std::string& after = "", const std::string& more = "{}") {
    const JobSpec spec = chained(name, after, more);
    submit(spec, home, 0s);
    Submission& submission = referee->submissions.at(name);
    submission.submitted_at = world.now();
    submission.may_be_given_up = control::has_dependencies(job_manifest(spec));
    submission.stays_on_manager = jobs::label(job_manifest(spec), api::labels::queue_name) != "queue";
    run(1s);
  }
  control::WriteResult annotate(const std::string& name, const Json& after) {
    control::WriteResult result =
        api(home).patch(job_key(name), {{"metadata", {{"annotations", {{api::annotations::after, after}}}}}});
    run();
    return result;
  }
  void remove(const std::string& name) {
    referee->submissions.at(name).is_deleted = referee->submissions.at(name).may_be_stopped = true;
    EXPECT_TRUE(api(home).remove(job_key(name)).is_ok());
    run();
  }

  bool runs(const std::string& name) const { return !where(name).empty(); }
  /// Why it was given up. Empty unless both its Job and its Workload show that, and it has never run.
  std::string given_up(const std::string& name) {
    const Json object = job(name, home);
    const Json* failed = true_condition(object, "Failed");
    const bool is_shown = failed != nullptr && string_at(*failed, {"reason"}) == "DependencyNeverSatisfied" &&
                          string_at(workload(name, home), {"status", "reason"}) == "DependencyNeverSatisfied";
    return is_shown && starts(name) == 0 ? string_at(*failed, {"message"}) : "";
  }
  std::vector<std::string> lines_of_why(const std::string& name) {
    std::vector<std::string> lines;
    for (const Json answer = ask_why(name); const Json& line : answer["lines"])
      lines.push_back(fmt::format("{}: {}", string_at(line, {"subject"}), string_at(line, {"text"})));
    return lines;
  }
  void expect_rest() {
    const auto writes = [&] { return api(home).writes + api(home).event_writes; };
    run(3min);
    const int before = writes();
    run(10min);
    EXPECT_EQ(writes(), before);
  }
  auto stored_results() const {
    return std::ranges::count_if(
        fleet->values, [](const auto& pair) { return pair.first.starts_with("result/") && !pair.second.empty(); });
  }

  /// Where jobs are submitted.
  int home = manager;
};

enum class Setting : std::uint8_t { federated, hosted, on_the_manager, on_a_worker };

class ChainAnywhere : public Chain, public testing::WithParamInterface<Setting> {
 protected:
  void make(int cpus) {
    GetParam() == Setting::on_the_manager ? make_fleet(cpus, {}) : make_fleet(cpus, {cpus});
    if (GetParam() == Setting::on_a_worker) home = 1;
    if (GetParam() != Setting::hosted) return;
    fleet->set_hosted(1, true);
    restart(1);
    restart(manager);
  }
};

TEST_P(ChainAnywhere, RunsInItsOrderWhateverTheOrderOfSubmission) {
  make(4);
  add("report", "evaluate, train");
  add("evaluate", "train");
  add("train");
  run();
  EXPECT_TRUE(runs("train"));
  EXPECT_EQ(reserving(home), 1);
  EXPECT_EQ(string_at(workload("evaluate", home), {"status", "reason"}), "Dependency");
  finish("train");
  EXPECT_TRUE(runs("evaluate"));
  EXPECT_EQ(starts("report"), 0);
  finish("evaluate");
  finish("report");
  EXPECT_TRUE(is(job("report", home), "Complete"));
  expect_rest();
  EXPECT_EQ(stored_results(), 0);
}

TEST_P(ChainAnywhere, AWaitingJobKeepsItsPlaceAndHoldsNobodyUp) {
  make(1);
  add("blocked", "nobody");
  add("first");
  add("second", "first");
  add("later");
  finish("first");
  EXPECT_TRUE(runs("second"));
  EXPECT_EQ(starts("later"), 0);
  finish("second");
  EXPECT_TRUE(runs("later"));
}

TEST_P(ChainAnywhere, AFailureEndsWhatNeededASuccessAndStartsWhatNeededAFailure) {
  make(4);
  add("train");
  add("evaluate", "train");
  add("report", "evaluate");
  add("alert", "failed: report");
  add("tidy", "ended: train");
  add("blame", "failed: tidy");
  finish("train", false);
  EXPECT_EQ(given_up("evaluate"), "It waited for train to succeed, but train failed");
  EXPECT_EQ(given_up("report"), "It waited for evaluate to succeed, but evaluate failed");
  EXPECT_TRUE(runs("alert"));
  finish("tidy");
  EXPECT_EQ(given_up("blame"), "It waited for tidy to fail, but tidy succeeded");
  restart(home);
  EXPECT_NE(given_up("evaluate"), "");
  expect_rest();
}

TEST_P(ChainAnywhere, WhatWasMetStaysMetWithoutTheParentOrTheDatabase) {
  make(4);
  add("a", "", short_lived);
  add("b");
  add("child", "a, b");
  finish("a");
  ASSERT_TRUE(job("a", home).is_null());
  run(control::submission_pause);
  fleet->crash(manager);
  fleet->values.clear();
  fleet->start(manager);
  restart(home);
  EXPECT_EQ(starts("child"), 0);
  finish("b");
  EXPECT_TRUE(runs("child"));
  add("a");
  restart(home);
  EXPECT_TRUE(runs("child"));
  EXPECT_EQ(starts("child"), 1);
}

INSTANTIATE_TEST_SUITE_P(Settings, ChainAnywhere,
                         testing::Values(Setting::federated, Setting::hosted, Setting::on_the_manager,
                                         Setting::on_a_worker));

TEST_F(Chain, AWorkersCopyHasNoDependencies) {
  make_fleet(4, {4});
  add("train");
  add("evaluate", "train", "{metadata: {annotations: {berth.dev/same-cluster-as: train}}}");
  EXPECT_THAT(told(1, "offer"), testing::SizeIs(1));
  finish("train");
  ASSERT_TRUE(runs("evaluate"));
  EXPECT_FALSE(dump(job("evaluate", 1)["metadata"]).contains(api::annotations::after));
  EXPECT_FALSE(dump(job("evaluate", 1)["metadata"]).contains(api::annotations::same_cluster_as));
}

TEST_F(Chain, AWaitingJobEvictsNobodyAndDoesNotBlockAStrictQueue) {
  make_fleet(1, {1}, yaml("{queueingStrategy: StrictFIFO, preemption: {withinClusterQueue: LowerPriority}}"));
  JobSpec urgent = chained("urgent", "train");
  urgent.priority = "high";
  submit(urgent);
  submit({.name = "train", .priority = "low"});
  restart(manager);
  EXPECT_TRUE(runs("train"));
  finish("train");
  EXPECT_TRUE(runs("urgent"));
  EXPECT_EQ(starts("train"), 1);
}

TEST_F(Chain, AResultCountsForAWeekAfterItsTimeToLiveAndOverARestart) {
  make_fleet(4, {4});
  add("good", "", short_lived);
  add("bad", "", short_lived_in_sweep);
  finish("good");
  finish("bad", false);
  ASSERT_THAT(api(manager).list(api::kinds::job), IsEmpty());
  restart(manager);
  add("by-name", "good");
  add("by-label", "sweep=lr");
  run(15s);
  EXPECT_TRUE(runs("by-name"));
  EXPECT_THAT(given_up("by-label"), HasSubstr("but bad failed"));

  finish("by-name");
  fleet->crash(1);
  fleet->crash(manager);
  run(control::ResultBook::retention);
  fleet->start_all();
  run(2min);
  add("too-late", "good");
  run(15s);
  EXPECT_EQ(starts("too-late"), 0);
  EXPECT_EQ(stored_results(), 0);
}

TEST_F(Chain, ALocalJobThatEndsAndGoesAtOnceHasItsResult) {
  make_fleet(20, {});
  for (int i = 0; i < 10; ++i) add(fmt::format("trial{}", i), "", short_lived_in_sweep);
  for (int i = 0; i < 10; ++i) {
    if (i == 5) add("collect", "10 of sweep=lr");
    finish(fmt::format("trial{}", i));
  }
  EXPECT_TRUE(runs("collect"));
}

TEST_F(Chain, AFileThatIsAppliedAgainDoesNotGoByTheEarlierRun) {
  make_fleet(4, {4});
  add("train", "", short_lived);
  finish("train");
  add("evaluate", "train");
  // The file goes on for longer than any one pause.
  for (const char* other : {"x", "y", "z"}) submit(chained(other, "evaluate"), manager, 6s);
  add("train", "", short_lived);
  run(1min);
  EXPECT_EQ(starts("evaluate"), 0);
  finish("train");
  EXPECT_TRUE(runs("evaluate"));
}

TEST_F(Chain, AJobWithoutATimeToLiveThatWasDeletedIsNoParentOfLaterJobs) {
  make_fleet(4, {4});
  add("train");
  add("first", "train");
  finish("train");
  remove("train");
  add("second", "train");
  run(2min);
  restart(manager);
  run(1min);
  EXPECT_TRUE(runs("first"));
  EXPECT_THAT(lines_of_why("second"), ElementsAre(HasSubstr("no such job is queued")));
}

TEST_F(Chain, AParentDoesNotShowItsResultAndExpireBeforeThatIsStored) {
  make_fleet(4, {4});
  add("a", "", short_lived_in_sweep);
  add("b", "", short_lived_in_sweep);
  add("collect", "2 of sweep=lr");
  fleet->is_disk_stalled = true;
  finish("a");
  EXPECT_FALSE(job("a").is_null());
  fleet->crash(manager);
  fleet->is_disk_stalled = false;
  restart(manager);
  EXPECT_TRUE(job("a").is_null());
  restart(manager);
  finish("b");
  run(15s);
  EXPECT_TRUE(runs("collect"));
}

TEST_F(Chain, GoesOnWhereverTheHubCrashes) {
  constexpr int links = 12;
  make_fleet(4, {4, 4});
  for (int i = links - 1; i >= 0; --i) {
    const std::string after = i == 0 ? "" : fmt::format("{}{}", i % 2 == 0 ? "j" : "1 of step=s", i - 1);
    JobSpec spec =
        chained(fmt::format("j{}", i), after,
                fmt::format("{{metadata: {{labels: {{step: s{}}}}}, spec: {{ttlSecondsAfterFinished: 0}}}}", i));
    spec.run_time = 2s;
    submit(spec, manager, 10ms);
  }
  world.has_faults = true;
  for (int crash = 0; crash < 60; ++crash) {
    fleet->doom(manager);
    run(world.pick(1s, 12s));
  }
  world.has_faults = false;
  run(10min);
  ASSERT_EQ(fleet->runs().size(), links);
  Time last_end;
  for (int i = 0; const simulator::Run& one : fleet->runs()) {
    EXPECT_EQ(one.job, fmt::format("j{}", i++));
    EXPECT_GE(one.start, std::exchange(last_end, one.end.value()));
  }
}

TEST_F(Chain, GoesOnOverAFailoverOfTheParentAndStaysWithIt) {
  make_fleet(8, {4, 4});
  add("train");
  add("evaluate", "train", "{metadata: {annotations: {berth.dev/same-cluster-as: train}}}");
  run();
  const std::string lost = where("train");
  may_stop("train");
  fleet->set_network(number_of(lost), Network::cut);
  run(2min);
  fleet->set_network(number_of(lost), Network::sound);
  run(1min);
  const std::string second = where("train");
  ASSERT_THAT(second, testing::AllOf(testing::Ne(lost), testing::SizeIs(lost.size())));
  EXPECT_EQ(starts("evaluate"), 0);
  finish("train");
  EXPECT_EQ(where("evaluate"), second);
}

TEST_F(Chain, AJobWaitsForItsParentsClusterThoughAnotherIsIdle) {
  make_fleet(8, {1, 1});
  const std::string on_second = "{metadata: {annotations: {berth.dev/clusters: berth.dev/cluster=worker2}}}";
  add("prepare", "", on_second);
  finish("prepare");
  add("filler", "", on_second);
  restart(manager);
  add("train", "", "{metadata: {annotations: {berth.dev/same-cluster-as: prepare}}}");
  remove("prepare");
  restart(manager);
  run(1min);
  EXPECT_EQ(starts("train"), 0);
  EXPECT_THAT(lines_of_why("train"), testing::Contains("worker1: is ruled out by the job's annotation "
                                                       "berth.dev/same-cluster-as, which keeps it on worker2"));
  finish("filler");
  EXPECT_EQ(where("train"), "worker2");
}

TEST_F(Chain, AJobMayRunBesideAnotherAndEndsIfThatNeverRuns) {
  make_fleet(8, {4, 4});
  add("beside", "", "{metadata: {annotations: {berth.dev/same-cluster-as: server}}}");
  add("orphan", "", "{metadata: {annotations: {berth.dev/same-cluster-as: skipped}}}");
  add("skipped", "failed: server");
  EXPECT_EQ(reserving(manager), 0);
  add("server", "", "{metadata: {annotations: {berth.dev/clusters: berth.dev/cluster=worker2}}}");
  run();
  EXPECT_EQ(where("beside"), "worker2");
  finish("server");
  EXPECT_EQ(given_up("orphan"), "It waited for skipped to start, but that job ended without running");
}

TEST_F(Chain, ALocalJobMayFollowAFederatedOneButNotRunWhereThatDid) {
  make_fleet(4, {4});
  create_queue(api(manager), {.team = "other", .quota = {{"a100", 4}}});
  api(manager).create(manifest(api::kinds::local_queue, "here", {{"clusterQueue", "other"}}, "team"));
  run();
  add("train");
  add("follows", "train", "{metadata: {labels: {kueue.x-k8s.io/queue-name: here}}}");
  add("apart", "",
      "{metadata: {labels: {kueue.x-k8s.io/queue-name: here}, annotations: {berth.dev/same-cluster-as: train}}}");
  finish("train");
  EXPECT_EQ(where("follows"), "manager");
  EXPECT_EQ(given_up("apart"),
            "It must run where train did, which is worker worker1, but its queue runs its jobs on this cluster");
}

TEST_F(Chain, ASelectorWaitsForAllItsMatchesButNotForItsOwnJob) {
  make_fleet(8, {8});
  add("collect", "ended: sweep=lr", in_sweep);
  add("counted", "ended: 4 of sweep=lr");
  JobSpec quick = chained("quick", "", in_sweep);
  quick.run_time = 0s;
  submit(quick, manager, 4s);
  add("slow", "", in_sweep);
  run(1min);
  EXPECT_THAT(lines_of_why("collect"),
              ElementsAre(R"("sweep=lr": must end; 1 succeeded, 1 not ended; slow is Running)"));
  finish("slow", false);
  EXPECT_TRUE(runs("collect"));
  finish("collect");
  run(1min);
  EXPECT_THAT(lines_of_why("counted"),
              ElementsAre(R"("sweep=lr": must end; only 3 of 4 have been submitted: 2 succeeded, 1 failed)"));
  add("last", "", in_sweep);
  finish("last");
  EXPECT_TRUE(runs("counted"));
}

TEST_F(Chain, AJobOfAnotherNamespaceIsNoParent) {
  make_fleet(4, {});
  create_queue(api(manager), {.team = "other", .quota = {{"a100", 4}}});
  add("evaluate", "train");
  add("collect", "sweep=lr");
  submit({.name = "train", .team = "other", .more = yaml(short_lived_in_sweep)});
  finish("train");
  run(1min);
  EXPECT_EQ(starts("evaluate") + starts("collect"), 0);
}

TEST_F(Chain, ADeletedParentCountsAsFailedUnlessItIsSubmittedAgain) {
  make_fleet(4, {4});
  add("train");
  add("evaluate", "train");
  add("tidy", "ended: train");
  run();
  remove("train");
  EXPECT_THAT(lines_of_why("evaluate"), ElementsAre(HasSubstr("it is Deleted; that counts in")));
  add("train");
  run(2min);
  EXPECT_EQ(phase("evaluate"), "Pending");
  EXPECT_EQ(starts("tidy"), 0);
  remove("train");
  restart(manager);
  run(control::time_to_resubmit);
  EXPECT_EQ(given_up("evaluate"), "It waited for train to succeed, but train was deleted");
  EXPECT_TRUE(runs("tidy"));
}

TEST_F(Chain, AParentThatLeavesItsQueueForAMomentStillCounts) {
  make_fleet(4, {});
  add("prepare");
  add("train", "prepare");
  add("evaluate", "train");
  for (const Json& queue : {Json(), Json("queue")}) {
    ASSERT_TRUE(
        api(manager).patch(job_key("train"), {{"metadata", {{"labels", {{api::labels::queue_name, queue}}}}}}).is_ok());
    run();
  }
  run(1min);
  finish("prepare");
  finish("train");
  EXPECT_TRUE(runs("evaluate"));
}

TEST_F(Chain, AParentThatIsDeletedWhileTheHubIsDownIsMissed) {
  make_fleet(4, {4});
  add("train");
  add("evaluate", "train");
  run();
  fleet->crash(manager);
  remove("train");
  fleet->start(manager);
  run(1min);
  EXPECT_THAT(given_up("evaluate"), HasSubstr("train was deleted"));
}

TEST_F(Chain, AParentThatNeverComesEndsTheJobAfterADay) {
  make_fleet(4, {});
  add("train");
  add("evaluate", "trian");
  run(23h);
  restart(manager);
  EXPECT_THAT(string_at(ask_why("evaluate"), {"summary"}), testing::EndsWith(": it waits for trian to succeed"));
  EXPECT_THAT(lines_of_why("evaluate"), ElementsAre(R"(trian: must succeed; no such job is queued in the namespace, )"
                                                    R"(and it gives up in 59m; did you mean "train"?)"));
  run(1h);
  EXPECT_EQ(given_up("evaluate"), "It waited for trian to succeed, but no such job came within 24 hours");
}

TEST_F(Chain, AParentAtItsRunLimitHasEndedButMayStillSucceed) {
  make_fleet(4, {4});
  add("train", "", "{metadata: {labels: {kueue.x-k8s.io/max-exec-time-seconds: '30'}}}");
  add("paused");
  add("continue", "failed: train");
  add("evaluate", "train");
  add("tidy", "ended: paused");
  for (const char* name : {"train", "paused"}) may_stop(name);
  edit_workload("paused", {{"active", false}});
  run(1min);
  EXPECT_TRUE(runs("continue"));
  EXPECT_EQ(starts("tidy"), 0);
  EXPECT_THAT(lines_of_why("evaluate"), ElementsAre("train: must succeed; it is Inactive"));
  edit_workload("train", {{"active", true}});
  finish("train");
  EXPECT_TRUE(runs("evaluate"));
}

TEST_F(Chain, AnEditTakesEffectWhileTheJobWaits) {
  make_fleet(4, {2});
  add("a");
  add("b");
  add("child");
  run();
  ASSERT_EQ(reserving(manager), 3);
  EXPECT_TRUE(annotate("child", "a").is_ok());
  EXPECT_EQ(reserving(manager), 2);
  EXPECT_THAT(annotate("a", "b").message, HasSubstr("cannot change while the job runs"));
  EXPECT_TRUE(annotate("child", "b").is_ok());
  finish("a");
  EXPECT_EQ(starts("child"), 0);
  EXPECT_TRUE(annotate("child", nullptr).is_ok());
  EXPECT_TRUE(runs("child"));
}

TEST_F(Chain, AnEvictedJobDoesNotWaitAgain) {
  make_fleet(4, {4});
  add("train");
  add("evaluate", "train");
  finish("train");
  may_stop("evaluate");
  edit_workload("evaluate", {{"active", false}});
  remove("train");
  add("train");
  restart(manager);
  edit_workload("evaluate", {{"active", true}});
  EXPECT_TRUE(runs("evaluate"));
}

TEST_F(Chain, ACycleIsRefusedAndOneThatSlipsThroughEnds) {
  make_fleet(4, {});
  add("a", "stage=last");
  add("b", "a");
  const Json closing = job_manifest(chained("c", "b", "{metadata: {labels: {stage: last}}, spec: {suspend: true}}"));
  EXPECT_THAT(api(manager).create(closing).message, HasSubstr("would close a cycle"));
  EXPECT_THAT(api(manager).patch(job_key("b"), yaml("{metadata: {labels: {stage: last}}}")).message,
              HasSubstr("would close a cycle"));
  api(manager).webhook = nullptr;
  ASSERT_TRUE(api(manager).create(closing).is_ok());
  add("garbled", "Not A Name", "{spec: {suspend: true}}");
  run(1min);
  EXPECT_THAT(given_up("c"), testing::StartsWith("It closes a cycle: c waits for b, which waits for a"));
  EXPECT_NE(given_up("a"), "");
  EXPECT_NE(given_up("b"), "");
  EXPECT_THAT(condition("garbled", api::conditions::quota_reserved, "message"), HasSubstr("is no job's name"));
}

TEST_F(Chain, TheDrawingHasTheJobsNearbyAndCountsTheRest) {
  make_fleet(1, {});
  add("prepare");
  add("train", "prepare; ended: sweep=lr; missing");
  for (int i = 0; i < 8; ++i) add(fmt::format("child{}", i), i == 0 ? "failed: train, prepare" : "train");
  add("alone");
  EXPECT_FALSE(ask_why("alone").contains("chain"));
  const Json chain = ask_why("train")["chain"];
  std::vector<std::string> boxes;
  for (const Json& box : chain["boxes"])
    boxes.push_back(fmt::format("{} {} {}", dump(box["column"]), string_at(box, {"name"}), string_at(box, {"state"})));
  EXPECT_THAT(std::span(boxes).first(5), ElementsAre("1 train Pending", "0 prepare Running", "0 sweep=lr Absent",
                                                     "0 missing Absent", "2 child0 Pending"));
  EXPECT_EQ(chain["boxes"].size(), 10);
  EXPECT_EQ(chain["boxes"][0]["moreChildren"], 2);
  EXPECT_THAT(chain["links"], testing::Contains(yaml("{from: 0, to: 4, need: failed}")));
}

TEST_F(Chain, AmongManyJobsNoneStartsBeforeAllHaveBeenRead) {
  make_fleet(2, {2});
  api(manager).is_embedded = true;
  add("a-done", "", in_sweep);
  finish("a-done");
  add("z-running", "", in_sweep);
  for (int i = 0; i < 600; ++i) submit({.name = fmt::format("m{}", i), .cpus = 3}, manager, 0s);
  run(15s);
  add("collect", "1 of sweep=lr");
  restart(manager);
  run(15s);
  EXPECT_EQ(starts("collect"), 0);
  finish("z-running");
  EXPECT_TRUE(runs("collect"));
}

/// There are no operators and no kubelet.
class ChainOfKinds : public Chain {
 protected:
  ChainOfKinds() {
    configuration.integrations.frameworks = {"batch/job", "pod", "deployment", "ray.io/rayjob",
                                             "jobset.x-k8s.io/jobset"};
  }

  static Json pod_template() { return job_manifest({})["spec"]["template"]; }
  Json create(const api::Kind& kind, const std::string& name, const std::string& after, Json spec,
              const std::string& more = "{}") {
    Json object = manifest(kind, name, std::move(spec), "team");
    object["metadata"] = job_manifest(chained(name, after, more))["metadata"];
    // The simulated API server calls the webhooks only for Jobs and Workloads.
    const Result<> verdict = api(manager).webhook(kind, object, nullptr);
    EXPECT_TRUE(verdict.has_value()) << verdict.error().message;
    EXPECT_TRUE(api(manager).create(object).is_ok());
    run(3s);
    return object;
  }
  void add_pod(const std::string& name, const std::string& after, const std::string& more = "{}") {
    create(api::kinds::pod, name, after, pod_template()["spec"], more);
  }
  Json get(const api::Kind& kind, const std::string& name, int cluster = manager) {
    return api(cluster).get({&kind, "team", name});
  }
  bool is_gated(const std::string& pod) {
    return !array_at(get(api::kinds::pod, pod), {"spec", "schedulingGates"}).empty();
  }
};

const std::string in_crew =
    "{metadata: {labels: {kueue.x-k8s.io/pod-group-name: crew}, annotations: {kueue.x-k8s.io/pod-group-total-count: "
    "'2'}}}";

TEST_F(ChainOfKinds, PodsAndGroupsWaitAndAreWaitedFor) {
  make_fleet(8, {});
  add("report", "PodGroup/crew");
  for (const char* name : {"one", "two"}) add_pod(name, "Pod/first", in_crew);
  add_pod("first", "");
  add_pod("alert", "failed: first");
  EXPECT_TRUE(is_gated("one"));
  for (const char* name : {"first", "one", "two"}) {
    EXPECT_FALSE(is_gated(name));
    EXPECT_EQ(starts("report"), 0);
    api(manager).patch({&api::kinds::pod, "team", name}, yaml("{status: {phase: Succeeded}}"));
    run();
  }
  EXPECT_TRUE(runs("report"));
  EXPECT_EQ(get(api::kinds::pod, "alert")["status"], yaml("{phase: Failed, reason: DependencyNeverSatisfied, message: "
                                                          "'It waited for first to fail, but first succeeded'}"));
  expect_rest();
}

TEST_F(ChainOfKinds, AFederatedPodsCopyDoesNotWaitAndAGroupFailsAsAWhole) {
  make_fleet(8, {8});
  add("train");
  add_pod("notebook", "train");
  for (const char* name : {"one", "two"}) add_pod(name, "failed: train", in_crew);
  EXPECT_TRUE(get(api::kinds::pod, "notebook", 1).is_null());
  finish("train");
  const Json copy = get(api::kinds::pod, "notebook", 1);
  ASSERT_FALSE(copy.is_null());
  EXPECT_EQ(jobs::annotation(copy, api::annotations::after), "");
  for (const char* name : {"one", "two"}) EXPECT_EQ(get(api::kinds::pod, name)["status"]["phase"], "Failed") << name;
  expect_rest();
}

TEST_F(ChainOfKinds, AnOperatorsJobWaitsAndShowsItsFailureInItsOwnWords) {
  make_fleet(8, {});
  const api::Kind& job_set = *api::find_kind("jobset.x-k8s.io/v1alpha2", "JobSet");
  const api::Kind& ray_job = *api::find_kind("ray.io/v1", "RayJob");
  Json set = yaml("{replicatedJobs: [{name: a}]}");
  make_at(set["replicatedJobs"][0], {"template", "spec", "template"}) = pod_template();
  Json ray = yaml("{shutdownAfterJobFinishes: true, submissionMode: HTTPMode}");
  make_at(ray, {"rayClusterSpec", "headGroupSpec", "template"}) = pod_template();
  add("train");
  create(job_set, "train", "Job/train", set);
  create(job_set, "alert", "failed: Job/train", set);
  create(ray_job, "tune", "failed: Job/train", ray);
  add("report", "JobSet/train");
  EXPECT_EQ(get(job_set, "train")["spec"]["suspend"], true);
  finish("train");
  EXPECT_EQ(get(job_set, "train")["spec"]["suspend"], false);
  EXPECT_TRUE(is(get(job_set, "alert"), "Failed"));
  EXPECT_EQ(get(ray_job, "tune")["status"]["jobDeploymentStatus"], "Failed");
  EXPECT_EQ(starts("report"), 0);
  api(manager).patch({&job_set, "team", "train"}, yaml("{status: {conditions: [{type: Completed, status: 'True'}]}}"));
  run();
  EXPECT_TRUE(runs("report"));
}

TEST_F(ChainOfKinds, ADeploymentsPodsWaitAndAreNotMadeToFail) {
  make_fleet(8, {});
  add("train");
  const Json served = create(api::kinds::deployment, "web", "train", {{"replicas", 1}, {"template", pod_template()}});
  Json pod = manifest(api::kinds::pod, "web-1", nullptr, "team");
  api::apply_merge_patch(pod, served["spec"]["template"]);
  ASSERT_TRUE(api(manager).webhook(api::kinds::pod, pod, nullptr).has_value());
  ASSERT_TRUE(api(manager).create(pod).is_ok());
  run();
  EXPECT_TRUE(is_gated("web-1"));
  finish("train", false);
  EXPECT_TRUE(is_gated("web-1"));
  EXPECT_NE(string_at(get(api::kinds::pod, "web-1"), {"status", "phase"}), "Failed");
  EXPECT_EQ(ask_why("web-1")["job"]["reason"], "DependencyNeverSatisfied");
}

}  // namespace
}  // namespace berth::simulator
