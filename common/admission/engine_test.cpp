#include "common/admission/engine.h"

#include <gmock/gmock.h>

#include "common/admission/testing.h"

namespace berth::admission {
namespace {

using namespace fixtures;
using api::QueueingStrategy;
using testing::ElementsAre;
using testing::IsEmpty;

api::Admission booking(const std::string& queue, const std::string& flavor, std::string_view cpu) {
  return {queue, {{.flavors = {{"cpu", flavor}}, .resource_usage = {{"cpu", quantity(cpu)}}, .count = 1}}};
}

api::Container container(std::string_view cpu, const std::string& restart_policy = "") {
  return {.resources = {.requests = {{"cpu", quantity(cpu)}}}, .restart_policy = restart_policy};
}

TEST(Quota, ChargesWhatKubernetesWouldCount) {
  World world({queue("a").cpu("100")});
  WorkloadBuilder sidecar = workload("sidecar", "a").cpu("2");
  sidecar.pod().init_containers = {container("1", "Always"), container("3")};
  WorkloadBuilder limited = workload("limited", "a");
  limited.pod().containers[0].resources.limits["cpu"] = quantity("3");
  WorkloadBuilder pod_level = workload("pod-level", "a").cpu("1");
  pod_level.pod().resources.requests["cpu"] = quantity("4");
  for (const WorkloadBuilder& job : {sidecar, limited, pod_level}) world.submit(job);
  EXPECT_EQ(world.release("limited"), "admit limited");
  EXPECT_EQ(world.given("sidecar").resource_usage["cpu"].str(), "4");
  EXPECT_EQ(world.given("limited").resource_usage["cpu"].str(), "3");
  EXPECT_EQ(world.given("pod-level").resource_usage["cpu"].str(), "4");
  EXPECT_EQ(world.used("a"), "11");
}

TEST(Quota, TransformsAndExcludesBeforeRounding) {
  api::Configuration configuration;
  configuration.resources.exclude_resource_prefixes = {"example.com/"};
  configuration.resources.transformations = {{.input = "cpu",
                                              .strategy = api::ResourceTransformationStrategy::replace,
                                              .outputs = {{"credits", quantity("1000")}}}};
  World world({queue("a").quota("credits", "300")}, configuration);
  EXPECT_EQ(world.submit(workload("w", "a").cpu("300m").needs("example.com/nic", "1")), "admit w");
  EXPECT_EQ(world.given("w").resource_usage, (api::ResourceList{{"credits", quantity("300")}}));
}

TEST(Quota, LeavesWithADeletedQueueOrCohort) {
  World world({queue("a").cohort("lab").cpu("2"), queue("b").cohort("lab").cpu("8")});
  world.engine.apply(
      api::Cohort{.metadata = {.name = "child"}, .spec = {"lab", queue("").cpu("8").object.spec.resource_groups}});
  EXPECT_EQ(world.engine.room("a").at(0).most, 18'000);
  world.engine.remove({&api::kinds::cluster_queue, "", "b"});
  world.engine.remove({&api::kinds::cohort, "", "child"});
  EXPECT_EQ(world.submit(workload("w", "a").cpu("5")), "");
  EXPECT_EQ(world.engine.room("a").at(0).most, 2'000);
}

TEST(Quota, StillCountsWhatASpecNoLongerCovers) {
  for (const bool is_deleted : {false, true}) {
    World world({queue("a").cohort("lab").quota("gpu", "0"), queue("b").cohort("lab").quota("gpu", "4")});
    ASSERT_EQ(world.submit(workload("borrower", "a").needs("gpu", "4")), "admit borrower");
    is_deleted ? world.engine.remove({&api::kinds::cluster_queue, "", "a"})
               : world.apply(queue("a").cohort("lab").cpu("1"));
    EXPECT_EQ(world.submit(workload("fifth", "b").needs("gpu", "1")), "");
    EXPECT_EQ(world.status("a").flavors_reservation.at(0).resources.back().total.str(), "4");
    EXPECT_EQ(world.finish("borrower"), "admit fifth");
  }
}

TEST(Quota, AdmitsPartlyAndAsksForAllAgainAfterAnEviction) {
  World world({queue("a").cpu("10")});
  world.submit(workload("other", "a").cpu("4"));
  world.submit(workload("w", "a").cpu("1").pods(10, 4));
  EXPECT_EQ(world.given("w").count, 6);
  EXPECT_EQ(world.given("w").resource_usage["cpu"].str(), "6");
  world.finish("other");
  world.release("w");
  EXPECT_EQ(world.given("w").count, 10);
}

TEST(Quota, ReclaimablePodsMakeRoom) {
  World world({queue("a").cpu("4")});
  WorkloadBuilder big = workload("big", "a").cpu("1").pods(4);
  world.submit(big);
  EXPECT_EQ(world.submit(workload("next", "a").cpu("2")), "");
  big.object.status.reclaimable_pods = {{"main", 2}};
  world.engine.update(world.ids["big"], big.object);
  EXPECT_EQ(world.schedule(), "admit next");
  EXPECT_EQ(world.used("a"), "4");
}

TEST(Quota, AZeroRequestBlocksNeitherAdmissionNorPreemption) {
  World world({queue("a").cpu("2").quota("gpu", "1").preempts()});
  world.submit(workload("gpu", "a").needs("gpu", "1").priority(9));
  EXPECT_EQ(world.submit(workload("low", "a").cpu("2").needs("gpu", "0").needs("fpga", "0")), "admit low");
  EXPECT_EQ(world.submit(workload("high", "a").cpu("2").needs("gpu", "0").needs("fpga", "0").priority(5)),
            "evict low for high (InClusterQueue)");
}

TEST(Quota, BorrowsUpToTheLimits) {
  const struct {
    QueueBuilder borrower, lender;
    std::string want;
  } cases[] = {
      {queue("a").cpu("2"), queue("b").cpu("8"), "admit w"},
      {queue("a").cpu("2").borrows("0"), queue("b").cpu("8"), ""},
      {queue("a").cpu("2").borrows("4"), queue("b").cpu("8").lends("4"), "admit w"},
      {queue("a").cpu("2"), queue("b").cpu("8").lends("3999m"), ""},
  };
  for (auto [borrower, lender, want] : cases) {
    World world({borrower.cohort("lab").reclaims(), lender.cohort("lab")});
    EXPECT_EQ(world.submit(workload("w", "a").cpu("6")), want);
    EXPECT_EQ(world.status("a").flavors_reservation.at(0).resources.at(0).borrowed.str(), want.empty() ? "0" : "4");
  }
}

TEST(Quota, HugeSumsSaturateAndComeBackExactly) {
  World world({queue("a").cpu("4")});
  EXPECT_EQ(world.submit(workload("vast", "a").cpu("9E").pods(2'000'000'000)), "");
  for (const std::string name : {"x", "y", "z"}) {
    world.add(workload(name, "a"));
    world.engine.book(world.ids[name], booking("a", "default", "9E"), world.now);
  }
  EXPECT_EQ(world.used("a"), "9223372036854775807m");
  EXPECT_EQ(world.submit(workload("small", "a").cpu("4")), "");
  world.finish("x");
  world.finish("y");
  EXPECT_EQ(world.finish("z"), "admit small");
}

TEST(Quota, ACycleOfCohortsAdmitsNothingUntilItIsBroken) {
  World world({queue("a").cohort("x").cpu("4")});
  world.engine.apply(api::Cohort{.metadata = {.name = "x"}, .spec = {"y"}});
  world.engine.apply(api::Cohort{.metadata = {.name = "y"}, .spec = {"x"}});
  EXPECT_EQ(world.submit(workload("w", "a").cpu("1")), "");
  EXPECT_EQ(current_text(world.explain("w")), "ClusterQueue a is inactive: its cohorts form a cycle");
  world.engine.remove({&api::kinds::cohort, "", "y"});
  EXPECT_EQ(world.schedule(), "admit w");
}

TEST(Booking, MayComeBeforeItsQueueAndFlavor) {
  World world({});
  world.add(workload("old", "a").cpu("3"));
  world.engine.book(world.ids["old"], booking("a", "spot", "3"), world.now);
  EXPECT_EQ(world.submit(workload("new", "a").cpu("2")), "");
  world.apply(queue("a").cpu("4", "spot"));
  world.engine.apply(api::ResourceFlavor{.metadata = {.name = "spot"}});
  EXPECT_EQ(world.schedule(), "");
  EXPECT_TRUE(world.engine.has_room(world.ids["old"], booking("a", "spot", "4")));
  EXPECT_FALSE(world.engine.has_room(world.ids["new"], booking("a", "spot", "2")));
  EXPECT_FALSE(world.engine.has_room(world.ids["new"], booking("missing", "spot", "1")));
  world.engine.book(world.ids["old"], booking("a", "spot", "2"), world.now);
  EXPECT_EQ(world.schedule(), "admit new");
  world.apply(queue("a").cpu("1", "spot"));
  EXPECT_TRUE(world.engine.has_room(world.ids["old"], booking("a", "spot", "2")));
}

TEST(Flavors, TakesOneWithRoomOverOneWithoutVictims) {
  using enum api::FlavorFungibilityPolicy;
  for (const auto when_can_preempt : {may_stop_search, try_next_flavor}) {
    QueueBuilder a = queue("a").cpu("2").cpu("2", "spot").preempts();
    a.object.spec.flavor_fungibility = {.when_can_preempt = when_can_preempt,
                                        .preference = api::FlavorFungibilityPreference::preemption_over_borrowing};
    World world({a});
    world.engine.apply(api::ResourceFlavor{.metadata = {.name = "spot"}});
    world.submit(workload("first", "a").cpu("2"));
    EXPECT_EQ(world.submit(workload("second", "a").cpu("2")), "admit second");
    EXPECT_EQ(world.given("second").flavors["cpu"], "spot");
  }
}

TEST(Flavors, AnEditThatMakesOneFitWakesTheWorkload) {
  World world({queue("a").cpu("2")});
  world.engine.apply(
      api::ResourceFlavor{.metadata = {.name = "default"}, .spec = {.node_taints = {{"spot", "yes", "NoSchedule"}}}});
  EXPECT_EQ(world.submit(workload("w", "a").cpu("1")), "");
  EXPECT_TRUE(world.explain("w").is_hopeless);
  EXPECT_EQ(steady_text(world.explain("w")),
            "no flavor of ClusterQueue a matches; flavor default has the untolerated taint spot=yes:NoSchedule");
  world.engine.apply(api::ResourceFlavor{.metadata = {.name = "default"}});
  EXPECT_EQ(world.schedule(), "admit w");
}

TEST(Flavors, EachIsJudgedOnItsOwnLabelKeys) {
  World world({queue("a").cpu("1", "one").cpu("1", "two")});
  world.engine.apply(api::ResourceFlavor{.metadata = {.name = "one"}, .spec = {.node_labels = {{"zone", "a"}}}});
  world.engine.apply(api::ResourceFlavor{.metadata = {.name = "two"}, .spec = {.node_labels = {{"gpu", "x"}}}});
  for (const std::string flavor : {"one", "two"}) {
    WorkloadBuilder job = workload(flavor, "a").cpu("1");
    job.pod().node_selector = {{"zone", "a"}, {"gpu", "x"}};
    world.submit(job);
    EXPECT_EQ(world.given(flavor).flavors["cpu"], flavor);
  }
}

TEST(Flavors, OneLostWithinACycleIsTriedAgainAtRest) {
  World world({queue("a").cohort("lab").cpu("0").cpu("0", "spot"), queue("b").cohort("lab").cpu("0"),
               queue("lender").cohort("lab").cpu("3")});
  world.engine.apply(api::ResourceFlavor{.metadata = {.name = "spot"}});
  // Settles the retry that the new queues and flavor cause, so that none but the one under test follows.
  world.schedule();
  world.add(workload("rival", "b").cpu("2"));
  ASSERT_EQ(world.submit(workload("w", "a").cpu("1").pods(3, 1)), "admit rival, admit w");
  EXPECT_EQ(world.given("w").flavors["cpu"], "default");
  EXPECT_EQ(world.given("w").count, 1);
}

TEST(Flavors, AnExcludedOneIsNoCauseForDespair) {
  World world({queue("a").cpu("2")});
  EXPECT_EQ(world.submit(workload("w", "a").cpu("1"), {.excluded_flavors = std::vector<std::string>{"default"}}), "");
  EXPECT_FALSE(world.explain("w").is_hopeless);
  EXPECT_EQ(world.submit(workload("twin", "a").cpu("1")), "admit twin");
  EXPECT_EQ(world.set_hints("w", {}), "admit w");
}

TEST(Queueing, ANewPriorityReordersAndRetries) {
  World world({queue("a").cpu("2").preempts()});
  world.submit(workload("running", "a").cpu("2").priority(100));
  EXPECT_EQ(world.submit(workload("w", "a").cpu("2").priority(10)), "");
  world.engine.update(world.ids["w"], workload("w", "a").cpu("2").priority(1000).object);
  EXPECT_EQ(world.schedule(), "evict running for w (InClusterQueue)");
  EXPECT_EQ(world.status("a").pending_workloads, 1);
}

TEST(Queueing, ThousandsThatCannotFitCostOneCycle) {
  World world({queue("a").cpu("4")});
  world.submit(workload("running", "a").cpu("2"));
  for (int index = 0; index < 5000; ++index) world.add(workload(std::to_string(index), "a").cpu("3"));
  world.add(workload("small", "a").cpu("1"));
  std::vector<Decision> decisions;
  ASSERT_TRUE(world.engine.run_cycle(world.now, decisions) && world.engine.run_cycle(world.now, decisions));
  ASSERT_EQ(decisions.size(), 1);
  EXPECT_EQ(std::get<Reserve>(decisions[0]).workload, world.ids["small"]);
}

TEST(Queueing, LocalQueuesOfOneNameAreCountedApart) {
  World world({queue("a").cpu("1").strategy(QueueingStrategy::strict_fifo)});
  for (const std::string namespace_ : {"one", "two"}) {
    world.engine.apply(api::LocalQueue{.metadata = {.name = "default", .namespace_ = namespace_}, .spec = {"a"}});
    for (const std::string cpu : {"3", "2", "1"}) {
      WorkloadBuilder job = workload(namespace_ + cpu, "default").cpu(cpu);
      job.object.metadata.namespace_ = namespace_;
      EXPECT_EQ(world.submit(job), "");
    }
    api::LocalQueueStatus status;
    world.engine.fill(namespace_, "default", status);
    EXPECT_EQ(status.pending_workloads, 3);
  }
  EXPECT_EQ(world.status("a").pending_workloads, 6);
  EXPECT_EQ(world.engine.queue_order("a").at(3), world.ids["two3"]);
  const Explanation why = world.explain("one1");
  EXPECT_EQ(why.position, 2);
  EXPECT_THAT(why.ahead, ElementsAre("one/one3", "one/one2"));
  EXPECT_EQ(current_text(why), "waiting for its turn in ClusterQueue a, behind one/one3");
}

TEST(Queueing, WithoutPrioritySortingTheOlderHeadOfACohortGoesFirst) {
  for (const bool sorts : {true, false}) {
    World world({queue("a").cohort("lab").cpu("1"), queue("b").cohort("lab").cpu("1")},
                {.feature_gates = {{"PrioritySortingWithinCohort", sorts}}});
    world.add(workload("old", "a").cpu("2"));
    EXPECT_EQ(world.submit(workload("urgent", "b").cpu("2").priority(9)), sorts ? "admit urgent" : "admit old");
  }
}

TEST(Queueing, HeldBackAndBlockedWorkloadsCountAsPending) {
  World world({queue("a").cpu("2")});
  world.engine.set_blocked("a", true);
  EXPECT_EQ(world.submit(workload("w", "a").cpu("1"), {.is_held_back = true}), "");
  EXPECT_EQ(world.status("a").pending_workloads, 1);
  world.engine.set_blocked("a", false);
  EXPECT_EQ(world.schedule(), "");
  EXPECT_EQ(world.set_hints("w", {.is_admitted = false}), "admit w");
  EXPECT_EQ(world.status("a").admitted_workloads, 0);
  EXPECT_EQ(world.status("a").reserving_workloads, 1);
}

TEST(Queueing, OnlyTouchedTreesAreReportedAsChanged) {
  World world({queue("a").cohort("lab").cpu("2"), queue("b").cohort("lab").cpu("2"), queue("far").cpu("2")});
  world.schedule();
  std::ignore = world.engine.take_changed_queues();
  world.apply(queue("far").cpu("2"));
  world.submit(workload("w", "a").cpu("1"));
  const ChangedQueues changed = world.engine.take_changed_queues();
  EXPECT_THAT(changed.cluster_queues, ElementsAre("a", "b"));
  EXPECT_THAT(changed.local_queues, ElementsAre(testing::Pair("team", "a")));
  EXPECT_THAT(world.engine.take_changed_queues().cluster_queues, IsEmpty());
}

TEST(Reasons, NameTheShortfallTheLimitAndTheHolders) {
  const struct {
    QueueBuilder own, other;
    Limit limit;
    std::string text;
  } cases[] = {
      {queue("a").cpu("8"), queue("b").cpu("8"), Limit::nominal_quota, "needs 6 cpu; 3 of 8 default free"},
      {queue("a").cohort("lab").cpu("4"), queue("b").cpu("4"), Limit::cohort_quota,
       "needs 6 cpu; 3 of 8 default free in cohort lab"},
      {queue("a").cohort("lab").cpu("4").borrows("4"), queue("b").cpu("9"), Limit::borrowing_limit,
       "needs 6 cpu; 3 of 8 default free (borrowing limit of a)"},
      {queue("a").cohort("lab").cpu("4"), queue("b").cpu("9").lends("4"), Limit::lending_limit,
       "needs 6 cpu; 3 of 8 default free (lending limit of b)"},
  };
  for (auto [own, other, limit, text] : cases) {
    World world({own, other.cohort("lab")});
    world.submit(workload("holder", "a").cpu("5"));
    world.submit(workload("head", "a").cpu("6"));
    world.submit(workload("w", "a").cpu("6"));
    const Explanation why = world.explain("w");
    EXPECT_EQ(current_text(why), text);
    EXPECT_EQ(steady_text(why), "waiting for quota in ClusterQueue a");
    EXPECT_EQ(why.shortfalls.at(0).limit, limit);
    EXPECT_EQ(why.holders.at(0).workload, "team/holder");
    EXPECT_EQ(why.holders.at(0).amount, 5000);
    EXPECT_THAT(why.ahead, ElementsAre("team/head"));
  }
}

TEST(Reasons, TellWhatNoReleaseWouldCure) {
  QueueBuilder closed = queue("closed").cpu("4");
  closed.object.spec.namespace_selector->match_labels = {{"tier", "gold"}};
  QueueBuilder stopped = queue("stopped").cpu("4");
  stopped.object.spec.stop_policy = api::StopPolicy::hold;
  World world({queue("a").cpu("4"), closed, stopped});
  world.engine.apply(api::LocalQueue{.metadata = {.name = "astray", .namespace_ = "team"}, .spec = {"gone"}});
  const struct {
    WorkloadBuilder job;
    bool is_hopeless;
    std::string text;
  } cases[] = {
      {workload("1", "nowhere"), true, "LocalQueue nowhere does not exist in namespace team"},
      {workload("2", "astray"), true, "ClusterQueue gone does not exist"},
      {workload("3", "closed"), true, "the namespaceSelector of ClusterQueue closed does not match namespace team"},
      {workload("4", "a").needs("gpu", "1"), true, "ClusterQueue a has no quota for gpu"},
      {workload("5", "a").cpu("1").pods(9, 5), true,
       "needs 5 cpu, but ClusterQueue a can have at most 4 of flavor default"},
      {workload("6", "stopped").cpu("1"), false, "ClusterQueue stopped is stopped"},
  };
  for (const auto& [job, is_hopeless, text] : cases) {
    EXPECT_EQ(world.submit(job), "");
    const Explanation why = world.explain(job.object.metadata.name);
    EXPECT_EQ(steady_text(why), text);
    EXPECT_EQ(why.is_hopeless, is_hopeless) << text;
  }
  world.engine.apply(api::Namespace{.metadata = {.name = "team", .labels = {{"tier", "gold"}}}});
  EXPECT_EQ(world.schedule(), "admit 3");
}

}  // namespace
}  // namespace berth::admission
