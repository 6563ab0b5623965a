#include "e2e/simulator/story.h"

namespace berth::simulator {
namespace {

using testing::HasSubstr;

/// Each CPU costs 2 an hour.
class Billing : public Story {
 protected:
  void set_prices(const Json& prices = R"([{"resource": "cpu", "perHour": 2}])"_json) {
    const Json list = manifest(api::kinds::price_list, "default", {{"currency", "EUR"}, {"prices", prices}});
    if (!api(manager).create(list).is_ok()) ASSERT_TRUE(api(manager).patch(key_of(list), list).is_ok());
    run(1s);
  }
  void create_budget(const Json& spec) {
    ASSERT_TRUE(api(manager).create(manifest(api::kinds::budget, "lab", spec)).is_ok());
    run();
  }
  Json budget() { return api(manager).get({&api::kinds::budget, "", "lab"})["status"]; }
  std::string budget_state() { return string_at(budget()["conditions"][0], {"reason"}); }
  double figure(std::string_view name) { return usage_by("queue")[0].value(name, 0.0); }
  static Json of_user(const std::string& user) {
    return {{"metadata", {{"annotations", {{api::annotations::submitter, user}}}}}};
  }
};

class BillingAnywhere : public Billing, public testing::WithParamInterface<int> {
 protected:
  void make_queue(int cpus, const Json& more = Json::object()) {
    make_fleet(cpus, std::vector<int>(GetParam(), cpus), more);
  }
  /// Before the hub can act on what has happened.
  void crash_once(const std::function<bool()>& has_happened) {
    for (int step = 0; step < 50'000 && !has_happened(); ++step) run(100us);
    fleet->crash(manager);
  }
};
INSTANTIATE_TEST_SUITE_P(Workers, BillingAnywhere, testing::Values(0, 1));

TEST_P(BillingAnywhere, AnOutageOfTheHubBillsNobody) {
  make_queue(2);
  submit({.name = "brief", .run_time = 9s}, manager, 3s);
  fleet->crash(manager);
  run(1min);
  fleet->start(manager);
  run(10s);
  EXPECT_NEAR(figure("hours") * 3600, 9, 1.5);
  const control::WorkloadSummary& row =
      overview::find_job(fleet->hub().model(), "team", "brief", "").value()->summary();
  EXPECT_NEAR(std::chrono::duration<double>(row.ended_at - row.started_at).count(), 9, 1.5);
}

TEST_P(BillingAnywhere, AnOutageJustAfterTheAdmissionIsNeitherBilledNorCountedAsRunTime) {
  make_queue(2);
  submit({.name = "brief",
          .run_time = 9s,
          .more = R"({"metadata": {"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "30"}}})"_json},
         manager, 0s);
  crash_once([&] { return phase("brief") == "Admitted"; });
  run(1min);
  ASSERT_EQ(starts("brief"), 0);
  fleet->start(manager);
  run(20s);
  EXPECT_EQ(condition("brief", "Finished", "reason"), "Succeeded");
  EXPECT_NEAR(figure("hours") * 3600, 9, 2);
}

TEST_P(BillingAnywhere, AJobThatHasRunThroughAnOutageIsHeldToItsLimit) {
  make_queue(2);
  submit({.name = "a", .more = R"({"metadata": {"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "30"}}})"_json});
  may_stop("a");
  fleet->crash(manager);
  run(1min);
  fleet->start(manager);
  run(10s);
  EXPECT_EQ(condition("a", "Evicted", "reason"), "DeactivatedDueToMaximumExecutionTimeExceeded");
  EXPECT_EQ(where("a"), "");
  EXPECT_EQ(starts("a"), 1);
  // Its agent has stopped it in time. On the manager nobody could.
  EXPECT_NEAR(figure("hours") * 3600, GetParam() == 1 ? 30 : 61, 2);
}

TEST_P(BillingAnywhere, AnOutageDuringAnEvictionIsNeitherBilledNorCountedAsRunTime) {
  make_queue(2);
  submit({.name = "a"}, manager, 20s);
  may_stop("a");
  ASSERT_TRUE(api(manager).patch(key_of(workload("a")), {{"spec", {{"active", false}}}}).is_ok());
  crash_once([&] { return job("a", GetParam())["spec"]["suspend"] == true; });
  run(1min);
  fleet->start(manager);
  run(10s);
  const double ran = std::chrono::duration<double>(*fleet->runs().front().end - fleet->runs().front().start).count();
  EXPECT_NEAR(figure("hours") * 3600, ran, 2);
  EXPECT_NEAR(workload("a")["status"]["accumulatedPastExecutionTimeSeconds"].get<double>(), ran, 2);
}

TEST_P(BillingAnywhere, EachHourHasThePriceOfItsTime) {
  make_queue(2);
  submit({.name = "long", .pods = 2});
  run(1h);
  set_prices();
  run(1h);
  restart(manager);
  set_prices(R"([{"resource": "cpu", "perHour": 5}])"_json);
  run(1h);
  EXPECT_NEAR(figure("cost"), 2 * (0 + 2 + 5), 0.05);
  finish("long");
  set_prices(R"([{"resource": "cpu", "perHour": 100}])"_json);
  EXPECT_NEAR(figure("cost"), 14, 0.05);
}

TEST_F(Billing, GoesByTheWorkersOwnFlavor) {
  make_fleet(1);
  create_queue(api(manager), {.quota = {{"any", 4}}, .checks = {std::string(federation_check)}});
  create_queue(api(1), {.quota = {{"h100", 4}}});
  set_prices(R"([{"resource": "cpu", "perHour": 1}, {"resource": "cpu", "flavor": "h100", "perHour": 7}])"_json);
  run();
  submit({.name = "a", .run_time = 1h}, manager, 61min);
  EXPECT_EQ(usage_by("flavor")[0]["flavor"], "h100");
  EXPECT_NEAR(figure("cost"), 7, 0.01);
}

TEST_F(Billing, ALostWorkerIsBilledUntilItWasLastHeardAndTheRestWhenItReturns) {
  make_fleet(1, {1, 1});
  submit({.name = "a", .run_time = 50min});
  may_stop("a");
  const int lost = number_of(where("a"));
  run(10min);
  fleet->set_network(lost, Network::cut);
  run(2h);
  EXPECT_NEAR(figure("hours") * 60, 10 + 50, 0.2);
  restart(manager);
  fleet->set_network(lost, Network::sound);
  run(1min);
  EXPECT_NEAR(figure("hours") * 60, 50 + 50, 0.1);
}

TEST_F(Billing, AWorkerThatNeverReturnsIsBilledUntilItWasLastHeardAcrossARestart) {
  make_fleet(2, {1, 1, 1});
  for (const std::string name : {"a", "b"}) {
    submit({.name = name, .more = of_user(name)});
    may_stop(name);
  }
  run(10min + 20s);
  fleet->set_network(number_of(where("a")), Network::cut);
  run(1s);
  // The hub does not live to see this one go.
  fleet->crash(manager);
  fleet->set_network(number_of(where("b")), Network::cut);
  run(1h);
  fleet->start(manager);
  run(2min);
  std::map<std::string, Duration> billed;
  for (const auto& [key, row] : fleet->usage) billed[row.user] += row.end - row.start;
  EXPECT_THAT(billed["a"], testing::AllOf(testing::Gt(10min + 15s), testing::Lt(10min + 23s)));
  EXPECT_THAT(billed["b"], testing::AllOf(testing::Gt(9min + 15s), testing::Lt(10min + 23s)));
}

TEST_F(Billing, AStalledDiskHoldsTheEndOfAJobOnlyForAWhile) {
  make_fleet(1, std::vector<int>{});
  submit({.name = "a"});
  fleet->is_disk_stalled = true;
  finish("a");
  EXPECT_EQ(phase("a"), "Admitted");
  run(6s);
  EXPECT_EQ(phase("a"), "Finished");
}

TEST_P(BillingAnywhere, ABudgetHoldsAJobAndReleasesItInTheNextPeriod) {
  make_queue(4);
  set_prices();
  // Most of the month goes by without anybody having to be simulated.
  for (int number = 0; number <= GetParam(); ++number) fleet->crash(number);
  const Time next_month = billing::period_of({}, world.now()).until;
  run(next_month - 3h - world.now());
  fleet->start_all();
  run();
  create_budget({{"namespace", "team"}, {"money", 4}});
  submit({.name = "first", .pods = 2});
  run(50min);
  EXPECT_EQ(budget_state(), "NearlySpent");
  EXPECT_THAT(events("NearlySpent"), testing::ElementsAre(HasSubstr("Budget lab is 80% spent: it allows 4 EUR until")));
  run(10min + 5s);
  EXPECT_EQ(budget_state(), "Spent");
  submit({.name = "second"});
  EXPECT_THAT(string_at(ask_why("second"), {"summary"}), HasSubstr("Budget lab is spent: it allows 4 EUR until"));
  restart(manager);
  EXPECT_NE(where("first"), "") << "running jobs go on";
  finish("first");
  restart(manager);
  run(next_month - 5s - world.now());
  EXPECT_EQ(starts("second"), 0);
  EXPECT_NEAR(budget()["spent"].get<double>(), 4, 0.05);
  run(10s);
  EXPECT_EQ(starts("second"), 1);
  EXPECT_EQ(budget_state(), "Open");
}

TEST_P(BillingAnywhere, InAFullQueueAJobIsToldOfItsBudgetAndIsAheadOfNobody) {
  make_queue(1);
  submit({.name = "holder", .more = of_user("cy")});
  create_budget({{"user", "ada"}, {"gpuHours", 0}});
  submit({.name = "adas", .more = of_user("ada")});
  submit({.name = "bos", .more = of_user("bo")}, manager, 5s);
  EXPECT_THAT(string_at(ask_why("adas"), {"summary"}), HasSubstr("Budget lab is spent"));
  EXPECT_THAT(string_at(ask_why("bos"), {"summary"}), HasSubstr("position 1 of 1"));
}

TEST_F(Billing, ABudgetCountsWhatWasUsedBeforeItAndHoldsOnlyItsUser) {
  make_fleet(4, {4});
  set_prices();
  submit({.name = "earlier", .run_time = 1h, .more = of_user("ada")}, manager, 61min);
  create_budget({{"user", "ada"}, {"money", 1.5}});
  submit({.name = "adas", .more = of_user("ada")});
  submit({.name = "bos", .more = of_user("bo")});
  EXPECT_EQ(where("adas") + ',' + where("bos"), ",worker1");
  ASSERT_TRUE(api(manager).patch({&api::kinds::budget, "", "lab"}, {{"spec", {{"money", 100}}}}).is_ok());
  run();
  EXPECT_EQ(where("adas"), "worker1");
}

TEST_P(BillingAnywhere, OverItsBudgetAJobRunsLastAndIsTheFirstToGo) {
  make_queue(2);
  submit({.name = "before", .more = of_user("ada")});
  create_budget({{"user", "ada"}, {"gpuHours", 0}, {"whenSpent", "RunLast"}});
  submit({.name = "spare", .priority = "high", .more = of_user("ada")});
  may_stop("spare");
  ASSERT_NE(where("spare"), "");
  EXPECT_THAT(dump(ask_why("spare")), HasSubstr("first to be evicted, as Budget lab is spent"));
  restart(manager);
  submit({.name = "paid", .priority = "low", .more = of_user("bo")}, manager, 40s);
  EXPECT_NE(where("paid"), "");
  EXPECT_EQ(where("spare"), "");
  EXPECT_THAT(events("Preempted"), testing::ElementsAre(HasSubstr("was the first to go, as Budget lab is spent")));
  EXPECT_THAT(dump(ask_why("spare")), HasSubstr("first to be evicted, as Budget lab is spent"));
}

TEST_F(Billing, AJobMayAskForTheCheapestClusterWithRoom) {
  make_fleet(9, {2, 2, 2});
  set_prices(R"([{"resource": "cpu", "perHour": 5}, {"resource": "cpu", "clusterName": "worker2", "perHour": 1},
                 {"resource": "cpu", "clusterName": "worker3", "perHour": 3}])"_json);
  for (const std::string name : {"a", "b", "c"})
    submit({.name = name,
            .pods = 2,
            .more = R"({"metadata": {"annotations": {"berth.dev/prefer-cheapest": "true"}}})"_json});
  EXPECT_EQ(where("a") + where("b") + where("c"), "worker2worker3worker1");
}

TEST_P(BillingAnywhere, AFloodByOneUserLeavesATeammateNext) {
  make_queue(2, R"({"perUser": {"fairOrder": {}}})"_json);
  for (int i = 0; i < 200; ++i) submit({.name = fmt::format("flood{}", i), .more = of_user("ada")}, manager, 50ms);
  run(10min);
  submit({.name = "mine", .more = of_user("bo")});
  EXPECT_THAT(string_at(ask_why("mine"), {"summary"}), HasSubstr("position 1 of 199"));
  finish("flood0");
  EXPECT_NE(where("mine"), "");
}

class FloodOnAFullWorker : public Billing, public testing::WithParamInterface<int> {};
INSTANTIATE_TEST_SUITE_P(GlobalQuota, FloodOnAFullWorker, testing::Values(3, 5, 100));

TEST_P(FloodOnAFullWorker, LeavesATeammateNextAndThenTheyTakeTurns) {
  make_fleet(GetParam(), {1}, R"({"perUser": {"fairOrder": {}}})"_json);
  for (int i = 0; i < 20; ++i) submit({.name = fmt::format("a{}", i), .more = of_user("ada")});
  run(1min);
  for (int i = 0; i < 2; ++i) submit({.name = fmt::format("b{}", i), .more = of_user("bo")});
  std::vector<std::string> order;
  for (int i = 0; i < 6; ++i) {
    finish(fleet->runs().back().job);
    order.push_back(fleet->runs().back().job);
  }
  // Without global quota to spare, its quota comes free together with the worker's room, which is taken by then.
  EXPECT_EQ(order[GetParam() == 100 ? 0 : 1], "b0") << testing::PrintToString(order);
  EXPECT_THAT(order, testing::IsSupersetOf({"a1", "a2", "b1"}));
}

TEST_P(BillingAnywhere, RecentUseOutlastsTheJobsAndARestart) {
  make_queue(1, R"({"perUser": {"fairOrder": {}}})"_json);
  submit({.name = "past", .run_time = 1h, .more = of_user("ada")}, manager, 61min);
  submit({.name = "holder", .more = of_user("cy")});
  submit({.name = "adas", .more = of_user("ada")});
  submit({.name = "bos", .more = of_user("bo")});
  restart(manager);
  finish("holder");
  EXPECT_EQ(std::pair(starts("adas"), starts("bos")), std::pair(0L, 1L));
}

TEST_P(BillingAnywhere, ACapThatIsSetLaterCountsWhatRunsAndKeepsNobodyElseWaiting) {
  make_queue(8, {{"queueingStrategy", "StrictFIFO"}});
  submit({.name = "a1", .pods = 2, .more = of_user("ada")});
  ASSERT_TRUE(api(manager).patch(queue_key(), R"({"spec": {"perUser": {"maxResources": {"cpu": 3}}}})"_json).is_ok());
  run();
  submit({.name = "a2", .pods = 2, .more = of_user("ada")});
  submit({.name = "b", .pods = 3, .more = of_user("bo")});
  EXPECT_EQ(std::pair(starts("a2"), starts("b")), std::pair(0L, 1L));
  EXPECT_THAT(dump(ask_why("a2")), HasSubstr("each user"));
  finish("a1");
  EXPECT_EQ(starts("a2"), 1);
}

enum class Venue : std::uint8_t { agents, hosted_workers, manager };

/// Jobs of random sizes, lengths and priorities, while hub and agents crash, links break, and backups are put back.
class BillingUnderFaults : public Billing, public testing::WithParamInterface<std::tuple<Venue, int>> {
 protected:
  BillingUnderFaults() {
    configuration.multi_kueue.worker_lost_timeout.reset();
    for (int i = 0; i < std::get<int>(GetParam()) * 1000; ++i) std::ignore = world.percent(50);
  }

  void make_venue() {
    make_fleet(venue_ == Venue::manager ? 4 : 8, std::vector<int>(venue_ == Venue::manager ? 0 : 2, 4), preempt_lower);
    fleet->keeps_frames = false;
    if (venue_ != Venue::hosted_workers) return;
    for (const int number : {1, 2}) {
      fleet->set_hosted(number, true);
      restart(number);
    }
    restart(manager);
  }

  /// The hub dies just after it has heard that pods have ended, and before its disk has anything of that.
  void crash_at_an_end(Duration outage) {
    const auto ended = [this] {
      return std::ranges::count_if(fleet->runs(), [](const auto& one) { return one.end.has_value(); });
    };
    world.run(1min, [&, before = ended()] { return ended() > before; });
    fleet->is_disk_stalled = true;
    run(world.pick(0ms, 3s));
    fleet->crash(manager);
    fleet->is_disk_stalled = false;
    run(outage);
    fleet->start(manager);
  }

  void interrupt() {
    const int number = world.pick(0, fleet->workers());
    const Duration length = world.pick(1s, 90s);
    if (const int choice = world.pick(0, 4); choice == 0 && number > 0) {
      fleet->set_network(number, world.percent(50) ? Network::cut : Network::frozen);
      run(length);
      fleet->set_network(number, Network::sound);
    } else if (choice == 1) {
      put_backup_back(length);
    } else if (choice == 2) {
      crash_at_an_end(length);
    } else {
      fleet->crash(number);
      run(length);
      fleet->start(number);
      if (number > 0) worker_outages_.emplace_back(world.now() - length, world.now());
    }
  }

  /// The rows of attempts that end after the backup and before the crash are lost with the rest.
  void put_backup_back(Duration outage) {
    const auto backup = std::tuple(fleet->disk, fleet->values, fleet->usage);
    run(world.pick(0s, 20s));
    fleet->crash(manager);
    for (const auto& [key, row] : fleet->usage) {
      if (!std::get<2>(backup).contains(key)) lost_.insert(row.user);
    }
    std::tie(fleet->disk, fleet->values, fleet->usage) = backup;
    referee->has_lost_rows = true;
    run(outage);
    fleet->start(manager);
  }

  /// By how much the hub's own measure of a job may be too long. It goes by whole seconds at each end of an attempt.
  /// And a copy that was about to start holds its worker's quota for as long as that worker's own queue is down.
  double leeway_for(const std::string& job) const {
    Duration leeway = starts(job) * 3s;
    for (const auto& [from, until] : worker_outages_) {
      const auto has_waited = [&](const simulator::Run& one) {
        return one.job == job && one.start >= until && one.start < until + 5s;
      };
      if (std::ranges::any_of(fleet->runs(), has_waited)) leeway += until - from;
    }
    return std::chrono::duration<double>(leeway).count();
  }

  const Venue venue_ = std::get<Venue>(GetParam());
  std::set<std::string> lost_;
  std::vector<std::pair<Time, Time>> worker_outages_;
};
INSTANTIATE_TEST_SUITE_P(ByAgents, BillingUnderFaults,
                         testing::Combine(testing::Values(Venue::agents), testing::Range(0, 40)));
INSTANTIATE_TEST_SUITE_P(ByTheHub, BillingUnderFaults,
                         testing::Combine(testing::Values(Venue::hosted_workers, Venue::manager),
                                          testing::Range(0, 40)));

TEST_P(BillingUnderFaults, UsageIsThatOfThePods) {
  make_venue();
  for (int i = 0; i < 24; ++i) {
    // Each has a user of its own, by whom its usage is found.
    const std::string name = fmt::format("job{}", i);
    submit({.name = name,
            .pods = world.pick(1, 3),
            .priority = world.percent(25) ? "high" : "low",
            .run_time = world.pick(2s, 200s),
            .more = of_user(name)},
           manager, world.pick(1s, 20s));
    may_stop(name);
    if (world.percent(50)) interrupt();
    run(1s);
  }
  world.run(1h, [&] { return referee->unfinished_business().empty(); });
  ASSERT_EQ(referee->unfinished_business(), "");

  std::map<std::string, double> seconds;
  for (const Json& item : usage_by("user")) seconds[string_at(item, {"user"})] = item["hours"].get<double>() * 3600;
  for (const auto& [name, submission] : referee->submissions) {
    std::chrono::duration<double> real{};
    for (const simulator::Run& one : fleet->runs()) real += one.job == name ? *one.end - one.start : Duration{};
    std::string rows = name + " is billed";
    for (const auto& [key, row] : fleet->usage) {
      if (row.user == name)
        rows += fmt::format(" from {} to {}", format_micro_time(row.start), format_micro_time(row.end));
    }
    SCOPED_TRACE(rows);
    const double billed = seconds[name] / submission.spec.pods;
    EXPECT_LE(billed, real.count() + (venue_ == Venue::agents ? 1 : leeway_for(name)));
    if (!lost_.contains(name)) EXPECT_GE(billed, real.count() - 1);
  }
}

}  // namespace
}  // namespace berth::simulator
