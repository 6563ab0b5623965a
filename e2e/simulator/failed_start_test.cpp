// Pods that do not start or that fail: what users are told, and where the job goes next.

#include "common/observe/queue_metrics.h"
#include "e2e/simulator/pod_story.h"

namespace berth::simulator {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const Json fragile = R"({"spec": {"backoffLimit": 0}})"_json;

using Starting = PodStoryAnywhere;
INSTANTIATE_TEST_SUITE_P(Story, Starting, testing::Values(0, 1), Starting::name_of);

TEST_P(Starting, EachCauseIsShownWithinTenSeconds) {
  make_queue(10);
  const struct {
    std::string job, waiting, refusal;
    bool lacks_nodes;
    std::string reason, words;
  } cases[] = {
      {"quota", "", "exceeded quota: gpus", false, "FailedCreate", "cannot be made: exceeded quota: gpus"},
      {"image", "ErrImagePull", "", false, "ImagePullBackOff", "cannot pull the image busybox"},
      {"config", "CreateContainerConfigError", "", false, "CreateContainerConfigError",
       "cannot start its container main"},
      {"nodes", "", "", true, "Unschedulable", "fits no node: 0/4 nodes are available"},
      {"slow", "ContainerCreating", "", false, "PodInitializing", "on node n0"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.job);
    here().waiting_reason = c.waiting;
    here().refusal = c.refusal;
    here().flavors_without_nodes = {c.lacks_nodes ? "a100" : ""};
    start({.name = c.job}, Json::object(), 10s);
    EXPECT_EQ(shown(c.job), "Starting");
    EXPECT_THAT(why(c.job), HasSubstr(c.words));
    EXPECT_EQ(string_at(workload(c.job), {"status", "reason"}), c.reason);
    EXPECT_THAT(condition(c.job, "PodsInTrouble", "message"), HasSubstr(c.words));
  }
  EXPECT_THAT(doctor(), AllOf(HasSubstr("Job team/nodes"), HasSubstr("It holds 1 cpu without running")));
}

TEST_P(Starting, AJobThatHoldsIdleQuotaHasAMetric) {
  make_queue(2);
  start({.name = "busy"});
  here().flavors_without_nodes = {"a100"};
  start({.name = "idle"}, Json::object(), 3min);
  start({.name = "waiting"});
  observe::Meter meter;
  observe::QueueMetrics(meter).measure(model(), {}, "");
  std::string text;
  for (observe::Scrape scrape = meter.scrape(); !scrape.is_over();) text += scrape.take_piece();
  EXPECT_THAT(
      text, testing::ContainsRegex("berth_idle_workload_resource[^ ]*job_name=.idle[^ ]*Unschedulable[^ ]*cpu.} 1\n"));
  EXPECT_THAT(text, Not(HasSubstr("busy")));
}

TEST_P(Starting, ARestartRemembersWhichJobsRunEvenIfReadinessIsNotShown) {
  configuration.feature_gates["DisableWaitForPodsReady"] = true;
  make_queue(2);
  start({.name = "busy"});
  here().flavors_without_nodes = {"a100"};
  start({.name = "idle"}, Json::object(), 1min);
  if (home() != manager) fleet->crash(home());
  restart(manager);
  EXPECT_EQ(shown("busy") + shown("idle"), "RunningStarting");
}

TEST_P(Starting, TimeHeldIsToldFromTimeRunning) {
  make_queue(1);
  here().refusal = "exceeded quota";
  start({.name = "a"}, Json::object(), 6min - 10s);
  here().refusal = "";
  run(12min + 10s);
  EXPECT_EQ(shown("a"), "Running");
  EXPECT_EQ(condition("a", "PodsInTrouble", "status"), "");
  here().finish("a", 0);
  run();
  const Json item = usage_by("queue")[0];
  EXPECT_NEAR(item["hours"].get<double>(), 0.3, 0.01);
  EXPECT_NEAR(item["runningHours"].get<double>(), 0.2, 0.01);
}

TEST_P(Starting, AnImageThatCannotBePulledStopsTheJobAfterThreeTries) {
  make_queue(1);
  here().waiting_reason = "ImagePullBackOff";
  start({.name = "a"}, Json::object(), 10min);
  EXPECT_EQ(starts("a"), 3);
  EXPECT_EQ(shown("a"), "Inactive");
  EXPECT_THAT(why("a"), AllOf(HasSubstr("failed to start 3 times"), HasSubstr("cannot pull the image busybox")));
  here().waiting_reason = "";
  edit_workload("a", {{"active", true}});
  EXPECT_EQ(shown("a"), "Running");
}

TEST_P(Starting, APolicysRefusalStopsTheJobWhereAFullResourceQuotaIsWaitedFor) {
  make_queue(2);
  here().refusal = "exceeded quota: gpus";
  start({.name = "a"}, Json::object(), 10min);
  EXPECT_EQ(shown("a"), "Starting");
  here().refusal = "violates PodSecurity";
  run(10min);
  EXPECT_EQ(shown("a"), "Inactive");
  EXPECT_THAT(why("a"), AllOf(HasSubstr("violates PodSecurity"), HasSubstr("submit it again")));
}

TEST_P(Starting, ANodeThatTheJobCannotDoWithoutIsNotAvoided) {
  make_queue(1);
  here().waiting_reason = "ImagePullBackOff";
  JobSpec spec{.name = "a"};
  make_at(spec.more, {"spec", "template", "spec", "affinity", "nodeAffinity"}) = R"({
    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
      {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n2"]}]}]}})"_json;
  start(spec, Json::object(), 1min);
  run(32s);
  here().waiting_reason = "";
  run(3min);
  EXPECT_GE(starts("a"), 2);
  EXPECT_EQ(shown("a"), "Running");
  EXPECT_EQ(here().nodes_of("a"), "n2");
}

TEST_P(Starting, UnscheduledPodsWaitWhereThereIsNowhereElseToGo) {
  make_queue(1);
  here().flavors_without_nodes = {"a100"};
  start({.name = "a"}, Json::object(), 25min);
  EXPECT_EQ(starts("a"), 1);
  EXPECT_EQ(shown("a"), "Starting");
}

TEST_P(Starting, UnscheduledTimeoutEndsThatWait) {
  configuration.wait_for_pods_ready.unscheduled_timeout = 20s;
  make_queue(2);
  here().waiting_reason = "ContainerCreating";
  start({.name = "slow"});
  here().flavors_without_nodes = {"a100"};
  start({.name = "a"}, Json::object(), 15s);
  EXPECT_EQ(condition("a", "PodsReady", "reason"), "WaitForScheduling");
  run(15s);
  EXPECT_EQ(condition("a", "Evicted", "reason"), "PodsReadyTimeout");
  EXPECT_EQ(condition("slow", "PodsScheduled", "status"), "True");
  EXPECT_EQ(phase("slow"), "Admitted");
}

TEST_P(Starting, TheNextAttemptHasAnotherFlavor) {
  configuration.wait_for_pods_ready.timeout = 5min;
  make_fleet(home());
  const std::vector<std::pair<std::string, int>> quota = {{"a100", 1}, {"h100", 1}};
  if (home() != manager) create_queue(api(manager), {.quota = quota, .checks = {std::string(federation_check)}});
  create_queue(api(home()), {.quota = quota});
  run();
  here().flavors_without_nodes = {"a100"};
  start({.name = "a"}, Json::object(), home() == manager ? 7min : 2min);
  EXPECT_EQ(shown("a"), "Running");
  EXPECT_EQ(starts("a"), 2);
}

TEST_P(Starting, ANodeThatFailsDifferentJobsIsAvoidedForATime) {
  make_queue(10);
  here().faulty_nodes = {{"n0", 139}, {"n1", 139}};
  int last = 0;
  const auto run_another = [&] {
    JobSpec spec{.name = fmt::format("j{}", ++last), .more = fragile};
    make_at(spec.more, {"spec", "template", "spec", "containers"}) =
        at(job_manifest({}), {"spec", "template", "spec", "containers"});
    spec.more["spec"]["template"]["spec"]["containers"][0]["image"] = spec.name;
    start(spec, Json::object(), 500ms);
    const std::string node = here().nodes_of(spec.name);
    run();
    return node;
  };
  for (const char* node : {"n0", "n0", "n0", "n1", "n1", "n1"}) EXPECT_EQ(run_another(), node);
  EXPECT_EQ(run_another(), "n1") << "only a quarter of the nodes are avoided";
  EXPECT_THAT(doctor(), AllOf(HasSubstr("Node n0"), HasSubstr("exit code 139"), Not(HasSubstr("Node n1"))));
  api(home()).patch({&api::kinds::node, "", "n0"},
                    {{"metadata", {{"annotations", {{api::annotations::cleared, "1"}}}}}});
  run();
  for (const char* node : {"n0", "n0", "n0", "n1"}) EXPECT_EQ(run_another(), node);
  run(31min);
  EXPECT_THAT(doctor(), Not(HasSubstr("Node n0")));
}

TEST_P(Starting, OneBrokenProgramMarksNoNode) {
  make_queue(10);
  for (const char* name : {"a", "b", "c", "d"})
    start({.name = name, .run_time = 1s, .more = fragile}, {{script::fails, "true"}}, 5s);
  EXPECT_THAT(doctor(), Not(HasSubstr("Node n0")));
}

using Moving = PodStory;

TEST_F(Moving, PodsThatCannotBeScheduledOrMadeMoveOnWithinTwoMinutesEach) {
  make_fleet(1, {1, 1, 1});
  order_workers();
  pods(1).flavors_without_nodes = {"a100"};
  pods(2).refusal = "violates PodSecurity";
  start({.name = "a"}, Json::object(), 2min);
  EXPECT_THAT(why("a"), AllOf(HasSubstr("on worker2"), HasSubstr("violates PodSecurity"), HasSubstr("fits no node")));
  restart(manager);
  run(2min);
  EXPECT_EQ(where("a"), "worker3");
  EXPECT_EQ(shown("a"), "Running");
}

TEST_F(Moving, AJobStaysUntilAnotherClusterHasRoom) {
  make_fleet(2, {1, 1});
  order_workers();
  pods(1).flavors_without_nodes = {"a100"};
  start({.name = "a"});
  start({.name = "b"}, Json::object(), 10min);
  EXPECT_THAT(route("a"), ElementsAre("worker1"));
  pods(2).finish("b", 0);
  run(10s);
  EXPECT_THAT(route("a"), ElementsAre("worker1", "worker2"));
}

TEST_F(Moving, ABadImageIsTriedOnEachClusterUpToFiveTimes) {
  make_fleet(1, {1, 1, 1, 1, 1, 1});
  order_workers();
  for (int number = 1; number <= 6; ++number) pods(number).waiting_reason = "ImagePullBackOff";
  start({.name = "a"}, Json::object(), 10min);
  EXPECT_THAT(route("a"), ElementsAre("worker1", "worker2", "worker3", "worker4", "worker5"));
  EXPECT_EQ(shown("a"), "Inactive");
}

TEST_F(Moving, AWorkerThatFailsItsWritesWinsNoJobs) {
  make_fleet(10, {10, 10});
  order_workers();
  api(1).failing_kinds = {&api::kinds::job};
  start({.name = "a"}, Json::object(), 30s);
  start({.name = "b"});
  EXPECT_EQ(where("a") + where("b"), "worker2worker2");
  api(1).failing_kinds = {&api::kinds::job, &api::kinds::lease, &api::kinds::cluster_queue, &api::kinds::local_queue};
  start({.name = "c"}, Json::object(), 5min);
  start({.name = "d"}, Json::object(), 5min);
  start({.name = "e"});
  EXPECT_EQ(where("e"), "worker2");
  api(1).failing_kinds = {};
  run(2min);
  start({.name = "f"}, Json::object(), 10s);
  start({.name = "g"});
  EXPECT_EQ(where("g"), "worker1");
}

using Retries = PodStory;

TEST_F(Retries, ANamedExitCodeIsRetriedAwayFromItsNode) {
  make_fleet(1, {1});
  pods(1).faulty_nodes = {{"n0", 70}, {"n1", 137}};
  start({.name = "a", .more = fragile}, {{api::annotations::retries, "2"}, {api::annotations::retry_on, "137, 64-78"}},
        0s);
  referee->submissions.at("a").may_be_retried = true;
  run(1500ms);
  restart(manager);
  run(15s);
  EXPECT_EQ(pods(1).nodes_of("a"), "n2");
  EXPECT_FALSE(is(job("a"), "Failed"));
  EXPECT_THAT(why("a"), HasSubstr("Retry 2 of 2, as a pod ended with exit code 137"));
  pods(1).finish("a", 137);
  run(10s);
  EXPECT_TRUE(is(job("a"), "Failed"));
  EXPECT_EQ(int_at(job("a"), {"status", "failed"}), 3);
}

TEST_F(Retries, AnotherClusterWithRoomGoesFirst) {
  make_fleet(1, {1, 1});
  order_workers();
  pods(1).faulty_nodes = {{"n0", 70}};
  start({.name = "a", .more = fragile}, {{api::annotations::retries, "1"}, {api::annotations::retry_on, "70"}}, 0s);
  referee->submissions.at("a").may_be_retried = true;
  run(15s);
  EXPECT_THAT(route("a"), testing::ElementsAre("worker1", "worker2"));
}

TEST_F(Retries, AWorkerWithoutAnAgentWaitsForWordOfTheFailedPod) {
  make_fleet(1, {1});
  fleet->set_hosted(1, true);
  restart(1);
  restart(manager);
  start({.name = "a", .more = fragile}, {{api::annotations::retries, "1"}, {api::annotations::retry_on, "70"}}, 10s);
  referee->submissions.at("a").may_be_retried = true;
  api(1).watch_lags[&api::kinds::pod] = 2s;
  pods(1).finish("a", 70);
  run(30s);
  EXPECT_EQ(starts("a"), 2);
}

TEST_F(Retries, AnAgentThatTakesOverKeepsTheQuotaOfAFailedJobsTerminatingPod) {
  make_fleet(4, {2});
  fleet->set_hosted(1, true);
  restart(1);
  restart(manager);
  start({.name = "a", .pods = 2, .stop_time = 1min, .more = fragile}, {{script::hides_terminating, "true"}}, 10s);
  api(1).remove(key_of(api(1).list(api::kinds::pod).front()));
  run();
  ASSERT_TRUE(job("a", 1).is_null());
  fleet->set_hosted(1, false);
  restart(1);
  start({.name = "b", .pods = 2}, Json::object(), 20s);
  EXPECT_EQ(starts("b"), 0);
  run(1min);
  EXPECT_EQ(starts("b"), 1);
}

TEST_F(Retries, AQueueCanAskForThemWhenANodeFails) {
  make_fleet(2, {2});
  api(manager).patch(queue_key(), {{"metadata", {{"annotations", {{api::annotations::retries, "1"}}}}}});
  start({.name = "own-fault", .more = fragile});
  pods(1).finish("own-fault", 1);
  start({.name = "a", .stop_time = 1s, .more = fragile});
  referee->submissions.at("a").may_be_retried = true;
  pods(1).kill_node("n0");
  run(3min);
  EXPECT_EQ(shown("own-fault"), "Failed");
  EXPECT_EQ(shown("a"), "Running");
  EXPECT_EQ(pods(1).nodes_of("a"), "n1");
}

}  // namespace
}  // namespace berth::simulator
