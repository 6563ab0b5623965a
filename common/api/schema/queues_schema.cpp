#include <algorithm>

#include "common/api/queues.h"
#include "common/api/schema/conversion.h"
#include "common/api/schema/schema.h"

namespace berth::api::schema {
namespace {

bool flavors_cover_resources(const Json& self, const Json& /*old*/) {
  const std::size_t covered = array_at(self, {"coveredResources"}).size();
  return std::ranges::all_of(array_at(self, {"flavors"}),
                             [&](const Json& flavor) { return array_at(flavor, {"resources"}).size() == covered; });
}

bool reclaims_if_preempting_to_borrow(const Json& self, const Json& /*old*/) {
  const std::string& reclaim = string_at(self, {"reclaimWithinCohort"});
  return string_at(self, {"borrowWithinCohort", "policy"}) != "LowerPriority" ||
         (!reclaim.empty() && reclaim != "Never");
}

}  // namespace

template <>
Type define<ResourceQuota>() {
  using T = ResourceQuota;
  return object({
      field(&T::name, "name", "The resource, such as cpu or nvidia.com/gpu.").required(),
      field(&T::nominal_quota, "nominalQuota", "The amount owned here.").required(),
      field(&T::borrowing_limit, "borrowingLimit",
            "The most that may be borrowed on top of that. No limit if left out. Needs a cohort."),
      field(&T::lending_limit, "lendingLimit",
            "The most that others may borrow from here. No limit if left out. Needs a cohort."),
  });
}

template <>
Type define<FlavorQuotas>() {
  using T = FlavorQuotas;
  return object({
      field(&T::name, "name", "The ResourceFlavor.").required().text(object_name),
      field(&T::resources, "resources", "One quota for each covered resource, in the same order.")
          .required()
          .items(1, 64)
          .keyed_by("name"),
  });
}

template <>
Type define<ResourceGroup>() {
  using T = ResourceGroup;
  return object(
      {
          field(&T::covered_resources, "coveredResources",
                "Resources that a pod set takes from one and the same flavor.")
              .required()
              .items(1, 64),
          field(&T::flavors, "flavors", "The flavors that offer them, in the order they are tried.")
              .required()
              .items(1, 64)
              .keyed_by("name"),
      },
      {
          {"", "self.flavors.all(f, size(f.resources) == size(self.coveredResources))",
           "every flavor must list as many resources as coveredResources has", flavors_cover_resources},
      });
}

template <>
Type define<QueueingStrategy>() {
  return enumeration({"StrictFIFO", "BestEffortFIFO"});
}

template <>
Type define<StopPolicy>() {
  return enumeration({"None", "Hold", "HoldAndDrain"});
}

template <>
Type define<FlavorFungibilityPolicy>() {
  return enumeration({"MayStopSearch", "TryNextFlavor"});
}

template <>
Type define<FlavorFungibilityPreference>() {
  return enumeration({"BorrowingOverPreemption", "PreemptionOverBorrowing"});
}

template <>
Type define<PreemptionPolicy>() {
  return enumeration({"Never", "LowerPriority", "LowerOrNewerEqualPriority", "Any"});
}

template <>
Type define<BorrowWithinCohortPolicy>() {
  return enumeration({"Never", "LowerPriority"});
}

template <>
Type define<AdmissionMode>() {
  return enumeration({"UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing"});
}

template <>
Type define<ConcurrentAdmissionMigrationMode>() {
  return enumeration({"TryPreferredFlavors", "RetainFirstAdmission"});
}

template <>
Type define<FlavorFungibility>() {
  using T = FlavorFungibility;
  return object(
      {
          field(&T::when_can_borrow, "whenCanBorrow", "Whether to settle for a flavor that fits only by borrowing.")
              .defaulted(),
          field(&T::when_can_preempt, "whenCanPreempt", "Whether to settle for a flavor that fits only by preempting.")
              .defaulted(),
          field(&T::preference, "preference", "Which to choose when every flavor needs one or the other."),
      },
      {
          {"preference",
           "!has(self.preference) || (self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor')",
           "needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor",
           [](const Json& self, const Json&) {
             return !has(self, "preference") || (string_at(self, {"whenCanBorrow"}) == "TryNextFlavor" &&
                                                 string_at(self, {"whenCanPreempt"}) != "MayStopSearch");
           }},
      });
}

template <>
Type define<BorrowWithinCohort>() {
  using T = BorrowWithinCohort;
  return object({
      field(&T::policy, "policy", "Whom in other queues a workload may preempt although it will borrow.").defaulted(),
      field(&T::max_priority_threshold, "maxPriorityThreshold", "Spares workloads of a priority above this."),
  });
}

template <>
Type define<ClusterQueuePreemption>() {
  using T = ClusterQueuePreemption;
  return object(
      {
          field(&T::reclaim_within_cohort, "reclaimWithinCohort",
                "Which borrowers in the cohort may be preempted to take this queue's own quota back.")
              .defaulted()
              .except("LowerOrNewerEqualPriority"),
          field(&T::borrow_within_cohort, "borrowWithinCohort",
                "Preempting in order to borrow. Not used with fair sharing.")
              .defaulted(),
          field(&T::within_cluster_queue, "withinClusterQueue", "Which workloads of this same queue may be preempted.")
              .defaulted()
              .except("Any"),
      },
      {
          {"",
           "!has(self.borrowWithinCohort) || self.borrowWithinCohort.policy == 'Never' || self.reclaimWithinCohort != "
           "'Never'",
           "borrowWithinCohort.policy must be Never while reclaimWithinCohort is Never",
           reclaims_if_preempting_to_borrow},
      });
}

template <>
Type define<AdmissionCheckStrategyRule>() {
  using T = AdmissionCheckStrategyRule;
  return object({
      field(&T::name, "name", "The AdmissionCheck.").required().text({1, 316}),
      field(&T::on_flavors, "onFlavors",
            "Applies the check only to workloads given one of these flavors. Empty means all.")
          .items(0, 64)
          .unique()
          .text(object_name),
  });
}

template <>
Type define<AdmissionChecksStrategy>() {
  using T = AdmissionChecksStrategy;
  return object({
      field(&T::admission_checks, "admissionChecks", "The checks, and where each applies.")
          .required()
          .items(1, 64)
          .keyed_by("name"),
  });
}

template <>
Type define<FairSharing>() {
  using T = FairSharing;
  return object({
      field(&T::weight, "weight",
            "The size of its fair share relative to its siblings; 1 if left out. With 0 it always comes last.")
          .defaulted_to(1),
  });
}

template <>
Type define<AdmissionScope>() {
  using T = AdmissionScope;
  return object({
      field(&T::admission_mode, "admissionMode", "Whether LocalQueues that have used less go first.").required(),
  });
}

template <>
Type define<ConcurrentAdmissionConstraints>() {
  using T = ConcurrentAdmissionConstraints;
  return object({
      field(&T::last_acceptable_flavor_name, "lastAcceptableFlavorName",
            "A running workload moves only to this flavor or one listed before it.")
          .text(object_name),
  });
}

template <>
Type define<ConcurrentAdmissionMigration>() {
  using T = ConcurrentAdmissionMigration;
  return object({
      field(&T::mode, "mode", "Whether a running workload moves when a more preferred flavor has room.").required(),
      field(&T::constraints, "constraints", "Limits on such moves."),
  });
}

template <>
Type define<ConcurrentAdmissionPolicy>() {
  using T = ConcurrentAdmissionPolicy;
  return object({
      field(&T::migration, "migration", "What happens after the first flavor admits the workload.").required(),
  });
}

template <>
Type define<Backfill>() {
  using T = Backfill;
  return object({
      field(&T::plan_after, "planAfter",
            "A job of one pod gets a plan once it has waited for this, 12h if left out, and for its run limit."),
  });
}

template <>
Type define<RunLimit>() {
  using T = RunLimit;
  return object({
      field(&T::default_, "default", "The run limit of a job that gives none. Left out, it is max."),
      field(&T::max, "max", "A job with a longer limit is refused."),
  });
}

template <>
Type define<MinimumRunTime>() {
  using T = MinimumRunTime;
  return object({
      field(&T::against_priority, "againstPriority", "Before a job of the same ClusterQueue may preempt it."),
      field(&T::against_reclaim, "againstReclaim", "Before a job of another ClusterQueue may."),
  });
}

template <>
Type define<ReclaimDelay>() {
  using T = ReclaimDelay;
  return object({
      field(&T::percent, "percent", "Of the time for which the job had run, or run since its checkpoint.")
          .required()
          .at_least(0),
      field(&T::max, "max", "The longest that a job of another ClusterQueue waits for this.").required(),
  });
}

template <>
Type define<FairOrder>() {
  using T = FairOrder;
  return object({field(&T::half_life, "halfLife", "After this long, earlier use counts half.").defaulted()});
}

template <>
Type define<PriorityGrant>() {
  using T = PriorityGrant;
  return object({
      field(&T::users, "users", "By the names with which they sign in.").items(0, 1000).text({1, 512}),
      field(&T::groups, "groups", "Everybody in one of these.").items(0, 1000).text({1, 512}),
      field(&T::max_priority, "maxPriority", "The highest priority that they may give. Left out, any."),
  });
}

template <>
Type define<PerUser>() {
  using T = PerUser;
  return object({
      field(&T::max_resources, "maxResources", "The most that one user's jobs may hold at a time, over all flavors."),
      field(&T::max_waiting, "maxWaiting", "A user who has so many jobs waiting can submit no more.").at_least(1),
      field(&T::fair_order, "fairOrder", "Among jobs of one priority, those of whoever has used least go first."),
      field(&T::max_priority, "maxPriority", "The highest priority that a user without a grant may give a job."),
      field(&T::priority_grants, "priorityGrants", "Who may go above maxPriority.").items(0, 64),
  });
}

template <>
Type define<ClusterQueueSpec>() {
  using T = ClusterQueueSpec;
  return object({
      field(&T::resource_groups, "resourceGroups", "The quota. A resource or flavor may appear in one group only.")
          .items(0, 16),
      field(&T::cohort_name, "cohortName", "The cohort in which it lends and borrows unused quota.").text(object_name),
      field(&T::queueing_strategy, "queueingStrategy",
            "With StrictFIFO a workload that does not fit holds up those behind it; with BestEffortFIFO they may pass.")
          .defaulted(),
      field(&T::namespace_selector, "namespaceSelector",
            "The namespaces that may use this queue: all with {}, and none if left out."),
      field(&T::flavor_fungibility, "flavorFungibility", "When to stop looking for a better flavor.").defaulted(),
      field(&T::preemption, "preemption", "Whom a waiting workload may evict to make room.").defaulted(),
      field(&T::admission_checks_strategy, "admissionChecksStrategy",
            "Checks that must pass after quota is reserved and before a workload starts."),
      field(&T::stop_policy, "stopPolicy", "Hold admits nothing new. HoldAndDrain also evicts what is running.")
          .defaulted(),
      field(&T::fair_sharing, "fairSharing", "Used when fair sharing is on in the configuration."),
      field(&T::admission_scope, "admissionScope", "Fairness between this queue's LocalQueues."),
      field(&T::concurrent_admission_policy, "concurrentAdmissionPolicy",
            "Tries a workload on several flavors at once. Cannot be changed."),
      field(&T::backfill, "backfill",
            "Lets short jobs go first, and holds room from a planned time for those that have waited long."),
      field(&T::run_limit, "runLimit", "How long its jobs may run."),
      field(&T::minimum_run_time, "minimumRunTime", "How long its jobs run before they may be preempted."),
      field(&T::reclaim_delay, "reclaimDelay",
            "Spares its jobs from other queues for longer, the more they would lose."),
      field(&T::per_user, "perUser", "Limits for each user, and fairness between them."),
  });
}

template <>
Type define<ResourceUsage>() {
  using T = ResourceUsage;
  return object({
      field(&T::name, "name", "The resource.").required(),
      field(&T::total, "total", "The amount in use, with what is borrowed."),
      field(&T::borrowed, "borrowed", "The part above the nominal quota."),
  });
}

template <>
Type define<FlavorUsage>() {
  using T = FlavorUsage;
  return object({
      field(&T::name, "name", "The ResourceFlavor.").required().text(object_name),
      field(&T::resources, "resources", "Its use, by resource.").required().items(0, 64).keyed_by("name"),
  });
}

template <>
Type define<FairSharingStatus>() {
  using T = FairSharingStatus;
  return object({
      field(&T::weighted_share, "weightedShare",
            "Its largest borrowed share of any resource, in thousandths, divided by its weight.")
          .required(),
  });
}

template <>
Type define<OrchestratorRef>() {
  using T = OrchestratorRef;
  return object({
      field(&T::api_group, "apiGroup", "Its API group.").required(),
      field(&T::kind, "kind", "Its kind.").required(),
      field(&T::name, "name", "Its name.").required(),
  });
}

template <>
Type define<EffectiveQuotas>() {
  using T = EffectiveQuotas;
  return object({
      field(&T::orchestrator_ref, "orchestratorRef", "The object on whose account they are computed.").required(),
      field(&T::resource_groups, "resourceGroups", "As in the spec.").items(0, 16),
  });
}

template <>
Type define<ClusterQueueStatus>() {
  using T = ClusterQueueStatus;
  return object({
      conditions_field<T>("Active says whether it can admit workloads, and if not, why."),
      field(&T::flavors_reservation, "flavorsReservation", "Quota held by workloads with a reservation.")
          .items(0, 64)
          .keyed_by("name"),
      field(&T::flavors_usage, "flavorsUsage", "Quota held by admitted workloads.").items(0, 64).keyed_by("name"),
      field(&T::pending_workloads, "pendingWorkloads", "How many wait for quota."),
      field(&T::reserving_workloads, "reservingWorkloads", "How many hold quota."),
      field(&T::admitted_workloads, "admittedWorkloads", "How many are admitted and not finished."),
      field(&T::fair_sharing, "fairSharing", "Present when fair sharing is on."),
      field(&T::effective_quotas, "effectiveQuotas", "Computed quota, which counts in place of spec.resourceGroups."),
  });
}

template <>
Type define<ClusterQueue>() {
  using T = ClusterQueue;
  return top_level(v1beta2, "ClusterQueue", "A pool of quota, and the rules for admitting workloads to it.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "The quota and the rules."),
                       field(&T::status, "status", "What waits here and what is in use."),
                   }));
}

template <>
Type define<CohortSpec>() {
  using T = CohortSpec;
  return object({
      field(&T::parent_name, "parentName", "The cohort above this one. A root has none.").text(object_name),
      field(&T::resource_groups, "resourceGroups",
            "Quota shared by everything below, and limits on what the subtree lends and borrows.")
          .items(0, 16),
      field(&T::fair_sharing, "fairSharing", "Used when fair sharing is on in the configuration."),
      field(&T::minimum_run_time, "minimumRunTime", "For the queues below that give none of their own."),
      field(&T::reclaim_delay, "reclaimDelay", "For the queues below that give none of their own."),
  });
}

template <>
Type define<CohortStatus>() {
  using T = CohortStatus;
  return object({
      field(&T::fair_sharing, "fairSharing", "Present when fair sharing is on."),
      field(&T::flavors_reservation, "flavorsReservation",
            "Quota held with a reservation in the ClusterQueues beneath it.")
          .keyed_by("name"),
      field(&T::flavors_usage, "flavorsUsage", "Quota held by their admitted workloads.").keyed_by("name"),
      field(&T::pending_workloads, "pendingWorkloads", "How many wait for quota in them."),
      field(&T::reserving_workloads, "reservingWorkloads", "How many hold quota in them."),
      field(&T::admitted_workloads, "admittedWorkloads", "How many are admitted in them and not finished."),
  });
}

template <>
Type define<Cohort>() {
  using T = Cohort;
  return top_level(v1beta2, "Cohort", "A node in the tree through which ClusterQueues share unused quota.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "Its place in the tree, and its own quota."),
                       field(&T::status, "status", "Its current share."),
                   }));
}

template <>
Type define<LocalQueueSpec>() {
  using T = LocalQueueSpec;
  return object({
      field(&T::cluster_queue, "clusterQueue", "The ClusterQueue that admits its workloads. Cannot be changed.")
          .immutable()
          .text(object_name),
      field(&T::stop_policy, "stopPolicy", "Hold admits nothing new. HoldAndDrain also evicts what is running.")
          .defaulted(),
      field(&T::fair_sharing, "fairSharing", "Used when the ClusterQueue orders its LocalQueues by past usage."),
  });
}

template <>
Type define<LocalQueueResourceUsage>() {
  using T = LocalQueueResourceUsage;
  return object({
      field(&T::name, "name", "The resource.").required(),
      field(&T::total, "total", "The amount in use."),
  });
}

template <>
Type define<LocalQueueFlavorUsage>() {
  using T = LocalQueueFlavorUsage;
  return object({
      field(&T::name, "name", "The ResourceFlavor.").required().text(object_name),
      field(&T::resources, "resources", "Its use, by resource.").required().items(0, 64).keyed_by("name"),
  });
}

template <>
Type define<LocalQueueAdmissionFairSharingStatus>() {
  using T = LocalQueueAdmissionFairSharingStatus;
  return object({
      field(&T::consumed_resources, "consumedResources", "Past usage, with older usage counting for less.").required(),
      field(&T::last_update, "lastUpdate", "When that was last sampled.").required(),
  });
}

template <>
Type define<LocalQueueFairSharingStatus>() {
  using T = LocalQueueFairSharingStatus;
  return object({
      field(&T::weighted_share, "weightedShare", "Its share, divided by its weight.").required(),
      field(&T::admission_fair_sharing_status, "admissionFairSharingStatus",
            "The history that orders it among its siblings."),
  });
}

template <>
Type define<TopologyInfo>() {
  using T = TopologyInfo;
  return object({
      field(&T::name, "name", "The Topology.").required().text(object_name),
      field(&T::levels, "levels", "Its node labels, widest first."),
  });
}

template <>
Type define<LocalQueueFlavorStatus>() {
  using T = LocalQueueFlavorStatus;
  return object({
      field(&T::name, "name", "The ResourceFlavor.").required().text(object_name),
      field(&T::resources, "resources", "The resources that the ClusterQueue has on it."),
      field(&T::node_labels, "nodeLabels", "The labels of its nodes."),
      field(&T::node_taints, "nodeTaints", "The taints that a job must tolerate to get it."),
      field(&T::topology, "topology", "Present if pods are placed on it by topology."),
  });
}

template <>
Type define<LocalQueueStatus>() {
  using T = LocalQueueStatus;
  return object({
      conditions_field<T>("Active says whether it can admit workloads, and if not, why."),
      field(&T::pending_workloads, "pendingWorkloads", "How many wait for quota."),
      field(&T::reserving_workloads, "reservingWorkloads", "How many hold quota."),
      field(&T::admitted_workloads, "admittedWorkloads", "How many are admitted and not finished."),
      field(&T::flavors_reservation, "flavorsReservation", "Quota held by its workloads with a reservation.")
          .items(0, 64)
          .keyed_by("name"),
      field(&T::flavors_usage, "flavorsUsage", "Quota held by its admitted workloads.").items(0, 64).keyed_by("name"),
      field(&T::flavors, "flavors", "What its ClusterQueue offers, for users who may not read that.").keyed_by("name"),
      field(&T::fair_sharing, "fairSharing", "Present when usage history is kept."),
  });
}

template <>
Type define<LocalQueue>() {
  using T = LocalQueue;
  return top_level(v1beta2, "LocalQueue",
                   "A namespace's way into a ClusterQueue. Jobs name it in the label kueue.x-k8s.io/queue-name.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "Where it leads."),
                       field(&T::status, "status", "What waits here and what is in use."),
                   }));
}

}  // namespace berth::api::schema

namespace berth::api {

BERTH_CODEC(ClusterQueueSpec);
BERTH_CODEC(ClusterQueueStatus);
BERTH_CODEC(ClusterQueue);
BERTH_CODEC(CohortSpec);
BERTH_CODEC(CohortStatus);
BERTH_CODEC(Cohort);
BERTH_CODEC(LocalQueueSpec);
BERTH_CODEC(LocalQueueStatus);
BERTH_CODEC(LocalQueue);

template std::string_view name_of(QueueingStrategy);
template std::string_view name_of(StopPolicy);
template std::string_view name_of(FlavorFungibilityPolicy);
template std::string_view name_of(FlavorFungibilityPreference);
template std::string_view name_of(PreemptionPolicy);
template std::string_view name_of(BorrowWithinCohortPolicy);
template std::string_view name_of(AdmissionMode);
template std::string_view name_of(ConcurrentAdmissionMigrationMode);

}  // namespace berth::api
