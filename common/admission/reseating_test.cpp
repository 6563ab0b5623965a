#include <gmock/gmock.h>

#include "common/admission/testing.h"

namespace berth::admission {
namespace {

using namespace fixtures;

const std::string host = "kubernetes.io/hostname";

/// A node's rack is the first letter of its name. Each pod needs one CPU.
class Reseating : public testing::Test {
 protected:
  explicit Reseating(const api::Configuration& configuration = {})
      : world({queue("q").cpu("100").preempts()}, configuration) {
    world.engine.apply(api::Topology{{.name = "site"}, {{{"rack"}, {host}}}});
    world.engine.apply(api::ResourceFlavor{.metadata = {.name = "default"}, .spec = {.topology_name = "site"}});
  }

  void add_nodes(const std::map<std::string, int>& cpus) {
    for (const auto& [name, count] : cpus) world.engine.apply(node(name, name.substr(0, 1), std::to_string(count)));
  }
  std::string admit(int pods, const api::PodSetTopologyRequest& request) {
    EXPECT_EQ(world.submit(workload("w", "q").cpu("1").pods(pods).topology(request)), "admit w");
    return world.given("w").topology_assignment ? world.seats("w") : "later";
  }
  std::string book(const Result<api::Admission>& admission) {
    if (!admission) return admission.error().message;
    world.engine.book(world.ids["w"], world.admissions["w"] = *admission, world.now);
    return world.seats("w");
  }
  std::string second_pass(const std::vector<api::PodSetUpdate>& updates = {}) {
    return book(world.engine.place_delayed(world.ids["w"], world.admissions["w"], updates));
  }
  std::string replace(const std::string& name) {
    return book(world.engine.replace_host(world.ids["w"], world.admissions["w"], {}, name));
  }

  World world;
};

TEST_F(Reseating, AProvisionedFlavorReservesQuotaFirstAndFindsNodesLater) {
  world.engine.set_provisioned_flavors("q", {"default"});
  EXPECT_EQ(admit(3, {.required = "rack"}), "later");
  EXPECT_EQ(second_pass(), "the nodes of flavor default have no room for the 3 pods of main within one rack");
  add_nodes({{"a1", 3}, {"b1", 2}, {"b2", 2}});
  EXPECT_EQ(second_pass({{.name = "main", .node_selector = {{"rack", "b"}}}}), "b1:2 b2:1");
  EXPECT_EQ(world.given("w").delayed_topology_request, api::DelayedTopologyRequestState::ready);
  world.engine.set_provisioned_flavors("q", {});
  EXPECT_EQ(world.submit(workload("next", "q").cpu("1").pods(5).topology({.unconstrained = true})), "");
}

TEST_F(Reseating, TheSecondPassKeepsAGroupTogether) {
  world.engine.set_provisioned_flavors("q", {"default"});
  const api::PodSetTopologyRequest together{.required = "rack", .pod_set_group_name = "job"};
  world.submit(
      workload("w", "q").cpu("1").topology(together).and_pod_set("workers").cpu("1").pods(2).topology(together));
  add_nodes({{"a1", 2}, {"b1", 3}, {"c1", 1}});
  EXPECT_EQ(second_pass(), "b1:1");
  EXPECT_EQ(world.seats("w", 1), "b1:2");
}

TEST_F(Reseating, AReplacementStaysInTheRequiredDomainAndTakesTheLostNodesRanks) {
  add_nodes({{"a1", 2}, {"a2", 2}, {"b1", 2}});
  ASSERT_EQ(admit(4, {.required = "rack"}), "a1:2 a2:2");
  EXPECT_EQ(replace("a1"), "no suitable node has room for the pods that main had on a1");
  add_nodes({{"a3", 1}, {"a4", 1}});
  EXPECT_EQ(replace("a1"), "a3:1 a4:1 a2:2");
}

TEST_F(Reseating, APodSetThatLostItsOnlyNodeMayChangeDomain) {
  add_nodes({{"a1", 2}, {"a2", 0}, {"b1", 3}});
  ASSERT_EQ(admit(2, {.required = "rack"}), "a1:2");
  world.engine.remove({&api::kinds::node, "", "a1"});
  EXPECT_EQ(replace("a1"), "b1:2");
}

TEST_F(Reseating, APreferredDomainIsTriedFirst) {
  add_nodes({{"a1", 2}, {"a2", 2}});
  ASSERT_EQ(admit(4, {.preferred = "rack"}), "a1:2 a2:2");
  add_nodes({{"a3", 5}, {"b1", 2}});
  EXPECT_EQ(replace("a1"), "a3:2 a2:2");
  world.engine.remove({&api::kinds::node, "", "a1"});
  EXPECT_EQ(replace("a2"), "a3:4");
  world.engine.remove({&api::kinds::node, "", "a2"});
  add_nodes({{"c1", 2}});
  EXPECT_EQ(replace("a3"), "b1:2 c1:2");
}

TEST_F(Reseating, ABrokenSliceIsMendedInItsOwnDomainAndAWholeOneMayMove) {
  add_nodes({{"a1", 1}, {"a2", 1}, {"b1", 2}});
  ASSERT_EQ(admit(4, {.pod_set_slice_required_topology = "rack", .pod_set_slice_size = 2}), "a1:1 a2:1 b1:2");
  add_nodes({{"c1", 2}});
  EXPECT_THAT(replace("a1"), testing::HasSubstr("no suitable node"));
  EXPECT_THAT(replace("a2"), testing::HasSubstr("no suitable node"));
  EXPECT_EQ(replace("b1"), "a1:1 a2:1 c1:2");
  add_nodes({{"a3", 1}});
  EXPECT_EQ(replace("a2"), "a1:1 a3:1 c1:2");
}

TEST_F(Reseating, ALeaderIsReplacedBesideItsWorkers) {
  add_nodes({{"a1", 2}, {"a2", 2}});
  const api::PodSetTopologyRequest together{.required = "rack", .pod_set_group_name = "job"};
  world.submit(
      workload("w", "q").cpu("2").topology(together).and_pod_set("workers").cpu("1").pods(2).topology(together));
  ASSERT_EQ(world.seats("w"), "a1:1");
  add_nodes({{"a3", 9}, {"b1", 2}});
  EXPECT_EQ(replace("a1"), "a3:1");
  EXPECT_EQ(world.seats("w", 1), "a2:2");
}

TEST_F(Reseating, TheShortSliceGetsTheHighestRanks) {
  add_nodes({{"a1", 1}, {"a2", 1}, {"b1", 2}, {"b2", 2}});
  EXPECT_EQ(admit(6, {.pod_set_slice_required_topology = "rack", .pod_set_slice_size = 4}), "b1:2 b2:2 a1:1 a2:1");
}

class WithoutTheMixedProfile : public Reseating {
 protected:
  WithoutTheMixedProfile() : Reseating({.feature_gates = {{"TASProfileMixed", false}}}) {}
};

TEST_F(WithoutTheMixedProfile, UnconstrainedPodsFillTheRoomiestNodesFirst) {
  add_nodes({{"a1", 4}, {"a2", 1}, {"b1", 3}, {"b2", 2}});
  EXPECT_EQ(admit(6, {.unconstrained = true}), "a1:4 b2:2");
}

TEST(TopologyAssignment, WhatNamesShareIsWrittenOnce) {
  for (const std::vector<DomainCount>& domains :
       {std::vector<DomainCount>{{{"pool-1.zone"}, 1}, {{"pool-22.zone"}, 2}}, {{{"aa"}, 1}, {{"aaa"}, 1}}}) {
    EXPECT_EQ(expand(compact({host}, domains)), domains);
  }
  const std::vector<DomainCount> domains = {{{"pool-1.zone"}, 1}, {{"pool-2.zone"}, 1}};
  EXPECT_EQ(compact({host}, domains).slices.at(0).values_per_level.at(0).individual,
            (api::TopologyAssignmentSliceLevelIndividualValues{"pool-", ".zone", {"1", "2"}}));
}

}  // namespace
}  // namespace berth::admission
