#include "common/jobs/roles/pod_role.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace berth::jobs {
namespace {

// The hashes are those that Kueue v0.19.2's function gives for these specs.
TEST(PodRole, HasKueuesHash) {
  const std::pair<const char*, const char*> cases[] = {
      {"dc85db45", R"({"containers": [{"name": "c", "resources": {"requests": {"cpu": "1"}}}]})"},
      {"300f09c3", R"({"priority": 0, "tolerations": [{"effect": "NoExecute", "key": "node.kubernetes.io/not-ready",
          "operator": "Exists", "tolerationSeconds": 300}], "containers": [{"name": "c", "ports":
          [{"containerPort": 80, "name": "web", "protocol": "TCP", "hostPort": 8080, "hostIP": "10.0.0.1"}],
          "resources": {"requests": {"cpu": "1500m", "memory": "1Gi", "nvidia.com/gpu": "8"}}}],
          "initContainers": [{"name": "i"}]})"},
      {"ef70a672", R"({"containers": [{"name": "c"}], "nodeSelector": {"key": "b", "effect": "a"}, "runtimeClassName":
          "kata", "overhead": {"cpu": "250m"}, "resources": {"requests": {"cpu": "2"}}, "resourceClaims":
          [{"name": "g", "resourceClaimTemplateName": "t"}], "topologySpreadConstraints": [{"labelSelector":
          {"matchLabels": {"weight": "1", "key": "2"}}, "maxSkew": 1, "minDomains": 2, "topologyKey": "zone",
          "whenUnsatisfiable": "DoNotSchedule"}]})"},
      {"25fd12d9", R"({"containers": [{"name": "c"}], "affinity": {"nodeAffinity":
          {"preferredDuringSchedulingIgnoredDuringExecution": [{"preference": {"matchFields": [{"key":
          "metadata.name", "operator": "In", "values": ["n"]}]}, "weight": 5}],
          "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions":
          [{"key": "gpu", "operator": "Exists"}]}]}}, "podAntiAffinity":
          {"preferredDuringSchedulingIgnoredDuringExecution": [{"podAffinityTerm": {"labelSelector":
          {"matchExpressions": [{"key": "app", "operator": "Exists"}], "matchLabels": {"a": "b"}},
          "matchLabelKeys": ["x"], "namespaceSelector": {}, "namespaces": ["n"], "topologyKey": "rack"},
          "weight": 1}]}}})"},
  };
  for (const auto& [hash, spec] : cases) EXPECT_EQ(role_hash(Json::parse(spec)), hash) << spec;
}

TEST(PodRole, IsThatOfThePodAsAnApiServerWouldStoreIt) {
  EXPECT_EQ(
      role_hash(
          R"({"containers": [{"resources": {"limits": {"cpu": "1000m"}}, "ports": []}], "tolerations": []})"_json),
      "dc85db45");
}

}  // namespace
}  // namespace berth::jobs
