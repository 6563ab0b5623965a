// Rules for ClusterQueues, Cohorts and ResourceFlavors.

#include <fmt/format.h>

#include <algorithm>

#include "common/api/validation/findings.h"

namespace berth::api {
namespace {

using Names = std::set<std::string>;

/// What a node of the quota tree may do with its limits.
struct QuotaOwner {
  std::string_view parent_field;
  bool has_parent = false;
  bool lends_only_its_own = false;  ///< A cohort may also lend what its children own.
};

void check_quota(const ResourceQuota& quota, const QuotaOwner& owner, const FieldPath& path, Findings& findings) {
  const auto check_limit = [&](const std::optional<Quantity>& limit, std::string_view name) {
    if (!limit) return;
    findings.check_not_negative(*limit, path / name);
    if (owner.has_parent) return;
    std::string message = fmt::format("must be left out unless {} is set", owner.parent_field);
    owner.lends_only_its_own&& name == "borrowingLimit" ? findings.add_of_schema(path / name, std::move(message))
                                                        : findings.add(path / name, std::move(message));
  };
  findings.check_not_negative(quota.nominal_quota, path / "nominalQuota");
  check_limit(quota.borrowing_limit, "borrowingLimit");
  check_limit(quota.lending_limit, "lendingLimit");
  if (owner.lends_only_its_own && quota.lending_limit && *quota.lending_limit > quota.nominal_quota) {
    findings.add(path / "lendingLimit", fmt::format("must not exceed nominalQuota ({})", quota.nominal_quota.str()));
  }
}

void check_resource_groups(const std::vector<ResourceGroup>& groups, const QuotaOwner& owner, Findings& findings) {
  Names resources;
  Names flavors;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const auto& covered = groups[g].covered_resources;
    const FieldPath group_path = spec_path("resourceGroups")[g];
    for (std::size_t r = 0; r < covered.size(); ++r) {
      const FieldPath path = (group_path / "coveredResources")[r];
      findings.check_qualified_name(covered[r], path);
      findings.check_first_use(resources, covered[r], path);
    }
    for (std::size_t f = 0; f < groups[g].flavors.size(); ++f) {
      const FlavorQuotas& flavor = groups[g].flavors[f];
      const FieldPath flavor_path = (group_path / "flavors")[f];
      findings.check_first_use(flavors, flavor.name, flavor_path / "name");
      for (std::size_t r = 0; r < flavor.resources.size(); ++r) {
        const FieldPath path = (flavor_path / "resources")[r];
        if (r < covered.size() && flavor.resources[r].name != covered[r]) {
          findings.add(path / "name",
                       fmt::format(R"(must be "{}", to follow the order of coveredResources)", covered[r]));
        }
        check_quota(flavor.resources[r], owner, path, findings);
      }
    }
  }
}

void check_sizes(const std::vector<ResourceGroup>& groups, Findings& findings) {
  const FieldPath path = spec_path("resourceGroups");
  const auto check = [&](std::size_t count, std::size_t most, std::string_view what, const FieldPath& where) {
    if (count > most) findings.add(where, fmt::format("must have at most {} {}, not {}", most, what, count));
  };
  std::size_t flavors = 0;
  std::size_t resources = 0;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    flavors += groups[g].flavors.size();
    resources += groups[g].covered_resources.size();
    check(groups[g].flavors.size() * groups[g].covered_resources.size(), 512, "pairs of flavor and resource", path[g]);
  }
  check(flavors, 256, "flavors in all", path);
  check(resources, 256, "covered resources in all", path);
}

void check_weight(const FairSharing& sharing, Findings& findings) {
  static const Quantity billionth = *Quantity::parse("1n");
  if (sharing.weight && !sharing.weight->is_zero() && *sharing.weight <= billionth) {
    findings.add(spec_path("fairSharing"), "weight must be 0 or more than 1n");
  }
}

Names flavors_of(const ClusterQueueSpec& spec) {
  Names names;
  for (const ResourceGroup& group : spec.resource_groups) {
    for (const FlavorQuotas& flavor : group.flavors) names.insert(flavor.name);
  }
  return names;
}

void check_is_own_flavor(const std::string& name, const Names& flavors, const FieldPath& path, Findings& findings) {
  if (flavors.contains(name)) return;
  findings.add(path, fmt::format(R"("{}" is not among this queue's flavors ({}))", name, fmt::join(flavors, ", ")));
}

void check_on_flavors(const ClusterQueueSpec& spec, const ClusterQueueSpec* tolerated, Findings& findings) {
  const Names flavors = flavors_of(spec);
  const auto as_set = [](const AdmissionCheckStrategyRule& rule) {
    return Names(rule.on_flavors.begin(), rule.on_flavors.end());
  };
  const auto& rules = spec.admission_checks_strategy.admission_checks;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const auto is_same = [&](const AdmissionCheckStrategyRule& old) {
      return old.name == rules[i].name && as_set(old) == as_set(rules[i]);
    };
    if (tolerated != nullptr && std::ranges::any_of(tolerated->admission_checks_strategy.admission_checks, is_same))
      continue;
    const FieldPath path = spec_path("admissionChecksStrategy.admissionChecks")[i] / "onFlavors";
    for (std::size_t j = 0; j < rules[i].on_flavors.size(); ++j)
      check_is_own_flavor(rules[i].on_flavors[j], flavors, path[j], findings);
  }
}

void check_duration(const std::optional<Duration>& duration, Duration least, std::string_view field,
                    Findings& findings) {
  constexpr Duration most = std::chrono::days(3650);
  if (duration && (*duration < least || *duration > most))
    findings.add(spec_path(field), fmt::format("must be from {} to 3650d", format_duration(least)));
}

void check_protection(const auto& spec, Findings& findings) {
  const MinimumRunTime& minimum = spec.minimum_run_time;
  check_duration(minimum.against_priority, {}, "minimumRunTime.againstPriority", findings);
  check_duration(minimum.against_reclaim, {}, "minimumRunTime.againstReclaim", findings);
  if (!spec.reclaim_delay) return;
  check_duration(spec.reclaim_delay->max, {}, "reclaimDelay.max", findings);
  if (spec.reclaim_delay->percent > 100) findings.add(spec_path("reclaimDelay.percent"), "must not exceed 100");
}

void check_per_user(const ClusterQueueSpec& spec, Findings& findings) {
  const PerUser& rules = spec.per_user;
  for (const auto& [resource, most] : rules.max_resources) {
    const FieldPath path = spec_path("perUser.maxResources").key(resource);
    const auto is_covered = [&](const ResourceGroup& group) { return covers(group, resource); };
    if (most.is_negative()) findings.add(path, "must not be negative");
    if (std::ranges::none_of(spec.resource_groups, is_covered))
      findings.add(path, "must be among the coveredResources of the queue");
  }
  if (rules.fair_order)
    check_duration(rules.fair_order->half_life, std::chrono::minutes(1), "perUser.fairOrder.halfLife", findings);
  if (!rules.priority_grants.empty() && !rules.max_priority)
    findings.add(spec_path("perUser.maxPriority"), "is required with priorityGrants, as all may give any without it");
  for (std::size_t index = 0; const PriorityGrant& grant : rules.priority_grants) {
    if (grant.users.empty() && grant.groups.empty())
      findings.add(spec_path(fmt::format("perUser.priorityGrants[{}]", index)), "must have users or groups");
    ++index;
  }
}

void check_times(const ClusterQueueSpec& spec, Findings& findings) {
  const RunLimit& limit = spec.run_limit;
  check_duration(limit.default_, std::chrono::seconds(1), "runLimit.default", findings);
  check_duration(limit.max, std::chrono::seconds(1), "runLimit.max", findings);
  if (limit.max && limit.default_ > limit.max)
    findings.add(spec_path("runLimit.default"), fmt::format("must not exceed max ({})", format_duration(*limit.max)));
  check_protection(spec, findings);
  if (!spec.backfill) return;
  check_duration(spec.backfill->plan_after, {}, "backfill.planAfter", findings);

  if (spec.queueing_strategy == QueueingStrategy::strict_fifo)
    findings.add(spec_path("queueingStrategy"), "must be BestEffortFIFO with backfill, which lets jobs pass others");
}

void check_concurrent_admission(const ClusterQueueSpec& spec, Findings& findings) {
  if (spec.queueing_strategy == QueueingStrategy::strict_fifo) {
    findings.add(spec_path("queueingStrategy"), "must be BestEffortFIFO with a concurrentAdmissionPolicy");
  }
  if (spec.resource_groups.size() != 1) {
    findings.add(spec_path("resourceGroups"), "must have exactly one group with a concurrentAdmissionPolicy");
  } else if (spec.resource_groups[0].flavors.size() > 32) {
    findings.add(spec_path("resourceGroups[0].flavors"), "must have at most 32 items with a concurrentAdmissionPolicy");
  }
  const auto& [mode, constraints] = spec.concurrent_admission_policy->migration;
  if (!constraints) return;
  const FieldPath path = spec_path("concurrentAdmissionPolicy.migration.constraints");
  if (mode != ConcurrentAdmissionMigrationMode::try_preferred_flavors) {
    findings.add(path, "needs the mode TryPreferredFlavors");
  } else if (const std::string& last = constraints->last_acceptable_flavor_name; !last.empty()) {
    check_is_own_flavor(last, flavors_of(spec), path / "lastAcceptableFlavorName", findings);
  }
}

}  // namespace

void check_cluster_queue(const ClusterQueue& queue, const ClusterQueue* old, const Configuration& configuration,
                         Findings& findings) {
  const ClusterQueueSpec& spec = queue.spec;
  check_resource_groups(spec.resource_groups, {"cohortName", !spec.cohort_name.empty(), true}, findings);
  check_sizes(spec.resource_groups, findings);
  check_weight(spec.fair_sharing, findings);
  check_times(spec, findings);
  check_per_user(spec, findings);
  if (spec.namespace_selector) findings.check_selector(*spec.namespace_selector, spec_path("namespaceSelector"));

  // A queue stored before onFlavors was checked can still be edited, as long as the edit leaves its flavors alone.
  const bool tolerates_old = old != nullptr && flavors_of(old->spec) == flavors_of(spec) &&
                             !is_enabled(configuration, "RejectUpdatesToCQWithInvalidOnFlavors");
  check_on_flavors(spec, tolerates_old ? &old->spec : nullptr, findings);

  if (spec.concurrent_admission_policy && is_enabled(configuration, "ConcurrentAdmission"))
    check_concurrent_admission(spec, findings);
  if (old != nullptr && old->spec.concurrent_admission_policy != spec.concurrent_admission_policy) {
    findings.add(spec_path("concurrentAdmissionPolicy"), "is immutable");
  }
}

void check_cohort(const Cohort& cohort, Findings& findings) {
  check_resource_groups(cohort.spec.resource_groups, {"parentName", !cohort.spec.parent_name.empty(), false}, findings);
  check_weight(cohort.spec.fair_sharing, findings);
  check_protection(cohort.spec, findings);
}

void check_resource_flavor(const ResourceFlavor& flavor, Findings& findings) {
  findings.check_labels(flavor.spec.node_labels, spec_path("nodeLabels"));
  findings.check_toleration_keys(flavor.spec.tolerations, spec_path("tolerations"));
  Names taints;
  for (std::size_t i = 0; i < flavor.spec.node_taints.size(); ++i) {
    const Taint& taint = flavor.spec.node_taints[i];
    const FieldPath path = spec_path("nodeTaints")[i];
    findings.check_qualified_name(taint.key, path / "key");
    findings.check_label_value(taint.value, path / "value");
    findings.check_first_use(taints, taint.key + ":" + taint.effect, path);
  }
}

}  // namespace berth::api
