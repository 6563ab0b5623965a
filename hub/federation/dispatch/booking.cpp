#include "hub/federation/dispatch/booking.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "common/api/names.h"
#include "common/control/model/run_times.h"

namespace berth::hub {
namespace {

const api::PodSetAssignment* find_assignment(const api::Admission* admission, const std::string& pod_set) {
  if (admission == nullptr) return nullptr;
  const auto it = std::ranges::find(admission->pod_set_assignments, pod_set, &api::PodSetAssignment::name);
  return it == admission->pod_set_assignments.end() ? nullptr : &*it;
}

/// One flavor serves all of a group's resources. A worker may group them otherwise; its first match counts.
std::string flavor_in(const api::ResourceGroup& group, const api::PodSetAssignment& taken,
                      const api::PodSetAssignment* reserved) {
  for (const api::PodSetAssignment* assignment : {&taken, reserved}) {
    if (assignment == nullptr) continue;
    for (const auto& [resource, flavor] : assignment->flavors) {
      if (covers(group, resource) && lists(group, flavor)) return flavor;
    }
  }
  return group.flavors.empty() ? "" : group.flavors.front().name;
}

/// Absent if nothing is reserved in that group.
std::optional<api::Admission> moved_to(const std::string& flavor, const api::ResourceGroup& group,
                                       api::Admission reservation) {
  bool is_covered = false;
  for (api::PodSetAssignment& assignment : reservation.pod_set_assignments) {
    for (auto& [resource, name] : assignment.flavors) {
      if (!covers(group, resource)) continue;
      name = flavor;
      is_covered = true;
    }
  }
  return is_covered ? std::optional(std::move(reservation)) : std::nullopt;
}

bool is_reserved(const std::string& flavor, const api::Admission& reservation) {
  return std::ranges::any_of(reservation.pod_set_assignments, [&](const api::PodSetAssignment& assignment) {
    return std::ranges::count(assignment.flavors | std::views::values, flavor) > 0;
  });
}

}  // namespace

std::vector<api::PodSetUpdate> updates_for(const api::Workload& workload, const std::string& pod_set) {
  std::vector<api::PodSetUpdate> updates;
  for (const api::AdmissionCheckState& check : workload.status.admission_checks) {
    std::ranges::copy_if(check.pod_set_updates, std::back_inserter(updates),
                         [&](const api::PodSetUpdate& update) { return update.name == pod_set; });
  }
  return updates;
}

protocol::Demand demand_of(const api::Workload& workload, const api::Admission* reservation) {
  protocol::Demand demand{.queue = QueueName(workload.spec.queue_name),
                          .priority = workload.spec.priority.value_or(0),
                          .queued_at = workload.metadata.creation_timestamp,
                          .pod_sets = workload.spec.pod_sets};
  std::ranges::copy_if(workload.metadata.annotations, std::inserter(demand.annotations, demand.annotations.end()),
                       [](const auto& pair) {
                         return pair.first.starts_with(api::annotations::provisioning_prefix) ||
                                pair.first == api::annotations::wait_for_pods_ready;
                       });
  for (api::PodSet& pod_set : demand.pod_sets) {
    pod_set.template_.metadata = {};
    for (const api::PodSetUpdate& update : updates_for(workload, pod_set.name)) {
      pod_set.template_.spec.node_selector.insert(update.node_selector.begin(), update.node_selector.end());
      std::ranges::copy(update.tolerations, std::back_inserter(pod_set.template_.spec.tolerations));
    }
    const api::PodSetAssignment* reserved = find_assignment(reservation, pod_set.name);
    if (reserved != nullptr && pod_set.min_count) {
      pod_set.count = std::clamp(reserved->count.value_or(pod_set.count), std::min(*pod_set.min_count, pod_set.count),
                                 pod_set.count);
    }
  }
  return demand;
}

admission::Timing offered_timing(const control::ClusterModel& model, const control::WorkloadSnapshot& snapshot) {
  const admission::Timing whole = control::timing_of(snapshot, model.now);
  const api::ClusterQueue* queue =
      model.catalog.cluster_queue_behind({snapshot.entry.key().namespace_, snapshot.entry.queue_name()});
  return {.limit = whole.limit,
          .yields = whole.yields,
          .team = queue != nullptr && queue->spec.backfill ? queue->metadata.name : ""};
}

Result<api::Admission> booking_for(const api::ClusterQueue& queue, const api::Workload& workload,
                                   const api::Admission* reservation, const api::Admission& taken) {
  api::Admission booking{.cluster_queue = queue.metadata.name};
  for (const api::PodSet& pod_set : demand_of(workload, reservation).pod_sets) {
    const api::PodSetAssignment* theirs = find_assignment(&taken, pod_set.name);
    const api::PodSetAssignment* ours = find_assignment(reservation, pod_set.name);
    const std::int32_t count = theirs != nullptr ? theirs->count.value_or(pod_set.count) : -1;
    if (count < pod_set.min_count.value_or(pod_set.count) || count > pod_set.count) {
      return fail(fmt::format("it did not admit the {} pods of pod set {}", pod_set.count, pod_set.name));
    }
    const api::PodSetAssignment& measure = ours != nullptr ? *ours : *theirs;
    const std::int32_t measured = measure.count.value_or(pod_set.count);
    api::PodSetAssignment& booked =
        booking.pod_set_assignments.emplace_back(api::PodSetAssignment{.name = pod_set.name, .count = count});
    if (ours != nullptr && ours->delayed_topology_request)
      booked.delayed_topology_request = api::DelayedTopologyRequestState::ready;
    for (const auto& [resource, total] : measure.resource_usage) {
      const auto group =
          std::ranges::find_if(queue.spec.resource_groups, [&](const auto& g) { return covers(g, resource); });
      if (group != queue.spec.resource_groups.end()) {
        booked.flavors[resource] = flavor_in(*group, *theirs, ours);
      } else if (ours == nullptr) {
        continue;
      } else if (const auto reserved = ours->flavors.find(resource); reserved != ours->flavors.end()) {
        booked.flavors.insert(*reserved);
      }
      const bool is_whole = count == measured || measured <= 0;
      booked.resource_usage[resource] =
          is_whole ? total : api::quantity_of(resource, api::amount_of(resource, total) / measured) * count;
    }
  }
  return booking;
}

std::vector<std::string> flavors_without_room(const admission::Engine& engine, admission::WorkloadId id,
                                              const api::ClusterQueue& queue, const api::Admission& reservation) {
  std::vector<std::string> full;
  for (const api::ResourceGroup& group : queue.spec.resource_groups) {
    if (group.flavors.size() < 2) continue;
    for (const api::FlavorQuotas& flavor : group.flavors) {
      if (is_reserved(flavor.name, reservation)) continue;
      if (const auto moved = moved_to(flavor.name, group, reservation); moved && !engine.has_room(id, *moved))
        full.push_back(flavor.name);
    }
  }
  return full;
}

std::vector<std::string> needlessly_borrowed_flavors(const admission::Engine& engine, admission::WorkloadId id,
                                                     const api::ClusterQueue& queue,
                                                     const api::Admission& reservation) {
  std::vector<std::string> borrowed;
  for (const api::ResourceGroup& group : queue.spec.resource_groups) {
    if (group.flavors.size() < 2 || queue.spec.cohort_name.empty()) continue;
    const std::size_t known = borrowed.size();
    bool has_own = false;
    for (const api::FlavorQuotas& flavor : group.flavors) {
      const std::optional<api::Admission> moved = moved_to(flavor.name, group, reservation);
      if (!moved || !engine.has_room(id, *moved)) continue;
      const bool is_own = engine.is_within_nominal(id, *moved);
      has_own |= is_own;
      if (!is_own) borrowed.push_back(flavor.name);
    }
    if (!has_own) borrowed.resize(known);
  }
  return borrowed;
}

std::vector<std::string> reserved_alternatives_to(const std::vector<std::string>& flavors,
                                                  const api::ClusterQueue& queue, const api::Admission& reservation) {
  std::vector<std::string> rivals;
  for (const api::ResourceGroup& group : queue.spec.resource_groups) {
    if (std::ranges::find_first_of(group.flavors, flavors, {}, &api::FlavorQuotas::name) == group.flavors.end())
      continue;
    for (const api::PodSetAssignment& assignment : reservation.pod_set_assignments) {
      for (const auto& [resource, flavor] : assignment.flavors) {
        if (covers(group, resource)) rivals.push_back(flavor);
      }
    }
  }
  return rivals;
}

}  // namespace berth::hub
