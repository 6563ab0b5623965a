#include "common/api/feature_gates.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "common/api/names.h"

namespace berth::api {
namespace {

enum class Default { off, on, locked_off, locked_on };

struct Gate {
  std::string_view name;
  Default state;
  std::array<std::string_view, 2> needs{};

  [[nodiscard]] bool is_on_by_default() const { return state == Default::on || state == Default::locked_on; }
  [[nodiscard]] bool is_locked() const { return state == Default::locked_off || state == Default::locked_on; }
};

using enum Default;

/// Those of Kueue v0.20. One that is on there and would change a decision or a status has its default of v0.19.2 here.
constexpr Gate known_gates[] = {
    {"AdmissionFairSharing", on},
    {"AdmissionFairSharingAnchorAtQuotaReservation", off, {"AdmissionFairSharing"}},
    {"AdmissionGatedBy", on},
    {"AssignQueueLabelsForPods", on},
    {"CleanupProvisioningRequestsOnEviction", on},
    {"ConcurrentAdmission", off},
    {"ConfigurablePreemptions", off},
    {"CustomMetricLabels", off},
    {"DeferRayServiceFinalizationForRedisCleanup", on},
    {"DeploymentJobUIDLabel", off},
    {"DisableWaitForPodsReady", off},
    {"DynamicQuotaOrchestration", off},
    {"ElasticJobsViaWorkloadSlices", on},
    {"ElasticJobsViaWorkloadSlicesFlavorChangeFromZero", off, {"ElasticJobsViaWorkloadSlices"}},
    {"ElasticJobsViaWorkloadSlicesForProvisioningRequests", off, {"ElasticJobsViaWorkloadSlices"}},
    {"ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp", off, {"ElasticJobsViaWorkloadSlices"}},
    {"ElasticJobsViaWorkloadSlicesWithTAS", off, {"TopologyAwareScheduling", "ElasticJobsViaWorkloadSlices"}},
    {"EnforceProvisioningPodTemplateContents", off},
    {"FailureRecoveryPolicy", off},
    {"FairSharingPreemptWithinNominal", on},
    {"FairSharingPrioritizeNonBorrowing", on},
    {"FairSharingReevaluatePreemptionCandidates", off},
    {"FairSharingRefill", off},
    {"FastQuotaReleaseInPodIntegration", off},
    {"FinalizeTerminatingPodGroups", on},
    {"FinishOrphanedWorkloads", on},
    {"FlavorFungibility", on},
    {"FlavorFungibilityPreserveScanProgress", on},
    {"HierarchicalCohorts", locked_on},
    {"HighMaxParallelismWithinReconcile", on},
    {"KueueDRADeviceFeasibility", off, {"KueueDRAIntegration"}},
    {"KueueDRAIntegration", on},
    {"KueueDRAIntegrationConsumableCapacity", off, {"KueueDRAIntegration"}},
    {"KueueDRAIntegrationDeviceTaints", off, {"KueueDRAIntegration"}},
    {"KueueDRAIntegrationExtendedResource", on, {"KueueDRAIntegration"}},
    {"KueueDRAIntegrationPartitionableDevices", on, {"KueueDRAIntegration"}},
    {"KueueDRAIntegrationPrioritizedList", off, {"KueueDRAIntegration"}},
    {"KueueDRARejectWorkloadsWhenDRADisabled", on},
    {"LWSImmutableGroupSize", on},
    {"LocalQueueMetrics", on},
    {"ManagedJobsNamespaceSelectorAlwaysRespected", locked_on},
    {"MetricForWorkloadCreationLatency", on},
    {"MetricsForCohorts", on},
    {"MultiKueue", on},
    {"MultiKueueAdaptersForCustomJobs", on},
    {"MultiKueueAllowInsecureKubeconfigs", locked_off},
    {"MultiKueueBatchJobClearingTTLSecondsAfterFinishedOnWorkerCluster", off},
    {"MultiKueueClusterProfile", off},
    {"MultiKueueIncrementalDispatcherConfig", on},
    {"MultiKueueIncrementalDispatcherRespectConfigOrder", on},
    {"MultiKueueKubeConfigPathValidation", off},
    {"MultiKueueManagerQuotaAutomation", off},
    {"MultiKueueOrchestratedPreemption", off},
    {"MultiKueueRayInTreeAutoscaling", off},
    {"MultiKueueRedoAdmissionOnEvictionInWorker", locked_on},
    {"MultiKueueRemoteSpecSync", on},
    {"MultiKueueReuseClientConnectionConfigForWorkers", on},
    {"MultiKueueWaitForWorkloadAdmitted", on},
    {"ObjectRetentionPolicies", locked_on},
    {"PartialAdmission", on},
    {"PodGroupSchedulingShapeOrdering", off},
    {"PodIntegrationCountSucceededPodsAsReady", off},
    {"PodIntegrationValidateGroupOwner", on},
    {"PrioritizePreemptorWorkloads", off},
    {"PriorityBoost", off},
    {"PrioritySortingWithinCohort", on},
    {"PropagateBatchJobLabelsToWorkload", locked_on},
    {"QuotaCheckStrategy", on},
    {"RayServiceValidateUpgradeStrategy", off},
    {"ReclaimablePods", on},
    {"RecomputeAssignmentUponPreemptionTargetsOverlap", off},
    {"RejectUpdatesToCQWithInvalidOnFlavors", off},
    {"RemoveFinalizersWithStrictPatch", on},
    {"ReservedResourceNameValidation", on},
    {"SchedulerLibraryIntegration", off},
    {"SchedulerLongRequeueInterval", off},
    {"SchedulerTimestampPreemptionBuffer", off},
    {"SchedulingEquivalenceHashing", on},
    {"SchedulingEquivalenceHashingIgnorePodSetName", on},
    {"ShortWorkloadNames", off},
    {"SkipAncestorCheckForDeletedWorkloads", on},
    {"SkipChildJobSuspension", off},
    {"SkipFinalizersForPodsSuspendedByParent", locked_on},
    {"SkipReassignmentForPodOwnedWorkloads", on},
    {"SparkApplicationIntegration", off},
    {"TASAssignmentsEncodingByHostnamePrefix", on},
    {"TASBalancedPlacement", off, {"TopologyAwareScheduling"}},
    {"TASCacheNodeMatchResults", on},
    {"TASCacheTopologyTree", off},
    {"TASCachingRemainingResources", on},
    {"TASFailedNodeReplacement", on, {"TopologyAwareScheduling"}},
    {"TASFailedNodeReplacementFailFast", on, {"TASFailedNodeReplacement"}},
    {"TASGroupedPodSetSlicing", off, {"TopologyAwareScheduling"}},
    {"TASHandleOverlappingFlavors", on, {"TopologyAwareScheduling"}},
    {"TASLeaderPodSetFeasibility", off, {"TopologyAwareScheduling"}},
    {"TASMultiLayerTopology", on, {"TopologyAwareScheduling"}},
    {"TASNodeFeasibilityForAllLevels", off, {"TopologyAwareScheduling"}},
    {"TASPartialSlices", on},
    {"TASProfileMixed", on, {"TopologyAwareScheduling"}},
    {"TASRecomputeAssignmentWithinSchedulingCycle", on, {"TopologyAwareScheduling"}},
    {"TASRejectFalseUnconstrainedTopology", on},
    {"TASReplaceMultipleFailedNodes", off, {"TASFailedNodeReplacement"}},
    {"TASReplaceNodeDueToNotReadyOverFixedTime", off, {"TASFailedNodeReplacement"}},
    {"TASReplaceNodeOnNodeTaints", on, {"TopologyAwareScheduling"}},
    {"TASReplaceNodeOnPodTermination", on, {"TASFailedNodeReplacement"}},
    {"TASRespectNodeAffinityPreferred", off, {"TopologyAwareScheduling"}},
    {"TASTopologySpreading", off, {"TopologyAwareScheduling"}},
    {"TASValidateWorkloadSliceSize", on},
    {"TLSOptions", on},
    {"TopologyAwareScheduling", on},
    {"UnadmittedWorkloadsExplicitStatus", off, {"UnadmittedWorkloadsObservability"}},
    {"UnadmittedWorkloadsObservability", off},
    {"ValidateRayAndSparkJobUpdates", on},
    {"VectorizedResourceRequests", on},
    {"VisibilityOnDemand", on},
    {"WaitForPodsReadyMaxNotReady", off},
    {"WaitForPodsReadyUnscheduledTimeout", on},
    {"WorkloadIdentifierAnnotations", on},
    {"WorkloadLevelWaitForPodsReady", off},
    {"WorkloadPriorityClassDefaulting", off},
    {"WorkloadRequestUseMergePatch", off},
    {"WorkloadValidateResourcesAreNonNegative", on},
    {"WorkloadValidationForPodSetMetadata", on},
};
static_assert(std::ranges::is_sorted(known_gates, {}, &Gate::name));

const Gate* find_gate(std::string_view name) {
  const Gate* gate = std::ranges::lower_bound(known_gates, name, {}, &Gate::name);
  return gate != std::end(known_gates) && gate->name == name ? gate : nullptr;
}

Result<const Gate*> check_setting(std::string_view name, bool is_on) {
  const Gate* gate = find_gate(name);
  if (gate == nullptr) {
    std::vector<std::string_view> names(std::size(known_gates));
    std::ranges::transform(known_gates, names.begin(), &Gate::name);
    return fail(fmt::format(R"(unknown feature gate "{}"{})", name, did_you_mean(name, names)));
  }
  if (gate->is_locked() && is_on != gate->is_on_by_default()) {
    return fail(fmt::format("the feature gate {} is locked to {}", name, gate->is_on_by_default()));
  }
  return gate;
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace

bool is_gate_on(const FeatureGates& gates, std::string_view name) {
  const Gate* gate = find_gate(name);
  require(gate != nullptr, "asked for a feature gate that does not exist");
  const auto set = std::ranges::find(gates, name, &FeatureGates::value_type::first);
  return (set == gates.end() ? gate->is_on_by_default() : set->second) &&
         std::ranges::all_of(gate->needs,
                             [&](std::string_view need) { return need.empty() || is_gate_on(gates, need); });
}

FieldErrors validate_feature_gates(const FeatureGates& gates) {
  FieldErrors errors;
  for (const auto& [name, is_on] : gates) {
    const FieldPath path = FieldPath("featureGates").key(name);
    const Result<const Gate*> gate = check_setting(name, is_on);
    if (!gate) {
      errors.push_back({path, gate.error().message});
      continue;
    }
    for (const std::string_view need : (*gate)->needs) {
      if (is_on && !need.empty() && !is_gate_on(gates, need))
        errors.push_back({path, fmt::format("needs the feature gate {}", need)});
    }
  }
  return errors;
}

Result<FeatureGates> parse_feature_gates(std::string_view text) {
  FeatureGates gates;
  while (!text.empty()) {
    const std::string_view setting = text.substr(0, text.find(','));
    text.remove_prefix(std::min(setting.size() + 1, text.size()));
    if (trim(setting).empty()) continue;
    const std::size_t equals = setting.find('=');
    const std::string_view name = trim(setting.substr(0, equals));
    const std::string_view value = equals == std::string_view::npos ? "" : trim(setting.substr(equals + 1));
    const bool is_on = value == "true" || value == "True" || value == "TRUE" || value == "1";
    if (!is_on && value != "false" && value != "False" && value != "FALSE" && value != "0") {
      return fail(fmt::format(R"(feature gate "{0}": write {1}=true or {1}=false)", setting, name));
    }
    if (const Result<const Gate*> gate = check_setting(name, is_on); !gate) return fail(gate.error().message);
    gates[std::string(name)] = is_on;
  }
  return gates;
}

}  // namespace berth::api
