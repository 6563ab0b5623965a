#include "e2e/simulator/story.h"

namespace berth::simulator {
namespace {

using testing::ElementsAre;

/// An elastic Job called `a`, on one cluster or through the hub. The test plays the maker of its Pods.
class Elastic : public Story, public testing::WithParamInterface<int> {
 protected:
  /// Where its pods are.
  ApiServer& home() { return api(GetParam()); }

  void submit_elastic(int pods) {
    Json more =
        R"({"metadata": {"annotations": {"kueue.x-k8s.io/elastic-job": "true"}}, "spec": {"completions": 100}})"_json;
    more["spec"]["template"]["spec"]["schedulingGates"].push_back({{"name", api::scheduling_gates::elastic_job}});
    submit({.name = "a", .pods = pods, .more = more});
    settle();
  }
  void scale(int pods) { EXPECT_TRUE(api(manager).patch(job_key("a"), {{"spec", {{"parallelism", pods}}}}).is_ok()); }
  /// Makes the pods that are missing, and removes none.
  void settle() {
    run();
    Json running = job("a", GetParam());
    while (running["spec"]["suspend"] == false &&
           std::cmp_less(home().count(api::kinds::pod), int_at(running, {"spec", "parallelism"}).value_or(0))) {
      Json pod =
          manifest(api::kinds::pod, fmt::format("a-{}", ++pods_made_), running["spec"]["template"]["spec"], "team");
      pod["metadata"].update(running["spec"]["template"]["metadata"]);
      EXPECT_TRUE(home().create(pod).is_ok());
    }
    run();
    for (const Json& pod : home().list(api::kinds::pod)) {
      if (array_at(pod, {"spec", "schedulingGates"}).empty())
        home().patch(key_of(pod), {{"status", {{"phase", "Running"}}}});
    }
    run();
  }
  void remove_newest_pods(int count) {
    for (; count > 0; --count) home().remove({&api::kinds::pod, "team", fmt::format("a-{}", pods_made_--)});
    run();
  }

  std::int64_t ungated() {
    return std::ranges::count_if(home().list(api::kinds::pod),
                                 [](const Json& pod) { return array_at(pod, {"spec", "schedulingGates"}).empty(); });
  }
  std::string usage(int cluster = manager, int flavor = 0) {
    return string_at(api(cluster).get(queue_key())["status"]["flavorsUsage"][flavor]["resources"][0], {"total"});
  }
  /// Each slice's count and state, by count.
  std::multiset<std::string> slices() {
    std::multiset<std::string> found;
    for (Json& slice : api(manager).list(api::kinds::workload)) {
      if (slice["metadata"]["ownerReferences"][0]["name"] == "a")
        found.insert(dump(slice["spec"]["podSets"][0]["count"]) + " " + string_at(slice, {"status", "reason"}));
    }
    return found;
  }
  void make(int cpus, const Json& more = Json::object()) { make_fleet(cpus, std::vector(GetParam(), 100), more); }

 private:
  int pods_made_ = 0;
};
INSTANTIATE_TEST_SUITE_P(Workers, Elastic, testing::Values(0, 1));

TEST_P(Elastic, GrowsAsFarAsItsQuotaAndLeavesTheRestGated) {
  make(6);
  submit_elastic(4);
  EXPECT_EQ(ungated(), 4);
  std::set<std::string> usages;
  scale(6);
  for (int step = 0; step < 500; ++step, run(10ms)) usages.insert(usage());
  EXPECT_THAT(usages, ElementsAre("4", "6"));
  settle();
  EXPECT_EQ(ungated(), 6);
  scale(8);
  settle();
  EXPECT_EQ(home().count(api::kinds::pod), 8);
  EXPECT_EQ(ungated(), 6);
  EXPECT_EQ(usage() + usage(GetParam()), "66");
  EXPECT_THAT(slices(), ElementsAre("4 WorkloadSliceReplaced", "6 Admitted", "8 Pending"));

  run(2h);  // Gated pods are not ready, and that is no reason to evict it.
  scale(6);
  run();
  EXPECT_THAT(slices(), ElementsAre("4 WorkloadSliceReplaced", "6 Admitted"));
  finish("a");
  remove_newest_pods(8);
  EXPECT_EQ(starts("a"), 1);
  EXPECT_EQ(referee->unfinished_business(), "");
}

TEST_P(Elastic, GoesOnFromSlicesThatKueueMade) {
  make(8);
  submit_elastic(2);
  for (const int pods : {3, 4, 5}) {
    scale(pods);
    settle();
  }
  fleet->crash(manager);
  for (const Json& slice : api(manager).list(api::kinds::workload))
    api(manager).patch(key_of(slice), {{"metadata", {{"annotations", {{control::slice_annotation, nullptr}}}}}});
  fleet->start(manager);
  settle();
  EXPECT_EQ(usage(), "5");
  scale(6);
  settle();
  EXPECT_EQ(ungated(), 6);
  EXPECT_EQ(usage(), "6");
  EXPECT_EQ(starts("a"), 1);
}

TEST_P(Elastic, ShrinksOnlyAsItsPodsGo) {
  make(4);
  submit_elastic(4);
  submit({.name = "next", .pods = 2});
  scale(2);
  run();
  EXPECT_EQ(usage(), "4");
  EXPECT_THAT(slices(), ElementsAre("2 Admitted"));
  remove_newest_pods(1);
  EXPECT_EQ(usage(), "3");
  EXPECT_EQ(starts("next"), 0);
  remove_newest_pods(1);
  EXPECT_EQ(starts("next"), 1);
}

TEST_P(Elastic, ACrashAtAnyMomentOfGrowingLosesNoQuotaAndStopsNothing) {
  make(100);
  submit_elastic(1);
  int pods = 1;
  for (Duration delay = 0ms; delay < 300ms; delay += 7ms) {
    scale(++pods);
    run(delay);
    restart(pods % (GetParam() + 1));
    settle();
    ASSERT_EQ(ungated(), pods);
    ASSERT_EQ(usage() + usage(GetParam()), fmt::format("{0}{0}", pods));
    ASSERT_EQ(reserving(manager), 1);
  }
  EXPECT_EQ(starts("a"), 1);
}

TEST_P(Elastic, GrowsOnlyOnTheFlavorThatItRunsOn) {
  make_fleet(GetParam());
  QueueSpec queue{.quota = {{"a100", 3}, {"h100", 10}}};
  if (GetParam() > 0) {
    create_queue(api(1), queue);
    queue.checks.emplace_back(federation_check);
  }
  create_queue(api(manager), queue);
  run();
  submit({.name = "neighbour"});
  submit_elastic(2);
  scale(3);
  settle();
  EXPECT_EQ(ungated(), 2);
  finish("neighbour");
  EXPECT_EQ(ungated(), 3);
  EXPECT_EQ(usage(manager, 0) + usage(manager, 1), "30");
}

TEST_P(Elastic, WithoutPodsItIsGivenAFlavorThatCouldHoldOne) {
  make_fleet(GetParam());
  QueueSpec queue{.quota = {{"empty", 0}, {"h100", 10}}};
  if (GetParam() > 0) {
    create_queue(api(1), queue);
    queue.checks.emplace_back(federation_check);
  }
  create_queue(api(manager), queue);
  run();
  submit_elastic(0);
  scale(2);
  settle();
  EXPECT_EQ(ungated(), 2);
  EXPECT_EQ(usage(manager, 1), "2");
}

TEST_P(Elastic, AnEvictionDropsTheWaitingSliceAndItComesBackAtItsNewSize) {
  make(3, preempt_lower);
  submit_elastic(2);
  scale(3);
  settle();
  scale(4);
  settle();
  may_stop("a");
  submit({.name = "boss", .pods = 3, .priority = "high"});
  remove_newest_pods(4);
  run();
  EXPECT_EQ(starts("boss"), 1);
  EXPECT_THAT(slices(), ElementsAre("2 WorkloadSliceReplaced", "4 Pending"));
  scale(3);
  restart(manager);
  finish("boss");
  settle();
  EXPECT_EQ(ungated(), 3);
}

TEST_P(Elastic, ASliceWaitsForItsOwnChecks) {
  make_fleet(GetParam());
  create_check(api(manager), "budget");
  QueueSpec queue{.quota = {{"a100", 5}}};
  if (GetParam() > 0) {
    create_queue(api(1), queue);
    queue.checks.emplace_back(federation_check);
  }
  queue.checks.emplace_back("budget");
  create_queue(api(manager), queue);
  run();
  const auto approve = [&] {
    for (Json& slice : api(manager).list(api::kinds::workload)) {
      if (string_at(slice, {"status", "phase"}) != "QuotaReserved") continue;
      slice["status"]["admissionChecks"][0]["state"] = "Ready";
      api(manager).patch(key_of(slice), {{"status", {{"admissionChecks", slice["status"]["admissionChecks"]}}}});
    }
    settle();
  };
  submit_elastic(2);
  approve();
  scale(5);
  settle();
  restart(manager);
  EXPECT_EQ(ungated(), 2);
  approve();
  EXPECT_EQ(ungated(), 5);
  EXPECT_THAT(slices(), ElementsAre("2 WorkloadSliceReplaced", "5 Admitted"));
}

}  // namespace
}  // namespace berth::simulator
