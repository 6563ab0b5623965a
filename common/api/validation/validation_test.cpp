#include "common/api/validation/validation.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/api/schema/conversion.h"
#include "common/api/testing.h"

namespace berth::api {
namespace {

using namespace fixtures;
using testing::HasSubstr;

const Kind& kind_of(const Json& object) {
  return *find_kind(string_at(object, {"apiVersion"}), string_at(object, {"kind"}));
}

/// Sets the field at a JSON pointer of the full object of a kind; `null` removes it.
struct Edit {
  const char* kind;
  const char* pointer;
  const char* value;
  const char* want;  ///< Part of the message; empty if the edit is allowed.
};

void expect_outcomes(std::initializer_list<Edit> edits, bool is_update, const Configuration& configuration = {}) {
  for (const Edit& edit : edits) {
    SCOPED_TRACE(fmt::format("{} {} = {}", edit.kind, edit.pointer, edit.value));
    const Json old = full_object(edit.kind);
    Json object = old;
    object[Json::json_pointer(edit.pointer)] = yaml(fmt::format("[{}]", edit.value))[0];
    apply_defaults(kind_of(old), object, configuration);
    const std::string faults =
        describe(validate_object(kind_of(old), object, is_update ? &old : nullptr, configuration));
    EXPECT_THAT(faults, HasSubstr(edit.want));
    EXPECT_EQ(faults.empty(), std::string_view(edit.want).empty()) << faults;
  }
}

TEST(Validation, AcceptsEveryFullObject) {
  for (const Document& document : full_objects()) {
    const Json& object = document.value;
    EXPECT_EQ(describe(validate_object(kind_of(object), object, nullptr, {})), "");
    EXPECT_EQ(describe(validate_object(kind_of(object), object, &object, {})), "");
  }
}

TEST(Validation, EnforcesTheSchemas) {
  expect_outcomes(
      {
          {"Topology", "/metadata/name", "Racks", "metadata.name: "},
          {"Topology", "/metadata/labels", "{a: 1}", "metadata.labels[a]: must be a string"},
          {"Topology", "/spec/level", "[]", R"(spec.level: unknown field; did you mean "levels"?)"},
          {"Topology", "/spec/levels", "[]", "spec.levels: must not be empty"},
          {"Topology", "/spec/levels", "[nodeLabel: a, nodeLabel: a]", "spec.levels: must be unique"},
          {"Topology", "/spec/levels/2", "{nodeLabel: a}", "only as the last level"},
          {"WorkloadPriorityClass", "/value", "null", "value: is required"},
          {"LocalQueue", "/spec/clusterQueue", "Shared", R"(spec.clusterQueue: "Shared" is not valid)"},
          {"AdmissionCheck", "/spec/parameters/kind", "9Lives", "spec.parameters.kind: "},
          {"MultiKueueConfig", "/spec/clusters", "[a, a]", "must be unique"},
          {"MultiKueueCluster", "/spec/clusterSource", "{}", "exactly one"},
          {"MultiKueueCluster", "/spec/clusterSource/kubeConfig", "{location: s}", "exactly one"},
          {"ProvisioningRequestConfig", "/spec/managedResources", "[a, a]",
           R"(spec.managedResources[1]: "a" appears twice)"},
          {"ResourceFlavor", "/spec/nodeLabels", "null", "needs at least one label"},
          {"ResourceFlavor", "/spec/nodeLabels", "{a: a, b: b, c: c, d: d, e: e, f: f, g: g, h: h, i: i}",
           "at most 8 items, not 9"},
          {"ResourceFlavor", "/spec/nodeTaints/0/effect", "Never", "spec.nodeTaints[0].effect: "},
          {"ResourceFlavor", "/spec/tolerations/0/key", "null", "must be Exists when there is no key"},
          {"ResourceFlavor", "/spec/tolerations/0/operator", "Exists", "spec.tolerations[0].value: "},
          {"ClusterQueue", "/spec/preemption/withinClusterQueue", "Any", "must not be Any"},
          {"ClusterQueue", "/spec/preemption/reclaimWithinCohort", "null", "spec.preemption: "},
          {"ClusterQueue", "/spec/flavorFungibility/whenCanBorrow", "null", "spec.flavorFungibility.preference: "},
          {"ClusterQueue", "/spec/resourceGroups/0/coveredResources", "[cpu, memory]",
           "spec.resourceGroups[0]: every flavor"},
          {"Workload", "/spec/podSets/0/count", "-1", "spec.podSets[0].count: must be at least 0"},
          {"Workload", "/spec/podSets/0/minCount", "5", "must not exceed count"},
          {"Workload", "/spec/priority", "null", "spec.priority: must be set"},
          {"Workload", "/spec/priorityClassRef/kind", "PriorityClass", "spec.priorityClassRef.kind: "},
          {"Workload", "/status/conditions/0/reason", "two words", "status.conditions[0].reason: "},
          {"Workload", "/status/admission/podSetAssignments/0/topologyAssignment/slices/0/domainCount", "3",
           "one root per domain"},
      },
      false);
}

TEST(Validation, EnforcesTheWebhooksRules) {
  expect_outcomes(
      {
          {"ClusterQueue", "/spec/cohortName", "null", "borrowingLimit: must be left out unless cohortName is set"},
          {"ClusterQueue", "/spec/resourceGroups/0/flavors/0/resources/0/lendingLimit", "8001m",
           "must not exceed nominalQuota (8)"},
          {"Cohort", "/spec/resourceGroups/0/flavors/0/resources/0/lendingLimit", "8001m", ""},
          {"Cohort", "/spec/resourceGroups/0/flavors/0/resources/0/nominalQuota", "-1",
           "nominalQuota: must not be negative"},
          {"Cohort", "/spec/resourceGroups/0/coveredResources/0", "memory", R"(resources[0].name: must be "memory")"},
          {"Cohort", "/spec/fairSharing/weight", "1n", "spec.fairSharing: "},
          {"ClusterQueue", "/spec/namespaceSelector/matchExpressions/0/operator", "Exists", "values: must be empty"},
          {"ClusterQueue", "/spec/admissionChecksStrategy/admissionChecks/0/onFlavors", "[gpu]", "onFlavors[0]: "},
          {"ResourceFlavor", "/spec/nodeTaints/1", "{key: spot, effect: NoSchedule}", "spec.nodeTaints[1]: "},
          {"Workload", "/spec/podSets/0/template/spec/containers/0/resources/requests/cpu", "-1",
           "requests[cpu]: must not be negative"},
          {"Workload", "/spec/podSets/0/template/spec/overhead/cpu", "-1", "overhead[cpu]: must not be negative"},
          {"Workload", "/spec/podSets/0/template/spec/resources/requests/pods", "1", "requests[pods]: "},
          {"Workload", "/spec/podSets/0/topologyRequest/podSetSliceSize", "null", "podSetSliceSize: "},
          {"Workload", "/metadata/annotations", "{kueue.x-k8s.io/elastic-job: 'true'}", "cannot have a minCount"},
          {"Workload", "/metadata/annotations", "{kueue.x-k8s.io/admission-gated-by: 'a.io/x, a.io/y'}", ""},
          {"Workload", "/metadata/annotations", "{kueue.x-k8s.io/admission-gated-by: 'a.io/x,'}",
           "must be like example.com/name"},
          {"Workload", "/status/nominatedClusterNames", "[east]", "status.clusterName: cannot be set together"},
          {"Workload", "/status/admission", "null", "status.admission: is required"},
          {"Workload", "/status/admission/podSetAssignments/0/count", "3", "must divide evenly among 3 pods"},
          {"Workload", "/status/reclaimablePods/0/count", "5", "status.reclaimablePods[workers].count: "},
          {"Workload", "/status/admissionChecks/0/podSetUpdates/0/name", "other", R"(no pod set "other")"},
      },
      false);
  expect_outcomes(
      {
          {"ClusterQueue", "/spec/queueingStrategy", "StrictFIFO", "must be BestEffortFIFO"},
          {"ClusterQueue", "/spec/queueingStrategy", "BestEffortFIFO", ""},
          {"Workload", "/metadata/annotations", "{kueue.x-k8s.io/priority-boost: high}", "must be a 32-bit integer"},
      },
      false, {.feature_gates = {{"ConcurrentAdmission", true}, {"PriorityBoost", true}}});
}

TEST(Validation, KnowsWhatAnUpdateMayChange) {
  expect_outcomes(
      {
          {"LocalQueue", "/spec/clusterQueue", "other", "spec.clusterQueue: is immutable"},
          {"Topology", "/spec/levels/0/nodeLabel", "other", ""},
          {"Topology", "/spec/levels/1/nodeLabel", "other", "spec.levels: is immutable"},
          {"ResourceFlavor", "/spec/nodeLabels/pool", "other", ""},
          {"ResourceFlavor", "/spec/topologyName", "other", "spec.topologyName: is immutable"},
          {"ResourceFlavor", "/spec/nodeTaints", "[]", ""},
          {"ClusterQueue", "/spec/concurrentAdmissionPolicy", "null", "is immutable"},
          {"Workload", "/spec/queueName", "other", "spec.queueName: is immutable"},
          {"Workload", "/spec/priority", "1", ""},
          {"Workload", "/spec/priorityClassRef/name", "low", ""},
          {"Workload", "/spec/priorityClassRef", "null", "spec.priorityClassRef: is immutable"},
          {"Workload", "/spec/podSets/0/count", "3", ""},
          {"Workload", "/spec/podSets/0/count", "5", "spec.podSets[0]: is immutable"},
          {"Workload", "/spec/podSets/0/template/spec/containers/0/image", "other",
           "spec.podSets[0].template: is immutable"},
          {"Workload", "/spec/podSets/0/template/spec/containers/0/resources/limits/memory", "1024Mi", ""},
          {"Workload", "/spec/podSets/0/template/spec/containers/0/resources/limits/memory", "1G", "is immutable"},
          {"Workload", "/spec/podSets/0/template/spec/initContainers/0/resources", "{}", ""},
          {"Workload", "/metadata/annotations", "{kueue.x-k8s.io/admission-gated-by: a.io/x}",
           "gates can only be removed"},
          {"Workload", "/status/admission/clusterQueue", "other", "status.admission: "},
          {"Workload", "/status/admission/podSetAssignments/0/topologyAssignment", "null", ""},
          {"Workload", "/status/reclaimablePods/0/count", "0", "cannot go below 1"},
          {"Workload", "/status/reclaimablePods", "[]", "cannot be removed"},
          {"Workload", "/status/admissionChecks/0/podSetUpdates", "[]", "while the check is Ready"},
      },
      true);
}

TEST(Validation, FillsInDefaults) {
  Json queue = yaml("{metadata: {name: a}, spec: {stopPolicy: null, fairSharing: {}}}");
  apply_defaults(kinds::cluster_queue, queue);
  apply_defaults(kinds::cluster_queue, queue);
  EXPECT_EQ(queue, yaml(R"(
    metadata: {name: a, finalizers: [kueue.x-k8s.io/resource-in-use]}
    spec:
      queueingStrategy: BestEffortFIFO
      stopPolicy: None
      fairSharing: {weight: 1}
      flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
      preemption: {reclaimWithinCohort: Never, withinClusterQueue: Never, borrowWithinCohort: {policy: Never}})"));

  Json stored = yaml("metadata: {name: a, resourceVersion: '3'}");
  apply_defaults(kinds::resource_flavor, stored);
  EXPECT_FALSE(stored["metadata"].contains("finalizers"));

  Json workload = yaml("spec: {podSets: [minCount: 1]}");
  apply_defaults(kinds::workload, workload, {.feature_gates = {{"PartialAdmission", false}}});
  EXPECT_EQ(workload, yaml("spec: {active: true, podSets: [{name: main, count: 1}]}"));
}

TEST(Validation, RefusesAScalarInPlaceOfAnyMapOrList) {
  for (const Document& document : full_objects()) {
    const Kind& kind = kind_of(document.value);
    const Json leaves = document.value.flatten();
    std::set<std::string> parents;
    for (const auto& leaf : leaves.items()) parents.insert(Json::json_pointer(leaf.key()).parent_pointer().to_string());
    for (const std::string& parent : parents) {
      Json broken = document.value;
      broken[Json::json_pointer(parent)] = 7;
      apply_defaults(kind, broken);
      EXPECT_FALSE(validate_object(kind, broken, &document.value, {}).empty()) << kind.name << parent;
    }
  }
}

}  // namespace
}  // namespace berth::api
