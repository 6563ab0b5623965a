#include "common/runtime/manifests.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "common/json/patch.h"
#include "common/system/files.h"

namespace berth::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Manifests : public testing::Test {
 protected:
  Result<std::vector<Manifest>> load(std::string_view text) {
    EXPECT_TRUE(system::write_file(folder_ / "a.yaml", text));
    return load_manifests({folder_.path()}, "lab");
  }
  /// What `current` becomes when `text` is applied to it.
  Json applied(Json current, std::string_view text) {
    api::apply_merge_patch(current, load(text).value().at(0).patch_for(current));
    return current;
  }

  system::TemporaryDirectory folder_ = system::TemporaryDirectory::create().value();
};

TEST_F(Manifests, ComeInAnOrderThatWorksAndInTheStoredVersion) {
  ASSERT_TRUE(system::write_file(folder_ / "notes.txt", "not: [yaml"));
  const auto manifests = load(R"(
{apiVersion: batch/v1, kind: Job, metadata: {name: b, resourceVersion: "7"}, status: {active: 1}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: a, namespace: other}}
---
{apiVersion: kueue.x-k8s.io/v1beta1, kind: ClusterQueue, metadata: {name: q, namespace: x}, spec: {cohort: c}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: lab}}
)");
  std::vector<std::string> names;
  for (const Manifest& manifest : manifests.value()) names.push_back(describe(manifest.key));
  EXPECT_THAT(names, ElementsAre("Namespace lab", "ClusterQueue q", "Job lab/b", "Job other/a"));
  EXPECT_EQ(string_at(manifests->at(1).document.value, {"spec", "cohortName"}), "c");
  EXPECT_EQ(dump(manifests->at(2).document.value),
            R"({"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"b","namespace":"lab"}})");
}

TEST_F(Manifests, EveryFaultIsGivenWithItsLine) {
  const auto manifests = load(R"(apiVersion: v1
kind: Namespce
---
apiVersion: batch/v2
kind: Job
---
apiVersion: batch/v1
kind: Job
metadata:
  name: Big
---
{apiVersion: v1, kind: Namespace, metadata: {name: lab}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: lab}}
)");
  ASSERT_FALSE(manifests);
  for (const char* fault : {R"(a.yaml:2: kind: Berth does not apply "Namespce"; did you mean "Namespace"?)",
                            "a.yaml:4: apiVersion: must be batch/v1", "a.yaml:10: metadata.name: must be",
                            "a.yaml:14: Namespace lab is already defined at"}) {
    EXPECT_THAT(manifests.error().message, HasSubstr(fault));
  }
}

TEST_F(Manifests, APatchRemovesWhatTheUserRemovedUndoesDriftAndKeepsTheRest) {
  const auto queue = [](std::string_view spec) {
    return fmt::format("{{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {{name: q}}, spec: {}}}",
                       spec);
  };
  Json current = load(queue("{cohortName: c, stopPolicy: None}"))->at(0).creation();
  current["spec"]["stopPolicy"] = "Hold";
  current["spec"]["queueingStrategy"] = "StrictFIFO";
  EXPECT_EQ(dump(applied(current, queue("{stopPolicy: None}"))["spec"]),
            R"({"queueingStrategy":"StrictFIFO","stopPolicy":"None"})");
}

TEST_F(Manifests, ApplyingAJobAgainDoesNotSuspendIt) {
  const char* job = "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {suspend: true}}";
  Json current = load(job)->at(0).creation();
  current["spec"]["suspend"] = false;
  EXPECT_EQ(applied(current, job), current);
}

TEST_F(Manifests, ASavedJobLosesTheSelectorThatWasGeneratedForIt) {
  const auto saved = [&](std::string_view is_manual) {
    return load(fmt::format(R"({{apiVersion: batch/v1, kind: Job, metadata: {{name: j}}, spec: {{manualSelector: {},
        selector: {{matchLabels: {{controller-uid: u}}}},
        template: {{metadata: {{labels: {{controller-uid: u, job-name: j, app: a}}}}}}}}}})",
                            is_manual))
        ->at(0)
        .document.value["spec"];
  };
  EXPECT_EQ(dump(saved("false")), R"({"manualSelector":false,"template":{"metadata":{"labels":{"app":"a"}}}})");
  EXPECT_TRUE(saved("true").contains("selector"));
}

TEST(Examples, AreValid) {
  for (const char* file : {"manager", "worker", "jobs"}) {
    const auto manifests = load_manifests({fmt::format("docs/examples/{}.yaml", file)}, "default");
    ASSERT_TRUE(manifests) << manifests.error().message;
    for (const Manifest& manifest : *manifests) EXPECT_EQ(manifest.document.describe(manifest.faults({})), "");
  }
}

}  // namespace
}  // namespace berth::runtime
