#include <gtest/gtest.h>

#include <sstream>

#include "common/admission/testing.h"

namespace berth::admission {
namespace {

using namespace fixtures;

const std::string host = "kubernetes.io/hostname";

struct Case {
  /// Each as its block, its rack and its room, such as 11:8. They are called n1, n2 and so on.
  std::string nodes;
  std::string level;
  int pods = 0;
  std::string want;
  int slice = 0;
  /// The leader's size, and where it is to go.
  int leader = 0;
  std::string wanted_leader;
};

void expect_seats(const Case& c) {
  SCOPED_TRACE(c.nodes);
  World world({queue("q").cpu("1000")}, {.feature_gates = {{"TASBalancedPlacement", true}}});
  world.engine.apply(api::Topology{{.name = "site"}, {{{"block"}, {"rack"}, {host}}}});
  world.engine.apply(api::ResourceFlavor{.metadata = {.name = "default"}, .spec = {.topology_name = "site"}});
  std::stringstream words(c.nodes);
  int number = 0;
  for (std::string word; words >> word;) {
    api::Node one = node(fmt::format("n{}", ++number), word.substr(1, 1), word.substr(3));
    one.metadata.labels["block"] = word.substr(0, 1);
    world.engine.apply(one);
  }
  api::PodSetTopologyRequest request{.preferred = c.level};
  WorkloadBuilder job = workload("w", "q");
  if (c.leader > 0) {
    request.pod_set_group_name = "job";
    job.cpu(std::to_string(c.leader)).topology(request).and_pod_set("workers");
  }
  if (c.slice > 0)
    std::tie(request.pod_set_slice_required_topology, request.pod_set_slice_size) = std::pair(host, c.slice);
  ASSERT_EQ(world.submit(job.cpu("1").pods(c.pods).topology(request)), "admit w");
  EXPECT_EQ(world.seats("w", c.leader > 0 ? 1 : 0), c.want);
  if (c.leader > 0) EXPECT_EQ(world.seats("w"), c.wanted_leader);
}

// The answers are those of Kueue v0.19.2.
TEST(Balance, SpreadsEvenlyOverTheFewestAndTightestDomains) {
  const Case cases[] = {
      {"11:15 12:15", "rack", 25, "n1:13 n2:12"},
      {"11:15 11:13 11:10", "rack", 23, "n1:12 n2:11"},
      {"11:20 11:15 11:10", "rack", 25, "n2:15 n3:10", 5},
      {"11:20 11:10 22:15 22:15", "rack", 22, "n3:11 n4:11"},
      {"11:14 11:11 22:15 22:10", "rack", 25, "n1:14 n2:11"},
      {"11:15 12:15 13:15 13:15", "rack", 25, "n3:15 n4:10", 5},
      {"11:15 11:13 11:10 12:20 12:8", host, 22, "n2:12 n3:10", 2},
      {"11:20 11:8 12:15 12:13 12:10", host, 22, "n3:11 n4:11"},
      {"11:10 11:5 12:5 12:5 12:5", "rack", 15, "n3:5 n4:5 n5:5"},
      {"11:8 11:8 11:8 12:16 12:8", "rack", 24, "n1:8 n2:8 n3:8"},
      {"11:21 11:9 12:11 12:10 12:10", "rack", 23, "n1:12 n3:11"},
      {"11:5 11:5 12:5 12:5 23:10 23:4 23:4 23:4 24:5 25:5", "rack", 20, "n1:5 n2:5 n3:5 n4:5"},
      {"11:18 12:8 23:15 24:9 24:7", "block", 20, "n3:10 n4:8 n5:2", 2},
      {"11:20 11:15 11:12", "rack", 25, "n2:15 n3:10", 5, 1, "n3:1"},
      {"11:6 11:5", "rack", 10, "n1:5 n2:5", 0, 1, "n1:1"},
      {"11:7 11:5", "rack", 10, "n1:5 n2:5", 0, 1, "n1:1"},
  };
  for (const Case& c : cases) expect_seats(c);
}

TEST(Balance, AGangThatNoBlockHoldsIsStillPlaced) { expect_seats({"11:8 22:8", "rack", 12, "n1:8 n2:4"}); }

}  // namespace
}  // namespace berth::admission
