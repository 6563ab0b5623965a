#include "common/control/cluster_controller.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "common/control/testing.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;
using fixtures::created;

constexpr std::size_t backlog = 3000;
/// The few objects of the catalog are taken in beside the budgets.
constexpr std::uint64_t most_work = Intake::objects_per_step + ClusterController::entries_per_step + 10;

/// A controller that starts with a backlog, in a queue without quota.
class StepBudget : public testing::Test {
 protected:
  StepBudget() {
    for (const Change& change : fixtures::queue_with(0)) controller.on(change);
    for (std::size_t i = 0; i < backlog; ++i) {
      workloads.push_back(created(api::kinds::workload, std::to_string(i), fixtures::small_workload()));
      controller.on(workloads.back());
    }
    for (const Watch& watch : std::vector(model.watches.all())) controller.on(Listed{watch.kind});
  }

  /// Steps for five seconds. Gives the work done in all.
  std::uint64_t work_off() {
    const std::uint64_t at_first = controller.work_done();
    for (const Time end = now + 5s; now < end; now += 25ms) {
      const std::uint64_t before = controller.work_done();
      controller.step(now);
      ControllerEffects effects;
      controller.drain(effects);
      EXPECT_LE(controller.work_done() - before, most_work);
    }
    EXPECT_FALSE(controller.has_work_left());
    return controller.work_done() - at_first;
  }

  ClusterModel model{{}, "test", Role::on_worker};
  ClusterController controller{model};
  std::vector<Change> workloads;
  Time now{24h};
};

TEST_F(StepBudget, HoldsForAStart) {
  EXPECT_GE(work_off(), backlog);
  EXPECT_TRUE(model.startup.has_begun());
  EXPECT_EQ(std::ranges::count(model.workloads.all(), Phase::waiting, &WorkloadEntry::phase), backlog);
}

TEST_F(StepBudget, HoldsForANewLimitRange) {
  work_off();
  controller.on(created(api::kinds::limit_range, "limits",
                        R"({"spec": {"limits": [{"type": "Container", "max": {"cpu": "500m"}}]}})"_json));
  EXPECT_GE(work_off(), backlog);
  for (const WorkloadEntry* entry : model.workloads.all()) ASSERT_TRUE(entry->why_invalid());
}

TEST_F(StepBudget, HoldsForANewRuntimeClass) {
  work_off();
  controller.on(created(api::kinds::runtime_class, "sandbox", R"({"overhead": {"podFixed": {"cpu": "1"}}})"_json));
  EXPECT_GE(work_off(), backlog);
}

TEST_F(StepBudget, HoldsWhenAllWorkloadsAreDeletedAtOnce) {
  work_off();
  for (const Change& workload : workloads) {
    Change removal = created(api::kinds::workload, workload.key.name);
    removal.is_removal = true;
    controller.on(removal);
  }
  work_off();
  EXPECT_EQ(std::ranges::count(model.workloads.all(), Phase::waiting, &WorkloadEntry::phase), 0);
}

}  // namespace
}  // namespace berth::control
