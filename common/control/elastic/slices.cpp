#include "common/control/elastic/slices.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/quota_requests.h"

namespace berth::control {
namespace {

/// Keeps the new pods where the job's other pods are.
void confine(const ElasticContext& context, WorkloadEntry& entry, const WorkloadEntry& base) {
  const api::Admission& held = base.reservation()->admission;
  const api::ClusterQueue* queue = context.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
  if (queue == nullptr || queue->metadata.name != held.cluster_queue) {
    context.ledger.hold_back(
        entry, Reason(ReasonCode::inadmissible,
                      fmt::format("Its LocalQueue no longer leads to ClusterQueue \"{}\", where the job runs",
                                  held.cluster_queue)));
    return;
  }
  const auto growing =
      std::ranges::find(held.pod_set_assignments, entry.increment()->begin()->first, &api::PodSetAssignment::name);
  admission::SchedulingHints& hints = context.ledger.edit_hints(entry);
  hints.excluded_flavors = {};
  for (const api::ResourceGroup& group : queue->spec.resource_groups) {
    const auto used =
        std::ranges::find_if(growing->flavors, [&](const auto& pair) { return covers(group, pair.first); });
    for (const api::FlavorQuotas& flavor : group.flavors) {
      if (used != growing->flavors.end() && flavor.name != used->second)
        hints.excluded_flavors.edit().push_back(flavor.name);
    }
  }
  // A hub cannot know that the worker has room for the new pods, so it evicts nobody for them.
  hints.preempting =
      base.role() == Role::on_worker ? admission::Preempting::asks_and_yields : admission::Preempting::freely;
}

}  // namespace

Reason replacement_by(const std::string& name) {
  return {std::string(slice_replaced), fmt::format("Workload {} has taken its place", name)};
}

PodCounts increment_for(const api::Admission& held, const PodCounts& wanted) {
  PodCounts increment;
  const api::StringMap* flavors = nullptr;
  for (const api::PodSetAssignment& assignment : held.pod_set_assignments) {
    const std::int32_t more = count_in(wanted, assignment.name) - assignment.count.value_or(0);
    if (more <= 0 || (flavors != nullptr && *flavors != assignment.flavors)) continue;
    flavors = &assignment.flavors;
    increment[assignment.name] = more;
  }
  return increment;
}

api::Admission shrunk(api::Admission admission, const PodCounts& counts) {
  for (api::PodSetAssignment& assignment : admission.pod_set_assignments) {
    const std::int32_t count = count_in(counts, assignment.name);
    const std::int32_t before = assignment.count.value_or(0);
    if (count >= before) continue;
    for (auto& [resource, total] : assignment.resource_usage) {
      total = api::quantity_of(resource, api::amount_of(resource, total) / before * count);
    }
    assignment.count = count;
  }
  return admission;
}

api::Admission sum_of(api::Admission admission, const api::Admission& more) {
  for (api::PodSetAssignment& assignment : admission.pod_set_assignments) {
    const auto added = std::ranges::find(more.pod_set_assignments, assignment.name, &api::PodSetAssignment::name);
    if (added == more.pod_set_assignments.end()) continue;
    assignment.count = assignment.count.value_or(0) + added->count.value_or(0);
    assignment.flavors.insert(added->flavors.begin(), added->flavors.end());
    api::add_to(assignment.resource_usage, added->resource_usage);
  }
  return admission;
}

bool is_placed(const api::Admission& admission) {
  return std::ranges::any_of(admission.pod_set_assignments, [](const api::PodSetAssignment& assignment) {
    return assignment.topology_assignment || assignment.delayed_topology_request;
  });
}

bool seek_increment(const ElasticContext& context, WorkloadSnapshot& snapshot, const WorkloadEntry& base) {
  WorkloadEntry& entry = snapshot.entry;
  // With its job's priority it can never preempt that job.
  api::Workload ranked = *snapshot.workload;
  ranked.spec.priority = base.told_priority();
  snapshot.workload = std::make_shared<const api::Workload>(std::move(ranked));
  confine(context, entry, base);
  if (!entry.keeps_quota()) return false;
  api::Admission padded{.cluster_queue = base.reservation()->admission.cluster_queue};
  for (const api::PodSet& pod_set : snapshot.workload->spec.pod_sets)
    padded.pod_set_assignments.push_back({.name = pod_set.name, .count = 0});
  padded = sum_of(std::move(padded), entry.reservation()->admission);
  PodCounts held = counts_of(padded);
  std::erase_if(held, [](const auto& pair) { return pair.second == 0; });
  if (held != *entry.increment() || entry.held_back()) {
    context.ledger.evict(entry, {.is_quiet = true});
    return false;
  }
  // A stored admission has every pod set.
  if (padded != entry.reservation()->admission) context.ledger.amend(entry, std::move(padded));
  return entry.reservation()->admitted_at.has_value();
}

}  // namespace berth::control
