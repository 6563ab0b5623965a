// What the hub tells of its fleet, on a virtual clock.

#include "common/observe/visibility.h"
#include "e2e/simulator/story.h"
#include "hub/overview/fleet.h"
#include "hub/overview/history.h"
#include "hub/overview/listing.h"
#include "hub/overview/redaction.h"
#include "hub/overview/snapshot.h"
#include "hub/overview/why.h"

namespace berth::simulator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Json limit_of(int seconds) {
  return {{"metadata", {{"labels", {{api::labels::max_exec_time_seconds, std::to_string(seconds)}}}}}};
}

class Overview : public Story {
 protected:
  control::ClusterModel& model() { return fleet->hub().model(); }
  static std::vector<std::string> lines_of(const Json& answer) {
    std::vector<std::string> lines;
    for (const Json& line : answer["lines"])
      lines.push_back(string_at(line, {"subject"}) + ": " + string_at(line, {"text"}));
    return lines;
  }
};

TEST_F(Overview, AListOfAllJobsMissesNoneWhileEarlierOnesLeaveIt) {
  make_fleet(1);
  create_queue(api(manager), {.quota = {{"a100", 0}}, .checks = {std::string(federation_check)}});
  run();
  for (const char* name : {"f", "b", "d", "a", "e", "c"}) submit({.name = name});
  const auto listing = overview::JobListing::begin(model(), {.sort = "name", .is_descending = false, .limit = 2});
  std::string names;
  while (const std::optional<Json> rows = (*listing)->next_items()) {
    for (const Json& row : *rows) {
      names += string_at(row, {"name"});
      EXPECT_TRUE(api(manager).remove(job_key(string_at(row, {"name"}))).is_ok());
    }
    run();
  }
  EXPECT_EQ(names, "abcdef");
  EXPECT_EQ((*listing)->rest()["total"], 6);
}

TEST_F(Overview, ASnapshotShowsNoQuotaTwiceThoughItChangesHandsMeanwhile) {
  make_fleet(1);
  create_queue(api(manager), {.quota = {{"a100", 1}}, .checks = {std::string(federation_check)}});
  create_queue(api(1), {.quota = {{"a100", 1}}});
  run();
  submit({.name = "first"});
  submit({.name = "second"});
  const std::unique_ptr<overview::LongList> snapshot = overview::snapshot(model());
  std::vector<bool> are_admitted;
  while (const std::optional<Json> items = snapshot->next_items()) {
    for (const Json& item : *items) {
      if (item["kind"] != "Workload") continue;
      are_admitted.push_back(!at(item, {"metadata", "annotations"}).is_null());
      if (are_admitted.size() > 1) continue;
      finish("first");
      EXPECT_EQ(starts("second"), 1);
    }
  }
  EXPECT_THAT(are_admitted, ElementsAre(true, false));
}

TEST_F(Overview, WhyHasALineForEachCluster) {
  make_fleet(4);
  create_queue(api(manager), {.quota = {{"a100", 100}}, .checks = {std::string(federation_check)}});
  create_queue(api(1), {.quota = {{"a100", 16}}});
  create_queue(api(2), {.quota = {{"a100", 4}}});
  create_queue(api(4), {.quota = {{"a100", 4}}});
  run();
  fleet->set_network(4, Network::cut);
  submit({.name = "v3", .pods = 8});
  submit({.name = "eval", .pods = 6});
  submit({.name = "train", .pods = 8});
  run(12min);
  const Json answer = ask_why("train");
  EXPECT_EQ(answer["summary"], "Waiting 12m: needs 8 cpu; holds quota in team, and waits for a cluster");
  EXPECT_THAT(lines_of(answer), ElementsAre("worker1: 2 of 16 a100 free; held by team/v3 (8); room "
                                            "is held for it there as it comes free",
                                            "worker2: can never fit: at most 4 a100", HasSubstr("worker3: "),
                                            StartsWith("worker4: not connected")));
  EXPECT_THAT(lines_of(answer)[2], HasSubstr("namespace \"team\""));
  EXPECT_FALSE(answer.contains("estimate")) << "nobody can tell when those end";
  EXPECT_EQ(ask_why("v3")["summary"], "Running 12m on worker1");
}

TEST_F(Overview, AnEstimateGoesByRunLimitsAndByTheJobsAhead) {
  make_fleet(2, {});
  submit({.name = "holder", .pods = 2, .more = limit_of(3600)});
  submit({.name = "first", .pods = 2, .more = limit_of(600)});
  submit({.name = "second", .pods = 2});
  submit({.name = "third", .pods = 2});
  EXPECT_THAT(string_at(ask_why("second"), {"summary"}), HasSubstr("needs 2 cpu; position 2 of 3 in team"));
  EXPECT_NEAR(ask_why("first")["estimate"]["inSeconds"].get<double>(), 3630, 10) << "with the grace period";
  EXPECT_NEAR(ask_why("second")["estimate"]["inSeconds"].get<double>(), 4265, 10);
  EXPECT_FALSE(ask_why("third").contains("estimate"));
}

TEST_F(Overview, UsageCountsEachAttemptAndWhatPreemptionCost) {
  make_fleet(2, {2}, preempt_lower);
  submit({.name = "low", .pods = 2, .priority = "low"});
  may_stop("low");
  run(1h);
  submit({.name = "high", .pods = 1, .priority = "high"});
  run(2h);
  finish("high");
  run(30min);
  const Json items = usage_by("cluster,flavor");
  ASSERT_EQ(items.size(), 1U);
  EXPECT_EQ(items[0]["cluster"], "worker1");
  EXPECT_NEAR(items[0]["hours"].get<double>(), 2 + 2 + 1, 0.02);
  EXPECT_NEAR(items[0]["lostHours"].get<double>(), 2, 0.02);
}

TEST_F(Overview, ARestartOfTheHubLosesNoHoursAndRepeatsNoMilestone) {
  make_fleet(2, {2});
  submit({.name = "long"});
  run(1h);
  fleet->milestones.clear();
  restart(manager);
  run(1h);
  finish("long");
  EXPECT_NEAR(usage_by("queue")[0]["hours"].get<double>(), 2, 0.02);
  EXPECT_EQ(std::ranges::count(fleet->milestones, control::Milestone::Kind::admitted, &control::Milestone::kind), 0);
}

TEST_F(Overview, AClustersStatusShowsItsLoadAndIsLeftAloneWhileThatStays) {
  make_fleet(8, {4});
  submit({.name = "a", .pods = 3});
  submit({.name = "own", .pods = 2}, 1);
  run();
  const api::ObjectKey key{&api::kinds::multi_kueue_cluster, "", "worker1"};
  const Json before = api(manager).get(key);
  EXPECT_EQ(at(before, {"status", "load"}), R"({"admittedWorkloads": 1, "pendingWorkloads": 1, "summary": "cpu 3/4",
    "quota": [{"flavor": "a100", "resource": "cpu", "total": "4", "used": "3"}]})"_json);
  run(10min);
  EXPECT_EQ(api(manager).get(key), before);
}

TEST_F(Overview, PendingWorkloadsArePagedAndABadLimitIsRefused) {
  make_fleet(0, {});
  for (const char* name : {"a", "b", "c"}) submit({.name = name, .priority = name[0] == 'c' ? "high" : ""});
  const auto pending = [&](std::string_view limit, std::string_view offset) {
    return observe::pending_workloads(model(), {"v1beta2", "", "team"}, limit, offset);
  };
  EXPECT_EQ(pending("2000000000", "").body["items"].size(), 3U);
  EXPECT_EQ(pending("1", "").body["items"][0]["metadata"]["ownerReferences"][0]["name"], "c");
  EXPECT_EQ(pending("", "2").body["items"][0]["positionInLocalQueue"], 2);
  EXPECT_EQ(pending("", "9").body["items"], Json::array());
  EXPECT_EQ(pending("-1", "").status, 400);
  EXPECT_EQ(pending("", "x").status, 400);
}

TEST_F(Overview, AVictimIsNotToldTheNameOfAnotherNamespacesJob) {
  make_fleet(1, {}, preempt_lower);
  api(manager).create(manifest(api::kinds::namespace_, "other"));
  api(manager).create(manifest(api::kinds::local_queue, "queue", {{"clusterQueue", "team"}}, "other"));
  submit({.name = "low", .priority = "low"});
  may_stop("low");
  submit({.name = "secret", .priority = "high", .team = "other"});
  run();
  EXPECT_THAT(events("Preempted"), ElementsAre(StartsWith("Preempted for a job of another namespace (UID ")));
  EXPECT_THAT(dump(workload("low")), testing::Not(HasSubstr("secret")));
}

TEST_F(Overview, PodsHaveTheirOwnJobsUidEvenIfTheTemplateWasCopied) {
  make_fleet(1, {});
  Json stale;
  make_at(stale, {"spec", "template", "metadata", "labels", api::labels::job}) = "of-an-earlier-job";
  submit({.name = "a", .more = stale});
  EXPECT_EQ(at(job("a"), {"spec", "template", "metadata", "labels", api::labels::job}),
            at(job("a"), {"metadata", "uid"}));
}

TEST_F(Overview, RowsKeepTheirTextsWhenThoseOfDeletedJobsAreSwept) {
  make_fleet(0, {});
  const auto by = [](const std::string& user) {
    return Json{{"metadata", {{"annotations", {{api::annotations::submitter, user}}}}}};
  };
  submit({.name = "stays", .more = by("first")});
  for (int i = 0; i < 1100; ++i) {
    ASSERT_TRUE(api(manager).create(job_manifest({.name = "brief", .more = by("user" + std::to_string(i))})).is_ok());
    run(200ms);
    api(manager).remove(job_key("brief"));
    run(200ms);
  }
  EXPECT_EQ(ask_why("stays")["job"]["user"], "first");
  EXPECT_EQ(ask_why("stays")["job"]["requests"]["cpu"], "1");
}

TEST(Redaction, TakesOutOnlyTheJobsOfHiddenNamespaces) {
  Json answer = {{"summary", "needs 8 nvidia.com/gpu"},
                 {"lines", {{{"text", "held by vision/v3 (8) and nlp/eval (6)"}}}}};
  EXPECT_THAT(overview::namespaces_named(answer), ElementsAre("nlp", "vision"));
  overview::redact(answer, {"nlp"});
  EXPECT_EQ(answer["lines"][0]["text"], "held by vision/v3 (8) and another team's job (6)");
  EXPECT_EQ(answer["summary"], "needs 8 nvidia.com/gpu");
}

}  // namespace
}  // namespace berth::simulator
