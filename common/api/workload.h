#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/api/meta.h"
#include "common/api/pod.h"
#include "common/api/quantity.h"
#include "common/api/selectors.h"

namespace berth::api {

// The fields are described in workload_schema.cpp. An empty string stands for an absent one.

struct PodsetSliceRequiredTopologyConstraint {
  std::string topology;
  std::int32_t size = 0;
  bool operator==(const PodsetSliceRequiredTopologyConstraint&) const = default;
};

struct PodSetTopologyRequest {
  std::optional<std::string> required;
  std::optional<std::string> preferred;
  std::optional<bool> unconstrained;
  std::optional<std::string> pod_index_label;
  std::optional<std::string> sub_group_index_label;
  std::optional<std::int32_t> sub_group_count;
  std::optional<std::string> pod_set_group_name;
  std::optional<std::string> pod_set_slice_required_topology;
  std::optional<std::int32_t> pod_set_slice_size;
  std::vector<PodsetSliceRequiredTopologyConstraint> podset_slice_required_topology_constraints;
  bool operator==(const PodSetTopologyRequest&) const = default;
};

/// One pod's share of the devices that DRA hands out.
struct DeviceCharge {
  /// By the names that quota has for them.
  ResourceList charged;
  /// The extended resources through which the containers ask for some of them.
  ResourceList replaced;
  bool operator==(const DeviceCharge&) const = default;
};

struct PodSet {
  std::string name = "main";
  PodTemplate template_;
  std::int32_t count = 1;
  std::optional<std::int32_t> min_count;
  std::optional<PodSetTopologyRequest> topology_request;
  /// No part of the API: each cluster works it out for its engine.
  DeviceCharge devices;
  bool operator==(const PodSet&) const = default;
};

enum class PriorityClassGroup { kueue, scheduling };
enum class PriorityClassKind { workload_priority_class, priority_class };

struct PriorityClassRef {
  PriorityClassGroup group = PriorityClassGroup::kueue;
  PriorityClassKind kind = PriorityClassKind::workload_priority_class;
  std::string name;
  bool operator==(const PriorityClassRef&) const = default;
};

struct PreemptionGate {
  std::string name;
  bool operator==(const PreemptionGate&) const = default;
};

struct WorkloadSpec {
  std::vector<PodSet> pod_sets;
  std::string queue_name;
  std::optional<PriorityClassRef> priority_class_ref;
  std::optional<std::int32_t> priority;
  bool active = true;
  std::optional<std::int32_t> maximum_execution_time_seconds;
  std::vector<PreemptionGate> preemption_gates;
  bool operator==(const WorkloadSpec&) const = default;
};

struct TopologyAssignmentSliceLevelIndividualValues {
  std::string prefix;
  std::string suffix;
  std::vector<std::string> roots;
  bool operator==(const TopologyAssignmentSliceLevelIndividualValues&) const = default;
};

struct TopologyAssignmentSliceLevelValues {
  std::optional<std::string> universal;
  std::optional<TopologyAssignmentSliceLevelIndividualValues> individual;
  bool operator==(const TopologyAssignmentSliceLevelValues&) const = default;
};

struct TopologyAssignmentSlicePodCounts {
  std::optional<std::int32_t> universal;
  std::vector<std::int32_t> individual;
  bool operator==(const TopologyAssignmentSlicePodCounts&) const = default;
};

struct TopologyAssignmentSlice {
  std::int32_t domain_count = 0;
  std::vector<TopologyAssignmentSliceLevelValues> values_per_level;
  TopologyAssignmentSlicePodCounts pod_counts;
  bool operator==(const TopologyAssignmentSlice&) const = default;
};

struct TopologyAssignment {
  std::vector<std::string> levels;
  std::vector<TopologyAssignmentSlice> slices;
  bool operator==(const TopologyAssignment&) const = default;
};

enum class DelayedTopologyRequestState { pending, ready };

struct PodSetAssignment {
  std::string name = "main";
  StringMap flavors;  ///< By resource.
  ResourceList resource_usage;
  std::optional<std::int32_t> count;
  std::optional<TopologyAssignment> topology_assignment;
  std::optional<DelayedTopologyRequestState> delayed_topology_request;
  bool operator==(const PodSetAssignment&) const = default;
};

struct Admission {
  std::string cluster_queue;
  std::vector<PodSetAssignment> pod_set_assignments;
  bool operator==(const Admission&) const = default;
};

struct RequeueState {
  std::optional<std::int32_t> count;
  std::optional<Time> requeue_at;
  bool operator==(const RequeueState&) const = default;
};

struct ReclaimablePod {
  std::string name;
  std::int32_t count = 0;
  bool operator==(const ReclaimablePod&) const = default;
};

struct PodSetUpdate {
  std::string name;
  StringMap labels;
  StringMap annotations;
  StringMap node_selector;
  std::vector<Toleration> tolerations;
  bool operator==(const PodSetUpdate&) const = default;
};

enum class CheckState { pending, ready, retry, rejected };

struct AdmissionCheckState {
  std::string name;
  CheckState state = CheckState::pending;
  Time last_transition_time{};
  std::string message;
  std::optional<std::int32_t> requeue_after_seconds;
  std::optional<std::int32_t> retry_count;
  std::vector<PodSetUpdate> pod_set_updates;
  bool operator==(const AdmissionCheckState&) const = default;
};

struct PodSetRequest {
  std::string name;
  ResourceList resources;
  bool operator==(const PodSetRequest&) const = default;
};

struct WorkloadSchedulingStatsEviction {
  std::string reason;
  std::string underlying_cause;
  std::int32_t count = 0;
  bool operator==(const WorkloadSchedulingStatsEviction&) const = default;
};

struct SchedulingStats {
  std::vector<WorkloadSchedulingStatsEviction> evictions;
  bool operator==(const SchedulingStats&) const = default;
};

struct UnhealthyNode {
  std::string name;
  bool operator==(const UnhealthyNode&) const = default;
};

enum class PreemptionGatePosition { closed, open };

struct PreemptionGateState {
  std::string name;
  PreemptionGatePosition position = PreemptionGatePosition::closed;
  Time last_transition_time{};
  bool operator==(const PreemptionGateState&) const = default;
};

struct Setback {
  std::string cause;
  Time time{};
  std::string attempt;
  std::string cluster;
  std::vector<std::string> flavors;
  std::vector<std::string> nodes;
  std::string message;
  bool operator==(const Setback&) const = default;
};

inline constexpr std::size_t most_setbacks = 32;

struct PlannedStart {
  Time time;
  std::string cluster_name;
  bool operator==(const PlannedStart&) const = default;
};

struct WorkloadStatus {
  Conditions conditions;
  std::optional<Admission> admission;
  std::optional<RequeueState> requeue_state;
  std::vector<ReclaimablePod> reclaimable_pods;
  std::vector<AdmissionCheckState> admission_checks;
  std::vector<PodSetRequest> resource_requests;
  std::optional<std::int32_t> accumulated_past_execution_time_seconds;
  SchedulingStats scheduling_stats;
  std::vector<std::string> nominated_cluster_names;
  std::string cluster_name;
  std::vector<UnhealthyNode> unhealthy_nodes;
  std::vector<PreemptionGateState> preemption_gates;

  // Berth's additions. The first four feed the columns of `kubectl get`, and stay when the workload has finished.
  std::string phase;  ///< One of `phases`.
  std::string last_cluster_queue;
  std::string last_cluster_name;
  std::string reason;
  std::string attempt;
  std::vector<Setback> setbacks;
  std::optional<PlannedStart> planned_start;
  bool operator==(const WorkloadStatus&) const = default;
};

struct Workload {
  ObjectMeta metadata;
  WorkloadSpec spec;
  WorkloadStatus status;
  bool operator==(const Workload&) const = default;
};

struct WorkloadPriorityClass {
  ObjectMeta metadata;
  std::int32_t value = 0;
  std::string description;
  bool operator==(const WorkloadPriorityClass&) const = default;
};

}  // namespace berth::api
