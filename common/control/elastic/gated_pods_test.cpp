#include "common/control/elastic/gated_pods.h"

#include <gmock/gmock.h>

#include "common/api/names.h"
#include "common/control/testing.h"

namespace berth::control {
namespace {

using testing::ElementsAre;

class GatedPodsTest : public testing::Test {
 protected:
  void add(const std::string& name, int second, bool is_gated, const std::string& phase = "Pending") {
    Json pod = {{"status", {{"phase", phase}}}};
    make_at(pod, {"metadata", "creationTimestamp"}) = format_time(Time(std::chrono::seconds(second)));
    make_at(pod, {"metadata", "annotations", api::annotations::workload_slice_name}) = origin.second;
    make_at(pod, {"metadata", "labels", api::labels::podset}) = "main";
    if (is_gated) make_at(pod, {"spec", "schedulingGates"}) = {{{"name", api::scheduling_gates::elastic_job}}};
    const Change change = fixtures::created(api::kinds::pod, name, pod);
    cache.on(change);
    pods.notice(change.key);
  }
  std::vector<std::string> let_through(std::int32_t allowed) {
    pods.let_through(origin, {{"main", allowed}}, {});
    Effects effects;
    cache.drain(effects, {});
    std::vector<std::string> names;
    names.reserve(effects.writes.size());
    for (const Write& write : effects.writes) names.push_back(write.key.name);
    return names;
  }

  const GatedPods::Origin origin{"team", "job"};
  ObjectCache cache{"test"};
  GatedPods pods{cache};
};

TEST_F(GatedPodsTest, TheOldestGoFirstAndOnlyAsManyAsHaveQuota) {
  add("running", 1, false, "Running");
  add("a-young", 9, true);
  add("b-old", 2, true);
  EXPECT_THAT(let_through(2), ElementsAre("b-old"));
}

TEST_F(GatedPodsTest, APodCountsFromTheMomentThatItsWriteIsSent) {
  add("first", 1, true);
  add("second", 2, true);
  EXPECT_THAT(let_through(1), ElementsAre("first"));
  EXPECT_EQ(pods.in_use(origin).at("main"), 1);
  EXPECT_THAT(let_through(1), ElementsAre());
}

TEST_F(GatedPodsTest, APodThatHasEndedMakesRoom) {
  add("first", 1, false, "Running");
  add("second", 2, true);
  EXPECT_THAT(let_through(1), ElementsAre());
  add("first", 1, false, "Failed");
  EXPECT_THAT(let_through(1), ElementsAre("second"));
}

}  // namespace
}  // namespace berth::control
