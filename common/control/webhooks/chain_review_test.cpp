#include "common/control/webhooks/chain_review.h"

#include <gmock/gmock.h>

#include "common/api/names.h"
#include "common/control/cluster_controller.h"
#include "common/control/testing.h"
#include "common/control/webhooks/review.h"

namespace berth::control {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A replica that does not lead has no graph, and answers reviews all the same.
class ChainReview : public testing::TestWithParam<bool> {
 protected:
  ChainReview() {
    model_.startup.set_leading(GetParam());
    for (const Change& change : fixtures::queue_with(0)) controller_.on(change);
    for (const Watch& watch : std::vector(model_.watches.all())) controller_.on(Listed{watch.kind});
    controller_.step(Time{});
  }

  static Change job(const std::string& name, const std::string& after) {
    Json body = R"({"spec": {"suspend": true, "template": {"spec": {"containers": [{"name": "main"}]}}}})"_json;
    make_at(body, {"metadata", "labels", api::labels::queue_name}) = "queue";
    make_at(body, {"metadata", "annotations", api::annotations::after}) = after;
    return fixtures::created(api::kinds::job, name, std::move(body));
  }
  void store(const Change& change) {
    controller_.on(change);
    controller_.step(Time{});
  }
  Findings review(const Json& object, const Json* old = nullptr) const {
    return validate(model_, api::kinds::job, object, old);
  }
  std::string refusal(const std::string& name, const std::string& after) const {
    return describe(review(*job(name, after).object).errors);
  }

  ClusterModel model_{{}, "test", Role::on_worker};
  ClusterController controller_{model_};
};

TEST_P(ChainReview, RefusesACycleAndSaysWhereItLeads) {
  store(job("a", "b"));
  store(job("b", "failed: Job/c"));
  EXPECT_EQ(refusal("c", "a"),
            "metadata.annotations[berth.dev/after]: would close a cycle: c waits for a, which waits for b, which waits "
            "for Job c");
  EXPECT_THAT(refusal("c", "c"), HasSubstr("c waits for c"));
  EXPECT_EQ(refusal("c", "d"), "");
}

TEST_P(ChainReview, RefusesAJobOfAnotherNamespace) {
  EXPECT_THAT(refusal("a", "vision/train"), HasSubstr("a job of another namespace cannot be named"));
  EXPECT_EQ(refusal("a", "jobs/train"), "");
}

TEST_P(ChainReview, LetsTheAnnotationChangeOnlyWhileTheJobWaits) {
  Json before = *job("a", "b").object;
  Json edited = *job("a", "c").object;
  EXPECT_THAT(review(edited, &before).errors, IsEmpty());
  before["spec"]["suspend"] = edited["spec"]["suspend"] = false;
  EXPECT_THAT(describe(review(edited, &before).errors), HasSubstr("after]: cannot change while the job runs"));
  edited["metadata"].erase("annotations");
  EXPECT_THAT(review(edited, &before).errors, IsEmpty());
}

TEST_P(ChainReview, WarnsOfAParentThatIsNotThereAndOfAJobThatIsInNoQueue) {
  store(job("a", "x"));
  EXPECT_THAT(review(*job("b", "a").object).warnings, IsEmpty());
  Json lost = *job("b", "a, trian").object;
  EXPECT_EQ(std::ranges::count(review(lost).warnings,
                               R"(namespace team has no job "trian" yet; the job will wait up to 24 hours for one)"),
            GetParam() ? 1 : 0);
  lost["metadata"].erase("labels");
  EXPECT_THAT(review(lost).warnings, ElementsAre(HasSubstr("will not wait for other jobs")));
}

TEST_P(ChainReview, WarnsOfASelectorThatMatchesNoJob) {
  const auto warnings = [&](const std::string& after) { return review(*job("report", after).object).warnings; };
  Json member = R"({"spec": {"suspend": true, "template": {"spec": {"containers": [{"name": "main"}]}}}})"_json;
  member["metadata"]["labels"] = {{api::labels::queue_name, "queue"}, {"sweep", "lr"}};
  store(fixtures::created(api::kinds::job, "lr-1", member));
  // The namespace gets a graph with its first dependency.
  for (const char* when : {"without a graph", "with one"}) {
    SCOPED_TRACE(when);
    EXPECT_THAT(warnings("ended: 3 of sweep=lr"), IsEmpty());
    EXPECT_EQ(std::ranges::count(
                  warnings("sweeep=lr"),
                  R"(namespace team has no job with "sweeep=lr" yet; the job will wait up to 24 hours for one)"),
              GetParam() ? 1 : 0);
    store(job("other", "lr-1"));
  }
}

INSTANTIATE_TEST_SUITE_P(LeaderAndStandby, ChainReview, testing::Bool());

}  // namespace
}  // namespace berth::control
