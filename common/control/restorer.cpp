#include "common/control/restorer.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/control/chains/dependency.h"
#include "common/control/elastic/elastic.h"
#include "common/control/lifecycle/job_sync.h"
#include "common/control/lifecycle/rules.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

/// Passing over an entry that has been loaded costs about this much less than restoring one.
constexpr std::size_t passes_per_restore = 256;

/// Whether it is a plain Job for the fleet that has never had a worker and waits for no job, or that has left nothing
/// behind.
bool needs_no_look(const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  if (snapshot.job == nullptr || snapshot.object == nullptr || entry.role() != Role::on_worker ||
      &entry.adapter()->kind() != &api::kinds::job || snapshot.job->is_deleting() || snapshot.object->is_deleting() ||
      is_elastic(snapshot.workload->spec.pod_sets))
    return false;
  const api::WorkloadStatus& status = snapshot.workload->status;
  return is_true(status.conditions, api::conditions::finished)
             ? snapshot.workload->metadata.finalizers.empty()
             : !status.admission && status.attempt.empty() && status.cluster_name.empty() &&
                   !has_dependencies(snapshot.job->json());
}

void release_objects(const ObjectCache& cache, const WorkloadEntry& entry) {
  cache.release(entry.key());
  if (entry.adapter() != nullptr) cache.release(entry.job_key());
}

}  // namespace

void Restorer::load_if_at_rest() {
  WorkloadEntry& entry = model_.work.last_marked();
  const std::size_t marked = model_.work.dirty_count();
  WorkloadSnapshot snapshot = linker_.snapshot_of(entry);
  if (needs_no_look(snapshot) && model_.work.dirty_count() == marked) load_and_put_off(snapshot);
  release_objects(model_.cache, entry);
}

bool Restorer::load_outlined(const Document& job) {
  const std::optional<Outline> own = job.take_outline();
  const jobs::Adapter* adapter = model_.kinds.adapter_for(&api::kinds::job);
  const api::ObjectKey key = job.key(api::kinds::job);
  const Document* latest = model_.cache.find(key);
  if (!own || model_.runner_role != Role::on_worker || adapter == nullptr || latest == nullptr || !latest->is(job))
    return false;
  const std::string uid = job.uid();
  const api::ObjectKey name{&api::kinds::workload, key.namespace_, jobs::workload_name(api::kinds::job, key.name, uid)};
  const Document* object = model_.cache.find(name);
  if (object == nullptr || !object->has_outline()) return false;

  const std::size_t known = model_.workloads.entries().size();
  WorkloadEntry& entry = model_.workloads.entry_at(name);
  if (model_.workloads.entries().size() == known) return false;
  model_.workloads.link(entry, *adapter, key.name, uid);
  Outline outline = *object->take_outline();
  WorkloadSnapshot snapshot = linker_.snapshot_of(entry, own->pattern, *object, outline);
  const bool is_plain = snapshot.workload && needs_no_look(snapshot);
  if (is_plain) {
    Summaries::note_created(entry, own->created);
    load_and_put_off(snapshot);
  }
  model_.cache.release(&own->pattern);
  model_.cache.release(&outline.pattern);
  if (!is_plain) object->set_outline(std::move(outline));
  return is_plain;
}

void Restorer::load_and_put_off(WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  model_.workloads.note_predates_start(entry);
  model_.workloads.set_queue_name(entry, snapshot.workload->spec.queue_name);
  // It evicts nobody before it has been reconciled.
  model_.ledger.edit_hints(entry).preempting = admission::Preempting::asks_and_waits;
  linker_.restore(snapshot);
  notice_end(model_, snapshot);
  tell_engine(model_, snapshot);
  model_.summaries.update(snapshot, true);
  model_.work.put_off_last();
}

bool Restorer::restore_some() {
  const Entries& entries = model_.workloads.entries();
  std::size_t spent = 0;
  for (auto it = next_ ? entries.lower_bound(*next_) : entries.begin(); it != entries.end(); ++it) {
    WorkloadEntry& entry = model_.workloads.edit(it->second);
    if (spent >= entries_per_step * passes_per_restore) {
      next_ = entry.key();
      return false;
    }
    spent += entry.predates_start() ? 1 : passes_per_restore;
    if (entry.predates_start()) continue;
    model_.workloads.note_predates_start(entry);
    const WorkloadSnapshot snapshot = linker_.snapshot_of(entry);
    if (snapshot.object != nullptr && entry.role() != Role::for_hub && is_elastic(snapshot.workload->spec.pod_sets)) {
      slices_.push_back(entry.key());
    } else {
      linker_.restore(snapshot);
      model_.summaries.update(snapshot, true);
    }
    release_objects(model_.cache, entry);
  }
  restore_elastic_jobs();
  return true;
}

void Restorer::restore_elastic_jobs() {
  std::vector<api::ObjectKey> keys = std::exchange(slices_, {});
  std::erase_if(keys, [&](const api::ObjectKey& key) { return model_.cache.find(key) == nullptr; });
  std::vector<WorkloadEntry*> slices(keys.size());
  std::ranges::transform(keys, slices.begin(), [&](const api::ObjectKey& key) { return model_.workloads.find(key); });
  restore_slices(ElasticContext(model_), slices);
  for (const api::ObjectKey& key : keys) {
    const WorkloadSnapshot snapshot = linker_.snapshot_of(*model_.workloads.find(key));
    model_.workloads.note_predates_start(snapshot.entry);
    linker_.restore(snapshot);
    model_.summaries.update(snapshot, true);
  }
}

}  // namespace berth::control
