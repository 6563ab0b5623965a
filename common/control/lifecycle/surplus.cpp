#include "common/control/lifecycle/surplus.h"

#include <algorithm>

#include "common/api/quota_requests.h"
#include "common/control/lifecycle/setbacks.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

/// The watches of jobs and of pods lag behind each other, so a surplus may only seem to be one.
constexpr Duration time_to_find_room = 5s;

/// By flavor and resource.
using Amounts = std::map<std::pair<std::string, std::string>, api::Quantity>;

const api::PodSet* find_pod_set(const WorkloadSnapshot& snapshot, const std::string& name) {
  if (!snapshot.workload) return nullptr;
  const auto it = std::ranges::find(snapshot.workload->spec.pod_sets, name, &api::PodSet::name);
  return it == snapshot.workload->spec.pod_sets.end() ? nullptr : &*it;
}

/// Of those that were admitted, less the reclaimable ones.
std::int32_t pods_held(const WorkloadSnapshot& snapshot, const api::PodSetAssignment& assignment) {
  const api::PodSet* pod_set = find_pod_set(snapshot, assignment.name);
  const std::int32_t admitted = assignment.count.value_or(pod_set != nullptr ? pod_set->count : 1);
  const auto reclaimed = std::ranges::find(snapshot.entry.reclaimable(), assignment.name, &api::ReclaimablePod::name);
  if (pod_set == nullptr || reclaimed == snapshot.entry.reclaimable().end()) return admitted;
  return std::clamp(pod_set->count - reclaimed->count, 0, admitted);
}

Amounts amounts_held(const WorkloadSnapshot& snapshot) {
  Amounts held;
  for (const api::PodSetAssignment& assignment : snapshot.entry.reservation()->admission.pod_set_assignments) {
    const std::int32_t pods = pods_held(snapshot, assignment);
    const std::int32_t admitted = assignment.count.value_or(pods);
    for (const auto& [resource, total] : assignment.resource_usage) {
      held[{api::value_of(assignment.flavors, resource), resource}] +=
          pods >= admitted ? total : api::quantity_of(resource, api::amount_of(resource, total) / admitted) * pods;
    }
  }
  return held;
}

/// The flavor that the pod set has for the resource's group, or else that another has, or else the group's first. Empty
/// if the queue has no quota for that resource.
std::string flavor_for(const api::ClusterQueue& queue, const api::Admission& admission, const std::string& pod_set,
                       const std::string& resource) {
  for (const api::ResourceGroup& group : queue.spec.resource_groups) {
    if (!covers(group, resource) || group.flavors.empty()) continue;
    const std::string* found = &group.flavors.front().name;
    for (const api::PodSetAssignment& assignment : admission.pod_set_assignments) {
      for (const auto& [assigned, flavor] : assignment.flavors) {
        if (!covers(group, assigned)) continue;
        if (assignment.name == pod_set) return flavor;
        found = &flavor;
      }
    }
    return *found;
  }
  return "";
}

/// Whether the pod set asked for the resource and was admitted without a charge for it, as where devices stand in for
/// it.
bool is_exempt(const WorkloadSnapshot& snapshot, const std::string& name, const std::string& resource) {
  const std::vector<api::PodSetAssignment>& assignments = snapshot.entry.reservation()->admission.pod_set_assignments;
  const auto assignment = std::ranges::find(assignments, name, &api::PodSetAssignment::name);
  const api::PodSet* pod_set = find_pod_set(snapshot, name);
  if (assignment == assignments.end() || assignment->resource_usage.contains(resource) || pod_set == nullptr)
    return false;
  return api::pod_requests(pod_set->template_.spec)[resource] > api::Quantity{};
}

std::vector<api::PodSetAssignment> beyond(const Amounts& asked, const Amounts& held) {
  std::vector<api::PodSetAssignment> surplus;
  for (const auto& [slot, amount] : asked) {
    const auto booked = held.find(slot);
    const api::Quantity more = booked == held.end() ? amount : amount - booked->second;
    if (more > api::Quantity{})
      surplus.push_back(
          {.name = "", .flavors = {{slot.second, slot.first}}, .resource_usage = {{slot.second, more}}, .count = 0});
  }
  return surplus;
}

void evict_for(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  const Reservation& reservation = *snapshot.entry.reservation();
  std::vector<std::string> parts;
  for (const api::PodSetAssignment& more : reservation.surplus) {
    for (const auto& [resource, amount] : more.resource_usage)
      parts.push_back(fmt::format("{} {}", amount.str(), resource));
  }
  const std::string message =
      fmt::format("Its pods ask for {} more than it was admitted with, and ClusterQueue {} has no room for that",
                  fmt::join(parts, " and "), reservation.admission.cluster_queue);
  model.ledger.evict(snapshot.entry, over_quota_eviction(model, snapshot, message));
}

}  // namespace

std::int64_t pods_held(const WorkloadSnapshot& snapshot) {
  std::int64_t pods = 0;
  if (!snapshot.entry.reservation()) return pods;
  for (const api::PodSetAssignment& assignment : snapshot.entry.reservation()->admission.pod_set_assignments)
    pods += pods_held(snapshot, assignment);
  return pods;
}

void charge_surplus(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (!entry.reservation() || !entry.reservation()->pods) return;
  const Reservation& reservation = *entry.reservation();
  const api::ClusterQueue* queue = model.catalog.cluster_queue(reservation.admission.cluster_queue);
  if (queue == nullptr || (reservation.pods->loads.empty() && reservation.surplus.empty())) return;
  Amounts all;
  Amounts staying;
  for (const protocol::PodLoad& load : reservation.pods->loads) {
    api::PodSet pod;
    pod.template_.spec.containers.push_back({.resources = {.requests = load.requests}});
    api::ResourceList charged = api::quota_requests(model.configuration.resources, pod);
    charged["pods"] = api::Quantity::from_whole(1);
    for (const auto& [resource, quantity] : charged) {
      const std::string flavor = flavor_for(*queue, reservation.admission, load.pod_set, resource);
      if (flavor.empty() || is_exempt(snapshot, load.pod_set, resource)) continue;
      const api::Quantity each = api::quantity_of(resource, api::amount_of(resource, quantity));
      all[{flavor, resource}] += each * load.count;
      staying[{flavor, resource}] += each * (load.count - load.leaving);
    }
  }
  const Amounts held = amounts_held(snapshot);
  model.ledger.set_surplus(entry, beyond(all, held),
                           entry.keeps_quota() ? beyond(staying, held) : std::vector<api::PodSetAssignment>{});
  if (!reservation.crowded_since) return;
  const Time deadline = *reservation.crowded_since + time_to_find_room;
  model.now < deadline ? model.work.wake(entry, deadline) : evict_for(model, snapshot);
}

}  // namespace berth::control
