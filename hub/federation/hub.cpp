#include "hub/federation/hub.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/control/chains/chains.h"
#include "common/control/lifecycle/setbacks.h"
#include "common/jobs/lifecycle.h"
#include "hub/federation/dispatch/booking.h"
#include "hub/federation/dispatch/carried_objects.h"
#include "hub/federation/dispatch/projection.h"
#include "hub/federation/lost_workers.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using control::WorkloadEntry;

/// Several times what an agent needs to dial again, yet short enough that a worker which died while the hub was
/// down does not hold up the fleet.
constexpr Duration recovery_time = 20s;

/// For so long a Workload's status waits for the usage of the attempt whose end it shows to be stored.
constexpr Duration longest_wait_for_usage = 10s;

/// Any worker's coming or going concerns all jobs that have none. When a fleet connects, a look at each of many jobs
/// for each of many workers would take all the time, so after such a review there is a pause, of this much a job.
constexpr Duration review_spacing = 500us;
constexpr Duration longest_review_pause = 2s;
constexpr std::int64_t most_reviewed_freely = 100;

/// A Workload's status shows the whole reservation, of which a job with a hold may have lent a part to others.
void requeue_if_overbooked(control::QuotaLedger& ledger, WorkloadEntry& entry) {
  if (!entry.keeps_quota() || entry.reservation()->admitted_at || entry.is_occupying()) return;
  const api::Admission admission = entry.reservation()->admission;
  const Time reserved_at = entry.reservation()->reserved_at;
  // The engine always finds room for what a workload is charged already, so the charge is lifted for the question.
  ledger.book(entry, {.cluster_queue = admission.cluster_queue}, reserved_at, control::Grounds::already_given);
  const bool fits = ledger.engine().has_room(*entry.id(), admission);
  ledger.book(entry, admission, reserved_at, control::Grounds::already_given);
  if (!fits) ledger.evict(entry, {.is_quiet = true});
}

/// So that the best are offered first, and the others find those ahead of them.
void mark_in_turn(control::WorkQueue& work, const std::vector<WorkloadEntry*>& entries) {
  std::vector<std::tuple<std::int64_t, Time, std::uint64_t, WorkloadEntry*>> order;
  order.reserve(entries.size());
  for (WorkloadEntry* entry : entries)
    order.emplace_back(-std::int64_t{entry->summary().priority}, entry->summary().created_at, entry->serial(), entry);
  std::ranges::sort(order);
  for (const auto& one : order) work.mark(*std::get<WorkloadEntry*>(one));
}

}  // namespace

Hub::Hub(api::Configuration configuration, std::string epoch, std::optional<Duration> heartbeat_interval)
    : model_(std::move(configuration), "berth-hub", control::Role::on_worker),
      controller_(model_, this,
                  {{.kind = &api::kinds::multi_kueue_cluster},
                   {.kind = &api::kinds::multi_kueue_config},
                   {.kind = &api::kinds::capacity_reservation, .is_optional = true},
                   {.kind = &api::kinds::price_list, .is_optional = true},
                   {.kind = &api::kinds::budget, .is_optional = true}}),
      workers_(heartbeat_interval.value_or(
                   std::clamp<Duration>(model_.configuration.multi_kueue.time_to_loss() / 6, 100ms, 5s)),
               *this),
      registry_(model_, workers_),
      books_(model_,
             [this](Time now, const billing::OnUnbilled& visit) {
               for (const auto& [uid, dispatch] : dispatches_) Metering::visit_unbilled(dispatch, now, visit);
             }),
      negotiator_(model_, workers_, registry_, books_.prices(),
                  [this](const JobUid& uid) -> const WorkloadEntry* {
                    const Dispatch* found = dispatch(uid);
                    return found != nullptr ? found->entry : nullptr;
                  }),
      attempts_(model_, workers_, registry_, lookups_, books_, std::move(epoch)) {
  model_.chains->results.store_in_database();
}

void Hub::load(const RestoreWatch::Values& values) {
  restore_watch_.load(values);
  books_.load(values);
  last_heard_.load(values);
  model_.chains->results.load(values);
}

Result<> Hub::load(const storage::QueueRow& row) {
  Result<Record> record = decode_record(row.state);
  if (!record)
    return fail(
        fmt::format("the stored record of {}/{} cannot be read: {}", row.namespace_, row.name, record.error().message));
  loaded_.push_back(std::move(*record));
  return {};
}

void Hub::connected(LinkId link, Identity identity, Time now) {
  workers_.tick(now);
  const Result<> verdict = model_.startup.has_begun() ? registry_.admits(identity) : fail("the hub is starting");
  if (verdict) return workers_.open(link, std::move(identity), now);
  model_.reporter.log({control::Severity::warning,
                       "an agent was refused",
                       {{"cluster", identity.cluster}, {"reason", verdict.error().message}}});
  workers_.close(link, verdict.error().message);
}

void Hub::received(LinkId link, std::string_view frame, Time now) {
  workers_.tick(now);
  workers_.receive(link, frame, now);
}

void Hub::disconnected(LinkId link, const std::string& reason, Time now) {
  workers_.tick(now);
  workers_.close(link, reason, true);
}

Result<> Hub::receive_ping(const Identity& identity, Time now) {
  workers_.tick(now);
  Result<> verdict = model_.startup.has_begun() ? registry_.admits(identity) : fail("the hub is starting");
  if (verdict) workers_.note_ping(workers_.at(identity.cluster));
  return verdict;
}

Effects Hub::step(Time now) {
  workers_.tick(now);
  follow_calendar(now);
  mark_affected(now);
  for (const JobUid& uid : workers_.take_unblocked()) {
    if (const Dispatch* blocked = dispatch(uid)) model_.work.mark(*blocked->entry);
  }
  control::ResultBook& results = model_.chains->results;
  for (const api::ObjectKey& job : results.note_committed(committed_)) model_.workloads.mark_job(job);
  controller_.step(now);
  if (model_.startup.has_begun()) {
    registry_.write_statuses(awaited_);
    quota_follower_.step();
    lookups_.sweep();
  }
  if (!controller_.take_changed_room().empty()) reservations_.notice_room();

  Effects effects;
  storage::QueueChanges changes{.history = attempts_.take_history(), .values = restore_watch_.take_unsaved()};
  changes.values.merge(results.take_unsaved(last_commit_ + 1));
  const std::vector<api::ObjectKey> billed = books_.save(changes);
  if (model_.startup.has_begun()) last_heard_.save(dispatches_, now, changes.values);
  effects.recounts = books_.budgets().take_recounts();
  for (auto& [uid, row] : std::exchange(unsaved_, {})) {
    if (row) {
      changes.puts.push_back(std::move(*row));
    } else {
      changes.erasures.push_back(uid);
    }
  }
  if (!changes.puts.empty() || !changes.erasures.empty() || !changes.history.empty() || !changes.usage.empty() ||
      !changes.values.empty()) {
    effects.commit = {++last_commit_, std::move(changes)};
  }
  workers_.drain(last_commit_, committed_, effects.frames, effects.closings, effects);
  controller_.drain(effects);
  for (const api::ObjectKey& key : billed) write_holds_.hold(key, last_commit_, now + longest_wait_for_usage);
  write_holds_.filter(effects, committed_, now);
  if (has_fleet_changed_) effects.wake_by(std::max(now, next_review_));
  if (recovery_deadline_) effects.wake_by(*recovery_deadline_);
  if (const Time due = negotiator_.next_review(); due != never) effects.wake_by(std::max(now, due));
  for (const auto& due : {registry_.next_wake(), quota_follower_.next_wake(), reservations_.next_wake(),
                          lookups_.next_wake(), books_.budgets().next_wake()}) {
    if (due && model_.startup.has_begun()) effects.wake_by(std::max(now, *due));
  }
  return effects;
}

void Hub::notice(const api::ObjectKey& key) {
  lookups_.notice(key);
  restore_watch_.notice(key);
  books_.notice(key);
  reservations_.notice(key);
  const bool has_changed = registry_.notice(key);
  has_fleet_changed_ |= has_changed;
  if (has_changed) negotiator_.forget_choices();
  if (has_changed) opening_feed_.notice();
  if (has_changed && key.kind == &api::kinds::multi_kueue_cluster) relinked_.emplace(key.name);
  if (has_changed || key.kind == &api::kinds::cluster_queue || key.kind == &api::kinds::local_queue ||
      key.kind == &api::kinds::admission_check || key.kind == &api::kinds::resource_flavor)
    quota_follower_.notice();
}

void Hub::load_changed(Worker& worker) {
  registry_.notice_load(worker);
  opening_feed_.notice(worker);
  reservations_.notice_room();
  model_.work.note_change();
  quota_follower_.notice();
}

void Hub::notice(const control::CatalogChanges& changes) {
  if (changes.cluster_queues.empty()) return;
  has_fleet_changed_ = true;
  opening_feed_.notice();
}

void Hub::follow_calendar(Time now) {
  if (!model_.startup.is_restored()) return;
  reservations_.step(now, model_.startup.has_begun() && !recovery_deadline_);
  opening_feed_.step(reservations_.has_windows());
  reservations_.send_calendars(opening_feed_.is_in_use());
}

void Hub::link_changed(Worker& worker) {
  relinked_.insert(worker.name);
  quota_follower_.notice();
  registry_.notice(worker);
  if (worker.is_connected()) awaited_.erase(worker.name);
  if (!worker.is_connected()) last_heard_.notice_lost_link();
  opening_feed_.notice(worker);
  reservations_.notice_link();
  // Their holds have gone with the earlier link, and nothing must be given the room meanwhile.
  for (const admission::WorkloadId id : model_.ledger.engine().planned()) model_.work.mark(model_.ledger.entry_of(id));
}

void Hub::mark_affected(Time now) {
  has_fleet_changed_ |= !relinked_.empty();
  const bool reviews_all = has_fleet_changed_ && now >= next_review_;
  if (relinked_.empty() && !reviews_all) return;
  std::vector<WorkloadEntry*> bystanders;
  for (auto& [uid, dispatch] : dispatches_) {
    const Record& record = dispatch.record;
    const auto is_relinked = [&](const ClusterName& cluster) { return relinked_.contains(cluster); };
    if (is_relinked(record.cluster) || std::ranges::any_of(record.leftovers, is_relinked)) {
      model_.work.mark(*dispatch.entry);
    } else if (reviews_all && !(record.is_under_way() && workers_.at(record.cluster).is_connected())) {
      // It may find a worker now. And the count towards a worker's loss starts and pauses with other workers' links.
      bystanders.push_back(dispatch.entry);
    }
  }
  mark_in_turn(model_.work, bystanders);
  relinked_.clear();
  if (!reviews_all) return;
  has_fleet_changed_ = false;
  if (std::ssize(bystanders) > most_reviewed_freely)
    next_review_ = now + std::min(std::ssize(bystanders) * review_spacing, longest_review_pause);
}

bool Hub::may_begin() {
  restore_watch_.check();
  return true;
}

bool Hub::waits_for_lost_worker(const WorkloadEntry& entry) {
  const Dispatch* found = dispatch(entry.job_uid());
  if (found == nullptr || !found->record.is_under_way()) return false;
  const Record& record = found->record;
  const Worker& worker = workers_.at(record.cluster);
  if ((worker.is_connected() && !worker.has_replaced(record.cluster_uid)) || registry_.is_given_up(record.cluster))
    return false;
  const std::string policy =
      lost_policy(model_, *found, entry.adapter() != nullptr ? model_.cache.find(entry.job_key()) : nullptr);
  if (entry.adapter() != nullptr) model_.cache.release(entry.job_key());
  return policy == "Wait" || (policy == "Fence" && record.fence_wait == 0s);
}

std::vector<Worker*> Hub::inquire(const WorkloadEntry& entry, std::int64_t number) {
  constexpr std::size_t most_asked = 100;
  const api::ClusterQueue* queue = model_.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
  if (queue == nullptr || entry.role() != control::Role::on_worker || entry.adapter() == nullptr ||
      (entry.phase() != control::Phase::waiting && entry.phase() != control::Phase::reserved))
    return {};
  const control::WorkloadSnapshot snapshot = controller_.snapshot_of(*model_.workloads.find(entry.key()));
  std::vector<Worker*> asked;
  if (snapshot.workload) {
    protocol::Inquiry inquiry{number,
                              {entry.adapter()->kind().api_version(), std::string(entry.adapter()->kind().name),
                               entry.key().namespace_, entry.job_name(), entry.job_uid()},
                              demand_of(*snapshot.workload, nullptr)};
    inquiry.demand.priority = entry.priority_with(*snapshot.workload);
    inquiry.demand.needs = needs_of(model_, snapshot);
    inquiry.demand.timing = offered_timing(model_, snapshot);
    for (Worker* worker : registry_.workers_of(*queue)) {
      if (!worker->is_connected() || !worker->skew || worker->is_cordoned() || asked.size() == most_asked) continue;
      inquiry.demand.avoided_nodes = control::failed_nodes(snapshot.workload->status.setbacks, worker->name);
      workers_.send(*asked.emplace_back(worker), inquiry);
    }
  }
  model_.cache.release(entry.key());
  model_.cache.release(entry.job_key());
  return asked;
}

void Hub::begin() {
  for (Record& record : std::exchange(loaded_, {})) {
    const protocol::JobRef& job = record.job;
    const jobs::Adapter* adapter = model_.kinds.adapter_for(api::find_kind(job.api_version, job.kind));
    if (adapter == nullptr) {
      model_.reporter.log({control::Severity::warning,
                           "a stored job is of a kind that is not enabled, and is left alone",
                           {{"job", fmt::format("{} {}/{}", job.kind, job.namespace_, job.name)}}});
      continue;
    }
    WorkloadEntry& entry = model_.workloads.entry_for_job(*adapter, job.namespace_, job.name, job.uid);
    model_.workloads.set_role(entry, control::Role::on_worker);
    Dispatch& dispatch = dispatch_of(entry);
    dispatch.stored = record;
    dispatch.record = std::move(record);
  }
  model_.workloads.scan([&](const WorkloadEntry& entry) {
    if (entry.reservation() && entry.role() == control::Role::on_worker && !entry.job_uid().empty())
      dispatch_of(*model_.workloads.find(entry.key()));
  });
  for (auto& [uid, dispatch] : dispatches_) {
    attempts_.restore(dispatch);
    last_heard_.restore(dispatch);
    model_.ledger.set_occupying(*dispatch.entry, dispatch.record.may_have_pods());
  }
  awaited_ = registry_.shown_active();
  recovery_deadline_ = never;
  books_.begin();
  model_.ledger.pause_admission(true);
}

void Hub::before_scheduling() {
  negotiator_.review(dispatches_);
  follow_calendar(model_.now);
  if (model_.startup.has_begun()) books_.step(!recovery_deadline_);
}

void Hub::after_scheduling() {
  if (recovery_deadline_ == never)
    recovery_deadline_ = model_.now + std::min(recovery_time, model_.configuration.multi_kueue.time_to_loss());
  mark_affected(model_.now);
  if (attempts_.take_found_unrecorded()) {
    // The records are old. Reservations that they show may have gone to the adopted copies, and workers that are
    // still away may hold more of those.
    for (auto& [uid, dispatch] : dispatches_) {
      if (!dispatch.record.is_under_way()) model_.ledger.evict(*dispatch.entry, {.is_quiet = true});
    }
    if (recovery_deadline_) recovery_deadline_ = model_.now + model_.configuration.multi_kueue.time_to_loss();
  }
  // A report counts only once its job has been reconciled, as that is what books a copy which the records lack.
  if (recovery_deadline_ && (awaited_.empty() || model_.now >= *recovery_deadline_) && !has_unread_reports())
    finish_recovery();
}

bool Hub::has_unread_reports() const {
  return std::ranges::any_of(dispatches_, [](const auto& pair) {
    return pair.second.entry->is_dirty() &&
           std::ranges::any_of(pair.second.reported_copies, &ReportedCopy::is_unrecorded);
  });
}

void Hub::finish_recovery() {
  recovery_deadline_.reset();
  for (const ClusterName& name : std::exchange(awaited_, {})) registry_.notice(workers_.at(name));
  std::vector<WorkloadEntry*> unsettled;
  for (auto& [uid, dispatch] : dispatches_) {
    if (!dispatch.record.is_under_way()) requeue_if_overbooked(model_.ledger, *dispatch.entry);
    const bool is_plainly_running = dispatch.record.phase == AttemptPhase::started &&
                                    dispatch.reported_copies.size() == 1 && dispatch.record.leftovers.empty();
    if (!is_plainly_running || dispatch.reported_copies.front().is_unrecorded) unsettled.push_back(dispatch.entry);
  }
  mark_in_turn(model_.work, unsettled);
  model_.ledger.pause_admission(false);
}

Dispatch& Hub::dispatch_of(WorkloadEntry& entry) {
  const auto [it, is_new] = dispatches_.try_emplace(entry.job_uid());
  Dispatch& dispatch = it->second;
  if (!is_new) return dispatch;
  dispatch.entry = &entry;
  model_.workloads.set_pinned(entry, true);
  protocol::JobRef& job = dispatch.record.job;
  job = {.namespace_ = entry.key().namespace_, .name = entry.job_name(), .uid = entry.job_uid()};
  if (entry.adapter() != nullptr) {
    job.api_version = entry.adapter()->kind().api_version();
    job.kind = entry.adapter()->kind().name;
  }
  if (const control::PlacementStatus* shown = model_.placements.find(entry)) {
    dispatch.record.attempt = protocol::Attempt::parse(shown->attempt);
    dispatch.record.cluster = shown->cluster;
  }
  return dispatch;
}

void Hub::reconcile(control::WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  control::PlacementStatus& where = model_.placements.edit(entry);
  if (entry.job_uid().empty()) return;
  Dispatch& dispatch = dispatch_of(entry);
  if (dispatch.entry != &entry) return;  // A Workload that only claims to be this job's.
  const bool is_recovering = recovery_deadline_.has_value();
  attempts_.follow(dispatch, snapshot, is_recovering);

  const bool may_be_placed = dispatch.record.phase == AttemptPhase::idle && !is_recovering && !entry.ending() &&
                             snapshot.job != nullptr && !dispatch.has_unshown_pods && !dispatch.record.has_pods_left &&
                             std::ranges::none_of(dispatch.reported_copies, [](const ReportedCopy& copy) {
                               return copy.is_trusted && copy.is_live();
                             });
  if (may_be_placed) {
    if (std::optional<Winner> winner = negotiator_.negotiate(dispatch, snapshot)) {
      // The winner keeps its offer, and so its quota, until Start takes the offer's place.
      dispatch.winning_link = winner->worker->link;
      dispatch.negotiation.offers.erase(winner->worker->name);
      attempts_.place(dispatch, snapshot, std::move(*winner));
      negotiator_.break_off(dispatch);
    }
  } else if (const protocol::Trouble* trouble =
                 is_recovering ? nullptr : control::find_failed_start(model_, snapshot)) {
    where.has_untried_clusters = negotiator_.has_untried_clusters(dispatch, snapshot);
    // A lasting fault ends the attempt whether or not there is room elsewhere.
    if (!control::is_lasting(*trouble) && negotiator_.finds_room_elsewhere(dispatch, snapshot))
      model_.ledger.evict(entry, control::failed_start_eviction(model_, snapshot));
  } else {
    negotiator_.break_off(dispatch);
    // It cannot ask any worker now, and the jobs that its plan binds must not wait for that.
    if (entry.id()) model_.ledger.settle_plan(entry, admission::Settlement{.is_stranded = true});
  }
  negotiator_.publish(dispatch, where);
  attempts_.publish(dispatch, where);
  save(dispatch, project(model_, dispatch, snapshot));
  // Most of a large backlog has nothing to say about the fleet, and need not keep that.

  if (!entry.is_pinned() && !entry.reservation() && where.attempt.empty() && where.cluster.empty() &&
      snapshot.workload && snapshot.workload->status.nominated_cluster_names.empty())
    model_.placements.erase(entry);
}

void Hub::save(Dispatch& dispatch, bool is_job_up_to_date) {
  const Record& record = dispatch.record;
  WorkloadEntry& entry = *dispatch.entry;
  const bool is_needed =
      record.is_under_way() || !record.leftovers.empty() || record.grant ||
      (dispatch.stored &&
       (!is_job_up_to_date || (entry.reservation() && entry.reservation()->admitted_at && !entry.ending())));
  if (is_needed && dispatch.stored != record && entry.adapter() != nullptr) {
    dispatch.stored = record;
    const std::string& queue = record.reservation ? record.reservation->cluster_queue : "";
    unsaved_[record.job.uid] = {record.job.uid, record.job.namespace_, record.job.name,
                                queue,          record.cluster,        encode(record)};
  }
  if (is_needed) return;
  if (std::exchange(dispatch.stored, std::nullopt)) unsaved_[record.job.uid].reset();
  const Negotiation& negotiation = dispatch.negotiation;
  const bool is_searching = entry.keeps_quota() || !negotiation.demand.pod_sets.empty() ||
                            !dispatch.futile_flavors.empty() || model_.now < dispatch.gives_way_from ||
                            !(*entry.hints().shunned_places).empty();
  if (is_searching || !dispatch.reported_copies.empty()) return;
  model_.workloads.set_pinned(entry, false);
  dispatches_.erase(entry.job_uid());
}

void Hub::answer(Worker& worker, protocol::Answer answer) {
  if (const auto it = dispatches_.find(answer.uid); it != dispatches_.end())
    negotiator_.receive(it->second, worker, std::move(answer));
}

Result<> Hub::report(Worker& worker, protocol::Report report) {
  const protocol::JobRef& job = report.job;
  if (const auto it = dispatches_.find(job.uid); it != dispatches_.end())
    return attempts_.receive(it->second, worker, std::move(report), recovery_deadline_.has_value());
  const api::Kind* kind = api::find_kind(job.api_version, job.kind);
  WorkloadEntry* entry =
      kind != nullptr ? model_.workloads.find_job({kind, job.namespace_, job.name}, job.uid) : nullptr;
  // The Workload of a job that was deleted with its dependents orphaned has no owner to be found by.
  if (entry == nullptr && kind != nullptr)
    entry =
        model_.workloads.find({&api::kinds::workload, job.namespace_, jobs::workload_name(*kind, job.name, job.uid)});
  if (entry != nullptr && entry->role() == control::Role::on_worker && entry->job_uid() == job.uid) {
    model_.work.mark(*entry);
    return attempts_.receive(dispatch_of(*entry), worker, std::move(report), recovery_deadline_.has_value());
  }

  if (report.stage >= protocol::Stage::refused) {
    if (worker.strangers.erase(job.uid) > 0) registry_.notice(worker);
    return {};
  }
  const std::string name = fmt::format("{}/{}", job.namespace_, job.name);
  if (worker.strangers.try_emplace(job.uid, name).second) {
    model_.reporter.log({control::Severity::warning,
                         "a worker holds a job that this hub does not know; it is left alone",
                         {{"cluster", worker.name}, {"job", name}}});
    registry_.notice(worker);
  }
  // The worker's admin has deleted it, and only its finalizer is in the way.
  if (report.is_deleting && report.stage >= protocol::Stage::stopped)
    workers_.send(worker, protocol::Release{job.uid, report.attempt});
  return {};
}

}  // namespace berth::hub
