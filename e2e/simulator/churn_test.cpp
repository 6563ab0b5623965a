// A fleet, whose room is split among its workers, preempts about twice as often as one cluster. That must not grow.

#include <random>

#include "e2e/simulator/story.h"

namespace berth::simulator {
namespace {

/// One batch of jobs from teams that share a cohort fairly, on a fleet with as much room as they have quota.
class Batch : public Story {
 public:
  static constexpr int teams = 10;
  static constexpr int quota = 16;
  static constexpr int jobs = 200;

  std::int64_t preemptions_with(int workers) {
    configuration.fair_sharing = api::FairSharingOptions{
        {api::PreemptionStrategy::less_than_or_equal_to_final_share, api::PreemptionStrategy::less_than_initial_share}};
    make_fleet(workers);
    fleet->keeps_frames = false;
    const Json shared = R"({"cohortName": "all",
        "preemption": {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}})"_json;
    for (int team = 0; team < teams; ++team) {
      QueueSpec spec{.team = fmt::format("t{}", team), .more = shared};
      for (int number = workers; number >= 0; --number) {
        spec.quota = {{"a100", number == manager ? quota : quota / workers}};
        if (number == manager && workers > 0) spec.checks = {std::string(federation_check)};

        create_queue(api(number), spec);
      }
    }
    run();
    std::mt19937 random(1);
    const auto below = [&](unsigned bound) { return static_cast<int>(random() % bound); };
    for (int number = 0; number < jobs; ++number) {
      const JobSpec spec{.name = fmt::format("j{}", number),
                         .cpus = 1 + below(4),
                         .priority = below(4) == 0 ? "high" : "low",
                         .team = fmt::format("t{}", std::min(below(teams), below(teams))),
                         .run_time = 2s + below(6000) * 1ms};
      submit(spec, manager, 1ms);
      may_stop(spec.name);
    }
    world.run(1h, [&] {
      return std::ranges::all_of(fleet->runs(), [](const auto& one) { return one.end.has_value(); }) &&
             referee->unfinished_business().empty();
    });
    EXPECT_EQ(referee->unfinished_business(), "");
    TearDown();
    std::int64_t count = 0;
    for (const Json& one : api(manager).list(api::kinds::workload)) {
      for (const Json& evictions : array_at(one, {"status", "schedulingStats", "evictions"}))
        count += int_at(evictions, {"count"}).value_or(0);
    }
    return count;
  }

 private:
  void TestBody() override {}
};

TEST(Churn, AFleetPreemptsAtMostThreeTimesAsOftenAsOneCluster) {
  const std::int64_t alone = Batch().preemptions_with(0);
  ASSERT_GT(alone, 0);
  EXPECT_LE(Batch().preemptions_with(4), 3 * alone);
}

}  // namespace
}  // namespace berth::simulator
