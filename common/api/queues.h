#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/meta.h"
#include "common/api/quantity.h"
#include "common/api/selectors.h"

namespace berth::api {

// The fields are described in queues_schema.cpp. An empty string stands for an absent one.

struct ResourceQuota {
  std::string name;
  Quantity nominal_quota;
  std::optional<Quantity> borrowing_limit;
  std::optional<Quantity> lending_limit;
  bool operator==(const ResourceQuota&) const = default;
};

struct FlavorQuotas {
  std::string name;
  std::vector<ResourceQuota> resources;
  bool operator==(const FlavorQuotas&) const = default;
};

struct ResourceGroup {
  std::vector<std::string> covered_resources;
  std::vector<FlavorQuotas> flavors;
  bool operator==(const ResourceGroup&) const = default;
};

[[nodiscard]] inline bool covers(const ResourceGroup& group, std::string_view resource) {
  return std::ranges::count(group.covered_resources, resource) > 0;
}

[[nodiscard]] inline bool lists(const ResourceGroup& group, std::string_view flavor) {
  return std::ranges::count(group.flavors, flavor, &FlavorQuotas::name) > 0;
}

enum class QueueingStrategy { strict_fifo, best_effort_fifo };
enum class StopPolicy { none, hold, hold_and_drain };
enum class FlavorFungibilityPolicy { may_stop_search, try_next_flavor };
enum class FlavorFungibilityPreference { borrowing_over_preemption, preemption_over_borrowing };
enum class PreemptionPolicy { never, lower_priority, lower_or_newer_equal_priority, any };
enum class BorrowWithinCohortPolicy { never, lower_priority };
enum class AdmissionMode { usage_based_admission_fair_sharing, no_admission_fair_sharing };
enum class ConcurrentAdmissionMigrationMode { try_preferred_flavors, retain_first_admission };

struct FlavorFungibility {
  FlavorFungibilityPolicy when_can_borrow = FlavorFungibilityPolicy::may_stop_search;
  FlavorFungibilityPolicy when_can_preempt = FlavorFungibilityPolicy::try_next_flavor;
  std::optional<FlavorFungibilityPreference> preference;
  bool operator==(const FlavorFungibility&) const = default;
};

struct BorrowWithinCohort {
  BorrowWithinCohortPolicy policy = BorrowWithinCohortPolicy::never;
  std::optional<std::int32_t> max_priority_threshold;
  bool operator==(const BorrowWithinCohort&) const = default;
};

struct ClusterQueuePreemption {
  PreemptionPolicy reclaim_within_cohort = PreemptionPolicy::never;
  BorrowWithinCohort borrow_within_cohort;
  PreemptionPolicy within_cluster_queue = PreemptionPolicy::never;
  bool operator==(const ClusterQueuePreemption&) const = default;
};

struct AdmissionCheckStrategyRule {
  std::string name;
  std::vector<std::string> on_flavors;
  bool operator==(const AdmissionCheckStrategyRule&) const = default;
};

struct AdmissionChecksStrategy {
  std::vector<AdmissionCheckStrategyRule> admission_checks;
  bool operator==(const AdmissionChecksStrategy&) const = default;
};

struct FairSharing {
  std::optional<Quantity> weight;  ///< Absent means 1.
  bool operator==(const FairSharing&) const = default;
};

struct AdmissionScope {
  AdmissionMode admission_mode = AdmissionMode::no_admission_fair_sharing;
  bool operator==(const AdmissionScope&) const = default;
};

struct ConcurrentAdmissionConstraints {
  std::string last_acceptable_flavor_name;
  bool operator==(const ConcurrentAdmissionConstraints&) const = default;
};

struct ConcurrentAdmissionMigration {
  ConcurrentAdmissionMigrationMode mode = ConcurrentAdmissionMigrationMode::try_preferred_flavors;
  std::optional<ConcurrentAdmissionConstraints> constraints;
  bool operator==(const ConcurrentAdmissionMigration&) const = default;
};

struct ConcurrentAdmissionPolicy {
  ConcurrentAdmissionMigration migration;
  bool operator==(const ConcurrentAdmissionPolicy&) const = default;
};

struct Backfill {
  std::optional<Duration> plan_after;

  bool operator==(const Backfill&) const = default;
};

struct RunLimit {
  std::optional<Duration> default_;
  std::optional<Duration> max;
  bool operator==(const RunLimit&) const = default;
};

struct MinimumRunTime {
  std::optional<Duration> against_priority;
  std::optional<Duration> against_reclaim;
  bool operator==(const MinimumRunTime&) const = default;
};

struct ReclaimDelay {
  std::int32_t percent = 0;
  std::optional<Duration> max;
  bool operator==(const ReclaimDelay&) const = default;
};

struct FairOrder {
  Duration half_life = std::chrono::hours(24);
  bool operator==(const FairOrder&) const = default;
};

struct PriorityGrant {
  std::vector<std::string> users;
  std::vector<std::string> groups;
  std::optional<std::int32_t> max_priority;
  bool operator==(const PriorityGrant&) const = default;
};

struct PerUser {
  ResourceList max_resources;
  std::optional<std::int32_t> max_waiting;
  std::optional<FairOrder> fair_order;
  std::optional<std::int32_t> max_priority;
  std::vector<PriorityGrant> priority_grants;
  bool operator==(const PerUser&) const = default;

  /// Whether the engine must know whose each workload is.
  [[nodiscard]] bool counts_users() const { return !max_resources.empty() || max_waiting || fair_order; }
};

struct ClusterQueueSpec {
  std::vector<ResourceGroup> resource_groups;
  std::string cohort_name;
  QueueingStrategy queueing_strategy = QueueingStrategy::best_effort_fifo;
  std::optional<LabelSelector> namespace_selector;  ///< Absent matches no namespace, and empty matches all.
  FlavorFungibility flavor_fungibility;
  ClusterQueuePreemption preemption;
  AdmissionChecksStrategy admission_checks_strategy;
  StopPolicy stop_policy = StopPolicy::none;
  FairSharing fair_sharing;
  std::optional<AdmissionScope> admission_scope;
  std::optional<ConcurrentAdmissionPolicy> concurrent_admission_policy;

  // Berth's additions.
  std::optional<Backfill> backfill;
  RunLimit run_limit;
  MinimumRunTime minimum_run_time;
  std::optional<ReclaimDelay> reclaim_delay;
  PerUser per_user;
  bool operator==(const ClusterQueueSpec&) const = default;
};

struct ResourceUsage {
  std::string name;
  Quantity total;
  Quantity borrowed;
  bool operator==(const ResourceUsage&) const = default;
};

struct FlavorUsage {
  std::string name;
  std::vector<ResourceUsage> resources;
  bool operator==(const FlavorUsage&) const = default;
};

struct FairSharingStatus {
  std::int64_t weighted_share = 0;
  bool operator==(const FairSharingStatus&) const = default;
};

struct OrchestratorRef {
  std::string api_group;
  std::string kind;
  std::string name;
  bool operator==(const OrchestratorRef&) const = default;
};

struct EffectiveQuotas {
  OrchestratorRef orchestrator_ref;
  std::vector<ResourceGroup> resource_groups;
  bool operator==(const EffectiveQuotas&) const = default;
};

struct ClusterQueueStatus {
  Conditions conditions;
  std::vector<FlavorUsage> flavors_reservation;
  std::vector<FlavorUsage> flavors_usage;
  std::int32_t pending_workloads = 0;
  std::int32_t reserving_workloads = 0;
  std::int32_t admitted_workloads = 0;
  std::optional<FairSharingStatus> fair_sharing;
  std::optional<EffectiveQuotas> effective_quotas;
  bool operator==(const ClusterQueueStatus&) const = default;
};

struct ClusterQueue {
  ObjectMeta metadata;
  ClusterQueueSpec spec;
  ClusterQueueStatus status;
  bool operator==(const ClusterQueue&) const = default;
};

struct CohortSpec {
  std::string parent_name;
  std::vector<ResourceGroup> resource_groups;
  FairSharing fair_sharing;
  MinimumRunTime minimum_run_time;            ///< Berth's addition.
  std::optional<ReclaimDelay> reclaim_delay;  ///< Berth's addition.
  bool operator==(const CohortSpec&) const = default;
};

struct CohortStatus {
  std::optional<FairSharingStatus> fair_sharing;

  // Berth's additions: the sums over every ClusterQueue beneath it.
  std::vector<FlavorUsage> flavors_reservation;
  std::vector<FlavorUsage> flavors_usage;
  std::int32_t pending_workloads = 0;
  std::int32_t reserving_workloads = 0;
  std::int32_t admitted_workloads = 0;
  bool operator==(const CohortStatus&) const = default;
};

struct Cohort {
  ObjectMeta metadata;
  CohortSpec spec;
  CohortStatus status;
  bool operator==(const Cohort&) const = default;
};

struct LocalQueueSpec {
  std::string cluster_queue;
  StopPolicy stop_policy = StopPolicy::none;
  FairSharing fair_sharing;
  bool operator==(const LocalQueueSpec&) const = default;
};

struct LocalQueueResourceUsage {
  std::string name;
  Quantity total;
  bool operator==(const LocalQueueResourceUsage&) const = default;
};

struct LocalQueueFlavorUsage {
  std::string name;
  std::vector<LocalQueueResourceUsage> resources;
  bool operator==(const LocalQueueFlavorUsage&) const = default;
};

struct LocalQueueAdmissionFairSharingStatus {
  ResourceList consumed_resources;
  Time last_update{};
  bool operator==(const LocalQueueAdmissionFairSharingStatus&) const = default;
};

struct LocalQueueFairSharingStatus {
  std::int64_t weighted_share = 0;
  std::optional<LocalQueueAdmissionFairSharingStatus> admission_fair_sharing_status;
  bool operator==(const LocalQueueFairSharingStatus&) const = default;
};

struct TopologyInfo {
  std::string name;
  std::vector<std::string> levels;
  bool operator==(const TopologyInfo&) const = default;
};

struct LocalQueueFlavorStatus {
  std::string name;
  std::vector<std::string> resources;
  StringMap node_labels;
  std::vector<Taint> node_taints;
  std::optional<TopologyInfo> topology;
  bool operator==(const LocalQueueFlavorStatus&) const = default;
};

struct LocalQueueStatus {
  Conditions conditions;
  std::int32_t pending_workloads = 0;
  std::int32_t reserving_workloads = 0;
  std::int32_t admitted_workloads = 0;
  std::vector<LocalQueueFlavorUsage> flavors_reservation;
  std::vector<LocalQueueFlavorUsage> flavors_usage;
  std::vector<LocalQueueFlavorStatus> flavors;
  std::optional<LocalQueueFairSharingStatus> fair_sharing;
  bool operator==(const LocalQueueStatus&) const = default;
};

struct LocalQueue {
  ObjectMeta metadata;
  LocalQueueSpec spec;
  LocalQueueStatus status;
  bool operator==(const LocalQueue&) const = default;
};

}  // namespace berth::api
