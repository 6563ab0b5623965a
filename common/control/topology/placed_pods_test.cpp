#include "common/control/topology/placed_pods.h"

#include <gmock/gmock.h>

#include "common/admission/model/topology_assignment.h"
#include "common/api/names.h"

namespace berth::control {
namespace {

/// The pod set `main` has two places on n1 and two on n2.
class Ranks : public testing::Test {
 protected:
  Ranks() { add_pod_set("main", {{{"n1"}, 2}, {{"n2"}, 2}}, 4); }

  void add_pod_set(const std::string& name, const std::vector<admission::DomainCount>& domains, int count) {
    workload.spec.pod_sets.push_back({.name = name, .topology_request = {{.pod_index_label = "index"}}});
    admission.pod_set_assignments.push_back(
        {.name = name, .count = count, .topology_assignment = admission::compact({host}, domains)});
  }
  api::PodSetTopologyRequest& request(std::size_t pod_set = 0) {
    return workload.spec.pod_sets.at(pod_set).topology_request.value();
  }
  PlacedPod& add(const std::string& name, const std::string& index, const std::string& pod_set = "main") {
    return pods[name] = {.labels = {{std::string(api::labels::podset), pod_set}, {"index", index}}, .is_gated = true};
  }
  /// Such as "a:n1 b:n2", by name.
  std::string choice(const std::set<std::string>& closed = {}) {
    std::set<std::string> parts;
    for (const Ungating& one : choose_domains(workload, admission, pods, closed))
      parts.insert(one.pod + ":" + one.node_selector.at(host));
    return fmt::format("{}", fmt::join(parts, " "));
  }

  const std::string host{api::labels::hostname};
  api::Workload workload;
  api::Admission admission;
  PlacedPods pods;
};

TEST_F(Ranks, SubGroupsFollowEachOther) {
  request().sub_group_index_label = "group";
  request().sub_group_count = 2;
  add("a", "0").labels["group"] = "1";
  add("b", "1").labels["group"] = "0";
  EXPECT_EQ(choice(), "a:n2 b:n1");
  request().sub_group_count = 0;
  EXPECT_EQ(choice(), "a:n1 b:n1");
}

TEST_F(Ranks, TheOffsetAnnotationShiftsThem) {
  add("a", "2").index_offset = "1";
  add("b", "3").index_offset = "1";
  EXPECT_EQ(choice(), "a:n1 b:n2");
}

TEST_F(Ranks, AGroupsWorkersCountOnFromItsLeaderOrFromZero) {
  add_pod_set("leader", {{{"n0"}, 1}}, 1);
  request(0).pod_set_group_name = request(1).pod_set_group_name = "group";
  add("leader", "0", "leader");
  add("a", "2");
  add("b", "3");
  EXPECT_EQ(choice(), "a:n1 b:n2 leader:n0");
  add("c", "0");
  EXPECT_EQ(choice(), "a:n2 b:n2 c:n1 leader:n0");
}

TEST_F(Ranks, PodsWithoutAUsableRankTakeWhatIsLeft) {
  add("a", "seven");
  add("b", "9");
  add("c", "-1");
  add("d", "0");
  add("e", "1");
  EXPECT_EQ(choice(), "a:n2 b:n2 d:n1 e:n1");
}

TEST_F(Ranks, PodsThatRunOrAreBeingLetGoKeepTheirPlaces) {
  PlacedPod& running = add("a", "3");
  running.is_gated = false;
  running.node_selector = {{host, "n1"}};
  add("b", "2").promised = {{host, "n1"}};
  add("c", "0");
  add("d", "1").is_deleting = true;
  EXPECT_EQ(choice(), "c:n2");
}

TEST_F(Ranks, APodWaitsWhileTheNodeOfItsRankIsClosed) {
  add("a", "0");
  add("b", "none");
  EXPECT_EQ(choice({"n1"}), "b:n2");
}

}  // namespace
}  // namespace berth::control
