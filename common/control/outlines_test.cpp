#include "common/control/outlines.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "common/api/workload.h"
#include "common/json/patch.h"

namespace berth::control {
namespace {

Json workload(std::string_view patch) {
  Json object = parse_json(R"({
    "metadata": {"name": "a", "resourceVersion": "7", "generation": 1, "creationTimestamp": "2026-01-01T00:00:00Z",
      "labels": {"kueue.x-k8s.io/job-uid": "u"}, "annotations": {"berth.dev/submitter": "ada"},
      "finalizers": ["kueue.x-k8s.io/resource-in-use"],
      "ownerReferences": [{"kind": "Job", "name": "a", "uid": "u", "controller": true}]},
    "spec": {"queueName": "main", "podSets": [{"name": "main", "count": 2, "template": {"spec": {"containers": [
      {"name": "main", "args": ["1"], "resources": {"requests": {"cpu": "1"}}}]}}}]}})")
                    .value();
  api::apply_merge_patch(object, parse_json(patch).value());
  return object;
}

std::optional<Outline> read(OutlineReader& reader, const Json& object) {
  const Document document({&api::kinds::workload}, "{}", "");
  reader.give_outline(api::kinds::workload, document, outline_of(api::kinds::workload, object));
  return document.take_outline();
}

TEST(Outlines, WorkloadsThatQueueAlikeShareAPattern) {
  OutlineReader reader;
  Json other = workload(R"({"metadata": {"name": "b", "creationTimestamp": "2026-01-02T00:00:00Z",
                                         "labels": {"trial": "2"}}})");
  other["spec"]["podSets"][0]["template"]["spec"]["containers"][0]["args"][0] = "2";
  const Outline first = read(reader, workload("{}")).value();
  const Outline second = read(reader, other).value();
  EXPECT_TRUE(first.pattern.is(second.pattern));
  EXPECT_EQ(second.created - first.created, std::chrono::days(1));
  EXPECT_EQ(first.pattern.workload().value()->spec.pod_sets.at(0).count, 2);
  for (const char* patch : {R"({"spec": {"priority": 1}})", R"({"status": {"reason": "Inadmissible"}})",
                            R"({"metadata": {"annotations": {"berth.dev/submitter": "bo"}}})"})
    EXPECT_FALSE(first.pattern.is(read(reader, workload(patch)).value().pattern)) << patch;
}

TEST(Outlines, AWorkloadWithAPastMustBeRead) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"status": {"admission": {"clusterQueue": "q"}}})", ""},
      {R"({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})", ""},
      {R"({"status": {"conditions": [{"type": "Finished", "status": "True"}]}})", ""},
      {R"({"status": {"conditions": [{"type": "Finished", "status": "True"}]}, "metadata": {"finalizers": null}})",
       "7"},
      {R"({"status": {"conditions": [{"type": "Evicted", "status": "True"}]}})", "7"},
      {R"({"status": {"attempt": "1@a"}})", "7"},
      {R"({"metadata": {"ownerReferences": null}})", "7"},
  };
  for (const auto& [patch, line] : cases) EXPECT_EQ(outline_of(api::kinds::workload, workload(patch)), line) << patch;
}

TEST(Outlines, ADamagedLineGivesNone) {
  OutlineReader reader;
  const Document document({&api::kinds::job}, "{}", "");
  for (const char* line : {"", "x", "7", "7 1", "7 1 {", "7 1 []"}) {
    reader.give_outline(api::kinds::job, document, line);
    EXPECT_FALSE(document.has_outline()) << line;
  }
}

}  // namespace
}  // namespace berth::control
