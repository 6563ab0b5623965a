#include "common/control/model/quota_ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/api/quota_requests.h"
#include "common/control/model/queueing.h"
#include "common/control/model/run_times.h"

namespace berth::control {
namespace {

/// The victim's owner reads it, and is not to learn the names of another namespace's jobs.
std::string preemption_message(const HubWorkloads& hub_workloads, const WorkloadEntry& victim,
                               const WorkloadEntry& preemptor, std::string_view rule) {
  const std::string_view grounds =
      rule == admission::rules::in_cluster_queue          ? "it comes first in the same ClusterQueue"
      : rule == admission::rules::fair_sharing            ? "its ClusterQueue has the smaller share of the cohort"
      : rule == admission::rules::reclaim_while_borrowing ? "it has the higher priority and needs borrowed quota"
                                                          : "its ClusterQueue takes back quota that it lent";
  if (victim.key().namespace_ != preemptor.key().namespace_) {
    const std::shared_ptr<const api::Workload> spec = hub_workloads.find(preemptor);
    const std::string& uid = spec ? api::value_of(spec->metadata.labels, hub_job_label) : public_uid(preemptor);
    return fmt::format("Preempted for a job of another namespace (UID {}): {}", uid, grounds);
  }
  return fmt::format("Preempted for {}/{}: {}", preemptor.key().namespace_, hub_workloads.name_of(preemptor), grounds);
}

/// Whether `wanted` charges no flavor's resource more than the admissions in `held` do together.
bool is_covered(const api::Admission& wanted, std::initializer_list<const api::Admission*> held) {
  std::map<std::pair<std::string_view, std::string_view>, std::int64_t> left;
  const auto add = [&](const api::Admission& admission, std::int64_t sign) {
    for (const api::PodSetAssignment& assignment : admission.pod_set_assignments) {
      for (const auto& [resource, quantity] : assignment.resource_usage)
        left[{api::value_of(assignment.flavors, resource), resource}] += sign * api::amount_of(resource, quantity);
    }
  };
  add(wanted, -1);
  for (const api::Admission* admission : held) add(*admission, 1);
  return std::ranges::all_of(left, [](const auto& pair) { return pair.second >= 0; });
}

/// As `SchedulingHints::user`. A worker is not told whose the hub's jobs are.
std::uint64_t counted_user(const Catalog& catalog, const WorkloadEntry& entry, const std::string& user) {
  const api::ClusterQueue* queue = entry.role() == Role::for_hub ? nullptr : queue_of(catalog, entry);
  return queue != nullptr && queue->spec.per_user.counts_users() ? user_key(user) : 0;
}

api::Admission with_surplus(api::Admission admission, std::vector<api::PodSetAssignment> surplus) {
  std::ranges::move(surplus, std::back_inserter(admission.pod_set_assignments));
  return admission;
}

}  // namespace

QuotaLedger::QuotaLedger(const Context& context)
    : context_(context),
      blocks_admission_(context.configuration.wait_for_pods_ready.block_admission &&
                        waits_for_pods(context.configuration)) {}

void QuotaLedger::note_new_workload(WorkloadEntry& entry) {
  entry.told_generation_ = 0;
  entry.waiting_since_ = context_.now;
}

void QuotaLedger::note_workload_gone(WorkloadEntry& entry) {
  require(!entry.reservation_, "a Workload is forgotten only when its quota has been given back");
  if (entry.adapter() == nullptr) entry.ending_ = nullptr;
  entry.is_superseded_ = false;
}

bool QuotaLedger::follow_spec(const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  const bool is_hub_job = context_.hub_workloads.contains(entry);
  if (is_hub_job && !snapshot.workload) return false;  // It has only just been queued, and is reconciled again.
  const bool is_queued =
      snapshot.workload && !entry.ending_ && !entry.is_superseded_ && (entry.role() != Role::for_hub || is_hub_job);
  if (!entry.reservation_ && !is_queued) {
    leave_engine(entry);
    return false;
  }
  if (is_queued && (!entry.id_ || entry.told_priority_ != entry.priority_with(*snapshot.workload) ||
                    entry.told_generation_ != std::max<std::int64_t>(1, snapshot.workload->metadata.generation))) {
    enter_engine(entry, *snapshot.workload);
  }
  return true;
}

admission::SchedulingHints& QuotaLedger::edit_hints(WorkloadEntry& entry) {
  if (entry.hints_.use_count() != 1) entry.hints_ = std::make_shared<admission::SchedulingHints>(entry.hints());
  return *entry.hints_;
}

void QuotaLedger::share_hints(WorkloadEntry& entry) {
  constexpr std::size_t most_shared = 8;
  if (entry.reservation_ || entry.hints_.use_count() != 1) return;
  const auto equal = std::ranges::find_if(shared_hints_, [&](const auto& hints) { return *hints == entry.hints(); });
  if (equal != shared_hints_.end()) {
    entry.hints_ = *equal;
    return;
  }
  if (shared_hints_.size() == most_shared) shared_hints_.erase(shared_hints_.begin());
  shared_hints_.push_back(entry.hints_);
}

void QuotaLedger::tell_hints(const WorkloadSnapshot& snapshot, bool is_held_back) {
  WorkloadEntry& entry = snapshot.entry;
  share_hints(entry);
  admission::SchedulingHints hints = entry.hints();
  hints.is_held_back = entry.told_held_back_ = is_held_back;
  hints.is_admitted = entry.reservation_ && entry.reservation_->admitted_at;
  hints.is_expendable = entry.is_expendable_;
  hints.user = counted_user(context_.catalog, entry, user_of(snapshot));
  if (entry.role() == Role::local) {
    if (entry.reservation_ && !hints.is_admitted) hints.eviction_cost = admission::EvictionCost::idle;
    if (snapshot.workload && has_closed_preemption_gate(*snapshot.workload))
      hints.preempting = admission::Preempting::asks_and_yields;
  }
  if (entry.reservation_ && entry.reservation_->is_overdue) hints.eviction_cost = admission::EvictionCost::unreachable;
  if (entry.elastic())
    std::ranges::copy(entry.elastic()->unfit_flavors, std::back_inserter(hints.excluded_flavors.edit()));
  if (entry.reservation_ && !context_.catalog.node_fit().flavor_labels.empty()) {
    const std::shared_ptr<const api::Workload> hosted = context_.hub_workloads.find(entry);
    hints.job = hosted ? api::value_of(hosted->metadata.labels, hub_job_label) : std::string(entry.job_uid());
  }
  admission::Timing timing =
      entry.role() != Role::for_hub && snapshot.workload ? timing_of(snapshot, context_.now) : *hints.timing;
  if (hints.is_admitted) timing.started_at = *entry.reservation_->admitted_at;
  if (!is_held_back && entry.role() != Role::for_hub && snapshot.workload && snapshot.workload->spec.active) {
    if (entry.held_back_until_ == never) entry.held_back_until_ = context_.now;
    timing.requeued_at = std::max(timing.requeued_at, entry.held_back_until_);
  }
  // The promise only gets it a plan again.
  if (timing.promised != Time{} && context_.engine.plan_of(*entry.id_)) timing.promised = {};
  hints.timing = std::move(timing);
  context_.engine.set_hints(*entry.id_, hints);
  const bool is_growing = entry.increment() || (entry.elastic() && !entry.elastic()->successor.empty());
  // An evicted workload blocks until its pods are gone, unless nobody is to wait for those.
  const bool blocks = entry.keeps_quota() ||
                      (entry.phase() == Phase::evicting && hints.eviction_cost != admission::EvictionCost::unreachable);
  if (blocks_admission_ && blocks && !entry.reservation_->are_pods_ready() && !is_growing) {
    unready_.insert(&entry);
  } else {
    unready_.erase(&entry);
  }
}

void QuotaLedger::note_repriced(WorkloadEntry& entry) {
  entry.told_generation_ = 0;
  context_.work.mark_soon(entry);
  if (!entry.is_stale() || entry.phase() != Phase::waiting || entry.hints().preempting != admission::Preempting::freely)
    return;
  // A reservation can be taken back, as `reserve` does, but a preemption cannot.
  admission::SchedulingHints hints = entry.hints();
  hints.is_held_back = entry.told_held_back_;
  hints.is_admitted = false;
  hints.preempting = admission::Preempting::asks_and_waits;
  hints.is_expendable = entry.is_expendable_;
  hints.user = counted_user(context_.catalog, entry, entry.summary().user.str());
  context_.engine.set_hints(*entry.id_, hints);
}

void QuotaLedger::queue_hub_job(WorkloadEntry& entry, api::Workload workload) {
  context_.workloads.set_role(entry, Role::for_hub);
  workload.metadata.namespace_ = entry.key().namespace_;
  workload.metadata.name = entry.key().name;
  const auto& spec = context_.hub_workloads.jobs_[&entry].workload =
      std::make_shared<const api::Workload>(std::move(workload));
  enter_engine(entry, *spec);
  context_.work.mark(entry);
}

void QuotaLedger::remove_hub_job(WorkloadEntry& entry) {
  if (context_.hub_workloads.jobs_.erase(&entry) == 0) return;
  entry.set(&Seldom::reclaimable, {});
  entry.is_occupying_ = false;
  leave_engine(entry);
  context_.work.mark(entry);
}

void QuotaLedger::hold_back(WorkloadEntry& entry, std::optional<Reason> why) {
  entry.set(&Seldom::held_back, why ? std::make_unique<Reason>(std::move(*why)) : nullptr);
}

void QuotaLedger::schedule() {
  if (!may_admit()) return;
  admission::Engine& engine = context_.engine;
  for (admission::Decision& decision :
       blocks_admission_ ? engine.schedule_one(context_.now) : engine.schedule(context_.now)) {
    if (auto* reserved = std::get_if<admission::Reserve>(&decision)) {
      reserve(entry_of(reserved->workload), std::move(reserved->admission));
    } else if (const auto* preempted = std::get_if<admission::Preempt>(&decision)) {
      preempt(*preempted);
    } else if (const auto* displaced = std::get_if<admission::Displace>(&decision)) {
      displace(*displaced);
    } else if (const auto* replanned = std::get_if<admission::Replan>(&decision)) {
      context_.work.mark(entry_of(replanned->workload));
    } else {
      context_.work.mark(entry_of(std::get<admission::NeedsPreemption>(decision).workload));
    }
  }
}

std::optional<Time> QuotaLedger::next_wake() const { return may_admit() ? context_.engine.next_wake() : std::nullopt; }

void QuotaLedger::reserve(WorkloadEntry& entry, api::Admission admission) {
  require(!entry.reservation_, "the engine reserves quota only for a workload that holds none");
  context_.work.mark(entry);
  // The engine went by requests that are out of date. It decides again once the entry has been reconciled.
  if (entry.told_generation_ == 0) return context_.engine.release(*entry.id_);
  entry.reservation_ =
      std::make_unique<Reservation>(Reservation{.admission = std::move(admission), .reserved_at = context_.now});
  entry.waiting_since_ = context_.now;
  context_.throttle.cancel(entry);
}

void QuotaLedger::preempt(const admission::Ruling& ruling) {
  for (const admission::Preempt& decision : ruling.evictions) {
    context_.engine.mark_preempted(decision.victim, decision.preemptor);
    preempt(decision);
  }
}

void QuotaLedger::preempt(const admission::Preempt& decision) {
  WorkloadEntry& victim = entry_of(decision.victim);
  const WorkloadEntry& preemptor = entry_of(decision.preemptor);
  const api::ClusterQueue* queue =
      context_.catalog.cluster_queue_behind({preemptor.key().namespace_, preemptor.queue_name()});
  std::string message = preemption_message(context_.hub_workloads, victim, preemptor, decision.rule);
  if (const BudgetAlert* budget = budget_that_demotes(context_.catalog, context_.budgets, victim))
    message += ". This job was the first to go, as " + budget->message;
  evict(victim, {.why = {ReasonCode::preempted, std::move(message)},
                 .cause = std::string(decision.rule),
                 .preempting_queue = queue != nullptr ? queue->metadata.name : ""});
}

void QuotaLedger::displace(const admission::Displace& decision) {
  WorkloadEntry& victim = entry_of(decision.victim);
  // A worker's windows are the hub's, which has no say over the worker's own jobs.
  if (victim.role() == Role::local && context_.runner_role == Role::for_hub) return;
  evict(victim, {.why = {decision.is_for_maintenance ? "MaintenanceBegan" : "ReservationBegan",
                         fmt::format("The {} {} has begun", decision.is_for_maintenance ? "maintenance" : "reservation",
                                     decision.window)}});
}

void QuotaLedger::book(WorkloadEntry& entry, api::Admission admission, Time reserved_at, Grounds grounds) {
  if (!entry.id_) {
    // Its Workload is gone, yet its pods may run.
    api::Workload stand_in{.metadata = {.name = entry.key().name, .namespace_ = entry.key().namespace_}};
    for (const api::PodSetAssignment& assignment : admission.pod_set_assignments)
      stand_in.spec.pod_sets.push_back({.name = assignment.name, .count = assignment.count.value_or(1)});
    enter_engine(entry, stand_in);
    entry.told_generation_ = 0;
  }
  require(grounds == Grounds::already_given || context_.engine.has_room(*entry.id_, admission),
          "new quota is booked only where there is room");
  context_.engine.book(*entry.id_, admission, reserved_at);
  entry.reservation_ =
      std::make_unique<Reservation>(Reservation{.admission = std::move(admission), .reserved_at = reserved_at});
  context_.work.mark(entry);
}

void QuotaLedger::restore(WorkloadEntry& entry, const api::Workload& workload) {
  require(!entry.id_, "a status cannot bring quota to a workload that is queued already");
  entry.set(&Seldom::reclaimable, workload.status.reclaimable_pods);
  entry.set(&Seldom::unhealthy_nodes, workload.status.unhealthy_nodes);
  std::optional<Reservation> stored = stored_reservation(workload.status);
  if (!stored) return;
  std::optional<Eviction> eviction = std::exchange(stored->eviction, std::nullopt);
  enter_engine(entry, workload);
  book(entry, stored->admission, stored->reserved_at, Grounds::already_given);
  *entry.reservation_ = std::move(*stored);
  if (eviction) evict(entry, std::move(*eviction));
}

void QuotaLedger::admit(WorkloadEntry& entry, Time admitted_at) {
  require(static_cast<bool>(entry.reservation_), "only a workload that holds quota is admitted");
  entry.reservation_->admitted_at = admitted_at;
  context_.work.mark(entry);
}

void QuotaLedger::readmit(WorkloadEntry& entry) {
  if (!entry.keeps_quota() || !std::exchange(entry.reservation_->is_unconfirmed, false)) return;
  entry.reservation_->running_since.reset();
  entry.reservation_->readiness_since = context_.now;
  admit(entry, context_.now);
}

void QuotaLedger::note_readiness(WorkloadEntry& entry, std::optional<bool> are_ready) {
  if (entry.phase() != Phase::admitted) return;
  Reservation& reservation = *entry.reservation_;
  // The pods that an elastic job has no quota for yet cannot be ready.
  if (!are_ready || (entry.elastic() && !entry.elastic()->successor.empty()))
    return reservation.readiness_since.reset();
  if (*are_ready != reservation.are_pods_ready()) {
    reservation.readiness = !*are_ready                                    ? Readiness::recovering
                            : reservation.readiness == Readiness::starting ? Readiness::started
                                                                           : Readiness::recovered;
    reservation.readiness_since = context_.now;
  }
  if (!reservation.readiness_since) reservation.readiness_since = context_.now;
}

void QuotaLedger::note_pods(WorkloadEntry& entry, std::optional<protocol::PodState> pods) {
  if (!entry.reservation_ || !entry.reservation_->admitted_at) return;
  Reservation& reservation = *entry.reservation_;
  const protocol::Trouble* before = reservation.trouble();
  if (pods && pods->trouble && (before == nullptr || *before != *pods->trouble)) {
    if (before == nullptr || before->cause != pods->trouble->cause) reservation.troubled_since = context_.now;
    context_.throttle.cancel(entry);
  }
  if (pods && pods->all_run && !reservation.running_since) reservation.running_since = context_.now;
  // The rules have been waiting for this news.
  if (pods && reservation.is_unconfirmed && !reservation.pods && entry.role() == Role::on_worker)
    context_.work.mark(entry);
  if (pods && (pods->has_live || pods->any_runs)) reservation.is_unconfirmed = false;
  if (pods && pods->has_live) reservation.ended_at.reset();
  reservation.pods = std::move(pods);
}

void QuotaLedger::set_surplus(WorkloadEntry& entry, std::vector<api::PodSetAssignment> all,
                              std::vector<api::PodSetAssignment> staying) {
  Reservation& reservation = *entry.reservation_;
  if (all == reservation.surplus && !reservation.crowded_since && (staying.empty() || staying == all)) return;
  bool has_room = true;
  if (!staying.empty()) {
    // The engine always finds room for what a workload is charged already, so the surplus is lifted for the question.
    context_.engine.book(*entry.id_, reservation.admission, reservation.reserved_at);
    has_room = context_.engine.has_room(*entry.id_, with_surplus(reservation.admission, std::move(staying)));
  }
  reservation.crowded_since = has_room ? std::nullopt : std::optional(reservation.crowded_since.value_or(context_.now));
  reservation.surplus = std::move(all);
  charge(entry);
}

void QuotaLedger::charge(const WorkloadEntry& entry) {
  const Reservation& reservation = *entry.reservation_;
  context_.engine.book(*entry.id_, with_surplus(reservation.admission, reservation.surplus), reservation.reserved_at);
}

void QuotaLedger::set_reclaimable(WorkloadEntry& entry, std::vector<api::ReclaimablePod> pods) {
  // An elastic job gives quota back by shrinking, and may take it again only by a new slice.
  if (entry.elastic()) pods.clear();
  if (entry.reclaimable() == pods) return;
  entry.needs_pods_again_ |=
      entry.keeps_quota() && std::ranges::any_of(entry.reclaimable(), [&](const api::ReclaimablePod& earlier) {
        const auto now = std::ranges::find(pods, earlier.name, &api::ReclaimablePod::name);
        return (now == pods.end() ? 0 : now->count) < earlier.count;
      });
  entry.set(&Seldom::reclaimable, std::move(pods));
  entry.told_generation_ = 0;
}

void QuotaLedger::amend(WorkloadEntry& entry, api::Admission admission) {
  require(is_covered(admission, {&entry.reservation_->admission}), "a reservation never grows");
  replace_admission(entry, std::move(admission));
}

void QuotaLedger::replace_admission(WorkloadEntry& entry, api::Admission admission) {
  entry.reservation_->admission = std::move(admission);
  charge(entry);
  if (const auto it = context_.hub_workloads.jobs_.find(&entry); it != context_.hub_workloads.jobs_.end())
    it->second.has_unstored_admission = entry.is_occupying_;
  context_.work.mark(entry);
}

void QuotaLedger::set_increment(WorkloadEntry& entry, PodCounts increment) {
  if (!entry.increment() || *entry.increment() != increment) entry.told_generation_ = 0;
  entry.set(&Seldom::increment, std::make_unique<PodCounts>(std::move(increment)));
}

void QuotaLedger::clear_increment(WorkloadEntry& entry) {
  entry.set(&Seldom::increment, nullptr);
  entry.told_generation_ = 0;
}

void QuotaLedger::merge(WorkloadEntry& job, WorkloadEntry& slice, api::Admission total) {
  require(job.keeps_quota() && slice.keeps_quota(), "both slices hold quota when they are merged");
  require(is_covered(total, {&job.reservation_->admission, &slice.reservation_->admission}), "a merge makes no quota");
  leave_engine(slice);
  slice.set(&Seldom::increment, nullptr);
  replace_admission(job, std::move(total));
}

void QuotaLedger::supersede(WorkloadEntry& entry) { entry.is_superseded_ = true; }

void QuotaLedger::swap_workloads(WorkloadEntry& one, WorkloadEntry& other) {
  context_.workloads.swap_workloads(one, other);
  for (WorkloadEntry* entry : {&one, &other}) {
    entry->told_generation_ = 0;
    context_.throttle.cancel(*entry);
  }
}

void QuotaLedger::evict(WorkloadEntry& entry, Eviction eviction) {
  if (!entry.keeps_quota()) return;
  if (!eviction.is_quiet) {
    context_.reporter.log(entry.role() == Role::for_hub && !entry.is_occupying_ ? Severity::debug : Severity::info,
                          "evicting", entry, {{"reason", eviction.why.reason}, {"detail", eviction.why.message}});
  }
  entry.reservation_->eviction = std::move(eviction);
  begin_leaving(entry);
  context_.work.mark(entry);
}

void QuotaLedger::begin_leaving(WorkloadEntry& entry) {
  entry.reservation_->leaving_since = context_.now;
  context_.engine.mark_evicting(*entry.id_);
}

void QuotaLedger::note_deactivated(WorkloadEntry& entry) {
  if (entry.is_evicting()) entry.reservation_->eviction->deactivates = false;
}

void QuotaLedger::finish(WorkloadEntry& entry, Reason why, std::optional<Time> ended_at) {
  if (entry.ending_) return;
  entry.ending_ = std::make_unique<Reason>(std::move(why));
  entry.waiting_since_ = context_.now;  // For its job to show the ending.
  context_.throttle.cancel(entry);
  if (entry.reservation_) begin_leaving(entry);
  if (ended_at) note_late_end(entry, *ended_at);
  context_.work.mark(entry);
}

void QuotaLedger::note_late_end(WorkloadEntry& entry, Time ended_at) {
  if (entry.reservation_ && ended_at < context_.now)
    entry.reservation_->ended_at = std::max(ended_at, entry.reservation_->admitted_at.value_or(ended_at));
}

bool QuotaLedger::release_if_vacated(const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (entry.is_occupying_) return false;
  // A finished job stays finished whatever becomes of this process, so its quota need not wait for a write.
  if (entry.ending_ && entry.id_) {
    leave_engine(entry);
    return false;
  }
  if (entry.is_evicting() &&
      (snapshot.object == nullptr || (!context_.cache.is_busy(entry.key()) && snapshot.shows_vacated()))) {
    give_back(entry);
    context_.engine.release(*entry.id_);
    entry.set(&Seldom::unhealthy_nodes, {});
    entry.told_generation_ = 0;  // An eviction may have moved it to the back of its queue.
    entry.waiting_since_ = context_.now;
    context_.work.mark(entry);
  }
  return !entry.reservation_;
}

void QuotaLedger::evict_unless_it_fits(WorkloadEntry& entry) {
  // Only quota is asked about, as reclaimable pods keep their places on the nodes.
  api::Admission quota = entry.reservation_->admission;
  for (api::PodSetAssignment& assignment : quota.pod_set_assignments) assignment.topology_assignment = {};
  // The engine always finds room for what a workload is charged already, so the charge is lifted for the question.
  context_.engine.release(*entry.id_);
  const bool fits = context_.engine.has_room(*entry.id_, quota);
  charge(entry);
  if (!fits) evict(entry, {.why = {"QuotaNeededAgain", "It runs pods again whose quota has since gone to other jobs"}});
}

void QuotaLedger::give_back(WorkloadEntry& entry) {
  require(!entry.reservation_ || !entry.is_occupying_, "quota goes back only when its pods are gone");
  entry.reservation_ = nullptr;
  unready_.erase(&entry);
}

void QuotaLedger::enter_engine(WorkloadEntry& entry, const api::Workload& workload) {
  api::Workload told{.metadata = {.name = workload.metadata.name, .namespace_ = workload.metadata.namespace_},
                     .spec = workload.spec,
                     .status = {.reclaimable_pods = entry.reclaimable()}};
  told.metadata.creation_timestamp = queued_at(context_.configuration, workload);
  if (entry.increment()) {
    told.spec.pod_sets = with_counts(std::move(told.spec.pod_sets), *entry.increment());
    std::erase_if(told.spec.pod_sets, [](const api::PodSet& pod_set) { return pod_set.count == 0; });
  }
  const Result<> adjusted = context_.catalog.pod_defaults().adjust(entry.key().namespace_, told.spec.pod_sets);
  entry.set(&Seldom::why_invalid,
            adjusted ? nullptr : std::make_unique<Reason>(ReasonCode::inadmissible, adjusted.error().message));
  context_.summaries.note_requests(entry, told.spec.pod_sets);
  told.spec.priority = entry.told_priority_ = entry.priority_with(workload);
  entry.told_generation_ = std::max<std::int64_t>(1, workload.metadata.generation);
  const bool needs_pods_again = std::exchange(entry.needs_pods_again_, false);
  if (entry.id_) {
    context_.engine.update(*entry.id_, told);
    if (needs_pods_again && entry.keeps_quota()) evict_unless_it_fits(entry);
    return;
  }
  entry.told_held_back_ = true;
  entry.id_ = context_.engine.add(told, {.is_held_back = true});
  const std::size_t index = std::to_underlying(*entry.id_);
  if (index >= by_id_.size()) by_id_.resize(index + 1);
  by_id_[index] = &entry;
}

void QuotaLedger::leave_engine(WorkloadEntry& entry) {
  if (!entry.id_) return;
  give_back(entry);
  context_.engine.remove(*entry.id_);
  by_id_[std::to_underlying(*entry.id_)] = nullptr;
  entry.id_.reset();
}

}  // namespace berth::control
