// CapacityReservations, for a team and for maintenance.

#include <gmock/gmock.h>

#include "e2e/simulator/lab_story.h"
#include "hub/overview/calendar.h"

namespace berth::simulator {
namespace {

using testing::HasSubstr;

class Reservation : public LabStory {
 protected:
  void make_teams(const std::vector<std::string>& workers, int quota) {
    make_lab(workers);
    for (const char* team : {"team", "hero"}) add_team({.team = team, .quota = {{"a100", quota}}});
  }
  /// It begins in half an hour, and lasts for ten minutes.
  void reserve(const Json& more, const std::string& name = "run") {
    from = std::chrono::floor<std::chrono::seconds>(world.now() + 30min);
    const control::WriteResult result = api(manager).create(reservation_manifest(name, from, 10min, more));
    EXPECT_TRUE(result.is_ok()) << result.message;
    run(10s);
  }
  static Json for_hero(int cpus) {
    return {{"clusterQueue", "hero"}, {"resource", "cpu"}, {"amount", std::to_string(cpus)}};
  }
  Json status(const std::string& name = "run") {
    return api(manager).get({&api::kinds::capacity_reservation, "", name})["status"];
  }
  std::string verdict(const std::string& name = "run") {
    const Json met = status(name)["conditions"][0];
    return string_at(met, {"status"}) + ": " + string_at(met, {"message"});
  }
  void run_until(Time time) { run(time - world.now()); }

  Time from;
};

TEST_F(Reservation, ItsRoomIsUsedUntilItBeginsThenKeptAndThenGivenBack) {
  make_teams({"aa"}, 16);
  reserve(for_hero(16));
  EXPECT_THAT(verdict(), HasSubstr("True"));
  start({.name = "long", .cpus = 4, .more = limited_to(2h)});
  start({.name = "short", .cpus = 4, .run_time = 10min, .more = limited_to(20min)});
  start({.name = "yielding", .cpus = 4}, {{api::annotations::yields, "true"}});
  EXPECT_EQ(starts("short") + starts("yielding"), 2);
  EXPECT_THAT(why("long"), HasSubstr("reservation run"));
  run_until(from + 1min);
  EXPECT_EQ(where("yielding"), "");
  EXPECT_EQ(status()["phase"], "Active");
  start({.name = "mine", .pods = 2, .cpus = 8, .team = "hero", .run_time = 1min}, Json::object(), 5s);
  EXPECT_EQ(where("mine"), "worker1");
  run_until(from + 9min);
  EXPECT_EQ(starts("long"), 0);
  run_until(from + 11min);
  EXPECT_EQ(where("long"), "worker1");
  EXPECT_EQ(status()["phase"], "Ended");
  EXPECT_EQ(status()["start"], format_time(from));
}

TEST_F(Reservation, OthersKeepTheRoomBesideIt) {
  make_teams({"aa"}, 16);
  reserve(for_hero(8));
  start_many("long", 2, {.cpus = 8});
  EXPECT_EQ(starts("long0") + starts("long1"), 1);
}

TEST_F(Reservation, OneThatCannotBeMetNamesTheOneInItsWay) {
  make_teams({"aa"}, 64);
  reserve(for_hero(16), "first");
  reserve(for_hero(8), "second");
  EXPECT_THAT(verdict("second"), HasSubstr("only 0 of the 8 cpu, beside what is reserved then by first"));
  api(manager).create(reservation_manifest("within", from - 5s, 1min, for_hero(8)));
  run(10s);
  EXPECT_THAT(verdict("within"), HasSubstr("only 0 of the 8 cpu in one flavor, beside what is reserved then by first"));
}

TEST_F(Reservation, OneThatCannotBeMetSaysSo) {
  make_teams({"aa"}, 64);
  reserve(for_hero(24), "vast");
  EXPECT_THAT(verdict("vast"), HasSubstr("False: Its clusters have only 16 of the 24 cpu"));
  api(manager).remove({&api::kinds::capacity_reservation, "", "vast"});
  start({.name = "endless", .cpus = 8});
  reserve(for_hero(16));
  EXPECT_THAT(verdict(), testing::StartsWith("False"));
  end(1, "endless");
  run(1min);
  EXPECT_THAT(verdict(), testing::StartsWith("True"));
}

TEST_F(Reservation, WhatItsOwnerCouldNeverUseIsLeftToOthers) {
  make_teams({"aa"}, 8);
  reserve(for_hero(16));
  EXPECT_THAT(verdict(), HasSubstr("False: ClusterQueue hero can have at most 8 cpu"));
  start({.name = "long", .cpus = 8});
  EXPECT_EQ(starts("long"), 1);
}

TEST_F(Reservation, OnesThatRecurAtDifferentHoursShareTheirRoom) {
  make_teams({"a"}, 8);
  Json spec = for_hero(8);
  spec["repeat"] = {{"every", "Day"}};
  reserve(spec);
  api(manager).create(reservation_manifest("later", from + 1h, 10min, spec));
  api(manager).create(reservation_manifest("clash", from + 48h + 5min, 10min, for_hero(8)));
  run(10s);
  EXPECT_THAT(verdict("later"), testing::StartsWith("True"));
  EXPECT_THAT(verdict("clash"), testing::StartsWith("False"));
}

TEST_F(Reservation, OneThatIsInterruptedKeepsItsRoomBeforeAndAfter) {
  make_teams({"aa"}, 16);
  add_team({.team = "week", .quota = {{"a100", 16}}});
  reserve(for_hero(16), "brief");
  api(manager).create(reservation_manifest("long", from - 20min, 1h, merged(for_hero(16), {{"clusterQueue", "week"}})));
  run_until(from - 19min);
  EXPECT_THAT(verdict("long"), HasSubstr("False: From " + format_time(from)));
  EXPECT_THAT(verdict("long"), HasSubstr("only 0 of the 16 cpu, beside what is reserved then by brief"));
  start({.name = "stranger", .run_time = 1min, .more = limited_to(2min)});
  start({.name = "before", .pods = 2, .cpus = 8, .team = "week", .run_time = 1min, .more = limited_to(5min)});
  run_until(from + 1min);
  start({.name = "overlong", .cpus = 8, .team = "hero", .run_time = 1min, .more = limited_to(20min)});
  start({.name = "during", .pods = 2, .cpus = 8, .team = "hero", .run_time = 1min, .more = limited_to(5min)});
  start({.name = "after", .pods = 2, .cpus = 8, .team = "week", .run_time = 1min, .more = limited_to(5min)});
  run_until(from + 39min);
  EXPECT_LT(start_of("before"), from - 18min);
  EXPECT_LT(start_of("during"), from + 2min);
  EXPECT_THAT(start_of("after"), testing::AllOf(testing::Ge(from + 10min), testing::Lt(from + 11min)));
  EXPECT_EQ(starts("stranger") + starts("overlong"), 0);
  EXPECT_THAT(verdict("long"), testing::StartsWith("True"));
  run_until(from + 42min);
  EXPECT_EQ(starts("stranger") + starts("overlong"), 2);
}

TEST_F(Reservation, MaintenanceTakesItsRoomOnlyForItsOwnTime) {
  make_teams({"aa"}, 16);
  for (const Json& maintenance : {Json::object(), Json{{"nodes", {"a1"}}}}) {
    const std::string name = maintenance.empty() ? "all" : "one";
    SCOPED_TRACE(name);
    reserve({{"clusterName", "worker1"}, {"maintenance", maintenance}}, name);
    api(manager).create(reservation_manifest("around-" + name, from - 20min, 1h, for_hero(16)));
    run_until(from - 19min);
    EXPECT_THAT(verdict("around-" + name), testing::AllOf(testing::StartsWith("False"), HasSubstr(' ' + name)));
    start({.name = "stranger-" + name, .run_time = 1min, .more = limited_to(2min)});
    run_until(from + 39min);
    EXPECT_EQ(starts("stranger-" + name), 0);
    run_until(from + 42min);
    EXPECT_EQ(starts("stranger-" + name), 1);
  }
}

TEST_F(Reservation, AClashInOneOccurrenceLeavesTheOthersWhole) {
  make_teams({"a"}, 8);
  from = std::chrono::floor<std::chrono::seconds>(world.now() + 30min);
  api(manager).create(reservation_manifest("clash", from + 48h, 10min, for_hero(8)));
  reserve(merged(for_hero(8), {{"repeat", {{"every", "Day"}}}}), "daily");
  EXPECT_THAT(verdict("daily"), HasSubstr("False: From " + format_time(from + 48h)));
  start({.name = "long", .more = limited_to(2h)});
  EXPECT_EQ(starts("long"), 0);
}

class ReservationOfQuota : public Reservation {
 protected:
  /// A cohort of 16 on the manager alone. The team `week` has an hour, and within that `hero` has 8 for ten minutes.
  void reserve_both(int for_week) {
    make_fleet(0);
    for (const auto& [team, quota] : {std::pair("hero", 8), {"week", 8}, {"team", 0}})
      create_queue(api(manager), {.team = team, .quota = {{"a100", quota}}, .more = {{"cohortName", "lab"}}});
    run();
    reserve(for_hero(8), "brief");
    api(manager).create(
        reservation_manifest("long", from - 20min, 1h, merged(for_hero(for_week), {{"clusterQueue", "week"}})));
    run_until(from - 19min);
  }
  bool is_let_in(const std::string& name, const std::string& team, Duration limit) {
    start({.name = name, .cpus = 8, .team = team, .run_time = 10s, .more = limited_to(limit)}, Json::object(), 30s);
    return starts(name) == 1;
  }
};

TEST_F(ReservationOfQuota, EachKeepsOnlyItsOwnRoomInItsOwnTime) {
  reserve_both(8);
  start({.name = "stranger", .cpus = 8, .run_time = 4min, .more = limited_to(5min)}, Json::object(), 30s);
  EXPECT_EQ(starts("stranger"), 1);
  EXPECT_THAT(verdict("long"), testing::StartsWith("True"));
  run_until(from + 1min);
  EXPECT_FALSE(is_let_in("late", "team", 5min));
  EXPECT_TRUE(is_let_in("owner", "hero", 1h));
}

TEST_F(ReservationOfQuota, TheEarlierOneHasItsRoomForAsLongAsItLasts) {
  reserve_both(16);
  EXPECT_FALSE(is_let_in("stranger", "team", 5min));
  run_until(from + 1min);
  EXPECT_TRUE(is_let_in("within", "hero", 5min));
  EXPECT_FALSE(is_let_in("beyond", "hero", 20min));
}

TEST_F(Reservation, ItOutlastsARestartOfEitherSide) {
  make_teams({"aa"}, 16);
  reserve(for_hero(16));
  start({.name = "long", .cpus = 4});
  for (const int cluster : {1, manager}) {
    restart(cluster);
    run(1min);
    EXPECT_EQ(starts("long"), 0) << cluster;
  }
}

TEST_F(Reservation, ARecurringOneMovesOn) {
  make_teams({"a"}, 8);
  Json spec = for_hero(8);
  spec["repeat"] = {{"every", "Day"}};
  reserve(spec);
  run_until(from + 11min);
  EXPECT_EQ(status()["start"], format_time(from + 24h));
  start({.name = "days", .more = limited_to(48h)});
  start({.name = "hours", .more = limited_to(8h)});
  EXPECT_EQ(starts("days"), 0);
  EXPECT_EQ(starts("hours"), 1);
  EXPECT_EQ(overview::calendar(fleet->hub(), world.now())["items"][0]["entries"].size(), 15U);
}

TEST_F(Reservation, MaintenanceTakesJobsThatEndBeforeItAndMovesTheRest) {
  make_teams({"a", "a"}, 16);
  order_workers();
  start({.name = "earlier", .cpus = 2});
  reserve({{"clusterName", "worker1"}, {"maintenance", Json::object()}});
  start({.name = "short", .cpus = 2, .run_time = 10min, .more = limited_to(20min)});
  start({.name = "long", .cpus = 2, .more = limited_to(2h)}, Json::object(), 10s);
  EXPECT_EQ(where("short"), "worker1");
  EXPECT_EQ(where("long"), "worker2");
  run_until(from + 1min);
  EXPECT_THAT(route("earlier"), testing::ElementsAre("worker1", "worker2"));
  run_until(from + 11min);
  start({.name = "later", .cpus = 2});
  EXPECT_EQ(where("later"), "worker1");
}

TEST_F(Reservation, MaintenanceOfOneNodeLeavesTheOthersAlone) {
  make_teams({"aa"}, 16);
  start_many("job", 2, {.cpus = 8});
  const std::string spared = pods(1).nodes_of("job0") == "a1" ? "job1" : "job0";
  reserve({{"clusterName", "worker1"}, {"maintenance", {{"nodes", {"a1"}}}}});
  run_until(from + 5min);
  EXPECT_EQ(evictions(), 1);
  EXPECT_EQ(where("job0") + where("job1"), "worker1");
  EXPECT_EQ(starts(spared), 1);
  run_until(from + 11min);
  EXPECT_EQ(where("job0") + where("job1"), "worker1worker1");
}

}  // namespace
}  // namespace berth::simulator
