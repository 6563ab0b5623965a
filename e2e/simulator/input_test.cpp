// Input that is absurd, or only spelled oddly, must gain no quota and lose none.

#include <fmt/format.h>

#include "common/api/testing.h"
#include "common/json/patch.h"
#include "common/observe/visibility.h"
#include "e2e/simulator/story.h"
#include "hub/federation/hub.h"

namespace berth::simulator {
namespace {

using api::fixtures::yaml;
using testing::HasSubstr;

/// The parameter is the number of workers.
class Input : public Story, public testing::WithParamInterface<int> {
 protected:
  void make_queues() {
    const Json quota = yaml(R"(resourceGroups: [{coveredResources: [cpu, memory], flavors: [{name: a100, resources: [
        {name: cpu, nominalQuota: 2}, {name: memory, nominalQuota: 8Gi}]}]}])");
    make_fleet(2, std::vector(static_cast<std::size_t>(GetParam()), 2), quota, quota);
  }
  static std::string runner() { return GetParam() == 0 ? "manager" : "worker1"; }

  static Json with_container(std::string_view fields) {
    return yaml(fmt::format("spec: {{template: {{spec: {{containers: [{{name: main, image: i, {}}}]}}}}}}", fields));
  }

  /// With a pod set for each `count, cpu`.
  static Json bare_workload(const std::string& name, const std::vector<std::pair<int, std::string>>& sets) {
    Json spec = {{"queueName", "queue"}};
    for (const auto& [count, cpu] : sets) {
      Json pod_set = with_container(fmt::format("resources: {{requests: {{cpu: '{}'}}}}", cpu))["spec"];
      pod_set["name"] = fmt::format("set{}", spec["podSets"].size());
      pod_set["count"] = count;
      spec["podSets"].push_back(std::move(pod_set));
    }
    return manifest(api::kinds::workload, name, std::move(spec), "team");
  }

  /// Of three jobs of one CPU, two run.
  void expect_the_whole_quota_and_no_more() {
    for (const char* name : {"one", "two", "three"}) submit({.name = name});
    run();
    EXPECT_EQ(where("one"), runner());
    EXPECT_EQ(where("two"), runner());
    EXPECT_EQ(where("three"), "");
    EXPECT_EQ(reserving(manager), 2);
  }
};

INSTANTIATE_TEST_SUITE_P(Workers, Input, testing::Values(0, 1));

TEST_P(Input, RequestsBeyond64BitsWaitAndNeverWrap) {
  make_queues();
  // In millicores, the last three come to 2^64, or to 1000 more.
  for (int number = 0; const auto& [pods, cpu] : {std::pair(1, "9223372036854775807"),
                                                  {2147483647, "9223372036854775807m"},
                                                  {1, "18446744073709551616m"},
                                                  {1, "18446744073709552616m"},
                                                  {4, "4611686018427387904m"}}) {
    const std::string name = fmt::format("vast{}", number++);
    const Json more = with_container(fmt::format("resources: {{requests: {{cpu: '{}'}}}}", cpu));
    ASSERT_TRUE(api(manager).create(job_manifest({.name = name, .pods = pods, .more = more})).is_ok());
    run();
    EXPECT_EQ(phase(name), "Pending") << cpu;
  }
  const std::string half = "9223372036854775807m";
  ASSERT_TRUE(api(manager).create(bare_workload("sum", {{1, half}, {1, half}, {1, "1002m"}})).is_ok());
  run();
  EXPECT_EQ(reserving(manager), 0);
  expect_the_whole_quota_and_no_more();
}

TEST_P(Input, ANegativeRequestOrCountGainsNothing) {
  make_queues();
  EXPECT_THAT(api(manager).create(bare_workload("a", {{1, "-1"}})).message, HasSubstr("must not be negative"));
  EXPECT_THAT(api(manager).create(bare_workload("b", {{1, "4"}, {-3, "1"}})).message, HasSubstr("count"));
  const Json offset = yaml(R"(spec: {template: {spec: {containers: [
      {name: a, image: i, resources: {requests: {cpu: '100'}}}, {name: b, image: i, resources: {requests: {cpu: '-99'}}}]}}})");
  EXPECT_THAT(api(manager).create(job_manifest({.name = "c", .more = offset})).message,
              HasSubstr("spec.template.spec.containers[1].resources.requests[cpu]: must not be negative"));
  expect_the_whole_quota_and_no_more();
}

TEST_P(Input, AJobIsRefusedWhileItsQueueLacksACheckThatMayBeMultiKueues) {
  make_queues();
  create_queue(api(manager), {.team = "early", .quota = {{"a100", 1}}, .checks = {"late"}});
  run();
  const Json early = job_manifest({.name = "a", .team = "early"});
  EXPECT_THAT(api(manager).create(early).message,
              HasSubstr("ClusterQueue early names an AdmissionCheck that does not exist"));
  create_check(api(manager), "late");
  run();
  EXPECT_TRUE(api(manager).create(early).is_ok());
}

TEST_P(Input, AJobThatIsSpelledAnewIsNotAChangedOne) {
  make_queues();
  const auto asking_for = [](std::string_view cpu, std::string_view memory) {
    return with_container(fmt::format(
        "env: [{{name: A, value: a}}, {{name: A, value: b}}], resources: {{requests: {{cpu: '{}', memory: {}}}}}", cpu,
        memory));
  };
  const Json respelled = asking_for("1", "1181116006400m");
  for (int worker = 1; worker <= GetParam(); ++worker) {
    api(worker).foreign_webhook = [=](Json& copy) {
      api::apply_merge_patch(copy, respelled);
      return Result<>();
    };
  }
  submit({.name = "a", .more = asking_for("1.0", "1.1Gi")});
  run();
  const Json uid = workload("a")["metadata"]["uid"];
  Json pod_sets = workload("a")["spec"]["podSets"];
  api::apply_merge_patch(pod_sets[0], respelled["spec"]);
  edit_workload("a", {{"podSets", pod_sets}});
  for (int cluster = 0; cluster <= GetParam(); ++cluster) restart(cluster);
  run(1min);
  EXPECT_EQ(where("a"), runner());
  EXPECT_EQ(starts("a"), 1);
  EXPECT_EQ(api(manager).count(api::kinds::workload), 1);
  EXPECT_EQ(workload("a")["metadata"]["uid"], uid);
}

TEST_P(Input, WhatHoldsQuotaCannotLeaveItsQueue) {
  make_queues();
  submit({.name = "a", .pods = 2});
  run();
  EXPECT_THAT(api(manager).patch(job_key("a"), yaml("metadata: {labels: {kueue.x-k8s.io/queue-name: null}}")).message,
              HasSubstr("cannot change while the job runs"));
  for (const char* queue : {"null", "''", "other"}) {
    EXPECT_THAT(api(manager).patch(key_of(workload("a")), yaml(fmt::format("spec: {{queueName: {}}}", queue))).message,
                HasSubstr("spec.queueName"))
        << queue;
  }
  submit({.name = "b"});
  run();
  EXPECT_EQ(where("a"), runner());
  EXPECT_EQ(where("b"), "");
}

TEST_P(Input, AWorkloadWithoutAPriorityIsListedWithZero) {
  make_queues();
  ASSERT_TRUE(api(manager).create(bare_workload("bare", {{3, "1"}})).is_ok());
  run();
  const auto answer = observe::pending_workloads(fleet->hub().model(), {"v1beta2", "", "team"}, "", "");
  ASSERT_EQ(array_at(answer.body, {"items"}).size(), 1);
  EXPECT_EQ(int_at(answer.body["items"][0], {"priority"}), 0);
}

}  // namespace
}  // namespace berth::simulator
