#include <gmock/gmock.h>

#include "common/admission/testing.h"

namespace berth::admission {
namespace {

using namespace fixtures;
using namespace std::chrono_literals;
using api::QueueingStrategy;

TEST(Preemption, FreedQuotaGoesToThePreemptorHoweverSlowlyVictimsStop) {
  for (const auto strategy : {QueueingStrategy::best_effort_fifo, QueueingStrategy::strict_fifo}) {
    World world({queue("a").cpu("4").preempts().strategy(strategy)});
    world.submit(workload("slow", "a").cpu("2").priority(1));
    world.submit(workload("quick", "a").cpu("2").priority(1));
    EXPECT_EQ(world.submit(workload("big", "a").cpu("4").priority(100)),
              "evict quick for big (InClusterQueue), evict slow for big (InClusterQueue)");
    EXPECT_EQ(world.release("quick"), "");
    EXPECT_EQ(world.submit(workload("newcomer", "a").cpu("1").priority(100)), "");
    EXPECT_EQ(world.engine.state(world.ids["big"]), State::preempting);
    EXPECT_EQ(current_text(world.explain("big")), "needs 4 cpu; 2 of 4 default free; waiting for team/slow to stop");
    EXPECT_EQ(world.release("slow"), "admit big");
  }
}

TEST(Preemption, TheClaimHoldsAgainstOtherQueuesButLeavesThemTheRest) {
  World world({queue("a").cohort("lab").cpu("6").reclaims(), queue("b").cohort("lab").cpu("0"),
               queue("c").cohort("lab").cpu("1")});
  world.submit(workload("slow", "b").cpu("3"));
  world.submit(workload("quick", "b").cpu("3"));
  world.submit(workload("owner", "a").cpu("6"));
  EXPECT_EQ(world.release("quick"), "");
  EXPECT_EQ(world.submit(workload("large", "c").cpu("2").priority(9)), "");
  EXPECT_EQ(world.release("slow"), "admit owner");
  EXPECT_EQ(world.submit(workload("small", "c").cpu("1")), "admit small");
}

TEST(Preemption, ASecondPreemptorWaitsForTheFirstInsteadOfSharingItsVictim) {
  World world({queue("a").cohort("lab").cpu("2").reclaims(), queue("b").cohort("lab").cpu("2").reclaims(),
               queue("c").cohort("lab").cpu("0")});
  world.submit(workload("first", "c").cpu("2"));
  world.submit(workload("second", "c").cpu("2"));
  world.set_hints("second", {.eviction_cost = EvictionCost::unreachable});
  EXPECT_EQ(world.submit(workload("x", "a").cpu("2")), "evict first for x (InCohortReclamation)");
  world.set_hints("second", {});
  EXPECT_EQ(world.submit(workload("y", "b").cpu("2")), "");
  EXPECT_EQ(world.release("first"), "admit x, evict second for y (InCohortReclamation)");
  EXPECT_EQ(world.release("second"), "admit y");
}

TEST(Preemption, NobodyIsAdmittedToQuotaThatAVictimStillHolds) {
  World world({queue("a").cohort("lab").cpu("9").preempts(), queue("b").cohort("lab").cpu("0"),
               queue("c").cohort("lab").cpu("0")});
  world.submit(workload("victim", "a").cpu("7"));
  world.add(workload("high", "a").cpu("3").priority(5));
  world.add(workload("first", "b").cpu("2"));
  EXPECT_EQ(world.submit(workload("second", "c").cpu("2")), "evict victim for high (InClusterQueue), admit first");
  EXPECT_EQ(world.release("victim"), "admit high, admit second");
}

TEST(Preemption, OneOfManyEqualVictimsIsEvictedOnce) {
  World world({queue("a").cpu("5").preempts()});
  for (const std::string name : {"1", "2", "3", "4", "5"}) world.submit(workload(name, "a").cpu("1"));
  EXPECT_EQ(world.submit(workload("high", "a").cpu("1").priority(5)), "evict 5 for high (InClusterQueue)");
  EXPECT_EQ(world.submit(workload("noise", "a").cpu("1")), "");
  EXPECT_EQ(world.release("5"), "admit high");
}

TEST(Preemption, AnOwnerReclaimsFromAnotherBranch) {
  World world({queue("a").cohort("left").cpu("4").reclaims(), queue("b").cohort("right").cpu("0")});
  for (const std::string name : {"left", "right"})
    world.engine.apply(api::Cohort{.metadata = {.name = name}, .spec = {"root"}});
  world.submit(workload("guest", "b").cpu("4").priority(100));
  EXPECT_EQ(world.submit(workload("owner", "a").cpu("4")), "evict guest for owner (InCohortReclamation)");
}

TEST(Preemption, AWorkloadThatCanNeverFitDoesNotSpoilAReclaim) {
  World world({queue("a").cohort("lab").cpu("5").reclaims(), queue("b").cohort("lab").cpu("0")});
  for (const char* name : {"x", "y"}) world.submit(workload(name, "b").cpu("1"));
  EXPECT_EQ(world.submit(workload("huge", "a").cpu("7")), "");
  EXPECT_EQ(world.submit(workload("whole", "a").cpu("5")),
            "evict y for whole (InCohortReclamation), evict x for whole (InCohortReclamation)");
  EXPECT_EQ(world.release("x"), "");
  EXPECT_EQ(world.submit(workload("x-again", "b").cpu("1")), "");
  EXPECT_EQ(world.release("y"), "admit whole");
}

TEST(Preemption, FreesAsManyPodsAsThePreemptorNeeds) {
  World world({queue("a").quota("pods", "3").preempts()});
  for (const std::string name : {"1", "2", "3"}) world.submit(workload(name, "a"));
  EXPECT_EQ(world.submit(workload("high", "a").pods(2).priority(5)),
            "evict 3 for high (InClusterQueue), evict 2 for high (InClusterQueue)");
}

TEST(Preemption, ABorrowedResourceDoesNotHideOneThatLacksRoom) {
  QueueBuilder a = queue("a").cohort("lab").preempts();
  a.object.spec.resource_groups = {{{"cpu", "gpu"}, {{"default", {{"cpu", quantity("2")}, {"gpu", quantity("0")}}}}}};
  a.object.spec.flavor_fungibility.preference = api::FlavorFungibilityPreference::preemption_over_borrowing;
  World world({a, queue("b").cohort("lab").quota("gpu", "1")});
  world.submit(workload("low", "a").cpu("2"));
  EXPECT_EQ(world.submit(workload("high", "a").cpu("2").needs("gpu", "1").priority(5)),
            "evict low for high (InClusterQueue)");
}

TEST(Stances, OneThatAsksKeepsItsTurnAndEvictsOnlyWhenAllowed) {
  World world({queue("a").cpu("4").preempts()});
  world.submit(workload("low", "a").cpu("3").pods(1));
  const SchedulingHints asks{.preempting = Preempting::asks_and_waits};
  EXPECT_EQ(world.submit(workload("high", "a").cpu("4").priority(5), asks), "high asks");
  EXPECT_EQ(world.submit(workload("small", "a").cpu("1")), "");
  EXPECT_EQ(world.engine.state(world.ids["high"]), State::asking);
  EXPECT_FALSE(world.engine.victims(world.ids["high"], "").at(0).is_free);
  EXPECT_EQ(world.set_hints("low", {.eviction_cost = EvictionCost::idle}), "high asks");
  EXPECT_EQ(world.set_hints("low", {.eviction_cost = EvictionCost::unreachable}), "admit small");
  EXPECT_EQ(world.engine.state(world.ids["high"]), State::waiting);
  EXPECT_EQ(world.set_hints("low", {}), "high asks");
  EXPECT_EQ(world.set_hints("high", {}), "evict small for high (InClusterQueue), evict low for high (InClusterQueue)");
}

TEST(Stances, OneThatYieldsIsParkedAlone) {
  World world({queue("a").cpu("4").preempts()});
  world.submit(workload("low", "a").cpu("3"));
  EXPECT_EQ(world.submit(workload("high", "a").cpu("3").priority(5), {.preempting = Preempting::asks_and_yields}),
            "high asks");
  EXPECT_EQ(world.submit(workload("small", "a").cpu("1").priority(5)), "admit small");
  EXPECT_EQ(world.finish("small"), "");
  EXPECT_EQ(world.submit(workload("twin", "a").cpu("3").priority(5)), "evict low for twin (InClusterQueue)");
  EXPECT_EQ(world.engine.state(world.ids["high"]), State::asking);
  EXPECT_EQ(world.release("low"), "admit twin");
  EXPECT_EQ(world.engine.state(world.ids["high"]), State::waiting);
}

TEST(Stances, IdleVictimsGoFirstAndThePreferredPlaceBreaksTies) {
  World world({queue("a").cpu("3").preempts()});
  world.submit(workload("east", "a").cpu("1"), {.place = "east"});
  world.submit(workload("west", "a").cpu("1"), {.place = "west"});
  world.submit(workload("idle", "a").cpu("1").priority(1), {.eviction_cost = EvictionCost::idle});
  EXPECT_EQ(world.submit(workload("high", "a").cpu("2").priority(5), {.preferred_place = "east"}),
            "evict idle for high (InClusterQueue), evict east for high (InClusterQueue)");
}

TEST(Stances, NothingThatRunsIsEvictedForQuotaThatIsHeldProvisionally) {
  World world({queue("a").cpu("4").preempts()});
  world.submit(workload("low", "a").cpu("2"));
  world.submit(workload("offer", "a").cpu("2").priority(9), {.eviction_cost = EvictionCost::provisional});
  EXPECT_EQ(world.submit(workload("local", "a").cpu("2").priority(5)), "evict offer for local (Provisional)");
  EXPECT_EQ(world.submit(workload("noise", "a").cpu("4")), "");
  world.engine.set_hints(world.ids["offer"],
                         {.preempting = Preempting::asks_and_waits, .eviction_cost = EvictionCost::provisional});
  EXPECT_EQ(world.release("offer"), "admit local, offer asks");
}

TEST(FairSharing, EvensOutSharesByWeightAndSparesWhoeverIsWithinNominal) {
  World world({queue("light").cohort("lab").quota("memory", "0").weight("0").reclaims(),
               queue("heavy").cohort("lab").quota("memory", "0").weight("1000000").reclaims(),
               queue("owner").cohort("lab").quota("memory", "4Ti")},
              {.fair_sharing = api::FairSharingOptions{}});
  world.submit(workload("own", "owner").needs("memory", "2Ti"));
  world.submit(workload("weightless", "light").needs("memory", "2Ti").priority(9));
  EXPECT_EQ(world.status("light").fair_sharing->weighted_share, std::numeric_limits<std::int64_t>::max());
  EXPECT_EQ(world.submit(workload("huge", "heavy").needs("memory", "4Ti")), "");
  EXPECT_EQ(world.submit(workload("half", "heavy").needs("memory", "2Ti")),
            "evict weightless for half (InCohortFairSharing)");
  EXPECT_EQ(world.release("weightless"), "admit half");
  EXPECT_EQ(world.status("heavy").fair_sharing->weighted_share, 1);
  EXPECT_EQ(world.status("owner").fair_sharing->weighted_share, 0);
}

class UsageOrder : public testing::Test {
 protected:
  UsageOrder() {
    QueueBuilder shared = queue("shared").cpu("4").preempts();
    shared.object.spec.admission_scope = {api::AdmissionMode::usage_based_admission_fair_sharing};
    world.apply(shared);
    for (const std::string name : {"ann", "bob"}) world.engine.apply(local_queue(name));
  }

  static api::LocalQueue local_queue(const std::string& name) {
    return {{.name = name, .namespace_ = "team"}, {"shared"}};
  }

  std::string consumed(const std::string& name) {
    api::LocalQueueStatus status;
    world.engine.fill("team", name, status);
    return status.fair_sharing.value().admission_fair_sharing_status.value().consumed_resources["cpu"].str();
  }

  void pass(Duration time) {
    world.now += time;
    world.schedule();
  }

  World world{{}, {.admission_fair_sharing = api::AdmissionFairSharing{1h, 1h}}};
};

TEST_F(UsageOrder, ABurstDoesNotKeepOthersOut) {
  for (const std::string name : {"a1", "a2", "a3", "a4"}) world.add(workload(name, "ann").cpu("1"));
  for (const std::string name : {"b1", "b2"}) world.add(workload(name, "bob").cpu("1"));
  EXPECT_EQ(world.schedule(), "admit a1, admit b1, admit a2, admit b2");
}

TEST_F(UsageOrder, UsageHalvesEachHalfLifeAndOutranksPriority) {
  EXPECT_EQ(world.engine.next_wake(), std::nullopt);
  world.submit(workload("first", "ann").cpu("4").priority(9));
  EXPECT_EQ(consumed("ann"), "2");
  EXPECT_EQ(world.engine.next_wake(), world.now + 1h);
  pass(1h);
  EXPECT_EQ(consumed("ann"), "3");
  world.add(workload("again", "ann").cpu("4").priority(1));
  world.add(workload("other", "bob").cpu("4").priority(1));
  world.add(workload("urgent", "ann").cpu("4").priority(2));
  world.engine.remove(world.ids["first"]);
  EXPECT_EQ(world.schedule(), "admit other, evict other for urgent (InClusterQueue)");
  pass(1h);
  EXPECT_EQ(consumed("ann"), "1500m");
}

TEST_F(UsageOrder, UsageIsRecordedWhereItOrdersNothing) {
  world.apply(queue("plain").cpu("4"));
  pass(1h);
  api::LocalQueueStatus idle;
  world.engine.fill("team", "plain", idle);
  EXPECT_EQ(idle.fair_sharing.value().admission_fair_sharing_status.value().consumed_resources,
            (api::ResourceList{{"cpu", quantity("0")}}));
  world.submit(workload("w", "plain").cpu("4"));
  EXPECT_EQ(world.engine.next_wake(), world.now + 1h);
  pass(1h);
  EXPECT_EQ(consumed("plain"), "2");
}

TEST_F(UsageOrder, AReservationCountsOnlyWithItsGate) {
  for (const bool counts : {false, true}) {
    World other({queue("plain").cpu("4")},
                {.admission_fair_sharing = api::AdmissionFairSharing{1h, 1h},
                 .feature_gates = {{"AdmissionFairSharingAnchorAtQuotaReservation", counts}}});
    other.submit(workload("w", "plain").cpu("4"), {.is_admitted = false});
    other.now += 1h;
    other.schedule();
    api::LocalQueueStatus status;
    other.engine.fill("team", "plain", status);
    EXPECT_EQ(status.fair_sharing.value().admission_fair_sharing_status.value().consumed_resources["cpu"].str(),
              counts ? "2" : "0");
  }
}

TEST_F(UsageOrder, VictimsComeFromTheHeaviestUserFirst) {
  world.submit(workload("heavy", "ann").cpu("3").priority(2));
  world.submit(workload("light", "bob").cpu("1").priority(1));
  EXPECT_EQ(world.submit(workload("high", "bob").cpu("1").priority(5)), "evict heavy for high (InClusterQueue)");
}

TEST_F(UsageOrder, StoredUsageAndWeightsCount) {
  for (const auto& [name, usage, weight] : {std::tuple("ann", "6", "4"), std::tuple("bob", "2", "1")}) {
    api::LocalQueue stored = local_queue(name);
    stored.spec.fair_sharing.weight = quantity(weight);
    stored.status.fair_sharing = {.admission_fair_sharing_status = {{{{"cpu", quantity(usage)}}, world.now}}};
    world.engine.apply(stored);
  }
  world.add(workload("b", "bob").cpu("4"));
  EXPECT_EQ(world.submit(workload("a", "ann").cpu("4"), {.is_admitted = false}), "admit a");
  world.finish("a");
  EXPECT_EQ(consumed("ann"), "6");
}

class Topology : public testing::Test {
 protected:
  Topology() {
    world.engine.apply(api::Topology{{.name = "site"}, {{{"rack"}, {"kubernetes.io/hostname"}}}});
    world.engine.apply(api::ResourceFlavor{.metadata = {.name = "default"}, .spec = {.topology_name = "site"}});
    for (const api::Node& one :
         {node("a1", "a", "4"), node("a2", "a", "4"), node("b1", "b", "3"), node("b2", "b", "2")}) {
      world.engine.apply(one);
    }
  }

  World world{{queue("q").cpu("100").preempts()}};
};

TEST_F(Topology, PlacesEachKindOfRequest) {
  const std::string host = "kubernetes.io/hostname";
  const struct {
    api::PodSetTopologyRequest request;
    int pods;
    std::string want;
  } cases[] = {
      {{.required = "rack"}, 5, "b1:3 b2:2"},
      {{.required = "rack"}, 6, "a1:4 a2:2"},
      {{.preferred = "rack"}, 10, "a1:4 a2:4 b2:2"},
      {{.unconstrained = true}, 3, "b1:3"},
      {{.unconstrained = true}, 6, "a1:1 b1:3 b2:2"},
      {{.required = "rack", .pod_set_slice_required_topology = host, .pod_set_slice_size = 3}, 6, "a1:3 a2:3"},
      {{.required = "rack", .pod_set_slice_required_topology = host, .pod_set_slice_size = 3}, 5, "b1:3 b2:2"},
      {{.required = "rack", .pod_set_slice_required_topology = host, .pod_set_slice_size = 3}, 7, "a2:3 a1:4"},
      {{.podset_slice_required_topology_constraints = {{"rack", 4}, {host, 2}}}, 4, "b1:2 b2:2"},
  };
  for (const auto& [request, pods, want] : cases) {
    ASSERT_EQ(world.submit(workload("w", "q").cpu("1").pods(pods).topology(request)), "admit w") << want;
    EXPECT_EQ(world.seats("w"), want);
    world.finish("w");
  }
}

TEST_F(Topology, KeepsALeaderWithItsWorkers) {
  const api::PodSetTopologyRequest together{.required = "rack", .pod_set_group_name = "job"};
  world.submit(
      workload("w", "q").cpu("2").topology(together).and_pod_set("workers").cpu("1").pods(4).topology(together));
  EXPECT_EQ(world.seats("w", 0), "a1:1");
  EXPECT_EQ(world.seats("w", 1), "a1:2 a2:2");
}

TEST(TopologyWithOptions, WithItsGateALeaderGoesWhereItsOwnSelectorLetsIt) {
  for (const auto& [is_on, seat] : {std::pair(true, "a2:1"), {false, "a1:1"}}) {
    World world({queue("q").cpu("100")}, {.feature_gates = {{"TASLeaderPodSetFeasibility", is_on}}});
    world.engine.apply(api::Topology{{.name = "site"}, {{{"rack"}, {"kubernetes.io/hostname"}}}});
    world.engine.apply(api::ResourceFlavor{.metadata = {.name = "default"}, .spec = {.topology_name = "site"}});
    for (const api::Node& one : {node("a1", "a", "4"), node("a2", "a", "4")}) world.engine.apply(one);
    const api::PodSetTopologyRequest together{.required = "rack", .pod_set_group_name = "job"};
    WorkloadBuilder job = workload("w", "q").cpu("1").topology(together);
    job.pod().node_selector = {{"kubernetes.io/hostname", "a2"}};
    ASSERT_EQ(world.submit(job.and_pod_set("workers").cpu("1").pods(2).topology(together)), "admit w");
    EXPECT_EQ(world.seats("w", 0), seat);
  }
}

TEST_F(Topology, ALeadersWorkersMayComeInSlices) {
  api::PodSetTopologyRequest request{.required = "rack", .pod_set_group_name = "job"};
  WorkloadBuilder job = workload("w", "q").cpu("1").topology(request);
  request.pod_set_slice_required_topology = "kubernetes.io/hostname";
  request.pod_set_slice_size = 3;
  ASSERT_EQ(world.submit(job.and_pod_set("workers").cpu("1").pods(6).topology(request)), "admit w");
  EXPECT_EQ(world.seats("w", 1), "a1:3 a2:3");
}

TEST_F(Topology, MayComeAfterAJobHasLookedAtItsFlavor) {
  world.engine.remove(api::ObjectKey{&api::kinds::topology, "", "site"});
  EXPECT_EQ(world.submit(workload("w", "q").cpu("1").topology({.required = "rack"})), "");
  EXPECT_NE(current_text(world.explain("w")), "");
  world.engine.apply(api::Topology{{.name = "site"}, {{{"rack"}}}});
  EXPECT_EQ(world.schedule(), "admit w");
}

TEST(TopologyWithOptions, GoesWithAQuotaThatComesFromATransformation) {
  api::Configuration configuration;
  configuration.resources.transformations = {{.input = "cpu", .outputs = {{"credits", quantity("1")}}}};
  World world({queue("q").cpu("4", "racked").quota("credits", "4")}, configuration);
  world.engine.apply(api::Topology{{.name = "site"}, {{{"rack"}}}});
  world.engine.apply(api::ResourceFlavor{.metadata = {.name = "racked"}, .spec = {.topology_name = "site"}});
  world.engine.apply(node("a1", "a", "4"));
  ASSERT_EQ(world.submit(workload("w", "q").cpu("1").topology({.required = "rack"})), "admit w");
  EXPECT_EQ(world.given("w").flavors, (api::StringMap{{"cpu", "racked"}, {"credits", "default"}}));
  EXPECT_EQ(world.seats("w"), "a:1");
}

TEST(TopologyWithOptions, AFlavorWithoutOnePlacesNobodyThoughItGivesOnlyWhatATransformationMakes) {
  api::Configuration configuration;
  configuration.resources.transformations = {{.input = "cpu",
                                              .strategy = api::ResourceTransformationStrategy::replace,
                                              .outputs = {{"credits", quantity("1")}}}};
  World world({queue("q").quota("credits", "4")}, configuration);
  EXPECT_EQ(world.submit(workload("w", "q").cpu("1").topology({.required = "rack"})), "");
}

TEST(TopologyWithOptions, WithItsGateAPodMustFitOneNodeOfItsRack) {
  World world({queue("q").cpu("100")}, {.feature_gates = {{"TASNodeFeasibilityForAllLevels", true}}});
  world.engine.apply(api::Topology{{.name = "site"}, {{{"rack"}}}});
  world.engine.apply(api::ResourceFlavor{.metadata = {.name = "default"}, .spec = {.topology_name = "site"}});
  for (const api::Node& one : {node("a1", "a", "2"), node("a2", "a", "2"), node("b1", "b", "8")})
    world.engine.apply(one);
  ASSERT_EQ(world.submit(workload("wide", "q").cpu("3").topology({.required = "rack"})), "admit wide");
  EXPECT_EQ(world.seats("wide"), "b:1");
  WorkloadBuilder picky = workload("picky", "q").cpu("1").pods(3).topology({.required = "rack"});
  picky.pod().node_selector = {{"kubernetes.io/hostname", "a1"}};
  EXPECT_EQ(world.submit(picky), "");
}

TEST_F(Topology, TheShortLastSliceStaysWholeToo) {
  const api::PodSetTopologyRequest threes{
      .required = "rack", .pod_set_slice_required_topology = "kubernetes.io/hostname", .pod_set_slice_size = 3};
  EXPECT_EQ(world.submit(workload("w", "q").cpu("1").pods(8).topology(threes)), "");
  world.engine.apply(node("a3", "a", "2"));
  ASSERT_EQ(world.schedule(), "admit w");
  EXPECT_EQ(world.seats("w"), "a1:3 a2:3 a3:2");
}

TEST_F(Topology, AGroupMovesOnToTheNextFlavorThoughItsFirstPodSetLacksAResource) {
  for (const std::string rack : {"a", "b"}) {
    world.engine.apply(api::ResourceFlavor{.metadata = {.name = rack},
                                           .spec = {.node_labels = {{"rack", rack}}, .topology_name = "site"}});
  }
  world.apply(queue("q").cpu("100", "b").cpu("100", "a"));
  const api::PodSetTopologyRequest together{.required = "rack", .pod_set_group_name = "job"};
  ASSERT_EQ(
      world.submit(workload("w", "q").topology(together).and_pod_set("workers").cpu("4").pods(2).topology(together)),
      "admit w");
  EXPECT_EQ(world.given("w", 1).flavors["cpu"], "a");
  EXPECT_EQ(world.seats("w", 1), "a1:1 a2:1");
}

TEST_F(Topology, FollowsPodsAndNodes) {
  api::Pod pod{.metadata = {.name = "daemon"}, .spec = workload("", "").cpu("1").pod()};
  pod.spec.node_name = "a1";
  world.engine.apply(pod);
  EXPECT_EQ(world.submit(workload("w", "q").cpu("1").pods(8).topology({.required = "rack"})), "");
  EXPECT_EQ(
      current_text(world.explain("w")),
      "the nodes of flavor default have no room for the 8 pods of main within one rack, even with no workload on them");
  pod.status.phase = "Succeeded";
  world.engine.apply(pod);
  EXPECT_EQ(world.schedule(), "admit w");
  EXPECT_EQ(world.submit(workload("next", "q").cpu("1").pods(6).topology({.required = "rack"})), "");
  world.engine.apply(node("b3", "b", "1"));
  EXPECT_EQ(world.schedule(), "admit next");
}

TEST_F(Topology, EvictsOnlyWhoIsInTheWayAndKnowsBookedSeats) {
  world.submit(workload("on-a", "q").cpu("4").topology({.required = "rack"}));
  world.submit(workload("on-b", "q").cpu("1").pods(5).topology({.required = "rack"}));
  world.engine.book(world.ids["on-a"], world.admissions["on-a"], world.now);
  EXPECT_FALSE(world.engine.has_room(world.ids["on-b"], world.admissions["on-a"]));
  EXPECT_EQ(world.submit(workload("high", "q").cpu("4").pods(2).priority(5).topology({.required = "rack"})),
            "evict on-a for high (InClusterQueue)");
  EXPECT_EQ(world.release("on-a"), "admit high");
}

TEST_F(Topology, CanBeLeftToAnotherCluster) {
  world.engine.set_placement_delayed("q", true);
  EXPECT_EQ(world.submit(workload("w", "q").cpu("50").topology({.required = "rack"})), "admit w");
  EXPECT_EQ(world.given("w").delayed_topology_request, api::DelayedTopologyRequestState::pending);
  EXPECT_EQ(world.given("w").topology_assignment, std::nullopt);
}

}  // namespace
}  // namespace berth::admission
