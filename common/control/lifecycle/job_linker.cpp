#include "common/control/lifecycle/job_linker.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/lifecycle/inheritance.h"
#include "common/control/pods/pod_views.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

std::shared_ptr<const api::Workload> boosted(std::shared_ptr<const api::Workload> stored) {
  using Limits = std::numeric_limits<std::int32_t>;
  const auto boost = jobs::parse_int32(api::value_of(stored->metadata.annotations, api::annotations::priority_boost));
  if (!boost) return stored;
  api::Workload workload = *stored;
  const std::int64_t sum = std::int64_t{workload.spec.priority.value_or(0)} + *boost;
  workload.spec.priority = static_cast<std::int32_t>(std::clamp<std::int64_t>(sum, Limits::min(), Limits::max()));
  return std::make_shared<const api::Workload>(std::move(workload));
}

/// The hub's spec, with what this cluster's admission checks have done to the object.
std::shared_ptr<const api::Workload> with_status(api::Workload hosted, const api::Workload& stored) {
  hosted.spec.active = stored.spec.active;
  hosted.metadata.generation = stored.metadata.generation;
  hosted.status = stored.status;
  return std::make_shared<const api::Workload>(std::move(hosted));
}

}  // namespace

JobLinker::JobLinker(ClusterModel& model)
    : model_(model), boosts_priorities_(is_enabled(model.configuration, "PriorityBoost")) {
  model.watches.add_pods_of_jobs(model.kinds.adapter_for(&api::views::single_pod) != nullptr);
  for (const auto& adapter : model.kinds.adapters()) {
    if (!is_view(adapter->kind())) model.watches.add({.kind = &adapter->kind()});
    for (const api::Kind* kind : adapter->related_kinds()) {
      model.watches.add({.kind = kind});
      dependents_.emplace(kind, adapter.get());
    }
  }
}

void JobLinker::take_in_workload(const api::ObjectKey& key) {
  if (model_.cache.find(key) != nullptr) {
    model_.workloads.entry_at(key);
  } else {
    model_.workloads.mark(key);
  }
  model_.workloads.mark_awaiting(key);
}

void JobLinker::take_in_job(const jobs::Adapter& adapter, const api::ObjectKey& key, bool has_asked_for_owner) {
  model_.workloads.mark_job(key);
  const Document* job = model_.cache.find(key);
  if (job == nullptr || model_.workloads.find_job(key, job->uid()) != nullptr || jobs::is_copy(job->json()) ||
      !model_.kinds.is_queued(adapter, job->json()))
    return;
  const Lineage lineage = model_.kinds.lineage_of(job->json());
  if (lineage.verdict != Lineage::Verdict::unknown || has_asked_for_owner) {
    model_.workloads.entry_for_job(adapter, key.namespace_, key.name, job->uid());
    return;
  }
  // The watch of its owner's kind may lag, so the home itself is asked before the job is queued in its own right.
  orphans_.emplace(lineage.owner, key);
  if (!model_.cache.is_busy(lineage.owner)) model_.cache.read(lineage.owner);
}

void JobLinker::follow_relations(const api::ObjectKey& key) {
  const ObjectCache& cache = model_.cache;
  if (!orphans_.empty() && (!cache.is_busy(key) || cache.refusal(key) != nullptr)) {
    std::vector<api::ObjectKey> children;
    for (auto [it, end] = orphans_.equal_range(key); it != end; it = orphans_.erase(it)) children.push_back(it->second);
    for (const api::ObjectKey& child : children)
      take_in_job(*model_.kinds.adapter_for(child.kind), child, cache.find(key) == nullptr);
  }
  if (!model_.startup.is_restored()) return;  // Every entry is about to be reconciled.
  for (auto [it, end] = dependents_.equal_range(key.kind); it != end; ++it) {
    const jobs::Adapter& adapter = *it->second;
    const Document* object = cache.find(key);
    if (const Json& owner = object != nullptr ? jobs::controller_of(object->json()) : Json(); !owner.is_null()) {
      if (WorkloadEntry* entry = model_.workloads.find_job(
              {&adapter.kind(), key.namespace_, string_at(owner, {"name"})}, string_at(owner, {"uid"})))
        model_.work.mark(*entry);
    } else if (model_.kinds.adapter_for(key.kind) == nullptr) {
      for (const auto& [name, entry] : model_.workloads.entries()) {
        if (entry.adapter() == &adapter && !entry.ending()) model_.work.mark(model_.workloads.edit(entry));
      }
    }
  }
}

WorkloadSnapshot JobLinker::snapshot_of(WorkloadEntry& entry) {
  WorkloadSnapshot snapshot{.entry = entry,
                            .placements = model_.placements,
                            .object = entry.is_arriving() ? nullptr : model_.cache.find(entry.key())};
  // A namesake of a deleted Workload is not read until the quota of the deleted Workload has been given back.
  const bool is_replaced =
      !entry.workload_uid().empty() && (snapshot.object == nullptr || !snapshot.object->has_uid(entry.workload_uid()));
  if (is_replaced) {
    snapshot.object = nullptr;
  } else if (snapshot.object != nullptr) {
    if (auto decoded = snapshot.object->workload()) {
      snapshot.workload = boosts_priorities_ ? boosted(std::move(*decoded)) : std::move(*decoded);
      if (entry.adapter() == nullptr) link_to_owner(snapshot);
    } else {
      model_.reporter.report_unreadable(entry, describe(decoded.error()));
      snapshot.object = nullptr;
    }
  }
  if (std::shared_ptr<const api::Workload> hosted = model_.hub_workloads.find(entry))
    snapshot.workload = snapshot.workload ? with_status(*hosted, *snapshot.workload) : std::move(hosted);
  if (entry.adapter() != nullptr) {
    const Document* job = model_.cache.find(entry.job_key());
    if (job != nullptr && job->has_uid(entry.job_uid())) {
      snapshot.job = job;
      model_.workloads.note_job_known(entry);
      choose_role(snapshot);
    }
  }
  return snapshot;
}

WorkloadSnapshot JobLinker::snapshot_of(WorkloadEntry& entry, const Document& job, const Document& object,
                                        const Outline& outline) {
  WorkloadSnapshot snapshot{.entry = entry, .placements = model_.placements, .job = &job, .object = &object};
  const auto pattern = outline.pattern.workload();
  if (!pattern) return snapshot;
  auto workload = std::make_shared<api::Workload>(**pattern);
  workload->metadata.namespace_ = entry.key().namespace_;
  workload->metadata.name = entry.key().name;
  workload->metadata.creation_timestamp = outline.created;
  snapshot.workload = boosts_priorities_ ? boosted(std::move(workload)) : std::move(workload);
  model_.workloads.note_job_known(entry);
  choose_role(snapshot);
  return snapshot;
}

void JobLinker::link_to_owner(const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  WorkloadTable& workloads = model_.workloads;
  const api::ObjectMeta& metadata = snapshot.workload->metadata;
  if (metadata.labels.contains(std::string(hub_job_label))) workloads.set_role(entry, Role::for_hub);
  if (const auto view = view_of(entry.key(), api::value_of(metadata.annotations, view_annotation))) {
    if (const jobs::Adapter* adapter = model_.kinds.adapter_for(view->first.kind))
      workloads.link(entry, *adapter, view->first.name, view->second);
    return;
  }
  const api::OwnerReference* owner = controller_of(metadata);
  const api::Kind* kind = owner != nullptr ? api::find_kind(owner->api_version, owner->kind) : nullptr;
  const jobs::Adapter* adapter = model_.kinds.adapter_for(kind == &api::kinds::pod ? &api::views::single_pod : kind);
  if (adapter != nullptr && adapter->restraint() == jobs::Restraint::external) {
    // Its own controller runs it, unless it is to be dispatched.
    if (adapter->has_managed_by() && model_.runner_role == Role::on_worker && entry.role() != Role::for_hub)
      workloads.link(entry, *adapter, owner->name, owner->uid);
    return;
  }
  if (adapter == nullptr || entry.is_superseded() || metadata.annotations.contains(std::string(slice_annotation)))
    return;
  WorkloadEntry* known = workloads.find_job({&adapter->kind(), metadata.namespace_, owner->name}, owner->uid);
  if (api::value_of(metadata.labels, api::labels::job_uid) != owner->uid &&
      jobs::workload_name(adapter->kind(), owner->name, owner->uid) != metadata.name)
    return;
  if (known == nullptr) {
    workloads.link(entry, *adapter, owner->name, owner->uid);
  } else if (!model_.startup.is_restored() && model_.cache.find(known->key()) == nullptr) {
    workloads.hand_over(*known, entry);
  }
  // The job itself says whether it is prebuilt.
  workloads.set_prebuilt(entry, false);
}

void JobLinker::choose_role(const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (model_.runner_role != Role::on_worker) return;
  if (entry.adapter()->has_managed_by()) {
    if (entry.role() != Role::on_worker &&
        entry.adapter()->managed_by(snapshot.job->json()) == api::controllers::multikueue)
      model_.workloads.set_role(entry, Role::on_worker);
    return;
  }
  // It follows its queue for as long as it has run nowhere.
  const PlacementStatus* placement = model_.placements.find(entry);
  const bool is_bound = entry.reservation() || entry.is_pinned() || entry.is_occupying() ||
                        (placement != nullptr && !placement->attempt.empty()) ||
                        (snapshot.workload && is_true(snapshot.workload->status.conditions, api::conditions::admitted));
  if (is_bound) return;
  const bool is_federated =
      &entry.adapter()->kind() != &api::views::leader_worker_group && model_.kinds.is_federated(snapshot.job->json());
  model_.workloads.set_role(entry, is_federated ? Role::on_worker : Role::local);
  if (!is_federated) model_.placements.erase(entry);
}

void JobLinker::restore(const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (snapshot.object == nullptr || !entry.workload_uid().empty()) return;
  model_.workloads.set_workload_uid(entry, snapshot.object->uid());
  model_.ledger.note_new_workload(entry);
  // The quota of a hub's job is restored from its copy.
  if (entry.role() == Role::for_hub || entry.id() || entry.is_superseded()) return;
  const api::Workload& workload = *snapshot.workload;
  if (auto shown = model_.runner_role == Role::on_worker ? stored_placement(workload.status) : std::nullopt) {
    model_.workloads.set_role(entry, Role::on_worker);
    if (entry.job_uid().empty())
      model_.workloads.set_job_uid(entry, api::value_of(workload.metadata.labels, api::labels::job_uid));
    model_.placements.edit(entry) = std::move(*shown);
  }
  model_.ledger.restore(entry, workload);
}

void JobLinker::forget_workload(WorkloadEntry& entry) {
  if (entry.is_prebuilt()) {
    // Nobody makes a prebuilt Workload again, so a namesake has nothing to do with this entry's job.
    if (entry.is_pinned()) return;
    const jobs::Adapter& adapter = *entry.adapter();
    const api::ObjectKey job = entry.job_key();
    model_.workloads.set_prebuilt(entry, false);
    model_.workloads.unlink(entry);
    model_.placements.erase(entry);
    take_in_job(adapter, job);
  }
  model_.ledger.note_workload_gone(entry);
  model_.workloads.set_workload_uid(entry, "");
  model_.work.mark(entry);
}

void JobLinker::follow_arrival(WorkloadEntry& entry) {
  const ObjectCache& cache = model_.cache;
  if (cache.find(entry.key()) == nullptr) {
    // A create that has failed for a passing reason is about to be tried again.
    if (cache.refusal(entry.key()) != nullptr || !cache.has_failed(entry.key()) || entry.ending()) end_arrival(entry);
  } else if (const std::optional<Time> until = model_.arrivals.wait_of(entry, model_.now)) {
    model_.work.wake(entry, *until);
  } else {
    end_arrival(entry);
  }
}

void JobLinker::end_arrival(WorkloadEntry& entry) {
  // The next entry is reconciled anyway once its Workload is there.
  if (WorkloadEntry* next = model_.arrivals.leave(entry); next != nullptr && model_.cache.find(next->key()) != nullptr)
    model_.work.mark(*next);
}

}  // namespace berth::control
