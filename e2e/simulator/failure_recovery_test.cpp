#include "e2e/simulator/node_story.h"

namespace berth::simulator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

class FailureRecovery : public NodeStory {
 protected:
  void make_site(bool is_on) {
    configuration.feature_gates["FailureRecoveryPolicy"] = is_on;
    make_fleet(home());
    add_node("a1", 4);
    make_queues({.quota = {{"a100", 4}}});
  }

  void strand(const std::string& name, const std::string& is_safe, const std::vector<std::string>& finalizers = {}) {
    Json pod = manifest(api::kinds::pod, name, {{"nodeName", "a1.internal"}}, "team");
    make_at(pod, {"metadata", "annotations", api::annotations::safe_to_forcefully_delete}) = is_safe;
    (pod["metadata"]["finalizers"] = finalizers).push_back(silent_kubelet);
    expect_ok(here().create(pod));
    set_phase(name, "Running");
    expect_ok(here().remove(pod_key(name)));
  }
  void lose_node() { taint("a1", "node.kubernetes.io/unreachable", "NoExecute"); }
  bool exists(const std::string& pod) { return !here().get(pod_key(pod)).is_null(); }
};

INSTANTIATE_TEST_SUITE_P(, FailureRecovery, testing::Values(0, 1), NodeStory::name_of);

TEST_P(FailureRecovery, OnlyAPodThatIsMarkedSafeIsForcedOutAndOnlyAfterAMinute) {
  make_site(true);
  lose_node();
  strand("safe", "true");
  strand("unsafe", "false");
  run(58s);
  EXPECT_TRUE(exists("safe"));
  run(3s);
  EXPECT_FALSE(exists("safe"));
  EXPECT_TRUE(exists("unsafe"));
  EXPECT_THAT(events_here("KueueForcefullyDeleted"), ElementsAre(HasSubstr("a1.internal")));
}

TEST_P(FailureRecovery, APodOnAReachableNodeIsLeftUntilThatIsLost) {
  make_site(true);
  strand("safe", "true");
  expect_silence();
  EXPECT_TRUE(exists("safe"));
  lose_node();
  run(1s);
  EXPECT_FALSE(exists("safe"));
}

TEST_P(FailureRecovery, APodThatAFinalizerKeepsGetsOneConditionAndOneEvent) {
  make_site(true);
  lose_node();
  strand("kept", "true", {"example.com/keep"});
  run(2min);
  expect_ok(here().patch(pod_key("kept"), R"({"metadata": {"labels": {"touched": "yes"}}})"_json));
  restart(home());
  expect_silence();
  const Json pod = here().get(pod_key("kept"));
  EXPECT_EQ(string_at(pod, {"status", "phase"}), "Failed");
  EXPECT_TRUE(is(pod, "KueueFailureRecovery"));
  EXPECT_THAT(array_at(pod, {"status", "conditions"}), SizeIs(1));
  EXPECT_EQ(at(pod, {"metadata", "finalizers"}), R"(["example.com/keep"])"_json);
  EXPECT_THAT(events_here("KueueForcefullyDeleted"), SizeIs(1));
}

TEST_P(FailureRecovery, NeedsItsGate) {
  make_site(false);
  lose_node();
  strand("safe", "true");
  run(5min);
  EXPECT_TRUE(exists("safe"));
}

}  // namespace
}  // namespace berth::simulator
