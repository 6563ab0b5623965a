#include <algorithm>

#include "common/api/schema/conversion.h"
#include "common/api/schema/schema.h"
#include "common/api/workload.h"

namespace berth::api::schema {
namespace {

constexpr Text pod_set_name{0, 63, &dns_label_pattern};
constexpr std::size_t max_pod_sets = 18;

bool slices_cover_levels(const Json& self, const Json& /*old*/) {
  const std::size_t levels = array_at(self, {"levels"}).size();
  return std::ranges::all_of(array_at(self, {"slices"}),
                             [&](const Json& slice) { return array_at(slice, {"valuesPerLevel"}).size() == levels; });
}

/// True if there is no such list.
bool has_one_per_domain(const Json& slice, const Json& list) {
  return !list.is_array() || static_cast<std::int64_t>(list.size()) == int_at(slice, {"domainCount"});
}

bool values_cover_domains(const Json& self, const Json& /*old*/) {
  return std::ranges::all_of(array_at(self, {"valuesPerLevel"}), [&](const Json& values) {
    return has_one_per_domain(self, at(values, {"individual", "roots"}));
  });
}

}  // namespace

template <>
Type define<PodsetSliceRequiredTopologyConstraint>() {
  using T = PodsetSliceRequiredTopologyConstraint;
  return object({
      field(&T::topology, "topology", "The node label of the level that must hold each slice.")
          .required()
          .text({1, 63}),
      field(&T::size, "size", "Pods per slice at this level.").required().at_least(1),
  });
}

template <>
Type define<PodSetTopologyRequest>() {
  using T = PodSetTopologyRequest;
  return object({
      field(&T::required, "required", "The node label of a level. All the pods must fit in one of its domains.")
          .text({0, 63}),
      field(&T::preferred, "preferred",
            "The node label of a level to try first. Wider levels are tried if the pods do not fit.")
          .text({0, 63}),
      field(&T::unconstrained, "unconstrained", "Lets the pods go wherever there is room, however far apart."),
      field(&T::pod_index_label, "podIndexLabel", "The pod label that holds each pod's rank.").text({0, 317}),
      field(&T::sub_group_index_label, "subGroupIndexLabel",
            "The pod label that holds the index of the pod's subgroup, such as a JobSet's job.")
          .text({0, 317}),
      field(&T::sub_group_count, "subGroupCount", "How many subgroups there are."),
      field(&T::pod_set_group_name, "podSetGroupName",
            "Pod sets that share this name are placed together, on one flavor.")
          .text({0, 256}),
      field(&T::pod_set_slice_required_topology, "podSetSliceRequiredTopology",
            "The node label of the level that must hold each slice of pods.")
          .text({0, 63}),
      field(&T::pod_set_slice_size, "podSetSliceSize", "Pods per slice."),
      field(&T::podset_slice_required_topology_constraints, "podsetSliceRequiredTopologyConstraints",
            "Nested slices, from the widest level to the narrowest.")
          .items(0, 3),
  });
}

template <>
Type define<PodSet>() {
  using T = PodSet;
  return object(
      {
          field(&T::name, "name", "Unique within the workload.").defaulted().text(pod_set_name),
          field(&T::template_, "template",
                "A pod template. Its requests, node selector, affinity and tolerations decide the quota and flavors it "
                "needs.")
              .required(),
          field(&T::count, "count", "How many pods.").defaulted().at_least(0),
          field(&T::min_count, "minCount",
                "The fewest pods worth starting when quota is short. At most one pod set may have it.")
              .at_least(0),
          field(&T::topology_request, "topologyRequest", "How close together the pods must run."),
      },
      {
          {"minCount", "", "must not exceed count",
           [](const Json& self, const Json&) {
             return int_at(self, {"minCount"}).value_or(0) <= int_at(self, {"count"}).value_or(1) ||
                    !has(self, "minCount");
           }},
      });
}

template <>
Type define<PriorityClassGroup>() {
  return enumeration({"kueue.x-k8s.io", "scheduling.k8s.io"});
}

template <>
Type define<PriorityClassKind>() {
  return enumeration({"WorkloadPriorityClass", "PriorityClass"});
}

template <>
Type define<PriorityClassRef>() {
  using T = PriorityClassRef;
  return object(
      {
          field(&T::group, "group", "The class's API group.").required(),
          field(&T::kind, "kind", "The class's kind, which must belong to that group.").required(),
          field(&T::name, "name", "The class's name.").required().text({1, 253, &dns_subdomain_pattern}),
      },
      {
          {"kind", "", "must be WorkloadPriorityClass for kueue.x-k8s.io, and PriorityClass for scheduling.k8s.io",
           [](const Json& self, const Json&) {
             return (string_at(self, {"group"}) == kueue_group) ==
                    (string_at(self, {"kind"}) == "WorkloadPriorityClass");
           }},
      });
}

template <>
Type define<PreemptionGate>() {
  using T = PreemptionGate;
  return object({
      field(&T::name, "name", "The gate's name.").required().text({1, 63}),
  });
}

template <>
Type define<WorkloadSpec>() {
  using T = WorkloadSpec;
  return object(
      {
          field(&T::pod_sets, "podSets",
                "The groups of identical pods that are admitted together. Fixed while quota is reserved.")
              .items(1, max_pod_sets)
              .keyed_by("name"),
          field(&T::queue_name, "queueName",
                "The LocalQueue, in this namespace, to wait in. Fixed while quota is reserved.")
              .text(object_name),
          field(&T::priority_class_ref, "priorityClassRef", "The class that the priority was taken from."),
          field(&T::priority, "priority", "Higher values are admitted first and may preempt lower ones."),
          field(&T::active, "active", "Set to false to stop the workload and keep it out of the queue.").defaulted(),
          field(&T::maximum_execution_time_seconds, "maximumExecutionTimeSeconds",
                "Deactivates the workload once it has been admitted this long in total.")
              .at_least(1),
          field(&T::preemption_gates, "preemptionGates",
                "The workload preempts nothing until each of these is open in its status.")
              .items(0, 8)
              .keyed_by("name"),
      },
      {
          {"priority", "", "must be set when priorityClassRef is",
           [](const Json& self, const Json&) { return !has(self, "priorityClassRef") || has(self, "priority"); }},
      });
}

template <>
Type define<TopologyAssignmentSliceLevelIndividualValues>() {
  using T = TopologyAssignmentSliceLevelIndividualValues;
  return object({
      field(&T::prefix, "prefix", "Put before every root.").text({0, 63}),
      field(&T::suffix, "suffix", "Put after every root.").text({0, 63}),
      field(&T::roots, "roots", "The part that differs, one per domain.").required().items(1, 100000).text({0, 63}),
  });
}

template <>
Type define<TopologyAssignmentSliceLevelValues>() {
  using T = TopologyAssignmentSliceLevelValues;
  return object(
      {
          field(&T::universal, "universal", "The label value, if all the domains share it.").text({0, 63}),
          field(&T::individual, "individual", "The label value of each domain."),
      },
      {
          {"", "", "must have exactly one of universal and individual",
           [](const Json& self, const Json&) { return has(self, "universal") != has(self, "individual"); }},
      });
}

template <>
Type define<TopologyAssignmentSlicePodCounts>() {
  using T = TopologyAssignmentSlicePodCounts;
  return object(
      {
          field(&T::universal, "universal", "Pods in each domain, if the number is the same for all.").at_least(1),
          field(&T::individual, "individual", "Pods in each domain, in order.").items(1, 100000).at_least(1),
      },
      {
          {"", "", "must have exactly one of universal and individual",
           [](const Json& self, const Json&) { return has(self, "universal") != has(self, "individual"); }},
      });
}

template <>
Type define<TopologyAssignmentSlice>() {
  using T = TopologyAssignmentSlice;
  return object(
      {
          field(&T::domain_count, "domainCount", "How many domains this slice lists.").required().at_least(1),
          field(&T::values_per_level, "valuesPerLevel", "The domains' label values, one entry per level.")
              .required()
              .items(1, 16),
          field(&T::pod_counts, "podCounts", "How many pods go to each domain.").required(),
      },
      {
          {"podCounts", "", "must have one count per domain",
           [](const Json& self, const Json&) {
             return has_one_per_domain(self, at(self, {"podCounts", "individual"}));
           }},
          {"valuesPerLevel", "", "must have one root per domain", values_cover_domains},
      });
}

template <>
Type define<TopologyAssignment>() {
  using T = TopologyAssignment;
  return object(
      {
          field(&T::levels, "levels", "The node labels that identify a domain, widest first.")
              .required()
              .items(1, 16)
              .text({0, 317}),
          field(&T::slices, "slices", "The domains, in groups that are stored compactly.").required().items(0, 1000),
      },
      {
          {"slices", "", "must each have one entry of valuesPerLevel for every level", slices_cover_levels},
      });
}

template <>
Type define<DelayedTopologyRequestState>() {
  return enumeration({"Pending", "Ready"});
}

template <>
Type define<PodSetAssignment>() {
  using T = PodSetAssignment;
  return object({
      field(&T::name, "name", "The pod set.").defaulted().text(pod_set_name),
      field(&T::flavors, "flavors", "The ResourceFlavor chosen for each resource.").text(object_name),
      field(&T::resource_usage, "resourceUsage", "The quota charged for all its pods together."),
      field(&T::count, "count", "How many pods were admitted.").at_least(0),
      field(&T::topology_assignment, "topologyAssignment", "Where in the topology the pods go."),
      field(&T::delayed_topology_request, "delayedTopologyRequest",
            "Pending while the placement waits for an admission check, such as one that adds nodes."),
  });
}

template <>
Type define<Admission>() {
  using T = Admission;
  return object({
      field(&T::cluster_queue, "clusterQueue", "The ClusterQueue whose quota is reserved.").text(object_name),
      field(&T::pod_set_assignments, "podSetAssignments", "What each pod set was given.")
          .items(0, max_pod_sets)
          .keyed_by("name"),
  });
}

template <>
Type define<RequeueState>() {
  using T = RequeueState;
  return object({
      field(&T::count, "count", "How often it has been sent back to the queue with a delay.").at_least(0),
      field(&T::requeue_at, "requeueAt", "When it may be considered again."),
  });
}

template <>
Type define<ReclaimablePod>() {
  using T = ReclaimablePod;
  return object({
      field(&T::name, "name", "The pod set.").required().text(pod_set_name),
      field(&T::count, "count", "How many of its pods no longer need quota.").required().at_least(0),
  });
}

template <>
Type define<PodSetUpdate>() {
  using T = PodSetUpdate;
  return object({
      field(&T::name, "name", "The pod set.").required().text(pod_set_name),
      field(&T::labels, "labels", "Added to the pods."),
      field(&T::annotations, "annotations", "Added to the pods."),
      field(&T::node_selector, "nodeSelector", "Added to the pods' node selector."),
      field(&T::tolerations, "tolerations", "Added to the pods' tolerations.").items(0, 8),
  });
}

template <>
Type define<CheckState>() {
  return enumeration({"Pending", "Ready", "Retry", "Rejected"});
}

template <>
Type define<AdmissionCheckState>() {
  using T = AdmissionCheckState;
  return object({
      field(&T::name, "name", "The AdmissionCheck.").required().text({1, 316}),
      field(&T::state, "state",
            "Ready lets the workload start, Retry sends it back to the queue, and Rejected deactivates it.")
          .required(),
      field(&T::last_transition_time, "lastTransitionTime", "When the state last changed.").required(),
      field(&T::message, "message", "The check's explanation.").required().text({0, 32768}),
      field(&T::requeue_after_seconds, "requeueAfterSeconds", "With Retry, how long to wait before queueing again.")
          .at_least(0),
      field(&T::retry_count, "retryCount", "How often this check has asked for a retry.").at_least(0),
      field(&T::pod_set_updates, "podSetUpdates", "What the check wants added to the pods when they start.")
          .items(0, max_pod_sets),
  });
}

template <>
Type define<PodSetRequest>() {
  using T = PodSetRequest;
  return object({
      field(&T::name, "name", "The pod set.").required().text(pod_set_name),
      field(&T::resources, "resources", "What all its pods need together, after transformations."),
  });
}

template <>
Type define<WorkloadSchedulingStatsEviction>() {
  using T = WorkloadSchedulingStatsEviction;
  return object({
      field(&T::reason, "reason", "The reason of the Evicted condition.").required().text({0, 316}),
      field(&T::underlying_cause, "underlyingCause", "A finer cause; may be empty.").required().text({0, 316}),
      field(&T::count, "count", "How often it happened.").required().at_least(0),
  });
}

template <>
Type define<SchedulingStats>() {
  using T = SchedulingStats;
  return object({
      field(&T::evictions, "evictions", "Evictions so far, by cause.")
          .items(0, 256)
          .keyed_by("reason", "underlyingCause"),
  });
}

template <>
Type define<UnhealthyNode>() {
  using T = UnhealthyNode;
  return object({
      field(&T::name, "name", "The node.").required().text({0, 63}),
  });
}

template <>
Type define<PreemptionGatePosition>() {
  return enumeration({"Closed", "Open"});
}

template <>
Type define<PreemptionGateState>() {
  using T = PreemptionGateState;
  return object({
      field(&T::name, "name", "A gate from the spec.").required().text({1, 63}),
      field(&T::position, "position", "Closed forbids preempting.").required(),
      field(&T::last_transition_time, "lastTransitionTime", "When the position last changed.").required(),
  });
}

template <>
Type define<Setback>() {
  using T = Setback;
  return object({
      field(&T::cause, "cause", "Such as Unscheduled, PodsRefused, ContainerFault, NodeFault or Retry.").required(),
      field(&T::time, "time", "When the attempt was given up.").required(),
      field(&T::attempt, "attempt", "The attempt, if it was on a worker."),
      field(&T::cluster, "cluster", "That worker."),
      field(&T::flavors, "flavors", "The flavors that it had there."),
      field(&T::nodes, "nodes", "The nodes that the fault was on."),
      field(&T::message, "message", "What happened."),
  });
}

template <>
Type define<PlannedStart>() {
  using T = PlannedStart;
  return object({
      field(&T::time, "time", "It starts by then, unless something of a higher priority comes or the fleet shrinks."),
      field(&T::cluster_name, "clusterName", "The worker cluster that holds room for it."),
  });
}

template <>
Type define<WorkloadStatus>() {
  using T = WorkloadStatus;
  return object({
      conditions_field<T>("Among others QuotaReserved, Admitted, PodsReady, Evicted and Finished."),
      field(&T::admission, "admission", "The quota that the workload holds, if any."),
      field(&T::requeue_state, "requeueState", "The back-off after an eviction."),
      field(&T::reclaimable_pods, "reclaimablePods", "Pods that have finished and given their quota back.")
          .items(0, max_pod_sets)
          .keyed_by("name"),
      field(&T::admission_checks, "admissionChecks", "The state of each check that the ClusterQueue asks for.")
          .items(0, 8)
          .keyed_by("name"),
      field(&T::resource_requests, "resourceRequests", "What a waiting workload is asking for.")
          .items(0, max_pod_sets)
          .keyed_by("name"),
      field(&T::accumulated_past_execution_time_seconds, "accumulatedPastExecutionTimeSeconds",
            "Time spent admitted before the current admission."),
      field(&T::scheduling_stats, "schedulingStats", "Counters over the workload's life."),
      field(&T::nominated_cluster_names, "nominatedClusterNames", "The worker clusters that it is offered to.")
          .items(0, 20)
          .text({0, 256}),
      field(&T::cluster_name, "clusterName", "The worker cluster that it is placed on.").text({0, 256}),
      field(&T::unhealthy_nodes, "unhealthyNodes", "Assigned nodes that have failed and need replacing.")
          .items(0, 8)
          .keyed_by("name"),
      field(&T::preemption_gates, "preemptionGates", "The position of each preemption gate.")
          .items(0, 8)
          .keyed_by("name"),
      field(&T::phase, "phase", "A summary of the conditions: Pending, QuotaReserved, Admitted, Inactive or Finished."),
      field(&T::last_cluster_queue, "lastClusterQueue", "The ClusterQueue that it is in, or was in when it finished."),
      field(&T::last_cluster_name, "lastClusterName", "The worker cluster that it runs on, or finished on."),
      field(&T::reason, "reason", "Why it is in this phase, in a word."),
      field(&T::attempt, "attempt", "Tells this try at running the workload from earlier ones."),
      field(&T::setbacks, "setbacks", "The latest attempts that went wrong. The next goes elsewhere if it can.")
          .items(0, most_setbacks),
      field(&T::planned_start, "plannedStart", "While it waits with a plan of its queue's backfill."),
  });
}

template <>
Type define<Workload>() {
  using T = Workload;
  return top_level(v1beta2, "Workload",
                   "A request for quota to run one job's pods. Berth makes one for each job that names a queue.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "What is asked for."),
                       field(&T::status, "status", "What has been decided."),
                   }));
}

template <>
Type define<WorkloadPriorityClass>() {
  using T = WorkloadPriorityClass;
  return top_level(v1beta2, "WorkloadPriorityClass",
                   "A priority for queueing and preemption that leaves the pods' own priority alone.",
                   object({
                       metadata_field<T>(),
                       field(&T::value, "value", "Higher goes first.").required(),
                       field(&T::description, "description", "When to use this class.").text({0, 2048}),
                   }));
}

}  // namespace berth::api::schema

namespace berth::api {

BERTH_CODEC(PodSet);
BERTH_CODEC(std::vector<PodSet>);
BERTH_CODEC(PodSetTopologyRequest);
BERTH_CODEC(TopologyAssignment);
BERTH_CODEC(PodSetAssignment);
BERTH_CODEC(Admission);
BERTH_CODEC(AdmissionCheckState);
BERTH_CODEC(WorkloadSpec);
BERTH_CODEC(WorkloadStatus);
BERTH_CODEC(Workload);
BERTH_CODEC(WorkloadPriorityClass);

template std::string_view name_of(PriorityClassGroup);
template std::string_view name_of(PriorityClassKind);
template std::string_view name_of(DelayedTopologyRequestState);
template std::string_view name_of(CheckState);
template std::string_view name_of(PreemptionGatePosition);

}  // namespace berth::api
