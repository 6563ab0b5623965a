#include "common/control/lifecycle/catalog_changes.h"

#include <algorithm>
#include <set>
#include <string>

#include "common/control/lifecycle/job_sync.h"

namespace berth::control {
namespace {

std::set<LocalQueueName> queues_under(const Catalog& catalog, const std::set<std::string>& cohorts) {
  std::set<LocalQueueName> found;
  if (cohorts.empty()) return found;
  const auto is_named = [&](const std::string& cohort) { return cohorts.contains(cohort); };
  for (const auto& [name, local_queue] : catalog.local_queues()) {
    const api::ClusterQueue* queue = catalog.cluster_queue(local_queue.spec.cluster_queue);
    if (queue != nullptr && std::ranges::any_of(catalog.cohorts_above(*queue), is_named)) found.insert(name);
  }
  return found;
}

}  // namespace

void mark_affected(ClusterModel& model, const CatalogChanges& changes) {
  std::set<LocalQueueName> queues = changes.local_queues;
  for (const auto& [name, queue] : model.catalog.local_queues()) {
    if (changes.cluster_queues.contains(queue.spec.cluster_queue)) queues.insert(name);
  }
  const std::set<LocalQueueName> borrowers = queues_under(model.catalog, changes.cohorts);
  const bool reprices_all = changes.repriced_namespaces.contains("");
  const auto consider = [&](WorkloadEntry& entry) {
    if (entry.ending()) return;
    forget_match(entry);
    const std::string& namespace_ = entry.key().namespace_;
    if (reprices_all || changes.repriced_namespaces.contains(namespace_)) {
      model.ledger.note_repriced(entry);
    } else if (changes.has_new_priorities || changes.namespaces.contains(namespace_) ||
               queues.contains({namespace_, entry.queue_name()}) ||
               (!entry.reservation() && borrowers.contains({namespace_, entry.queue_name()}))) {
      model.work.mark_soon(entry);
    }
  };
  std::set<std::string> namespaces = changes.namespaces;
  namespaces.insert(changes.repriced_namespaces.begin(), changes.repriced_namespaces.end());
  for (const LocalQueueName& queue : queues) namespaces.insert(queue.first);
  for (const LocalQueueName& queue : borrowers) namespaces.insert(queue.first);
  WorkloadTable& workloads = model.workloads;
  if (changes.has_new_priorities || reprices_all) {
    for (const auto& [key, entry] : workloads.entries()) consider(workloads.edit(entry));
  } else {
    for (const std::string& name : namespaces) {
      for (auto it = workloads.first_in(name); it != workloads.entries().end() && it->second.key().namespace_ == name;
           ++it)
        consider(workloads.edit(it->second));
    }
  }
  for (const std::string& name : changes.cluster_queues) {
    for (const admission::WorkloadId id : model.ledger.engine().holders(name))
      model.work.mark(model.ledger.entry_of(id));
  }
}

std::vector<api::ObjectKey> newly_managed_jobs(const ClusterModel& model, const CatalogChanges& changes) {
  std::vector<api::ObjectKey> found;
  for (const std::string& namespace_ : changes.namespaces) {
    for (const auto& adapter : model.kinds.adapters()) {
      for (api::ObjectKey& key : model.cache.keys(adapter->kind(), namespace_)) {
        // A Job that has an entry is among the affected, unless it is over.
        if (key.kind != &api::kinds::job || model.workloads.find_job(key, model.cache.find(key)->uid()) == nullptr)
          found.push_back(std::move(key));
      }
    }
  }
  return found;
}

}  // namespace berth::control
