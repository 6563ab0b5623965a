// Room that is kept for waiting workloads, and quota that is lent meanwhile.

#include <gmock/gmock.h>

#include "common/admission/model/inquiries.h"
#include "common/admission/testing.h"

namespace berth::admission::fixtures {
namespace {

using namespace std::chrono_literals;

TEST(Credit, DoesNotShrinkIntoTheQuotaThatAPreemptorCountsOn) {
  World world({queue("team").cpu("7").preempts()});
  const api::ResourceList none_free = {{"cpu", quantity("0")}};
  world.submit(workload("victim", "team").cpu("1"), {.place = std::string("east")});
  world.submit(workload("debtor", "team").cpu("4").priority(9));
  ASSERT_TRUE(world.engine.set_credit(world.ids["debtor"], "east", none_free));
  EXPECT_EQ(world.submit(workload("urgent", "team").cpu("4").priority(9)), "evict victim for urgent (InClusterQueue)");
  // Its pods have left that cluster, so the debtor waits for nobody there.
  world.set_hints("victim", {});
  EXPECT_TRUE(world.engine.set_credit(world.ids["debtor"], "east", none_free));
  EXPECT_FALSE(world.engine.set_credit(world.ids["debtor"], "", {}));
  EXPECT_EQ(world.release("victim"), "admit urgent");
}

TEST(Credit, IsRepaidAsFarAsQuotaIsFree) {
  World world({queue("team").cpu("8")});
  world.submit(workload("there", "team").cpu("4"), {.place = std::string("east")});
  world.submit(workload("debtor", "team").cpu("4"));
  ASSERT_TRUE(world.engine.set_credit(world.ids["debtor"], "east", {{"cpu", quantity("1")}}));
  EXPECT_EQ(world.submit(workload("guest", "team").cpu("2")), "admit guest");
  world.engine.repay(world.ids["debtor"]);
  EXPECT_EQ(world.used("team"), "8");
  EXPECT_FALSE(world.engine.has_room(world.ids["debtor"], world.admissions["debtor"]));
  world.finish("guest");
  world.engine.repay(world.ids["debtor"]);
  EXPECT_EQ(world.used("team"), "8");
  EXPECT_TRUE(world.engine.has_room(world.ids["debtor"], world.admissions["debtor"]));
}

TEST(Plans, DoNotTakeTheQuotaOfAVictimThatWouldHaveEndedBeforeThem) {
  QueueBuilder team = queue("team").cpu("8").preempts();
  team.object.spec.backfill.emplace();
  World world({team});
  const auto limited_to = [](Duration limit) { return SchedulingHints{.timing = Timing{.limit = limit}}; };
  world.submit(workload("long", "team").cpu("6").priority(9), limited_to(2h));
  world.submit(workload("victim", "team").cpu("2"), limited_to(1h));
  EXPECT_EQ(world.submit(workload("gang", "team").cpu("8").priority(9), limited_to(1h)), "");
  ASSERT_TRUE(world.engine.plan_of(world.ids["gang"]));
  // It would run past the gang's start, so it can have no more than the gang will leave, whoever is evicted.
  EXPECT_EQ(world.submit(workload("middle", "team").cpu("2").priority(5), limited_to(3h)), "");
  EXPECT_EQ(world.submit(workload("brief", "team").cpu("2").priority(5), limited_to(30min)),
            "evict victim for brief (InClusterQueue)");
  EXPECT_EQ(world.release("victim"), "admit brief");
}

/// A queue with backfill whose jobs run on one other cluster, which has that many nodes of 8 CPUs free.
World world_with_openings(std::int64_t free_nodes) {
  QueueBuilder team = queue("team").cpu("1000").preempts();
  team.object.spec.backfill.emplace();
  World world({team});
  world.engine.set_placement_delayed("team", true);
  world.engine.set_places("team", {"east"});
  world.engine.set_openings("east", {{"default", "cpu", 1'000'000, 8000, {{.free = 8000, .nodes = free_nodes}}}});
  return world;
}

TEST(Openings, OnlySoManyJobsAtATimeAwaitAnAnswer) {
  World world = world_with_openings(100);
  for (int number = 0; number < 66; ++number) {
    WorkloadBuilder job = workload(std::to_string(number), "team").cpu("1");
    job.object.metadata.creation_timestamp = world.now;
    world.add(job, {.is_admitted = false});
  }
  world.schedule();
  EXPECT_EQ(world.used("team"), "64");
  EXPECT_EQ(world.set_hints("0", {.is_admitted = true}), "admit 64");
  EXPECT_EQ(world.engine.next_wake(), world.now + 10s);
  world.now += 10s;
  EXPECT_EQ(world.schedule(), "admit 65");
}

TEST(Openings, ARefusalStandsForJobsThatAskAtLeastAsMuch) {
  World world = world_with_openings(1);
  const auto submit = [&](const std::string& name, std::string_view cpu) {
    WorkloadBuilder job = workload(name, "team").cpu(cpu);
    job.object.metadata.creation_timestamp = world.now;
    return world.submit(job, {.is_admitted = false});
  };
  EXPECT_EQ(submit("refused", "4"), "admit refused");
  world.engine.refuse(world.ids["refused"], std::vector<std::string>{"east"});
  EXPECT_EQ(world.release("refused"), "");
  EXPECT_EQ(submit("larger", "5"), "");
  EXPECT_EQ(submit("smaller", "3"), "admit smaller");
}

TEST(Pace, AfterACostlyRoundWithPlansChangesAreTakenTogether) {
  QueueBuilder team = queue("team").cpu("8");
  team.object.spec.backfill.emplace();
  World world({team});
  world.submit(workload("holder", "team").cpu("8"));
  world.add(workload("gang", "team").cpu("4").pods(2));
  for (int number = 1; number <= 3000; ++number) world.add(workload("small", "team").cpu(fmt::format("{}m", number)));
  EXPECT_EQ(world.schedule(), "");
  EXPECT_EQ(world.finish("holder"), "");
  const Time wake = world.engine.next_wake().value();
  EXPECT_GT(wake, world.now);
  EXPECT_LE(wake, world.now + 500ms);
  world.now = wake;
  EXPECT_EQ(world.schedule(), "admit gang");
}

TEST(Pace, InAHurryTheFirstThatEachQueueCanStartMeetWhateverIsBeforeThem) {
  const auto backfills = [](QueueBuilder team) { return team.set(team.object.spec.backfill, api::Backfill{}); };
  World world({backfills(queue("deep").cpu("9").cohort("lab")), backfills(queue("flat").cpu("0").cohort("lab"))});
  world.submit(workload("holder", "deep").cpu("8"), {.timing = Timing{.limit = 1h}});
  world.submit(workload("leaver", "deep").cpu("1"));
  world.add(workload("gang", "deep").cpu("4").pods(2));
  const auto add = [&](const std::string& name, const std::string& team, int millicores) {
    WorkloadBuilder job = workload(name, team).cpu(fmt::format("{}m", millicores));
    job.object.metadata.creation_timestamp = world.now;
    world.add(job);
  };
  for (int number = 1; number <= 3000; ++number) add("large", "deep", 2000 + number);
  add("entitled", "deep", 1000);
  add("borrower", "flat", 1000);
  EXPECT_EQ(world.schedule(), "");
  EXPECT_EQ(world.finish("leaver"), "");
  world.now = world.engine.next_wake().value();
  EXPECT_EQ(world.schedule(), "admit entitled");
}

TEST(Inquiries, OnALargeFleetOneThatFoundNobodyToEvictWaitsBeforeItAsksAgain) {
  QueueBuilder team = queue("team").cpu("100").preempts();
  team.object.spec.backfill.emplace();
  World world({team});
  world.submit(workload("low", "team").cpu("1"));
  std::vector<std::string> places;
  for (int number = 0; number < 17; ++number)
    world.engine.set_openings(places.emplace_back(std::to_string(number)), {{"default", "cpu", 8000, 8000}});
  world.engine.set_placement_delayed("team", true);
  world.engine.set_places("team", places);
  EXPECT_EQ(world.submit(workload("high", "team").cpu("8").priority(1), {.is_admitted = false}), "admit high");
  world.engine.refuse(world.ids["high"], std::span(places).first(6));
  EXPECT_EQ(world.release("high"), "");
  EXPECT_EQ(world.submit(workload("other", "team").cpu("1").priority(1), {.is_admitted = false}), "admit other");
  EXPECT_EQ(world.engine.next_wake(), world.now + 30s);
  world.now += 30s;
  EXPECT_EQ(world.schedule(), "admit high");
}

TEST(Inquiries, TurnsThatComeFreeAgainAndAgainCauseOneRetryAtATime) {
  Calendar calendar{.now = Time(1h)};
  Queue team("team");
  team.spec.backfill.emplace();
  team.places = {"east"};
  LocalQueue door{.queue = &team};
  std::vector<Workload> askers(16);
  Inquiries inquiries(calendar);
  for (std::uint64_t sequence = 0; Workload & asker : askers) {
    asker = {.sequence = ++sequence, .state = State::asking, .local_queue = &door};
    inquiries.begin(asker);
  }
  askers.back().state = State::waiting;
  EXPECT_TRUE(inquiries.settle());
  inquiries.begin(askers.back());
  EXPECT_FALSE(inquiries.settle());
  EXPECT_EQ(calendar.next_lapse, calendar.now + 500ms);
}

TEST(Inquiries, OnlySoManyQueuesAtATimeAskWhetherEvictionsWouldMakeRoom) {
  World world({});
  std::string asked;
  for (int number = 0; number < 18; ++number) {
    const std::string name = std::to_string(number);
    QueueBuilder team = queue(name).cpu("1").preempts();
    team.object.spec.backfill.emplace();
    world.apply(team);
    world.submit(workload("low" + name, name).cpu("1"));
    world.engine.set_places(name, {"east"});
    asked += world.submit(workload(name, name).cpu("1").priority(1), {.preempting = Preempting::asks_and_waits});
  }
  EXPECT_THAT(asked, testing::EndsWith("14 asks15 asks"));
  EXPECT_THAT(world.finish("0"), testing::AnyOf("16 asks", "17 asks"));
  world.now += 30s;
  EXPECT_THAT(world.schedule(), testing::AnyOf("16 asks", "17 asks"));
}

}  // namespace
}  // namespace berth::admission::fixtures
