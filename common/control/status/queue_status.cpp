#include "common/control/status/queue_status.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/catalog/default_queue.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

/// Long enough for an offer to be withdrawn, or for a job's successor to be admitted.
constexpr Duration settling_time = 200ms;
constexpr Duration least_interval = 1700ms;
/// Where many queues are busy, the interval is this much for each.
constexpr Duration spacing = 40ms;

std::vector<api::LocalQueueFlavorStatus> flavors_of(const Catalog& catalog, const api::ClusterQueue& queue) {
  std::vector<api::LocalQueueFlavorStatus> flavors;
  for (const api::ResourceGroup& group : queue.spec.resource_groups) {
    for (const api::FlavorQuotas& quotas : group.flavors) {
      api::LocalQueueFlavorStatus& shown = flavors.emplace_back(quotas.name, group.covered_resources);
      const api::ResourceFlavor* flavor = catalog.flavor(quotas.name);
      if (flavor == nullptr) continue;
      shown.node_labels = flavor->spec.node_labels;
      shown.node_taints = flavor->spec.node_taints;
      if (const api::Topology* topology = catalog.topology(flavor->spec.topology_name)) {
        shown.topology = {.name = topology->metadata.name};
        for (const auto& level : topology->spec.levels) shown.topology->levels.push_back(level.node_label);
      }
    }
  }
  return flavors;
}

template <class Item>
Item& item_named(std::vector<Item>& items, const std::string& name) {
  const auto it = std::ranges::lower_bound(items, name, {}, &Item::name);
  return it != items.end() && it->name == name ? *it : *items.insert(it, {.name = name});
}

void add_usage(std::vector<api::FlavorUsage>& sum, const std::vector<api::FlavorUsage>& more) {
  for (const api::FlavorUsage& flavor : more) {
    for (const api::ResourceUsage& usage : flavor.resources) {
      api::ResourceUsage& total = item_named(item_named(sum, flavor.name).resources, usage.name);
      total.total += usage.total;
      total.borrowed += usage.borrowed;
    }
  }
}

}  // namespace

void QueueStatus::notice(const api::ObjectKey& key) {
  if (key.kind == &api::kinds::cluster_queue || key.kind == &api::kinds::local_queue ||
      key.kind == &api::kinds::cohort) {
    stale_.push_back(key);
  }
  if (key.kind == &api::kinds::resource_flavor || key.kind == &api::kinds::admission_check ||
      key.kind == &api::kinds::cluster_queue)
    guarded_.insert(key);
}

void QueueStatus::notice(const CatalogChanges& changes) {
  for (const std::string& name : changes.cluster_queues) {
    edited_.push_back({&api::kinds::cluster_queue, "", name});
    changed_room_.insert(name);
  }
  // A queue may have left a cohort.
  if (!changes.cluster_queues.empty())
    std::ranges::move(cache_.keys(api::kinds::cohort, ""), std::back_inserter(stale_));
  for (const auto& [name, queue] : catalog_.local_queues()) {
    // Until its own ClusterQueue is complete, whether a default queue takes pods depends on all the others.
    const bool may_follow_others = name.second == api::default_local_queue_name && !changes.cluster_queues.empty() &&
                                   !catalog_.activity(queue).is_active;
    if (changes.local_queues.contains(name) || changes.cluster_queues.contains(queue.spec.cluster_queue) ||
        may_follow_others) {
      edited_.push_back({&api::kinds::local_queue, name.first, name.second});
    }
  }
}

void QueueStatus::step(Time now) {
  admission::ChangedQueues changed = ledger_.take_changed_queues();
  changed_room_.insert(changed.cluster_queues.begin(), changed.cluster_queues.end());
  for (std::string& name : changed.cluster_queues) stale_.push_back({&api::kinds::cluster_queue, "", std::move(name)});
  for (std::string& name : changed.cohorts) stale_.push_back({&api::kinds::cohort, "", std::move(name)});
  for (auto& [namespace_, name] : changed.local_queues)
    stale_.push_back({&api::kinds::local_queue, std::move(namespace_), std::move(name)});
  for (const api::ObjectKey& key : std::exchange(stale_, {})) put_off(key, now + settling_time);
  for (const api::ObjectKey& key : std::exchange(edited_, {})) due_.set(key, now);
  for (const api::ObjectKey& key : due_.take_due(now)) {
    write(key, now);
    if (key.kind == &api::kinds::cluster_queue) note_cohorts_above(key.name, now);
  }
  std::erase_if(guarded_, [&](const api::ObjectKey& key) { return guard(key); });
}

void QueueStatus::put_off(const api::ObjectKey& key, Time earliest) {
  const auto last = written_at_.find(key);
  const Duration interval = std::max(least_interval, static_cast<std::int64_t>(due_.size()) * spacing);
  if (!due_.contains(key))
    due_.set(key, last == written_at_.end() ? earliest : std::max(earliest, last->second + interval));
}

void QueueStatus::note_cohorts_above(const std::string& cluster_queue, Time now) {
  const api::ClusterQueue* queue = catalog_.cluster_queue(cluster_queue);
  if (queue == nullptr) return;
  for (const std::string& name : catalog_.cohorts_above(*queue)) put_off({&api::kinds::cohort, "", name}, now);
}

void QueueStatus::sum_queues_beneath(const std::string& cohort, api::CohortStatus& status) {
  for (const auto& [name, queue] : catalog_.cluster_queues()) {
    if (!catalog_.cohorts_above(queue).contains(cohort)) continue;
    api::ClusterQueueStatus figures;
    engine_.fill(name, figures);
    status.pending_workloads += figures.pending_workloads;
    status.reserving_workloads += figures.reserving_workloads;
    status.admitted_workloads += figures.admitted_workloads;
    add_usage(status.flavors_reservation, figures.flavors_reservation);
    add_usage(status.flavors_usage, figures.flavors_usage);
  }
}

bool QueueStatus::guard(const api::ObjectKey& key) {
  const Document* document = cache_.find(key);
  // A busy one is noticed again when it is free.
  if (document == nullptr || cache_.is_busy(key)) return true;
  const bool is_guarded = has_finalizer(document->json(), api::finalizers::resource_in_use);
  // A ClusterQueue is let go when its figures are looked at.
  if (document->is_deleting())
    return !is_guarded || key.kind == &api::kinds::cluster_queue || (!catalog_.is_in_use(key) && let_go(key));
  if (is_guarded) return true;
  Json finalizers = array_at(document->json(), {"metadata", "finalizers"});
  finalizers.push_back(api::finalizers::resource_in_use);
  cache_.send(patch_write(key, document->json(), {{"metadata", {{"finalizers", std::move(finalizers)}}}}));
  return true;
}

bool QueueStatus::let_go(const api::ObjectKey& key) {
  const Document& document = *cache_.find(key);
  if (!document.is_deleting() || cache_.is_busy(key) ||
      !has_finalizer(document.json(), api::finalizers::resource_in_use))
    return false;
  cache_.send(unfinalize_write(key, document.json(), api::finalizers::resource_in_use));
  return true;
}

void QueueStatus::write(const api::ObjectKey& key, Time now) {
  const Document* document = cache_.find(key);
  if (document == nullptr) {
    written_at_.erase(key);
    return;
  }
  if (cache_.is_busy(key)) return;  // It is noticed again when it is free.
  const auto send = [&](const auto& before, const auto& after) {
    if (after == before && !at(document->json(), {"status"}).is_null()) return;
    if (auto write = status_write(key, document->json(), api::encode(after))) {
      cache_.send(std::move(*write));
      written_at_[key] = now;
    }
  };
  if (key.kind == &api::kinds::cohort) {
    const auto before = api::decode<api::CohortStatus>(at(document->json(), {"status"})).value_or(api::CohortStatus{});
    api::CohortStatus status;
    engine_.fill(key.name, status);
    sum_queues_beneath(key.name, status);
    send(before, status);
  } else if (key.kind == &api::kinds::local_queue) {
    const api::LocalQueue* queue = catalog_.local_queue({key.namespace_, key.name});
    if (queue == nullptr) return;
    api::LocalQueueStatus status = queue->status;
    engine_.fill(key.namespace_, key.name, status);
    if (const api::ClusterQueue* behind = catalog_.cluster_queue(queue->spec.cluster_queue))
      status.flavors = flavors_of(catalog_, *behind);
    set_active(status.conditions, queue->metadata, catalog_.activity(*queue), now);
    if (key.name == api::default_local_queue_name)
      set_condition(status.conditions, unlabelled_pods_condition(catalog_, *queue, now));
    send(queue->status, status);
  } else if (const api::ClusterQueue* queue = catalog_.cluster_queue(key.name)) {
    api::ClusterQueueStatus status = queue->status;
    engine_.fill(key.name, status);
    if (status.reserving_workloads == 0 && let_go(key)) return;
    set_active(status.conditions, queue->metadata, catalog_.activity(*queue), now);
    send(queue->status, status);
  }
  cache_.release(key);
}

}  // namespace berth::control
