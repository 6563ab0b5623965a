#include "common/jobs/batch_job.h"

#include <gmock/gmock.h>

#include "common/jobs/lifecycle.h"
#include "common/json/patch.h"

namespace berth::jobs {
namespace {

using testing::HasSubstr;

Json job(const Json& more = Json::object()) {
  Json made = R"({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a", "namespace": "team"}, "spec": {
      "suspend": true, "template": {"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": "1"}}}]}}}})"_json;
  api::apply_merge_patch(made, more);
  return made;
}

TEST(BatchJob, NamesItsWorkloadAfterTheSha1OfItsIdentity) {
  EXPECT_EQ(workload_name(api::kinds::job, "train", "u-1"), "job-train-d688a");
  EXPECT_EQ(workload_name(api::kinds::job, std::string(300, 'x'), "u-1").size(), 253);
}

TEST(BatchJob, GivesBackOnlyPodsThatWillNotRunAgain) {
  const struct {
    Json spec;
    Json status;
    int count, reclaimable;
  } cases[] = {
      {{{"parallelism", 4}, {"completions", 10}}, {{"succeeded", 6}}, 4, 0},
      {{{"parallelism", 4}, {"completions", 10}}, {{"succeeded", 7}}, 4, 1},
      {{{"parallelism", 10}, {"completions", 4}}, {{"succeeded", 1}}, 4, 1},
      {{{"parallelism", 3}}, {{"succeeded", 2}}, 3, 2},
      {{{"parallelism", 6}, {"completions", 6}, {"completionMode", "Indexed"}},
       {{"completedIndexes", "0-2,9"}, {"failedIndexes", "2,4"}},
       6,
       4},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.spec.dump() + c.status.dump());
    const Json sized = job({{"spec", c.spec}});
    EXPECT_EQ(batch_job().pod_sets(sized)->front().pod_set.count, c.count);
    const auto pods = batch_job().reclaimable(sized, c.status);
    EXPECT_EQ(pods.empty() ? 0 : pods.front().count, c.reclaimable);
  }
}

TEST(BatchJob, IsReadyWithoutTheIndexesThatHaveFailedForGood) {
  Json indexed = job(R"({"spec": {"parallelism": 3, "completions": 3, "completionMode": "Indexed"}})"_json);
  indexed["status"] = {{"ready", 1}, {"succeeded", 1}, {"completedIndexes", "0"}};
  EXPECT_FALSE(batch_job().are_pods_ready(indexed));
  indexed["status"]["failedIndexes"] = "2";
  EXPECT_TRUE(batch_job().are_pods_ready(indexed));
}

TEST(BatchJob, StartingAddsNothingTwiceAndCanBeUndone) {
  const Json submitted =
      job(R"({"spec": {"template": {"spec": {"tolerations": [{"key": "spot", "value": "yes"}]}}}})"_json);
  const api::PodSetUpdate update{
      .node_selector = {{"gpu", "a100"}},
      .tolerations = {{.key = "spot", .operator_ = "Equal", .value = "yes"}, {.key = "gpu", .operator_ = "Exists"}}};
  Json running = started(batch_job(), submitted, {{1, {update}}}).value();
  EXPECT_EQ(running["spec"]["template"]["spec"]["tolerations"].size(), 2);
  running["spec"]["template"]["spec"]["nodeSelector"]["zone"] = "theirs";
  const Json restored = as_submitted(running);
  EXPECT_EQ(at(restored, {"spec", "template", "spec", "nodeSelector"}), R"({"zone": "theirs"})"_json);
  EXPECT_EQ(at(restored, {"spec", "template", "spec", "tolerations"}),
            at(submitted, {"spec", "template", "spec", "tolerations"}));
  EXPECT_FALSE(has_undo(restored));
}

TEST(BatchJob, RefusesAnUpdateThatContradictsIt) {
  const Json pinned = job(R"({"spec": {"template": {"spec": {"nodeSelector": {"gpu": "h100"}}}}})"_json);
  EXPECT_THAT(started(batch_job(), pinned, {{1, {{.node_selector = {{"gpu", "a100"}}}}}}).error().message,
              HasSubstr(R"(spec.nodeSelector[gpu] is "h100")"));
}

TEST(BatchJob, ACopyKeepsOnlyAManualSelector) {
  const Json tied = job(R"({"spec": {"selector": {"matchLabels": {"controller-uid": "u"}},
      "template": {"metadata": {"labels": {"controller-uid": "u", "job-name": "a", "app": "x"}}}}})"_json);
  const Json copy = portable_copy(batch_job(), tied);
  EXPECT_TRUE(at(copy, {"spec", "selector"}).is_null());
  EXPECT_EQ(at(copy, {"spec", "template", "metadata", "labels"}), R"({"app": "x"})"_json);
  Json manual = tied;
  manual["spec"]["manualSelector"] = true;
  EXPECT_EQ(portable_copy(batch_job(), manual)["spec"], manual["spec"]);
}

TEST(BatchJob, AProjectionNeverGoesBackwards) {
  const Json shown = job(
      R"({"spec": {"suspend": false}, "status": {"failed": 2, "succeeded": 3, "startTime": "2030-01-01T00:10:00Z"}})"_json);
  const Json carried = batch_job().carry(shown, nullptr, nullptr);
  const Json doomed = R"({"failed": 1, "succeeded": 1, "startTime": "2030-01-01T00:20:00Z",
                          "conditions": [{"type": "FailureTarget", "status": "True"}]})"_json;
  EXPECT_EQ(batch_job().project(shown, {doomed, carried, {}}),
            R"({"failed": 3, "succeeded": 3, "ready": 0, "terminating": 0, "startTime": "2030-01-01T00:10:00Z"})"_json);

  const Json by_a_slow_clock =
      R"({"completionTime": "2030-01-01T00:05:00Z", "conditions": [{"type": "Complete", "status": "True"}]})"_json;
  const Json complete = batch_job().project(shown, {by_a_slow_clock, carried, {}});
  EXPECT_EQ(complete["completionTime"], "2030-01-01T00:10:00Z");
  EXPECT_EQ(complete["conditions"][0]["type"], "SuccessCriteriaMet");
}

TEST(BatchJob, RefusesAMinimumParallelismOutOfRange) {
  for (const char* least : {"0", "4", "4294967297", "two", ""}) {
    const Json partial = job({{"metadata", {{"annotations", {{"kueue.x-k8s.io/job-min-parallelism", least}}}}},
                              {"spec", {{"parallelism", 4}}}});
    EXPECT_THAT(describe(batch_job().validate(partial, nullptr)), HasSubstr("job-min-parallelism")) << least;
  }
}

}  // namespace
}  // namespace berth::jobs
