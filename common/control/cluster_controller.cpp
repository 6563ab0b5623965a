#include "common/control/cluster_controller.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/control/census/bystanders.h"
#include "common/control/elastic/elastic.h"
#include "common/control/lifecycle/catalog_changes.h"
#include "common/control/lifecycle/chain_keeper.h"
#include "common/control/lifecycle/job_sync.h"
#include "common/control/lifecycle/local_runner.h"
#include "common/control/lifecycle/outage.h"
#include "common/control/lifecycle/parent_watch.h"
#include "common/control/lifecycle/readiness.h"
#include "common/control/lifecycle/restore_hold.h"
#include "common/control/lifecycle/rules.h"
#include "common/control/lifecycle/surplus.h"
#include "common/control/operators/ray_stops.h"
#include "common/control/operators/releases.h"
#include "common/control/operators/stateful_set_stops.h"
#include "common/control/outside/outside_workloads.h"
#include "common/control/pods/failure_recovery.h"
#include "common/control/provisioning/provisioning.h"
#include "common/control/status/dump.h"
#include "common/control/status/status_writer.h"
#include "common/control/topology/topology.h"

namespace berth::control {
namespace {

constexpr Duration unwatched_memory = std::chrono::seconds(10);

/// Begins the watches before any of the controller's own.
ClusterModel& watching(ClusterModel& model, const std::vector<Watch>& watches) {
  for (const Watch& watch : watches) model.watches.add(watch);
  return model;
}

/// Keeps the order of the Workloads, and of the others.
std::vector<api::ObjectKey> with_workloads_first(std::vector<api::ObjectKey> keys) {
  std::vector<api::ObjectKey> workloads;
  std::vector<api::ObjectKey> others;
  for (api::ObjectKey& key : keys) (key.kind == &api::kinds::workload ? workloads : others).push_back(std::move(key));
  std::ranges::move(others, std::back_inserter(workloads));
  return workloads;
}

std::vector<std::unique_ptr<FeatureController>> make_features(ClusterModel& model) {
  std::vector<std::unique_ptr<FeatureController>> features;
  features.push_back(make_chain_keeper(model));
  features.push_back(make_slice_controller(ElasticContext(model)));
  if (is_enabled(model.configuration, "ElasticJobsViaWorkloadSlices"))
    features.push_back(make_outside_slices(ElasticContext(model)));
  features.push_back(make_extra_workloads(model));
  features.push_back(make_class_values(model));
  features.push_back(make_provisioning_controller(ProvisioningContext(model)));
  for (const auto make : {make_release_checker, make_ray_stops, make_stateful_set_stops})
    features.push_back(make(OperatorContext(model)));
  features.push_back(make_topology_finalizer(TopologyContext(model)));
  if (is_enabled(model.configuration, "TopologyAwareScheduling"))
    features.push_back(make_topology_controller(TopologyContext(model)));
  if (is_enabled(model.configuration, "FailureRecoveryPolicy"))
    features.push_back(make_failure_recovery(PodContext(model)));
  return features;
}

}  // namespace

ClusterController::ClusterController(ClusterModel& model, WorkloadRunner* runner,
                                     const std::vector<Watch>& more_watches)
    : model_(watching(model, more_watches)), runner_(runner != nullptr ? *runner : no_runner_), linker_(model) {
  for (const api::Kind* kind : catalogued_) model_.watches.add({.kind = kind});
  model_.watches.add({.kind = &api::kinds::workload});
  features_ = make_features(model_);
}

void ClusterController::on(const Change& change) {
  model_.census.on(change);
  if (change.is_removal) note_last_state(model_, change);
  if (change.key.kind == &api::kinds::event) return;
  const std::optional<Change> part = trimmed(change);
  model_.cache.on(part ? *part : change);
}

void ClusterController::on(const Listed& listed) {
  model_.census.on(listed);
  model_.watches.on(listed);
}

void ClusterController::step(Time now) {
  model_.now = now;
  model_.ledger.advance();
  const Startup& startup = model_.startup;
  if (!startup.has_taken_charge() && (startup.awaits_clearance() || !model_.watches.are_queues_listed())) return;
  std::vector<api::ObjectKey> changed = model_.cache.take_changed(now);
  if (!startup.has_taken_charge() && !takes_charge(changed)) return;

  follow_census();
  take_in_changes(std::move(changed));
  if (!startup.is_restored()) advance_start();
  if (!startup.is_restored()) return;
  mark_due();
  work_off();
  for (WorkloadEntry* entry : model_.work.take_touched()) conclude(*entry);
  if (const std::uint64_t version = model_.ledger.engine().version(); std::exchange(seen_version_, version) != version)
    model_.work.note_change();
  if (!startup.has_begun()) return;
  queue_status_.step(now);
  if (std::exchange(is_dump_due_, false)) dump_queues(model_);
}

bool ClusterController::takes_charge(std::vector<api::ObjectKey>& changed) {
  model_.startup.advance_to(StartStage::standing_by);
  if (model_.startup.may_take_charge() && model_.watches.are_all_listed() && runner_.may_begin()) {
    std::ranges::copy(intake_.take_put_off(), std::back_inserter(changed));
    // Reading the Workloads first lets `Restorer::load_if_at_rest` spare most jobs a further parsing.
    if (changed.size() > Intake::objects_per_step) changed = with_workloads_first(std::move(changed));
    model_.startup.advance_to(StartStage::reading);
    return true;
  }
  for (api::ObjectKey& key : changed) {
    if (is_catalogued(key)) {
      take_in(key);
    } else {
      const bool exists = model_.cache.find(key) != nullptr;
      intake_.put_off(std::move(key), exists);
    }
  }
  follow_catalog();
  return false;
}

bool ClusterController::is_catalogued(const api::ObjectKey& key) const {
  return std::ranges::count(catalogued_, key.kind) > 0;
}

bool ClusterController::may_wait(const api::ObjectKey& key) const {
  // The indexes of pods and nodes must agree with the cache whenever an entry is reconciled, which none is while the
  // first lists are read.
  if (model_.startup.stage() == StartStage::reading) return !is_catalogued(key);
  return key.kind == &api::kinds::workload || key.kind == &api::kinds::job;
}

void ClusterController::take_in_changes(std::vector<api::ObjectKey> changed) {
  intake_.begin_step();
  intake_.add(model_.cache.take_unread());
  // Namespaces come first, as they decide which jobs are managed.
  for (const api::ObjectKey& key : changed) {
    if (key.kind == &api::kinds::namespace_) take_in(key);
  }
  while (const std::optional<api::ObjectKey> key = intake_.take_waiting()) take_in_waiting(*key);
  for (api::ObjectKey& key : changed) {
    if (key.kind != &api::kinds::namespace_) take_in_soon(std::move(key));
  }
  follow_catalog();
  has_read_any_ = true;
  intake_.offer_outlined([&](const Document& job) {
    ++work_done_;
    return model_.startup.stage() == StartStage::reading && restorer_.load_outlined(job);
  });
  while (const std::optional<api::ObjectKey> key = intake_.take_unread()) take_in_waiting(*key);
  // A view must not be composed of only those pods that have been read so far.
  if (model_.startup.stage() != StartStage::reading || intake_.is_empty()) take_in_pods();
}

void ClusterController::take_in_soon(api::ObjectKey key) {
  if (may_wait(key) && !intake_.try_spend()) return intake_.add(std::move(key));
  take_in(key);
}

void ClusterController::take_in_waiting(const api::ObjectKey& key) {
  if (model_.startup.stage() != StartStage::reading) return take_in(key);
  if (const Document* job = key.kind == &api::kinds::job ? model_.cache.find(key) : nullptr) {
    // It has been loaded with its Workload.
    if (const WorkloadEntry* entry = model_.workloads.find_job(key, job->uid()); entry != nullptr && entry->is_stale())
      return;
  }
  const std::size_t marked = model_.work.dirty_count();
  take_in(key);
  if (key.kind == &api::kinds::workload && marked >= WorkQueue::most_marked_at_once &&
      model_.work.dirty_count() == marked + 1)
    restorer_.load_if_at_rest();
}

void ClusterController::take_in(const api::ObjectKey& key) {
  ++work_done_;
  if (key.kind == &api::kinds::workload) {
    linker_.take_in_workload(key);
  } else if (const jobs::Adapter* adapter = model_.kinds.adapter_for(key.kind)) {
    linker_.take_in_job(*adapter, key);
  } else {
    const Document* document = model_.cache.find(key);
    if (const Result<> done = model_.catalog.apply(key, document != nullptr ? &document->json() : nullptr); !done) {
      model_.reporter.log(
          {Severity::error, "an object cannot be read", {{"object", describe(key)}, {"error", done.error().message}}});
    }
    queue_status_.notice(key);
  }
  if (const Document* pod = key.kind == &api::kinds::pod ? model_.cache.find(key) : nullptr;
      pod != nullptr && !model_.watches.covers(pod->json()))
    unwatched_pods_.set(key, model_.now + unwatched_memory);
  if (model_.kinds.adapter_for(&api::views::single_pod) != nullptr) pod_views_.notice(key);
  linker_.follow_relations(key);
  for (const auto& feature : features_) feature->notice(key);
  runner_.notice(key);
  // Most pods of the first list are none of Berth's, and are not read again.
  const bool is_listed_pod = key.kind == &api::kinds::pod && model_.startup.stage() == StartStage::reading;
  const Document* pod = is_listed_pod ? model_.cache.find(key) : nullptr;
  pod != nullptr ? pod->pack() : model_.cache.release(key);
}

void ClusterController::follow_catalog() {
  const CatalogChanges changes = model_.catalog.take_changes();
  if (changes.is_empty()) return;
  queue_status_.notice(changes);
  pod_views_.notice(changes);
  for (const auto& feature : features_) feature->notice(changes);
  runner_.notice(changes);
  if (!has_read_any_) return;  // The catalog of the first lists comes before any entry.
  mark_affected(model_, changes);
  for (api::ObjectKey& key : newly_managed_jobs(model_, changes)) take_in_soon(std::move(key));
}

void ClusterController::take_in_pods() {
  for (const api::ObjectKey& key : pod_views_.refresh()) {
    const jobs::Adapter* adapter = model_.kinds.adapter_for(key.kind);
    if (adapter == nullptr) continue;
    linker_.take_in_job(*adapter, key);
    runner_.notice(key);
    for (const Member* member : model_.pods.members(key)) model_.cache.release(member->key);
  }
}

void ClusterController::advance_start() {
  Startup& startup = model_.startup;
  if (startup.stage() == StartStage::reading && intake_.is_empty()) startup.advance_to(StartStage::restoring);
  if (startup.stage() != StartStage::restoring || !restorer_.restore_some()) return;
  startup.advance_to(StartStage::catching_up);
  runner_.begin();
  unreconciled_ = model_.work.dirty_count();
}

void ClusterController::follow_census() {
  for (const api::ObjectKey& key : model_.census.take_changed(model_.now)) model_.workloads.mark(key);
  for (const std::string& node : model_.census.nodes().take_changed()) {
    has_avoidance_changed_ = true;
    take_in({&api::kinds::node, "", node});
  }
  for (const api::ObjectKey& key : unwatched_pods_.take_due(model_.now)) {
    const Document* pod = model_.cache.find(key);
    if (pod != nullptr && !model_.watches.covers(pod->json())) model_.cache.drop(key);
  }
}

void ClusterController::mark_due() {
  model_.work.mark_due(model_.now);
  while (WorkloadEntry* entry = model_.throttle.take_due(model_.now)) model_.work.mark(*entry);
  model_.work.sweep(model_.workloads.all(), model_.now, model_.ledger.is_paused());
}

void ClusterController::work_off() {
  WorkQueue& work = model_.work;
  std::size_t budget = entries_per_step;
  // Scheduling goes on when the budget is spent, or a steady stream of changes would keep every job from starting.
  const auto is_done = [&] { return work.dirty_count() == 0 || budget == 0; };
  for (bool was_paused = model_.ledger.is_paused();; was_paused = model_.ledger.is_paused()) {
    for (; !is_done(); --budget) reconcile(work.take_next());
    if (!model_.startup.has_begun()) {
      unreconciled_ -= std::min(unreconciled_, entries_per_step - budget);
      if (unreconciled_ > 0) return;
      model_.startup.advance_to(StartStage::running);
    }
    runner_.before_scheduling();
    if (!model_.watches.holds_admission()) model_.ledger.schedule();
    for (const auto& feature : features_) {
      if (is_done()) feature->step();
    }
    if (is_done()) runner_.after_scheduling();
    if (is_done() && was_paused == model_.ledger.is_paused()) return;
  }
}

void ClusterController::reconcile(WorkloadEntry& entry) {
  ++work_done_;
  if (entry.is_arriving()) linker_.follow_arrival(entry);
  WorkloadSnapshot snapshot = linker_.snapshot_of(entry);
  linker_.restore(snapshot);
  model_.work.begin_work(entry);
  if (snapshot.workload) model_.workloads.set_queue_name(entry, snapshot.workload->spec.queue_name);

  // First what the objects say, then what follows for the quota, and only then the pods, which go by the quota.
  notice_end(model_, snapshot);
  sync_workload(model_, snapshot);
  if (entry.adapter() == nullptr) snapshot.job = nullptr;  // It may have been handed over to its prebuilt Workload.
  discount_outage(model_, snapshot);
  enforce_rules(model_, snapshot);
  for (const auto& feature : features_) feature->reconcile(snapshot);
  tell_engine(model_, snapshot);  // The runner may ask the engine about the workload.
  if (entry.role() == model_.runner_role) {
    runner_.reconcile(snapshot);
  } else if (entry.role() == Role::local) {
    run_locally(model_, snapshot);
  }
  enforce_readiness(model_, snapshot);
  charge_surplus(model_, snapshot);
  judge_departure(model_, snapshot);
  release_if_running(model_, snapshot);
  // The summary must see an eviction or an ending while the quota is still there.
  if (entry.reservation() && !entry.keeps_quota()) model_.summaries.update(snapshot);
  const bool is_vacated = model_.ledger.release_if_vacated(snapshot);
  for (const auto& feature : features_) feature->conclude(snapshot);
  if (is_vacated && snapshot.object == nullptr && !entry.workload_uid().empty()) linker_.forget_workload(entry);
  tell_engine(model_, snapshot);  // The runner may have changed its hints, and it may have lost its quota.
  model_.cache.release(entry.key());
  if (entry.adapter() != nullptr) model_.cache.release(entry.job_key());
}

void ClusterController::conclude(WorkloadEntry& entry) {
  const WorkloadSnapshot snapshot = linker_.snapshot_of(entry);
  const ObjectCache& cache = model_.cache;
  model_.summaries.update(snapshot);
  write_workload(model_, snapshot);
  const bool is_kept = snapshot.object != nullptr || model_.hub_workloads.contains(entry) || entry.id() ||
                       entry.is_pinned() || entry.is_dirty() || cache.find(entry.key()) != nullptr ||
                       (snapshot.job != nullptr && model_.kinds.is_queued(*entry.adapter(), snapshot.job->json()));
  // A workload that only waits, or is over, gives its trees back at once.
  const bool is_at_rest = snapshot.object != nullptr && !entry.reservation() && !entry.is_pinned() &&
                          !entry.is_dirty() && !cache.is_busy(entry.key());
  for (const Document* document : {snapshot.object, snapshot.job}) {
    if (document != nullptr) is_at_rest ? document->pack() : cache.release(document);
  }
  if (is_kept) return;
  // A later group of the same name has had to wait for this entry.
  if (entry.adapter() != nullptr && is_view(entry.adapter()->kind()) && snapshot.job == nullptr &&
      cache.find(entry.job_key()) != nullptr)
    pod_views_.touch(entry.job_key());
  erase(entry);
}

void ClusterController::erase(WorkloadEntry& entry) {
  for (const auto& feature : features_) feature->forget(entry);
  model_.summaries.forget(entry);
  linker_.end_arrival(entry);
  model_.throttle.cancel(entry);
  model_.placements.erase(entry);
  model_.census.unfollow(entry.key());
  model_.workloads.erase(entry);
}

bool ClusterController::has_work_left() const {
  const Startup& startup = model_.startup;
  return startup.has_taken_charge() && (!startup.has_begun() || !intake_.is_empty() || model_.work.dirty_count() > 0);
}

void ClusterController::drain(ControllerEffects& effects) {
  model_.cache.drain(effects, model_.now);
  effects.milestones = model_.summaries.take_milestones();
  effects.ending_pods = model_.census.take_ending_pods();
  std::ranges::move(model_.reporter.take_logs(), std::back_inserter(effects.logs));
  if (has_work_left()) return effects.wake_by(model_.now);
  if (!model_.startup.has_begun()) return;
  for (const auto& time : {model_.work.next_wake(), model_.throttle.next_wake(), pod_views_.next_wake(),
                           queue_status_.next_wake(), model_.census.next_wake(), unwatched_pods_.next(),
                           model_.watches.holds_admission() ? std::nullopt : model_.ledger.next_wake()}) {
    if (time) effects.wake_by(*time);
  }
  for (const auto& feature : features_) {
    if (const auto time = feature->next_wake()) effects.wake_by(*time);
  }
}

}  // namespace berth::control
