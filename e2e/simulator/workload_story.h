#pragma once

#include "common/json/patch.h"
#include "e2e/simulator/story.h"

namespace berth::simulator {

/// A story in which the test plays another controller that writes Workloads on the manager.
class WorkloadStory : public Story {
 protected:
  void add_condition(const api::ObjectKey& key, const std::string& type, const std::string& reason) {
    Json conditions = array_at(api(manager).get(key), {"status", "conditions"});
    conditions.push_back({{"type", type},
                          {"status", "True"},
                          {"reason", reason},
                          {"message", "said so"},
                          {"lastTransitionTime", format_time(world.now())}});
    EXPECT_TRUE(api(manager).patch(key, {{"status", {{"conditions", conditions}}}}).is_ok());
    run();
  }

  static api::ObjectKey key(const std::string& name) { return {&api::kinds::workload, "team", name}; }
  void make_workload(const std::string& name, int pods, const Json& more = Json::object()) {
    Json object = manifest(api::kinds::workload, name, {{"queueName", "queue"}}, "team");
    object["spec"]["podSets"].push_back(
        {{"name", "main"}, {"count", pods}, {"template", job_manifest({})["spec"]["template"]}});
    api::apply_merge_patch(object, more);
    const control::WriteResult result = api(manager).create(object);
    EXPECT_TRUE(result.is_ok()) << result.message;
    run();
  }
  std::string status_of(const std::string& name, std::string_view field) {
    return string_at(api(manager).get(key(name)), {"status", field});
  }
};

}  // namespace berth::simulator
