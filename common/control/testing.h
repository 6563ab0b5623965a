#pragma once

// Helpers for the tests in and under this folder.

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "common/control/model/cluster_model.h"

namespace berth::control::fixtures {

/// The creation of an object in the namespace `team`, or in none. `body` is all but its type and identity.
inline Change created(const api::Kind& kind, const std::string& name, Json body = Json::object()) {
  static int version = 0;
  const api::ObjectKey key{&kind, kind.is_namespaced ? "team" : "", name};
  body["apiVersion"] = kind.api_version();
  body["kind"] = kind.name;
  body["metadata"].update({{"name", name}, {"uid", name}, {"resourceVersion", std::to_string(++version)}});
  if (kind.is_namespaced) body["metadata"]["namespace"] = key.namespace_;
  return {key, std::make_shared<const Json>(std::move(body))};
}

/// The LocalQueue `queue`, and behind it a ClusterQueue with that many CPUs of the flavor `plain`.
inline std::vector<Change> queue_with(int cpus) {
  Json queue = R"({"spec": {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"],
                            "flavors": [{"name": "plain", "resources": [{"name": "cpu"}]}]}]}})"_json;
  queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = cpus;
  return {created(api::kinds::namespace_, "team"), created(api::kinds::resource_flavor, "plain"),
          created(api::kinds::cluster_queue, "shared", queue),
          created(api::kinds::local_queue, "queue", {{"spec", {{"clusterQueue", "shared"}}}})};
}

/// The body of a Workload for that queue, with one pod of one CPU.
inline Json small_workload() {
  return R"({"spec": {"queueName": "queue", "podSets": [{"name": "main", "count": 1, "template": {"spec": {
            "containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}}}]}})"_json;
}

}  // namespace berth::control::fixtures
