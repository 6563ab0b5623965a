// Which objects a site queues, and where they are to run.

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/lineage.h"
#include "common/control/site.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {

jobs::Context Site::make_context() {
  return {.configuration = configuration_,
          .find =
              [this](const api::ObjectKey& key) {
                const Document* document = mirror_.find(key);
                return document != nullptr ? &document->json() : nullptr;
              },
          .is_federated =
              [this](const Json& job) {
                const api::ClusterQueue* queue =
                    catalog_.cluster_queue_behind({jobs::namespace_of(job), jobs::label(job, api::labels::queue_name)});
                return queue != nullptr && catalog_.federation_check(*queue) != nullptr;
              }};
}

void Site::watch_jobs() {
  for (const auto& adapter : adapters_) {
    watch({.kind = is_view(adapter->kind()) ? &api::kinds::pod : &adapter->kind()});
    for (const api::Kind* kind : adapter->related_kinds()) {
      watch({.kind = kind});
      dependents_.emplace(kind, adapter.get());
    }
  }
}

const jobs::Adapter* Site::adapter_for(const api::Kind* kind) const {
  const auto it = std::ranges::find(adapters_, kind, [](const auto& adapter) { return &adapter->kind(); });
  return it == adapters_.end() ? nullptr : it->get();
}

bool Site::queues(const jobs::Adapter& adapter, const Json& job) const {
  return catalog_.manages_job(job, jobs::namespace_of(job)) && adapter.needs_workload(job) &&
         lineage_of(*this, job).verdict != Lineage::Verdict::child;
}

void Site::take_in_job(const jobs::Adapter& adapter, const api::ObjectKey& key, bool has_asked_for_owner) {
  const Document* job = mirror_.find(key);
  bool has_entry = false;
  for (Entry* entry : entries_of_job(key)) {
    has_entry |= job != nullptr && job->has_uid(entry->job_uid);
    mark(*entry);
  }
  if (job == nullptr || has_entry || jobs::is_copy(job->json()) || !queues(adapter, job->json())) return;
  const Lineage lineage = lineage_of(*this, job->json());
  if (lineage.verdict != Lineage::Verdict::unknown || has_asked_for_owner) {
    entry_for_job(adapter, key.namespace_, key.name, job->uid());
    return;
  }
  // The watch of its owner's kind may lag, so the home itself is asked before the job is queued in its own right.
  orphans_.emplace(lineage.owner, key);
  if (!mirror_.is_busy(lineage.owner)) mirror_.read(lineage.owner);
}

void Site::follow_relations(const api::ObjectKey& key) {
  if (!orphans_.empty() && (!mirror_.is_busy(key) || mirror_.refusal(key) != nullptr)) {
    std::vector<api::ObjectKey> children;
    for (auto [it, end] = orphans_.equal_range(key); it != end; it = orphans_.erase(it)) children.push_back(it->second);
    for (const api::ObjectKey& child : children)
      take_in_job(*adapter_for(child.kind), child, mirror_.find(key) == nullptr);
  }
  for (auto [it, end] = dependents_.equal_range(key.kind); has_begun_ && it != end; ++it) {
    const jobs::Adapter& adapter = *it->second;
    const Document* object = mirror_.find(key);
    if (const Json& owner = object != nullptr ? jobs::controller_of(object->json()) : Json(); !owner.is_null()) {
      if (Entry* entry =
              find_job({&adapter.kind(), key.namespace_, string_at(owner, {"name"})}, string_at(owner, {"uid"})))
        mark(*entry);
    } else if (adapter_for(key.kind) == nullptr) {
      for (auto& [name, entry] : entries_) {
        if (entry.adapter == &adapter && !entry.ending) mark(entry);
      }
    }
  }
}

void Site::take_in_pods() {
  for (const api::ObjectKey& key : pods_.refresh()) {
    const jobs::Adapter* adapter = adapter_for(key.kind);
    if (adapter == nullptr) continue;
    take_in_job(*adapter, key);
    partner_.notice(key);
    for (const Member* member : pods_.members(key)) mirror_.set_aside(member->key);
  }
}

void Site::choose_role(const Subject& subject) {
  Entry& entry = subject.entry;
  if (partner_.role() != Role::remote) return;
  if (entry.adapter->has_managed_by()) {
    if (entry.role != Role::remote && entry.adapter->managed_by(subject.job->json()) == api::controllers::multikueue)
      entry.role = Role::remote;
    return;
  }
  // It follows its queue for as long as it has run nowhere.
  const bool is_bound = entry.hold || entry.is_pinned || entry.is_occupying ||
                        (entry.whereabouts && !entry.whereabouts->attempt.empty()) ||
                        (subject.workload && is_true(subject.workload->status.conditions, api::conditions::admitted));
  if (is_bound) return;
  const bool is_remote =
      &entry.adapter->kind() != &api::views::leader_worker_group && context_.is_federated(subject.job->json());
  entry.role = is_remote ? Role::remote : Role::local;
  if (!is_remote) entry.whereabouts.reset();
}

}  // namespace berth::control
