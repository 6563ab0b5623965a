// A hub with more waiting jobs than it looks at in one step.

#include "e2e/simulator/story.h"
#include "hub/federation/hub.h"
#include "hub/overview/listing.h"

namespace berth::simulator {
namespace {

using testing::ElementsAre;

constexpr int backlog = 1200;

class Backlog : public Story {
 protected:
  /// One job runs, and the others are called job-1000 and so on.
  void fill(const std::string& priority = "low") {
    make_fleet(1, {1});
    api(manager).is_embedded = true;
    submit({.name = "running"});
    for (int number = 1000; number < 1000 + backlog; ++number)
      add({.name = fmt::format("job-{}", number), .priority = priority});
    run();
  }
  void add(const JobSpec& spec) {
    referee->submissions[spec.name] = {.spec = spec, .cluster = manager};
    ASSERT_TRUE(api(manager).create(job_manifest(spec)).is_ok());
  }
  Json page(const overview::JobQuery& query) { return overview::list_jobs(fleet->hub().model(), query).value(); }
  std::vector<std::string> names(const overview::JobQuery& query) {
    std::vector<std::string> found;
    for (const Json answer = page(query); const Json& item : answer["items"])
      found.push_back(string_at(item, {"name"}));
    return found;
  }
  auto count_workloads(JsonPath path, const Json& value) {
    return std::ranges::count_if(api(manager).list(api::kinds::workload),
                                 [&](const Json& one) { return at(one, path) == value; });
  }
};

TEST_F(Backlog, ARestartKeepsTheOrderTheResultsAndWhatRuns) {
  fill();
  submit({.name = "z-done", .priority = "high"});
  submit({.name = "z-second", .priority = "high"});
  submit({.name = "z-third", .priority = "high"});
  finish("running");
  finish("z-done");
  ASSERT_EQ(where("z-second"), "worker1");
  const Json before = page({.limit = 1000});

  restart(manager);
  EXPECT_EQ(page({.limit = 0})["phases"], before["phases"]);
  EXPECT_EQ(where("z-second"), "worker1");
  finish("z-second");
  EXPECT_EQ(where("z-third"), "worker1");
  for (const char* job : {"running", "z-done", "z-second", "z-third"}) EXPECT_EQ(starts(job), 1) << job;
}

TEST_F(Backlog, JobsThatAreKnownOnlyByTheirOutlinesShowAsTheyDid) {
  fill();
  run(10s);
  const overview::JobQuery query{.phases = "Pending", .sort = "name", .limit = backlog};
  const Json before = page(query)["items"];
  fleet->crash(manager);
  fleet->start(manager);
  while (!fleet->hub().model().startup.has_begun()) run(1ms);
  std::size_t unread = 0;
  fleet->hub().model().workloads.scan([&](const control::WorkloadEntry& entry) { unread += entry.is_stale() ? 1 : 0; });
  EXPECT_GT(unread, backlog / 2);
  EXPECT_EQ(page(query)["items"], before);
}

TEST_F(Backlog, AListingInSlicesShowsNoJobTwiceOrAfterItHasGone) {
  fill();
  const auto listing =
      overview::JobListing::begin(
          fleet->hub().model(),
          {.further = [](const auto&) { return true; }, .sort = "name", .is_descending = false, .limit = 3})
          .value();
  std::optional<Json> answer = listing->go_on();
  ASSERT_FALSE(answer);
  for (const char* job : {"job-1001", "job-2199"}) ASSERT_TRUE(api(manager).remove(job_key(job)).is_ok());
  run();
  while (!answer) answer = listing->go_on();
  EXPECT_EQ((*answer)["total"], backlog);
  std::vector<std::string> shown;
  for (const Json& item : (*answer)["items"]) shown.push_back(string_at(item, {"name"}));
  EXPECT_THAT(shown, ElementsAre("job-1000", "job-1002"));
}

TEST_F(Backlog, AJobThatWasChangedWhileTheHubWasDownIsFollowed) {
  fill();
  submit({.name = "z"});
  fleet->crash(manager);
  // The hub's webhook would have to agree.
  api(manager).webhook = nullptr;
  ASSERT_TRUE(
      api(manager).patch(job_key("z"), {{"metadata", {{"labels", {{api::labels::queue_name, "other"}}}}}}).is_ok());
  fleet->start(manager);
  run();
  EXPECT_EQ(string_at(workload("z"), {"spec", "queueName"}), "other");
}

TEST_F(Backlog, EveryJobGetsItsStatusAndFollowsItsPriorityClass) {
  fill();
  run(10s);
  EXPECT_EQ(count_workloads({"status", "phase"}, "Pending"), backlog);
  ASSERT_TRUE(api(manager).patch({&api::kinds::workload_priority_class, "", "low"}, {{"value", 7}}).is_ok());
  run();
  EXPECT_EQ(count_workloads({"spec", "priority"}, 7), backlog);
}

TEST_F(Backlog, ManyJobsWithoutAWorkerFindOneThatComesJustAfterAnother) {
  make_fleet(200, {1, 1, 1, 1, 200});
  for (int number = 1; number <= 5; ++number) fleet->crash(number);
  run();
  for (int number = 0; number < 200; ++number) add({.name = fmt::format("job-{}", number)});
  run();
  for (int number = 1; number <= 5; ++number) {
    fleet->start(number);
    run(20ms);
  }
  run();
  for (int number = 0; number < 200; ++number) EXPECT_EQ(starts(fmt::format("job-{}", number)), 1) << number;
}

TEST_F(Backlog, TheUnfilteredListIsThatOfAFilterWhichAllPass) {
  fill();
  for (const char* name : {"c", "a", "d", "b"}) {
    submit({.name = name, .priority = "high"});
    run(2s);
  }
  finish("running");
  ASSERT_TRUE(api(manager).remove(job_key("job-1100")).is_ok());
  run();
  EXPECT_THAT(names({.limit = 4}), ElementsAre("b", "d", "a", "c"));
  for (overview::JobQuery query : std::vector<overview::JobQuery>{
           {.limit = 0}, {.limit = 3}, {.offset = 2, .limit = 10}, {.phases = "Pending", .offset = 1195}}) {
    const Json unfiltered = page(query);
    query.namespaces = std::set{job_key("a").namespace_};
    EXPECT_EQ(unfiltered, page(query));
  }
}

TEST_F(Backlog, PagesAreThoseOfTheWholeOrder) {
  fill();
  EXPECT_THAT(names({.sort = "name", .is_descending = false, .offset = 500, .limit = 2}),
              ElementsAre("job-1500", "job-1501"));
  EXPECT_THAT(names({.sort = "name", .is_descending = true, .limit = 2}), ElementsAre("running", "job-2199"));
  // Ties are in the order of names either way.
  EXPECT_THAT(names({.sort = "priority", .is_descending = true, .offset = 1, .limit = 2}),
              ElementsAre("job-1001", "job-1002"));
  EXPECT_THAT(names({.sort = "name", .is_descending = false, .offset = backlog, .limit = 5}), ElementsAre("running"));
  EXPECT_THAT(names({.offset = backlog + 1}), ElementsAre());
}

}  // namespace
}  // namespace berth::simulator
