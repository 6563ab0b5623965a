#include "common/api/validation/idle_settings.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::api {
namespace {

constexpr std::string_view tuning = "it tunes the inside of Kueue's scheduler or clients, and Berth's work differently";
constexpr std::string_view always = "Berth always behaves as if it were on";
constexpr std::string_view never = "Berth always behaves as if it were off";

constexpr std::string_view unplaced_devices =
    "Berth charges devices to quota, and leaves it to the scheduler to find them";
constexpr std::string_view whole_devices =
    "Berth counts whole devices and evaluates no CEL selectors, so a job that claims a class with sources waits";

constexpr std::pair<std::string_view, std::string_view> idle_gates[] = {
    {"ConcurrentAdmission", "a workload is tried on one flavor at a time, and is not moved while it runs"},
    {"ConfigurablePreemptions", never},
    {"DynamicQuotaOrchestration", "a MultiKueueConfig's quotaManagement makes quota follow the workers"},
    {"ElasticJobsViaWorkloadSlicesFlavorChangeFromZero", never},
    {"ElasticJobsViaWorkloadSlicesForProvisioningRequests", always},
    {"ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp", never},
    {"ElasticJobsViaWorkloadSlicesWithTAS",
     "a job that is placed by topology is evicted and placed anew when its size changes"},
    {"EnforceProvisioningPodTemplateContents", always},
    {"FairSharingReevaluatePreemptionCandidates", never},
    {"FairSharingRefill", never},
    {"FinalizeTerminatingPodGroups", always},
    {"FinishOrphanedWorkloads", always},
    {"FlavorFungibility", always},
    {"FlavorFungibilityPreserveScanProgress", always},
    {"HighMaxParallelismWithinReconcile", tuning},
    {"KueueDRADeviceFeasibility", unplaced_devices},
    {"KueueDRAIntegrationConsumableCapacity", whole_devices},
    {"KueueDRAIntegrationDeviceTaints", unplaced_devices},
    {"KueueDRAIntegrationPrioritizedList", never},
    {"MultiKueue", "a queue is federated exactly when it has a MultiKueue admission check"},
    {"MultiKueueBatchJobClearingTTLSecondsAfterFinishedOnWorkerCluster", always},
    {"MultiKueueIncrementalDispatcherConfig", always},
    {"MultiKueueManagerQuotaAutomation", "a MultiKueueConfig's quotaManagement alone decides"},
    {"MultiKueueOrchestratedPreemption", always},
    {"MultiKueueRayInTreeAutoscaling", never},
    {"MultiKueueReuseClientConnectionConfigForWorkers", tuning},
    {"PodGroupSchedulingShapeOrdering", never},
    {"PodIntegrationValidateGroupOwner", always},
    {"PrioritizePreemptorWorkloads", always},
    {"RayServiceValidateUpgradeStrategy", "the second cluster of a RayService's upgrade is charged as its pods appear"},
    {"RecomputeAssignmentUponPreemptionTargetsOverlap",
     "a preemptor whose victims are spoken for is always judged again in the next cycle"},
    {"RemoveFinalizersWithStrictPatch", always},
    {"SchedulerLibraryIntegration", "pods are placed by Berth's own model of nodes, not by kube-scheduler's code"},
    {"SchedulerLongRequeueInterval", tuning},
    {"SchedulerTimestampPreemptionBuffer", never},
    {"SchedulingEquivalenceHashing", tuning},
    {"SchedulingEquivalenceHashingIgnorePodSetName", tuning},
    {"ShortWorkloadNames", never},
    {"SkipAncestorCheckForDeletedWorkloads", always},
    {"SkipChildJobSuspension", never},
    {"TASAssignmentsEncodingByHostnamePrefix", always},
    {"TASCacheNodeMatchResults", tuning},
    {"TASCacheTopologyTree", tuning},
    {"TASCachingRemainingResources", tuning},
    {"TASHandleOverlappingFlavors", always},
    {"TASPartialSlices", always},
    {"TASRecomputeAssignmentWithinSchedulingCycle", always},
    {"TASRespectNodeAffinityPreferred", never},
    {"TASTopologySpreading", never},
    {"UnadmittedWorkloadsExplicitStatus",
     "UnadmittedWorkloadsObservability alone gives a waiting workload both conditions"},
    {"ValidateRayAndSparkJobUpdates", always},
    {"VectorizedResourceRequests", tuning},
    {"WaitForPodsReadyMaxNotReady", never},
    {"WorkloadRequestUseMergePatch", always},
};

}  // namespace

std::string_view why_gate_is_idle(std::string_view gate) {
  const auto* it = std::ranges::find(idle_gates, gate, [](const auto& pair) { return pair.first; });
  return it == std::end(idle_gates) ? "" : it->second;
}

std::vector<IdleSetting> idle_settings(const Configuration& configuration) {
  std::vector<IdleSetting> idle;
  const Configuration& given = configuration;
  const Configuration usual;
  const auto note = [&](bool is_set, std::string name, std::string_view why) {
    if (is_set) idle.push_back({std::move(name), why});
  };
  const LeaderElection& election = given.leader_election;
  constexpr std::string_view own_lease = "the Lease has the program's name, and is in its namespace";
  note(election.resource_name != usual.leader_election.resource_name, "leaderElection.resourceName", own_lease);
  note(!election.resource_namespace.empty(), "leaderElection.resourceNamespace", own_lease);
  note(election.resource_lock != usual.leader_election.resource_lock, "leaderElection.resourceLock",
       "it is always a Lease");
  note(given.metrics.bind_address != usual.metrics.bind_address, "metrics.bindAddress",
       "/metrics shares the port of the visibility API");
  note(!given.pprof_bind_address.empty(), "pprofBindAddress", "pprof is for Go programs; use perf");
  note(!given.controller.group_kind_concurrency.empty(), "controller.groupKindConcurrency",
       "one thread takes all decisions, and writes to different objects always overlap");
  note(given.controller.cache_sync_timeout.has_value(), "controller.cacheSyncTimeout",
       "Berth keeps trying its first lists, and /readyz says what is missing");
  note(!given.internal_cert_management.webhook_service_name.empty(), "internalCertManagement.webhookServiceName",
       "the Service is named after --name");
  note(!given.internal_cert_management.webhook_secret_name.empty(), "internalCertManagement.webhookSecretName",
       "the Secret is named after --name");
  note(given.multi_kueue.gc_interval != usual.multi_kueue.gc_interval, "multiKueue.gcInterval",
       "a worker's copy is removed as soon as it is no longer needed");

  for (std::size_t i = 0; i < given.resources.device_class_mappings.size(); ++i) {
    note(!given.resources.device_class_mappings[i].sources.empty(),
         fmt::format("resources.deviceClassMappings[{}].sources", i), whole_devices);
  }
  for (const auto& [gate, is_on] : given.feature_gates) {
    const std::string_view why = why_gate_is_idle(gate);
    note(!why.empty() && is_on != is_enabled(usual, gate) && why != (is_on ? always : never),
         fmt::format("featureGates[{}]", gate), why);
  }
  return idle;
}

}  // namespace berth::api
