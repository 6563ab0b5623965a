#include "common/control/queue_status.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/codec.h"
#include "common/api/names.h"
#include "common/control/next_write.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

/// Long enough for an offer to be withdrawn, or for a job's successor to be admitted.
constexpr Duration settling_time = 200ms;
constexpr Duration least_interval = 1700ms;

}  // namespace

void set_active(api::Conditions& conditions, const api::ObjectMeta& metadata, const Activity& activity, Time now) {
  set_condition(conditions, {std::string(api::conditions::active), api::status_of(activity.is_active), activity.reason,
                             activity.message, now, metadata.generation});
}

void QueueStatus::notice(const api::ObjectKey& key) {
  if (key.kind == &api::kinds::cluster_queue || key.kind == &api::kinds::local_queue ||
      key.kind == &api::kinds::cohort) {
    stale_.push_back(key);
  }
  if (key.kind == &api::kinds::resource_flavor) deleted_flavors_.insert(key);
}

void QueueStatus::notice(const CatalogChanges& changes) {
  for (const std::string& name : changes.cluster_queues) {
    edited_.push_back({&api::kinds::cluster_queue, "", name});
    changed_room_.insert(name);
  }
  for (const auto& [name, queue] : catalog_.local_queues()) {
    if (changes.local_queues.contains(name) || changes.cluster_queues.contains(queue.spec.cluster_queue)) {
      edited_.push_back({&api::kinds::local_queue, name.first, name.second});
    }
  }
}

void QueueStatus::step(Time now) {
  admission::ChangedQueues changed = engine_.take_changed_queues();
  changed_room_.insert(changed.cluster_queues.begin(), changed.cluster_queues.end());
  for (std::string& name : changed.cluster_queues) stale_.push_back({&api::kinds::cluster_queue, "", std::move(name)});
  for (std::string& name : changed.cohorts) stale_.push_back({&api::kinds::cohort, "", std::move(name)});
  for (auto& [namespace_, name] : changed.local_queues)
    stale_.push_back({&api::kinds::local_queue, std::move(namespace_), std::move(name)});
  for (const api::ObjectKey& key : std::exchange(stale_, {})) {
    const auto last = written_at_.find(key);
    due_.set(key, std::max(now + settling_time, last == written_at_.end() ? now : last->second + least_interval));
  }
  for (const api::ObjectKey& key : std::exchange(edited_, {})) due_.set(key, now);
  for (const api::ObjectKey& key : due_.take_due(now)) write(key, now);
  std::erase_if(deleted_flavors_, [&](const api::ObjectKey& key) {
    const Document* flavor = mirror_.find(key);
    return flavor == nullptr || !flavor->is_deleting() || (!catalog_.is_in_use(key.name) && let_go(key));
  });
}

bool QueueStatus::let_go(const api::ObjectKey& key) {
  const Document& document = *mirror_.find(key);
  if (!document.is_deleting() || mirror_.is_busy(key) ||
      !has_finalizer(document.json(), api::finalizers::resource_in_use))
    return false;
  mirror_.send(unfinalize_write(key, document.json(), api::finalizers::resource_in_use));
  return true;
}

void QueueStatus::write(const api::ObjectKey& key, Time now) {
  const Document* document = mirror_.find(key);
  if (document == nullptr) {
    written_at_.erase(key);
    return;
  }
  if (mirror_.is_busy(key)) return;  // It is noticed again when it is free.
  const auto send = [&](const auto& before, const auto& after) {
    if (after == before && !at(document->json(), {"status"}).is_null()) return;
    if (auto write = status_write(key, document->json(), api::encode(after))) {
      mirror_.send(std::move(*write));
      written_at_[key] = now;
    }
  };
  if (key.kind == &api::kinds::cohort) {
    const auto before = api::decode<api::CohortStatus>(at(document->json(), {"status"})).value_or(api::CohortStatus{});
    api::CohortStatus status = before;
    engine_.fill(key.name, status);
    send(before, status);
  } else if (key.kind == &api::kinds::local_queue) {
    const api::LocalQueue* queue = catalog_.local_queue({key.namespace_, key.name});
    if (queue == nullptr) return;
    api::LocalQueueStatus status = queue->status;
    engine_.fill(key.namespace_, key.name, status);
    set_active(status.conditions, queue->metadata, catalog_.activity(*queue), now);
    send(queue->status, status);
  } else if (const api::ClusterQueue* queue = catalog_.cluster_queue(key.name)) {
    api::ClusterQueueStatus status = queue->status;
    engine_.fill(key.name, status);
    if (status.reserving_workloads == 0 && let_go(key)) return;
    set_active(status.conditions, queue->metadata, catalog_.activity(*queue), now);
    send(queue->status, status);
  }
  mirror_.set_aside(key);
}

}  // namespace berth::control
