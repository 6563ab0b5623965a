#include "common/copies/copy_state.h"

#include <gtest/gtest.h>

#include "common/jobs/batch_job.h"

namespace berth::agent {
namespace {

using protocol::Stage;

Json ended(const char* condition, const char* at) {
  return {{"conditions", {{{"type", condition}, {"status", "True"}, {"lastTransitionTime", at}}}}};
}

class CopyState : public testing::Test {
 protected:
  Stage see(const Json& status) {
    observe(copy,
            {*adapter, job, status, true, false, false, [] { return std::nullopt; }, [this] { return are_pods_gone; }});
    return copy.report.stage;
  }
  void delete_job() { make_at(job, {"metadata", "deletionTimestamp"}) = "2030-01-01T00:00:10Z"; }

  std::unique_ptr<const jobs::Adapter> adapter = jobs::make_batch_job();
  Copy copy = ordered_copy({.uid = "u"}, {.uid = "u"}, nullptr);
  Json job = Json::object();
  const Json running = {{"active", 1}};
  bool are_pods_gone = false;
};

TEST_F(CopyState, IsStoppedOnlyOnceItsPodsAreGoneAndKeepsItsFirstReason) {
  EXPECT_EQ(see(running), Stage::started);
  stop_copy(copy, {ReasonCode::preempted, "first"});
  stop_copy(copy, {ReasonCode::stopped, "second"});
  EXPECT_EQ(see(running), Stage::stopping);
  are_pods_gone = true;
  EXPECT_EQ(see(Json::object()), Stage::stopped);
  EXPECT_EQ(copy.report.message, "first");
}

TEST_F(CopyState, AFailureThatADeletionCausedIsNoResult) {
  delete_job();
  EXPECT_EQ(see(ended("Failed", "2030-01-01T00:00:11Z")), Stage::stopped);
  EXPECT_EQ(copy.report.message, "its copy was deleted");
}

TEST_F(CopyState, AFailureBeforeADeletionIsTheResult) {
  delete_job();
  EXPECT_EQ(see(ended("Failed", "2030-01-01T00:00:09Z")), Stage::finished);
}

TEST_F(CopyState, ASuccessWinsOverAStopAndOutlivesTheObjectUntilItIsReleased) {
  stop_copy(copy, {ReasonCode::preempted, ""});
  EXPECT_EQ(see(ended("Complete", "2030-01-01T00:00:11Z")), Stage::finished);
  EXPECT_EQ(copy.report.cause, "");
  EXPECT_FALSE(observe_absence(copy, false));
  copy.is_released = true;
  EXPECT_TRUE(observe_absence(copy, false));
}

}  // namespace
}  // namespace berth::agent
