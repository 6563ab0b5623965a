#include "common/jobs/resumption.h"

#include <gmock/gmock.h>

#include "common/api/testing.h"
#include "common/jobs/avoidance.h"
#include "common/jobs/batch_job.h"
#include "common/jobs/index_set.h"

namespace berth::jobs {
namespace {

using api::fixtures::yaml;

TEST(IndexSet, LeavesOutWhatIsUnwantedOrTooHigh) {
  const IndexSet set = IndexSet::parse("0-9,20-29,40");
  EXPECT_EQ(set.below(25, IndexSet::parse("0,3-5,9-21,30")).str(), "1,2,6-8,22-24");
  EXPECT_EQ(set.below(100, set).str(), "");
  EXPECT_EQ(set.below(100).str(), set.str());
}

TEST(Resumption, TheSeedHasTheWorkOfAllAttempts) {
  const Json job = yaml(
      "{spec: {completionMode: Indexed, completions: 10, backoffLimitPerIndex: 1}, status: {completedIndexes: '0'}}");
  Json carried =
      batch_job().carry(job, nullptr, yaml("{succeeded: 2, failed: 4, completedIndexes: '1,2', failedIndexes: '3,4'}"));
  EXPECT_EQ(seed_of(job, carried), yaml("{succeeded: 3, failed: 4, completedIndexes: 0-2, failedIndexes: '3,4'}"));

  note_seeded(job, carried);
  const Json last = yaml("{succeeded: 4, failed: 5, completedIndexes: '0-2,5', failedIndexes: '3,4'}");
  EXPECT_EQ(batch_job().carry(job, carried, last)["failed"], 5);
  EXPECT_EQ(seed_of(job, batch_job().carry(job, carried, without_result(last))),
            yaml("{succeeded: 4, failed: 5, completedIndexes: '0-2,5'}"));
}

TEST(Resumption, ACopyNeverBeginsPastItsBackoffLimit) {
  EXPECT_EQ(seed_of(yaml("{spec: {backoffLimit: 2}}"), yaml("{failed: 3}")), yaml("{failed: 2}"));
  EXPECT_TRUE(seed_of(yaml("{spec: {backoffLimit: 0}}"), yaml("{failed: 1, succeeded: 0}")).is_null());
}

TEST(Avoidance, EachTermOfTheAffinityAvoidsTheNodes) {
  const Json pods = yaml(R"(
    spec:
      affinity:
        podAntiAffinity: {}
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}, {matchExpressions: [{key: b, operator: Exists}]}])");
  const Json affinity = affinity_avoiding(pods, std::vector<std::string>{"n1"});
  EXPECT_TRUE(affinity.contains("podAntiAffinity"));
  const Json& terms =
      array_at(affinity, {"nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"});
  ASSERT_EQ(terms.size(), 2U);
  EXPECT_EQ(terms[1], yaml("{matchExpressions: [{key: b, operator: Exists}], matchFields: [{key: metadata.name, "
                           "operator: NotIn, values: [n1]}]}"));
}

}  // namespace
}  // namespace berth::jobs
