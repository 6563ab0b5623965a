// Far more jobs hold global quota than the workers have room for.

#include "e2e/simulator/story.h"
#include "hub/federation/hub.h"

namespace berth::simulator {
namespace {

using testing::HasSubstr;

class OfferBounds : public Story {
 protected:
  static std::string name_of(const std::string& prefix, int number) { return fmt::format("{}{:04}", prefix, number); }
  void flood(const std::string& prefix, int count, JobSpec spec = {}) {
    for (int number = 0; number < count; ++number) {
      spec.name = name_of(prefix, number);
      submit(spec, manager, 20ms);
    }
    run();
  }
  /// Those that wait on that worker.
  std::int64_t offers_on(int worker) {
    return int_at(api(worker).get(queue_key()), {"status", "pendingWorkloads"}).value_or(-1);
  }
  std::vector<std::string> started() const {
    std::vector<std::string> names;
    for (const simulator::Run& one : fleet->runs()) names.push_back(one.job);
    return names;
  }
  static Json with_long_selector(std::size_t bytes) {
    Json more;
    make_at(more, {"spec", "template", "spec", "tolerations"})
        .push_back({{"key", "pool"}, {"value", std::string(bytes, 'x')}});
    return more;
  }
};

TEST_F(OfferBounds, AWorkerHasFewOffersAndStillTakesTheJobsInOrder) {
  make_fleet(10'000, {5});
  flood("job", 300, {.cpus = 2});
  EXPECT_THAT(offers_on(1), testing::AllOf(testing::Gt(10), testing::Lt(20)));
  EXPECT_THAT(check("job0299", federation_check, "message"), HasSubstr("behind earlier jobs"));
  EXPECT_THAT(dump(ask_why("job0299")), HasSubstr("worker1"));
  submit({.name = "small"});
  EXPECT_EQ(where("small"), "worker1") << "it fits where none of those ahead does";
  submit({.name = "urgent", .cpus = 2, .priority = "high"});
  restart(manager);
  restart(1);
  EXPECT_LT(offers_on(1), 20);

  std::vector<std::string> wanted = {"job0000", "job0001", "small", "urgent"};
  for (int number = 2; number < 60; ++number) wanted.push_back(name_of("job", number));
  while (started().size() < wanted.size() && !HasFailure()) {
    const std::size_t before = started().size();
    finish(before == 3 ? "job0001" : started().back());
    ASSERT_EQ(started().size(), before + 1);
  }
  EXPECT_EQ(started(), wanted);
}

TEST_F(OfferBounds, RoomThatComesAtAStrokeGoesToTheHigherPriority) {
  make_fleet(10'000, {60});
  submit({.name = "whole", .cpus = 60});
  flood("low", 100, {.priority = "low"});
  flood("high", 100, {.cpus = 2, .priority = "high"});
  finish("whole");
  EXPECT_EQ(started().size(), 1 + 30);
  EXPECT_EQ(started().back().substr(0, 4), "high");
}

TEST_F(OfferBounds, AJobForAnotherFlavorDoesNotWaitBehindAFlood) {
  make_fleet(1);
  ASSERT_TRUE(api(manager).create(manifest(api::kinds::resource_flavor, "any", Json::object())).is_ok());
  create_queue(api(manager), {.quota = {{"any", 1000}}, .checks = {std::string(federation_check)}});
  create_queue(api(1), {.quota = {{"a100", 1}, {"h100", 1}}});
  run();
  flood("job", 100, {.flavor = "a100"});
  submit({.name = "other", .flavor = "h100"});
  EXPECT_EQ(where("other"), "worker1");
}

TEST_F(OfferBounds, JobsThatNoWorkerCanRunAreFewOffersAndAllRunOnceOneCan) {
  make_fleet(10'000, {1});
  flood("job", 100, {.cpus = 2, .run_time = 1s});
  EXPECT_LT(offers_on(1), 20);
  EXPECT_THAT(condition("job0099", "QuotaReserved", "message"),
              HasSubstr("No worker can run it. worker1: cannot run it"));
  Json queue = api(1).get(queue_key());
  queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = 20;
  ASSERT_TRUE(api(1).patch(queue_key(), {{"spec", queue["spec"]}}).is_ok());
  run(1min);
  EXPECT_EQ(started().size(), 100);
}

TEST_F(OfferBounds, AFullFleetCostsNothingWhileItIsStillAndLittleForEachEnd) {
  constexpr int workers = 20;
  make_fleet(10'000, std::vector(workers, 1));
  flood("job", 400);
  const auto work_in = [&](const auto& action) {
    const std::uint64_t before = fleet->hub().work_done();
    action();
    return fleet->hub().work_done() - before;
  };
  run(5min);
  EXPECT_EQ(work_in([&] { run(1min); }), 0);
  EXPECT_LT(work_in([&] { finish("job0000"); }), 380) << "the jobs that stand back are not looked at";
}

TEST_F(OfferBounds, OffersAndStartsGoOutAsTheLinkDrains) {
  constexpr int count = 50;
  make_fleet(count, {count});
  fleet->set_network(1, Network::deaf);
  for (int number = 0; number < count; ++number)
    submit({.name = name_of("job", number), .more = with_long_selector(100'000)}, manager, 20ms);
  const std::vector<std::string>& frames = fleet->cluster(1).frames_to;
  std::size_t bytes = 0;
  for (const std::string& frame : frames) bytes += frame.size();
  EXPECT_LT(bytes, 4'400'000);
  fleet->set_network(1, Network::sound);
  run(30s);
  EXPECT_EQ(started().size(), count);
}

class OfferBoundsUnderFaults : public OfferBounds, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(Seeds, OfferBoundsUnderFaults, testing::Range(0, 6));

TEST_P(OfferBoundsUnderFaults, EveryJobOfAVariedFloodRuns) {
  configuration.multi_kueue.worker_lost_timeout.reset();
  if (GetParam() % 3 > 0)
    configuration.multi_kueue.dispatcher_name =
        GetParam() % 3 == 1 ? api::dispatchers::all_at_once : api::dispatchers::incremental;
  for (int i = 0; i < GetParam() * 1000; ++i) std::ignore = world.percent(50);
  make_fleet(10'000, {4, 6}, GetParam() < 3 ? Json::object() : preempt_lower);
  fleet->keeps_frames = false;
  for (int number = 0; number < 200; ++number) {
    submit({.name = name_of("job", number),
            .pods = world.pick(1, 2),
            .cpus = world.pick(1, 4),
            .priority = world.percent(20) ? "high" : "low",
            .run_time = world.pick(1s, 10s)},
           manager, 20ms);
    may_stop(name_of("job", number));
  }
  for (int faults = 0; faults < 10; ++faults) {
    run(world.pick(1s, 20s));
    restart(world.pick(0, 2));
  }
  world.run(30min, [&] { return referee->unfinished_business().empty(); });
  for (const auto& [name, submission] : referee->submissions)
    EXPECT_EQ(is(job(name), "Complete"), submission.spec.pods * submission.spec.cpus <= 6) << name;
}

}  // namespace
}  // namespace berth::simulator
