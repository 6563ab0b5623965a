// What the hub says at submission of a job that no node could hold, held against what the worker then answers.

#include <gmock/gmock.h>

#include "e2e/simulator/lab_story.h"
#include "hub/overview/warnings.h"

namespace berth::simulator {
namespace {

using testing::HasSubstr;

class Warning : public LabStory {
 protected:
  void change_node(const std::string& name, const Json& patch) { api(1).patch({&api::kinds::node, "", name}, patch); }

  static JobSpec job_with(const std::string& name, int pods, int cpus, const Json& pod) {
    return {
        .name = name, .pods = pods, .cpus = cpus, .run_time = 1s, .more = {{"spec", {{"template", {{"spec", pod}}}}}}};
  }
  static Json affinity(const std::string& key, const std::string& relation, const Json& values = Json::array()) {
    Json pod;
    make_at(pod, {"affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"})
        .push_back({{"matchExpressions", Json::array({{{"key", key}, {"operator", relation}, {"values", values}}})}});
    return pod;
  }
  std::string warning_of(const JobSpec& spec) {
    control::Findings findings;
    overview::review_for_fleet(fleet->hub(), api::kinds::job, job_manifest(spec), nullptr, findings);
    return findings.warnings.empty() ? "" : findings.warnings.front();
  }
};

TEST_F(Warning, AJobIsWarnedOfJustIfItDoesNotStart) {
  make_lab({"aah"});
  change_node("a1", R"({"metadata": {"labels": {"zone": "north", "disks": "2"}}})"_json);
  change_node("h3", R"({"metadata": {"labels": {"zone": "south"}},
                        "spec": {"taints": [{"key": "owner", "value": "audio", "effect": "NoSchedule"}]}})"_json);
  add_team({.quota = {{"a100", 64}, {"h100", 64}}});
  const Json south = R"({"nodeSelector": {"zone": "south"}})"_json;
  const Json tolerant = R"({"tolerations": [{"key": "owner", "operator": "Exists"}]})"_json;
  const struct {
    JobSpec job;
    std::string warning;
  } cases[] = {
      {job_with("plain", 2, 8, Json::object()), ""},
      {job_with("typo", 1, 1, {{"nodeSelector", {{"zone", "nort"}}}}), "has the label zone=nort"},
      {job_with("no-label", 1, 1, {{"nodeSelector", {{"rack", "1"}}}}), "has the label rack=1"},
      {job_with("by-name", 1, 1, {{"nodeSelector", {{api::labels::hostname, "a2"}}}}), ""},
      {job_with("tainted", 1, 1, south), "does not tolerate, such as owner=audio:NoSchedule"},
      {job_with("too-many", 3, 5, Json::object()), "room for only 2 of its 3 pods"},
      {job_with("west", 1, 1, affinity("zone", "In", {"west", "east"})), "matches its required node affinity"},
      {job_with("many-disks", 1, 1, affinity("disks", "Gt", {"2"})), "matches its required node affinity"},
      {job_with("nowhere", 1, 1, affinity("gpu", "DoesNotExist")), "matches its required node affinity"},
      {job_with("zoneless", 1, 1, affinity("zone", "DoesNotExist")), ""},
  };
  for (const auto& [job, warning] : cases) {
    SCOPED_TRACE(job.name);
    EXPECT_THAT(warning_of(job), HasSubstr(warning));
    EXPECT_EQ(warning_of(job).empty(), warning.empty());
    start(job, Json::object(), 20s);
    EXPECT_EQ(starts(job.name), warning.empty() ? 1 : 0);
  }
  EXPECT_EQ(warning_of(job_with("tolerant", 1, 1, merged(south, tolerant))), "");
}

TEST_F(Warning, ItFollowsTheNodesAndOutlastsARestart) {
  make_lab({"a", "a"});
  add_team({.quota = {{"a100", 64}}});
  const JobSpec job = job_with("job", 1, 1, {{"nodeSelector", {{"zone", "north"}}}});
  restart(manager);
  run(1min);
  EXPECT_THAT(warning_of(job), HasSubstr("no node can hold it"));
  change_node("a1", {{"metadata", {{"labels", {{"zone", "north"}}}}}});
  run();
  EXPECT_EQ(warning_of(job), "");
}

TEST_F(Warning, ALabelWithTooManyValuesToListIsGivenTheBenefitOfTheDoubt) {
  make_lab({std::string(130, 'a')});
  add_team({.quota = {{"a100", 64}}});
  EXPECT_EQ(warning_of(job_with("last", 1, 1, {{"nodeSelector", {{api::labels::hostname, "a99"}}}})), "");
  EXPECT_NE(warning_of(job_with("model", 1, 1, {{"nodeSelector", {{"gpu", "b200"}}}})), "");
}

}  // namespace
}  // namespace berth::simulator
