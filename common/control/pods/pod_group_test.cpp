#include "common/control/pods/pod_group.h"

#include <gmock/gmock.h>

#include <deque>

namespace berth::control {
namespace {

using jobs::Outcome;

/// Of a group that is to have two pods.
class PodGroupTest : public testing::Test {
 protected:
  Member& add(const std::string& name, bool is_gated) {
    pods.push_back({.key = {&api::kinds::pod, "team", name}, .role = "main", .total = 2, .is_gated = is_gated});
    return *members.emplace_back(&pods.back());
  }
  PodGroup group() { return {members, pods.front(), model, true, {}}; }

  const Json model = Json::object();
  std::deque<Member> pods;
  std::vector<Member*> members;
};

TEST_F(PodGroupTest, IsQueuedOnlyWhenAllItsPodsAreThereAndAgree) {
  add("a", true);
  EXPECT_EQ(group().problem(), "its group has fewer pods than its total count");
  Member& second = add("b", true);
  EXPECT_EQ(group().problem(), "");
  second.queue = "other";
  EXPECT_EQ(group().problem(), "pods a and b differ in their queue");
}

TEST_F(PodGroupTest, PodsThatRunCountBeforeOlderOnesThatWait) {
  add("old", true);
  add("running", false);
  add("running-too", false);
  EXPECT_EQ(group().roles.at("main").count, 2);
  EXPECT_THAT(
      pods, testing::ElementsAre(testing::Field(&Member::is_counted, false), testing::Field(&Member::is_counted, true),
                                 testing::Field(&Member::is_counted, true)));
}

TEST_F(PodGroupTest, AFailedPodCanBeReplacedAndTheGroupThenSucceeds) {
  add("a", false).outcome = Outcome::succeeded;
  add("b", false).outcome = Outcome::failed;
  EXPECT_FALSE(group().status({}, false).contains("outcome"));
  add("c", false).outcome = Outcome::succeeded;
  EXPECT_EQ(group().status({}, false)["message"], "2 of 2 pods succeeded");
}

TEST_F(PodGroupTest, OneThatDoesNotRetryHasFailedUnlessAPodSucceeded) {
  for (const char* name : {"a", "b"}) add(name, false).outcome = Outcome::failed;
  pods.front().is_retriable = false;
  EXPECT_EQ(group().status({}, false)["outcome"], "Failed");
  pods.front().outcome = Outcome::succeeded;
  EXPECT_EQ(group().status({}, false)["outcome"], "Succeeded");
}

TEST_F(PodGroupTest, APodThatBerthStoppedHasNoResult) {
  for (const char* name : {"a", "b"}) add(name, false).outcome = Outcome::succeeded;
  pods.back().is_killed = true;
  EXPECT_TRUE(group().is_cut_short());
  EXPECT_FALSE(group().status({}, false).contains("outcome"));
}

}  // namespace
}  // namespace berth::control
