#include "common/observe/queue_metrics.h"

#include "e2e/simulator/story.h"

namespace berth::simulator {
namespace {

using testing::DoubleNear;
using testing::Optional;

class QueueMetrics : public Story {
 protected:
  /// Of the first series of that name that has the label.
  std::optional<double> value_of(const std::string& name, const std::string& label) {
    metrics.measure(fleet->hub().model(), {}, "test");
    std::stringstream text;
    for (observe::Scrape scrape = meter.scrape(); !scrape.is_over();) text << scrape.take_piece();
    for (std::string line; std::getline(text, line);) {
      if (line.starts_with(name + '{') && line.contains(label)) return std::stod(line.substr(line.rfind(' ')));
    }
    return std::nullopt;
  }
  void note_admission() {
    const control::Milestone admitted{.kind = control::Milestone::Kind::admitted,
                                      .cluster_queue = control::Label("team")};
    metrics.note_step(fleet->hub().model(), std::span(&admitted, 1), 1ms);
  }
  void remove(const api::ObjectKey& key) {
    api(manager).remove(key);
    run();
  }

  observe::Meter meter;
  observe::QueueMetrics metrics{meter};
};

TEST_F(QueueMetrics, ASubtreesQuotaIsWhatMayBeLentAndAShareIsNotRounded) {
  configuration.fair_sharing.emplace();
  make_fleet(0);
  Json lender = R"({"cohortName": "lab", "resourceGroups": [{"coveredResources": ["cpu"],
      "flavors": [{"name": "a100", "resources": [{"name": "cpu", "nominalQuota": 20, "lendingLimit": 2}]}]}]})"_json;
  create_queue(api(manager), {.team = "lender", .quota = {{"a100", 20}}, .more = lender});
  create_queue(api(manager), {.quota = {{"a100", 1}}, .more = {{"cohortName", "lab"}}});
  run();
  submit({.name = "a", .cpus = 3});
  EXPECT_EQ(value_of("kueue_cohort_subtree_quota", "lab"), 3);
  EXPECT_THAT(value_of("kueue_cluster_queue_weighted_share", R"("team")"), Optional(DoubleNear(666.667, 0.001)));
}

TEST_F(QueueMetrics, CountersGoWithTheirQueueOrCohortThoughNoScrapeSeesItGone) {
  make_fleet(1, {}, {{"cohortName", "lab"}});
  note_admission();
  note_admission();
  EXPECT_EQ(value_of("kueue_admitted_workloads_total", "team"), 2);
  remove(queue_key());
  create_queue(api(manager), {.quota = {{"a100", 1}}, .more = {{"cohortName", "lab"}}});
  run();
  note_admission();
  EXPECT_EQ(value_of("kueue_admitted_workloads_total", "team"), 1);
  EXPECT_EQ(value_of("kueue_cohort_subtree_admitted_workloads_total", "lab"), 3);
  remove(queue_key());
  EXPECT_EQ(value_of("kueue_cohort_subtree_admitted_workloads_total", "lab"), std::nullopt);
}

}  // namespace
}  // namespace berth::simulator
