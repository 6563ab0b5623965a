#include "hub/federation/negotiator.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/admission/model/calendar.h"
#include "common/control/lifecycle/chain_standing.h"
#include "common/control/lifecycle/setbacks.h"
#include "common/control/model/queueing.h"
#include "common/control/model/run_times.h"
#include "common/jobs/fields.h"
#include "hub/federation/booking.h"
#include "hub/federation/carried_objects.h"
#include "hub/federation/hourly_prices.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using protocol::Verdict;

/// How long a cluster has to preempt before another is tried.
constexpr Duration grant_time = 5min;
/// How long a worker that has quota but no nodes for the job waits for one that has both.
constexpr Duration nodes_patience = 1s;
/// How long a job waits for room on its own quota before it borrows. Room that has just been left takes a moment to
/// show.
constexpr Duration own_quota_patience = 3s;
constexpr Duration futility_time = 1min;
/// Offers change a worker's openings, which may call the job back at once. So it gives way only this often.
constexpr Duration giving_way_interval = 1s;
/// How long a job waits for room elsewhere before it may go back to where it has failed.
constexpr Duration shunning_time = 1min;
constexpr Duration probe_interval = 5s;
constexpr std::size_t most_clusters_compared = 16;
constexpr std::size_t most_clusters_shown = 8;
constexpr std::size_t most_choices_kept = 2048;

/// The offer with that verdict that was answered first.
const Offered* first_to_say(const Negotiation& negotiation, std::initializer_list<Verdict> verdicts) {
  const Offered* first = nullptr;
  for (const auto& [name, offered] : negotiation.offers) {
    const bool matches = std::ranges::any_of(verdicts, [&](Verdict verdict) { return offered.says(verdict); });
    if (matches && (first == nullptr || offered.answer_number < first->answer_number)) first = &offered;
  }
  return first;
}

bool selects_nodes(const api::PodSet& pod_set) {
  return !pod_set.template_.spec.node_selector.empty() || pod_set.template_.spec.affinity.node_affinity.required;
}

Rank best_rank_among(std::span<Worker* const> workers, const Preferences& preferences) {
  std::optional<Rank> best;
  for (const Worker* worker : workers)
    best = std::min(best.value_or(preferences.rank_of(*worker)), preferences.rank_of(*worker));
  return best.value_or(Rank{});
}

std::string answer_text(const Worker& worker, const Offered* offered) {
  if (!worker.is_connected()) return "not connected";
  const protocol::Answer* answer = offered != nullptr ? offered->latest_answer() : nullptr;
  if (answer == nullptr) return "has not answered yet";
  const std::string& reason = answer->reason;
  switch (answer->verdict) {
    case Verdict::admitted:
      return "has room";
    case Verdict::reserved:
      return "has reserved quota; " + reason;
    case Verdict::needs_preemption:
      return "would have to preempt; " + reason;
    case Verdict::never:
      return "cannot run it: " + reason;
    case Verdict::waiting:
      break;
  }
  return answer->holds_grant || offered->room.hold == admission::HoldKind::against_all ? "is preempting to make room"
                                                                                       : reason;
}

std::string answers_text(const Negotiation& negotiation) {
  std::string text = negotiation.exclusion;
  const std::size_t shown = std::min(negotiation.nominated.size(), most_clusters_shown);
  for (const Worker* worker : std::span(negotiation.nominated).first(shown)) {
    const auto it = negotiation.offers.find(worker->name);
    text += fmt::format("{}{}: {}", text.empty() ? "" : ". ", worker->name,
                        answer_text(*worker, it == negotiation.offers.end() ? nullptr : &it->second));
  }
  if (shown < negotiation.nominated.size())
    text += fmt::format(". And {} more clusters", negotiation.nominated.size() - shown);
  return text;
}

bool is_closed_to(const Worker& worker, const admission::Timing& timing, Time now) {
  if (!worker.closure) return false;
  const Time soon = now + admission::start_lag;
  return timing.yields ? soon >= worker.closure->from
                       : timing.limit == Duration{} || soon + timing.limit > worker.closure->from;
}

void reconsider_borrowing(control::ClusterModel& model, const Round& round) {
  Negotiation& negotiation = round.negotiation;
  Time due = negotiation.offers.empty() ? model.now : never;
  for (const auto& [name, offered] : negotiation.offers) due = std::min(due, offered.sent_at + own_quota_patience);
  const bool is_hopeless =
      std::ranges::all_of(negotiation.offers, [](const auto& pair) { return pair.second.is_of_no_use(); });
  if (!is_hopeless && model.now < due) return model.work.wake(round.entry, due);
  negotiation.may_borrow = round.has_all_answers(model) && first_to_say(negotiation, {Verdict::admitted}) == nullptr;
  if (negotiation.may_borrow) model.work.mark(round.entry);
}

}  // namespace

Negotiator::Negotiator(control::ClusterModel& model, Workers& workers, const Registry& registry,
                       const billing::Prices& prices, Clearances::FindJob find_job)
    : model_(model),
      workers_(workers),
      registry_(registry),
      prices_(prices),
      dispatcher_(model.configuration),
      clearances_(model, std::move(find_job)),
      hold_lines_(model),
      plan_searches_(model),
      waits_for_admitted_(is_enabled(model.configuration, "MultiKueueWaitForWorkloadAdmitted")) {}

void Negotiator::receive(Dispatch& dispatch, const Worker& worker, protocol::Answer answer) {
  const auto it = dispatch.negotiation.offers.find(worker.name);
  // An answer can cross the withdrawal or the replacement of its offer.
  if (it == dispatch.negotiation.offers.end() || it->second.link != worker.link ||
      it->second.revision != answer.revision)
    return;
  Offered& offered = it->second;
  if (!offered.says(answer.verdict)) offered.answer_number = ++last_answer_;
  offered.answer = std::move(answer);
  model_.work.mark(*dispatch.entry);
}

void Negotiator::break_off(Dispatch& dispatch) {
  hold_lines_.leave(dispatch);
  for (const auto& [name, offered] : dispatch.negotiation.offers) {
    if (offered.link == offered.worker->link)
      workers_.send(*offered.worker, protocol::Withdraw{dispatch.record.job.uid});
  }
  dispatch.negotiation = {};
  // A grant stays on record until it expires, as nothing confirms a withdrawal. A new offer can end it sooner.
  if (dispatch.record.phase != AttemptPhase::idle || dispatch.entry->ending()) dispatch.record.grant.reset();
  expire_grant(dispatch);
}

const Negotiator::Choice& Negotiator::choice_for(const api::ClusterQueue& queue, const Dispatch& dispatch,
                                                 const Json& job) {
  if (choices_.size() >= most_choices_kept) forget_choices();
  const std::vector<Worker*>& members = registry_.workers_of(queue);
  const std::string only = control::required_cluster(model_, *dispatch.entry);
  const auto [it, is_new] = choices_.try_emplace({&members, jobs::annotation(job, required_clusters_annotation),
                                                  jobs::annotation(job, preferred_clusters_annotation), only});
  Choice& choice = it->second;
  if (!is_new || members.empty()) return choice;
  Result<Preferences> given = Preferences::of(job);
  if (!given) return choice = {.exclusion = given.error().message};
  given->keep_to(only);
  choice.preferences = *given;
  for (Worker* worker : members) {
    if (!given->allow(*worker)) continue;
    choice.best_rank =
        choice.allowed.empty() ? given->rank_of(*worker) : std::min(choice.best_rank, given->rank_of(*worker));
    choice.allowed.push_back(worker);
  }
  if (!choice.allowed.empty()) return choice;
  choice.exclusion = std::ranges::any_of(members, [&](const Worker* one) { return given->is_required(*one); })
                         ? "Every cluster that it may use is cordoned"
                     : !only.empty()
                         ? fmt::format("It must run on {}, which its queue or its annotations rule out", only)
                         : fmt::format("No cluster matches its annotation {}", required_clusters_annotation);
  return choice;
}

std::optional<Winner> Negotiator::negotiate(Dispatch& dispatch, control::WorkloadSnapshot& snapshot) {
  control::WorkloadEntry& entry = snapshot.entry;
  Negotiation& negotiation = dispatch.negotiation;
  std::erase_if(negotiation.offers, [](const auto& pair) { return pair.second.link != pair.second.worker->link; });
  const api::ClusterQueue* queue =
      entry.keeps_quota() ? model_.catalog.cluster_queue(entry.reservation()->admission.cluster_queue)
                          : model_.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
  const admission::State state = entry.id() ? model_.ledger.engine().state(*entry.id()) : admission::State::waiting;
  const bool is_asking = state == admission::State::asking || state == admission::State::preempting;
  std::optional<admission::PlannedHold> plan = entry.id() ? model_.ledger.engine().plan_of(*entry.id()) : std::nullopt;
  if (plan && (queue == nullptr || dispatcher_.is_external() || !model_.catalog.own_checks(*queue, nullptr).empty())) {
    // No worker may be asked yet, so only its quota is planned.
    model_.ledger.settle_plan(entry, admission::Settlement{.is_clear = true});
    plan.reset();
  }
  static const Json no_job;
  const Json& job = snapshot.job != nullptr ? snapshot.job->json() : no_job;
  if (queue != nullptr && queue->spec.backfill) bar_places(dispatch, *queue, job);
  const bool is_wanted = negotiation.is_refused_by_all || is_asking || plan ||
                         (negotiation.clearance && negotiation.clearance->has_evicted) ||
                         (entry.keeps_quota() && snapshot.has_passed_checks(model_.catalog));
  if (!is_wanted || queue == nullptr || !snapshot.workload || !snapshot.workload->spec.active ||
      entry.is_out_of_sync()) {
    break_off(dispatch);
    return std::nullopt;
  }

  const Choice& choice = choice_for(*queue, dispatch, job);
  negotiation.exclusion = choice.exclusion;
  // Most jobs are in their first attempt, and share the choice as it is.
  const bool has_past = dispatch.record.attempt.number > 0;
  const Detour detour = has_past ? choose_detour(dispatch, snapshot, choice.allowed) : Detour{};
  std::span<Worker* const> allowed = has_past ? detour.workers : choice.allowed;
  const admission::Timing timing = offered_timing(model_, snapshot);
  std::vector<Worker*> open;
  // An agent that has no calendar would take the job.
  if (const auto is_shut = [&](const Worker* one) { return !one->skew && is_closed_to(*one, timing, model_.now); };
      std::ranges::any_of(allowed, is_shut)) {
    std::ranges::remove_copy_if(allowed, std::back_inserter(open), is_shut);
    allowed = open;
  }
  std::optional<Preferences> own;
  for (const auto& [cluster, names] : dispatch.record.volumes)
    (own ? *own : own.emplace(choice.preferences)).add_home(cluster);
  for (const api::Setback& setback : snapshot.workload->status.setbacks) {
    if (!control::is_against_place(setback))
      (own ? *own : own.emplace(choice.preferences)).add_failure(setback.cluster);
  }
  const bool wants_cheapest = jobs::annotation(job, cheapest_annotation) == "true";
  if (wants_cheapest)
    (own ? *own : own.emplace(choice.preferences))
        .set_prices(hourly_prices(negotiation, snapshot, allowed, prices_, model_.now));
  const Preferences& preferences = own ? *own : choice.preferences;
  const Rank best_rank = has_past || wants_cheapest ? best_rank_among(allowed, preferences) : choice.best_rank;
  if (negotiation.preempts_for != nullptr && std::ranges::count(allowed, negotiation.preempts_for) == 0)
    negotiation.preempts_for = nullptr;

  const Round round{dispatch,
                    negotiation,
                    entry,
                    *snapshot.workload,
                    *queue,
                    allowed,
                    entry.keeps_quota() ? &entry.reservation()->admission : nullptr,
                    preferences,
                    best_rank,
                    needs_of(model_, snapshot),
                    detour,
                    timing,
                    std::move(plan)};
  expire_grant(dispatch);
  if (round.reservation == nullptr) hold_lines_.leave(dispatch);
  const bool has_whole_quota = hold_lines_.has_whole_quota(round);
  set_terms(round);
  if (round.reservation != nullptr && has_whole_quota) {
    negotiation.preempts_for = nullptr;
    if (std::optional<Winner> winner = find_winner(round)) return winner;
    if (Worker* refuge = std::exchange(dispatch.refuge, nullptr); refuge != nullptr && negotiation.nominated.empty()) {
      negotiation.nominated = {refuge};
      negotiation.widened_at = model_.now;
    }
    if (const std::string place = model_.ledger.engine().opening_of(*entry.id()); !place.empty()) {
      Worker* there = &workers_.at(ClusterName(place));
      if (preferences.rank_of(*there) == best_rank && std::ranges::count(negotiation.nominated, there) == 0) {
        negotiation.nominated.push_back(there);
        negotiation.widened_at = model_.now;
      }
    }
  }
  if (is_asking) model_.work.recheck(entry, model_.now + recheck_interval);
  const std::vector<Worker*> for_plan = plan_searches_.nominate(round);
  if (round.plan && round.reservation == nullptr && !is_asking && !negotiation.clearance &&
      !negotiation.is_refused_by_all) {
    negotiation.nominated.clear();
  } else {
    nominate(round, is_asking, has_whole_quota);
  }
  for (Worker* worker : for_plan) {
    if (std::ranges::count(negotiation.nominated, worker) == 0) negotiation.nominated.push_back(worker);
  }
  offer_to(round, negotiation.nominated);
  plan_searches_.follow(round);

  if (negotiation.shuns_borrowing) {
    reconsider_borrowing(model_, round);
    return std::nullopt;
  }
  if (!negotiation.clearance && has_whole_quota) detour.is_shunning ? reconsider_detour(round) : judge_refusals(round);
  make_room(round, is_asking);
  for (auto& [name, offered] : negotiation.offers) {
    if (offered.room == offered.sent_room || offered.has_grant) continue;
    std::optional<protocol::Answer> shown = offered.answer ? offered.answer : offered.earlier_answer;
    send_offer(round, offered, false);
    offered.earlier_answer = std::move(shown);
  }
  return std::nullopt;
}

void Negotiator::nominate(const Round& round, bool is_asking, bool has_whole_quota) {
  Negotiation& negotiation = round.negotiation;
  if (!has_whole_quota && std::ranges::count(round.workers, negotiation.hold->worker) > 0) {
    negotiation.nominated = {negotiation.hold->worker};
  } else if (negotiation.preempts_for != nullptr) {
    negotiation.nominated = {negotiation.preempts_for};
  } else if (const Offered* first = first_to_say(negotiation, {Verdict::reserved});
             first != nullptr && !waits_for_admitted_ && round.preferences.allow(*first->worker)) {
    negotiation.nominated = {first->worker};
  } else if (const auto due = dispatcher_.nominate(negotiation, round.wish(), round.workers,
                                                   round.workload.status.nominated_cluster_names, model_.now)) {
    model_.work.wake(round.entry, *due);
  }
  // Nothing may be sent to a worker before the queue's other checks have passed, or an outside dispatcher has spoken.
  if (is_asking && (dispatcher_.is_external() || !model_.catalog.own_checks(round.queue, nullptr).empty()))
    negotiation.nominated.clear();
}

void Negotiator::make_room(const Round& round, bool is_asking) {
  Negotiation& negotiation = round.negotiation;
  if (negotiation.clearance) return clearances_.follow(round);
  if (is_asking) {
    if (negotiation.preempts_for == nullptr && Clearances::decides_own_preemption(round)) {
      clearances_.search(round);
    } else {
      negotiation.lacks_clearance = false;
      decide_own_preemption(round);
    }
    return;
  }
  if (round.reservation == nullptr || !round.entry.keeps_quota()) return;
  // A worker whose own policies let the job preempt goes first.
  if (round.dispatch.record.grant || first_to_say(negotiation, {Verdict::needs_preemption}) != nullptr) {
    hold_lines_.leave(round.dispatch);
    if (round.entry.keeps_quota()) decide_grant(round);
    return;
  }
  if (round.queue.spec.backfill && give_way(round)) return;
  // One that has waited before a restart must have its hold back before any other job is answered.
  const bool has_waited = model_.now >= round.entry.reservation()->reserved_at + recheck_interval;
  if (negotiation.hold || has_waited || round.has_all_answers(model_)) hold_lines_.keep(round);
  if (round.entry.keeps_quota()) clearances_.search(round);
  if (negotiation.clearance) hold_lines_.leave(round.dispatch);
}

bool Negotiator::give_way(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  if (!round.has_all_answers(model_)) return true;
  std::vector<std::string> full;
  std::vector<std::string> futile;
  for (const auto& [name, offered] : negotiation.offers) {
    const bool lacks_room = offered.says(Verdict::waiting) && offered.answer->may_hold && offered.worker->skew;
    if (lacks_room || offered.is_of_no_use()) (offered.says(Verdict::never) ? futile : full).push_back(name);
  }
  // A worker that cannot say when it has room must keep the offer.
  if (full.empty() || full.size() + futile.size() < negotiation.offers.size() ||
      (round.plan && round.plan->place.empty() && negotiation.plan && !negotiation.plan->is_comparing)) {
    model_.ledger.refuse(round.entry, {});
    return negotiation.plan && negotiation.plan->worker != nullptr;
  }
  hold_lines_.leave(round.dispatch);
  if (!round.entry.keeps_quota()) return true;
  clearances_.search(round);
  const auto is_unsent = [](const auto& pair) { return pair.second.room.survey != pair.second.sent_room.survey; };
  if (negotiation.clearance || std::ranges::any_of(negotiation.offers, is_unsent)) return true;
  Dispatch& dispatch = round.dispatch;
  if (model_.now < dispatch.gives_way_from) {
    model_.work.wake(round.entry, dispatch.gives_way_from);
    return true;
  }
  dispatch.gives_way_from = model_.now + giving_way_interval;
  // The way round an earlier failure leaves out workers too.
  if (const std::string taken = model_.ledger.engine().opening_of(*round.entry.id());
      !taken.empty() && !negotiation.offers.contains(ClusterName(taken)))
    futile.push_back(taken);
  if (!futile.empty()) dispatch.futile_until = model_.now + futility_time;
  std::ranges::move(futile, std::back_inserter(round.dispatch.futile_places));
  model_.ledger.refuse(round.entry, full);
  model_.ledger.evict(round.entry, {.is_quiet = true});
  return true;
}

void Negotiator::bar_places(Dispatch& dispatch, const api::ClusterQueue& queue, const Json& job) {
  dispatch.barred_places.clear();
  if (jobs::annotation(job, required_clusters_annotation).empty() &&
      control::required_cluster(model_, *dispatch.entry).empty())
    return;
  const std::vector<Worker*>& allowed = choice_for(queue, dispatch, job).allowed;
  for (const Worker* worker : registry_.workers_of(queue)) {
    if (std::ranges::count(allowed, worker) == 0) dispatch.barred_places.push_back(worker->name);
  }
}

Detour Negotiator::choose_detour(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot,
                                 std::span<Worker* const> allowed) {
  for (;; ++dispatch.negotiation.forgiven) {
    Detour detour = find_detour(dispatch, snapshot, allowed, dispatch.negotiation.forgiven);
    if (!detour.is_shunning || std::ranges::any_of(detour.workers, &Worker::is_connected)) return detour;
  }
}

void Negotiator::reconsider_detour(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  const Time deadline =
      negotiation.shunning_since.emplace(negotiation.shunning_since.value_or(model_.now)) + shunning_time;
  const bool is_hopeless =
      std::ssize(negotiation.offers) == std::ranges::count_if(round.workers, &Worker::is_connected) &&
      std::ranges::all_of(negotiation.offers, [](const auto& pair) { return pair.second.is_of_no_use(); });
  if (!is_hopeless && model_.now < deadline) return model_.work.wake(round.entry, deadline);
  negotiation.forgiven += is_hopeless ? 1 : api::most_setbacks;
  model_.work.mark(round.entry);
}

std::vector<Worker*> Negotiator::untried_workers(const Dispatch& dispatch, const control::WorkloadSnapshot& snapshot) {
  const api::ClusterQueue* queue = model_.catalog.cluster_queue(snapshot.entry.reservation()->admission.cluster_queue);
  if (queue == nullptr || snapshot.job == nullptr || !snapshot.workload) return {};
  const Detour detour = find_detour(dispatch, snapshot, choice_for(*queue, dispatch, snapshot.job->json()).allowed, 0);
  std::vector<Worker*> untried;
  std::ranges::copy_if(detour.workers, std::back_inserter(untried), [&](const Worker* worker) {
    return worker->is_connected() && worker->name != dispatch.record.cluster &&
           !detour.shunned_flavors.contains(worker);
  });
  return untried;
}

bool Negotiator::has_untried_clusters(const Dispatch& dispatch, const control::WorkloadSnapshot& snapshot) {
  return !untried_workers(dispatch, snapshot).empty();
}

bool Negotiator::finds_room_elsewhere(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot) {
  control::WorkloadEntry& entry = snapshot.entry;
  Negotiation& negotiation = dispatch.negotiation;
  const api::Admission& reservation = entry.reservation()->admission;
  const api::ClusterQueue* queue = model_.catalog.cluster_queue(reservation.cluster_queue);
  if (queue == nullptr || snapshot.job == nullptr || !dispatch.record.worker_admission) return false;
  std::erase_if(negotiation.offers, [](const auto& pair) { return pair.second.link != pair.second.worker->link; });
  const Detour detour{.workers = untried_workers(dispatch, snapshot)};
  const Preferences any;
  const Round round{dispatch,
                    negotiation,
                    entry,
                    *snapshot.workload,
                    *queue,
                    detour.workers,
                    &reservation,
                    any,
                    best_rank_among(detour.workers, any),
                    needs_of(model_, snapshot),
                    detour,
                    offered_timing(model_, snapshot)};
  set_terms(round);
  if (const std::optional<Winner> winner = find_winner(round)) {
    dispatch.refuge = winner->worker;
    return true;
  }
  const auto due = dispatcher_.nominate(negotiation, round.wish(), round.workers, {}, model_.now);
  model_.work.wake(entry, std::min(due.value_or(never), model_.now + probe_interval));
  offer_to(round, negotiation.nominated);

  // Its own worker cannot be asked while it has the copy, so that worker's figures must do. They say nothing of
  // selectors.
  if (entry.reservation()->trouble()->code() == ReasonCode::pods_refused ||
      std::ranges::any_of(snapshot.workload->spec.pod_sets, selects_nodes))
    return false;
  const Worker& own = workers_.at(dispatch.record.cluster);
  std::vector<std::string> failed = control::flavors_of(*dispatch.record.worker_admission);
  for (const api::Setback& setback : snapshot.workload->status.setbacks) {
    if (setback.cluster == own.name) std::ranges::copy(setback.flavors, std::back_inserter(failed));
  }
  Negotiation terms{.demand = negotiation.demand,
                    .excluded_flavors = replaceable_flavors(own, {entry.key().namespace_, entry.queue_name()}, failed)};
  if (terms.excluded_flavors.empty()) return false;
  std::ranges::copy(negotiation.excluded_flavors, std::back_inserter(terms.excluded_flavors));
  return fit_of(own, {entry.key().namespace_, terms, any}).grade <= Fit::Grade::free;
}

void Negotiator::set_terms(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  protocol::Demand demand = demand_of(round.workload, round.reservation);
  demand.priority = round.entry.priority_with(round.workload);
  if (const std::string& queue = round.queue.metadata.name;
      round.queue.spec.per_user.fair_order && !negotiation.fair_turn) {
    negotiation.fair_turn = fair_turns_.take(
        queue, round.entry.summary().user.str(), demand.queued_at,
        [&](const std::string& user) { return model_.ledger.engine().pending_of(queue, control::user_key(user)) > 0; });
  }
  if (negotiation.fair_turn) demand.queued_at = *negotiation.fair_turn;
  demand.needs = round.needs;
  demand.timing = round.timing;
  demand.timing.is_entitled = !round.timing.team.empty() && !round.queue.spec.cohort_name.empty() &&
                              round.reservation != nullptr &&
                              model_.ledger.engine().is_within_nominal(*round.entry.id(), *round.reservation);
  std::vector<std::string> excluded;
  if (round.reservation != nullptr) {
    excluded = flavors_without_room(model_.ledger.engine(), *round.entry.id(), round.queue, *round.reservation);
    std::ranges::copy_if(negotiation.unbookable_flavors, std::back_inserter(excluded),
                         [&](const std::string& flavor) { return std::ranges::count(excluded, flavor) == 0; });
    const std::size_t known = excluded.size();
    if (!negotiation.may_borrow && !negotiation.clearance)
      std::ranges::move(
          needlessly_borrowed_flavors(model_.ledger.engine(), *round.entry.id(), round.queue, *round.reservation),
          std::back_inserter(excluded));
    negotiation.shuns_borrowing = excluded.size() > known;
    if (!excluded.empty()) model_.work.recheck(round.entry, model_.now + recheck_interval);
  } else {
    negotiation.shuns_borrowing = false;
    excluded =
        round.plan && negotiation.closed_flavors.empty() ? round.plan->closed_flavors : negotiation.closed_flavors;
  }
  // The room is made on one flavor, which has no global quota to spare until the victims are gone.
  if (negotiation.clearance && negotiation.clearance->has_evicted) excluded = negotiation.clearance->other_flavors;
  if (demand == negotiation.demand && excluded == negotiation.excluded_flavors) return;
  negotiation.demand = std::move(demand);
  negotiation.excluded_flavors = std::move(excluded);
  for (auto& [name, offered] : negotiation.offers) send_offer(round, offered, false);
}

const Offered* Negotiator::best_admitted(const Round& round) {
  const auto order_of = [&](const Offered& offered) {
    return std::tuple(offered.answer->lacks_nodes, round.preferences.rank_of(*offered.worker), offered.answer_number);
  };
  const Offered* best = nullptr;
  for (const auto& [name, offered] : round.negotiation.offers) {
    if (offered.says(Verdict::admitted) && (best == nullptr || order_of(offered) < order_of(*best))) best = &offered;
  }
  if (best == nullptr) return nullptr;
  const auto has_answered = [&](const Worker* worker) {
    const Offered* offered = round.offer_to(*worker);
    return !worker->is_connected() || (offered != nullptr && offered->answer && !offered->answer->is_preparing);
  };
  if (best->answer->lacks_nodes && model_.now < best->sent_at + nodes_patience &&
      !std::ranges::all_of(round.workers, has_answered)) {
    model_.work.wake(round.entry, best->sent_at + nodes_patience);
    return nullptr;
  }
  const Rank best_rank = round.preferences.rank_of(*best->worker);
  for (const auto& [name, offered] : round.negotiation.offers) {
    // One that is setting itself up for the job has not really answered.
    const bool is_open = !offered.answer || offered.answer->is_preparing;
    if (!is_open || round.preferences.rank_of(*offered.worker) >= best_rank ||
        model_.now >= offered.sent_at + answer_time)
      continue;
    model_.work.wake(round.entry, offered.sent_at + answer_time);
    return nullptr;
  }
  return best;
}

std::optional<Winner> Negotiator::find_winner(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  while (const Offered* first = best_admitted(round)) {
    Offered& offered = negotiation.offers.at(first->worker->name);
    const api::Admission taken = offered.answer->admission.value_or(api::Admission{});
    const bool is_member =
        std::ranges::find(round.workers, offered.worker) != round.workers.end() &&
        (!dispatcher_.is_external() ||
         std::ranges::count(round.workload.status.nominated_cluster_names, offered.worker->name) > 0);
    Result<api::Admission> booking = is_member ? booking_for(round.queue, round.workload, round.reservation, taken)
                                               : fail("it is no longer nominated");
    if (!booking) {
      offered.answer = {.verdict = Verdict::never, .reason = booking.error().message};
    } else if (model_.ledger.engine().has_room(*round.entry.id(), *booking)) {
      return Winner{offered.worker, taken, std::move(*booking)};
    } else {
      // Each flavor had room on its own, but not this mix of them.
      const auto& reserved = round.reservation->pod_set_assignments;
      for (std::size_t i = 0; i < std::min(booking->pod_set_assignments.size(), reserved.size()); ++i) {
        for (const auto& [resource, flavor] : booking->pod_set_assignments[i].flavors) {
          if (flavor != api::value_of(reserved[i].flavors, resource)) negotiation.unbookable_flavors.insert(flavor);
        }
      }
      offered.answer = {.verdict = Verdict::waiting,
                        .reason = "the global queue has no room on the flavors that it chose"};
      set_terms(round);
    }
  }
  return std::nullopt;
}

void Negotiator::offer_to(const Round& round, std::span<Worker* const> workers) {
  std::map<ClusterName, Offered>& offers = round.negotiation.offers;
  const std::set<const Worker*> wanted(workers.begin(), workers.end());
  std::erase_if(offers, [&](const auto& pair) {
    if (wanted.contains(pair.second.worker)) return false;
    workers_.send(*pair.second.worker, protocol::Withdraw{round.dispatch.record.job.uid});
    return true;
  });
  for (Worker* worker : workers) {
    const auto known = offers.find(worker->name);
    const bool is_current = known != offers.end() && known->second.shunned_flavors == round.shunned_flavors_of(*worker);
    if (!worker->is_connected() || is_current) continue;
    Offered& offered = offers[worker->name] = {.worker = worker, .link = worker->link};
    PlanSearches::set_terms(round, *worker, offered.room);
    send_offer(round, offered, false);
  }
}

void Negotiator::send_offer(const Round& round, Offered& offered, bool has_grant) {
  offered = {.worker = offered.worker,
             .link = offered.link,
             .revision = ++last_revision_,
             .has_grant = has_grant,
             .shunned_flavors = round.shunned_flavors_of(*offered.worker),
             .sent_at = model_.now,
             .sent_room = offered.room,
             .room = offered.room};
  protocol::Offer offer{round.dispatch.record.job,
                        offered.revision,
                        round.negotiation.demand,
                        round.negotiation.excluded_flavors,
                        has_grant ? grant_time : Duration{},
                        offered.room.survey,
                        offered.room.hold,
                        offered.room.plan,
                        offered.room.asks_start};
  offer.demand.avoided_nodes = control::failed_nodes(round.workload.status.setbacks, offered.worker->name);
  std::ranges::copy(offered.shunned_flavors, std::back_inserter(offer.excluded_flavors));
  workers_.send(*offered.worker, std::move(offer));
}

void Negotiator::judge_refusals(const Round& round) {
  Negotiation& negotiation = round.negotiation;

  const auto says_never = [](const auto& pair) { return pair.second.says(Verdict::never); };
  if (negotiation.is_refused_by_all) {
    if (std::ranges::all_of(negotiation.offers,
                            [&](const auto& pair) { return !pair.second.answer || says_never(pair); }))
      return;
    break_off(round.dispatch);
    return;
  }
  const auto is_of_no_use = [](const auto& pair) { return pair.second.is_of_no_use(); };
  if (!std::ranges::all_of(negotiation.offers, is_of_no_use)) return;
  const auto connected = static_cast<std::size_t>(std::ranges::count_if(round.workers, &Worker::is_connected));
  if ((connected == 0 && negotiation.exclusion.empty()) || negotiation.offers.size() != connected) return;
  if (std::ranges::all_of(negotiation.offers, says_never)) {
    if (round.detour.is_sparing_work && connected == round.workers.size()) {
      negotiation.may_redo_work = true;
      return model_.work.mark(round.entry);
    }
    negotiation.is_refused_by_all = true;
    negotiation.preempts_for = nullptr;
  } else if (round.reservation != nullptr) {
    // It must wait its turn for a flavor that it can use. Holding this one, it would watch others take that.
    std::ranges::move(reserved_alternatives_to(negotiation.excluded_flavors, round.queue, *round.reservation),
                      std::back_inserter(round.dispatch.futile_flavors));
    round.dispatch.futile_until = model_.now + futility_time;
  }
  model_.ledger.evict(round.entry, {.is_quiet = true});
}

void Negotiator::decide_own_preemption(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  const bool goes_by_capacity = negotiation.nominated.empty();
  const auto is_able = [&](const Worker* worker) {
    if (goes_by_capacity) return fit_of(*worker, round.wish()).grade != Fit::Grade::unknown;
    const auto it = negotiation.offers.find(worker->name);
    return it != negotiation.offers.end() && it->second.answer && !it->second.says(Verdict::never);
  };
  if (Worker* chosen = negotiation.preempts_for) {
    const auto it = negotiation.offers.find(chosen->name);
    if (!chosen->is_connected() || (it != negotiation.offers.end() && it->second.says(Verdict::never))) {
      negotiation.preempts_for = nullptr;
      model_.work.mark(round.entry);
    }
    return;
  }
  if (const Offered* with_room = first_to_say(negotiation, {Verdict::admitted, Verdict::reserved})) {
    negotiation.preempts_for = with_room->worker;
  } else if (round.has_all_answers(model_)) {
    std::vector<Worker*> able;
    std::ranges::copy_if(round.workers, std::back_inserter(able), is_able);
    negotiation.preempts_for = cluster_to_make_room_on(round, able);
    // Nobody can be asked yet, and none has reported a queue large enough: it must not keep others waiting.
    negotiation.is_too_large = goes_by_capacity && able.empty();
  }
  if (negotiation.preempts_for != nullptr) model_.work.mark(round.entry);
}

Worker* Negotiator::cluster_to_make_room_on(const Round& round, std::span<Worker* const> able) {
  Worker* best = nullptr;
  std::int64_t most_freed = -1;
  for (Worker* worker : able.first(std::min(able.size(), most_clusters_compared))) {
    std::int64_t freed = 0;
    for (const admission::Victim& victim : model_.ledger.engine().victims(*round.entry.id(), worker->name)) {
      if (*model_.ledger.entry_of(victim.workload).hints().place == worker->name) freed += victim.pods;
    }
    if (freed > most_freed) {
      best = worker;
      most_freed = freed;
    }
  }
  return best;
}

void Negotiator::expire_grant(Dispatch& dispatch) {
  std::optional<Grant>& grant = dispatch.record.grant;
  if (!grant) return;
  const auto it = dispatch.negotiation.offers.find(grant->cluster);
  const bool is_given_up =
      it != dispatch.negotiation.offers.end() && it->second.answer && !it->second.answer->holds_grant;
  if (is_given_up || model_.now >= grant->until) {
    grant.reset();
  } else {
    model_.work.wake(*dispatch.entry, grant->until);
  }
}

void Negotiator::decide_grant(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  if (round.dispatch.record.grant || first_to_say(negotiation, {Verdict::needs_preemption}) == nullptr ||
      !round.has_all_answers(model_))
    return;
  // A cluster that only waits for its own checks fits without evicting anyone, unless they take too long.
  if (const Offered* reserved = first_to_say(negotiation, {Verdict::reserved});
      reserved != nullptr && model_.now < reserved->sent_at + grant_time) {
    return model_.work.wake(round.entry, reserved->sent_at + grant_time);
  }
  Offered* cheapest = nullptr;
  const auto rank = [&](const Offered& offered) {
    // Where victims are already on their way out, nothing more is lost.
    return std::pair(offered.answer->cost.has_value() && negotiation.granted_before.contains(offered.worker->name),
                     offered.answer->cost);
  };
  for (auto& [name, offered] : negotiation.offers) {
    if (offered.says(Verdict::needs_preemption) && (cheapest == nullptr || rank(offered) < rank(*cheapest)))
      cheapest = &offered;
  }
  // The room is made on the worker's flavor, so that is where the global quota must be waiting.
  const api::Admission taken = cheapest->answer->admission.value_or(api::Admission{});
  if (Result<api::Admission> moved = booking_for(round.queue, round.workload, round.reservation, taken);
      moved && *moved != *round.reservation) {
    if (model_.ledger.engine().has_room(*round.entry.id(), *moved)) {
      model_.ledger.book(round.entry, std::move(*moved), round.entry.reservation()->reserved_at,
                         control::Grounds::has_room);
    } else {
      model_.work.wake(round.entry, model_.now + recheck_interval);
    }
    return;
  }
  negotiation.granted_before.insert(cheapest->worker->name);
  // The offer may be on its way for as long as a link can be silent.
  round.dispatch.record.grant = {cheapest->worker->name, model_.now + grant_time + 2 * workers_.silence_limit()};
  model_.work.wake(round.entry, round.dispatch.record.grant->until);
  model_.reporter.log(control::Severity::info, "granted preemption", round.entry,
                      {{"cluster", cheapest->worker->name}});
  send_offer(round, *cheapest, true);
}

void Negotiator::publish(Dispatch& dispatch, control::PlacementStatus& placement) {
  control::WorkloadEntry& entry = *dispatch.entry;
  admission::SchedulingHints& hints = model_.ledger.edit_hints(entry);
  if (model_.now >= dispatch.futile_until) dispatch.futile_flavors = dispatch.futile_places = {};
  if (!dispatch.futile_flavors.empty() || !dispatch.futile_places.empty())
    model_.work.wake(entry, dispatch.futile_until);
  if (model_.now < dispatch.gives_way_from) model_.work.wake(entry, dispatch.gives_way_from);
  hints.shunned_places = dispatch.barred_places;
  if (!dispatch.futile_places.empty())
    std::ranges::copy(dispatch.futile_places, std::back_inserter(hints.shunned_places.edit()));
  hints.excluded_flavors = dispatch.futile_flavors;

  const Negotiation& negotiation = dispatch.negotiation;
  if (negotiation.clearance && negotiation.clearance->has_evicted)
    hints.excluded_flavors = negotiation.clearance->other_flavors;

  placement.message = entry.keeps_quota() || negotiation.is_refused_by_all ? answers_text(negotiation) : "";
  placement.nominated.reset();
  if (!dispatcher_.is_external()) {
    constexpr std::size_t most_nominations = 20;  // The API's limit.
    placement.nominated.emplace();
    for (const Worker* worker :
         std::span(negotiation.nominated).first(std::min(negotiation.nominated.size(), most_nominations))) {
      placement.nominated->push_back(worker->name);
    }
  } else if (entry.keeps_quota() && negotiation.nominated.empty()) {
    placement.message = "Waiting for the dispatcher to nominate clusters";
  }

  model_.ledger.hold_back(entry, std::nullopt);
  if (negotiation.is_refused_by_all) {
    model_.ledger.hold_back(entry, Reason(ReasonCode::inadmissible, "No worker can run it. " + placement.message));
  }
  const api::ClusterQueue* queue =
      negotiation.lacks_clearance ? model_.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()})
                                  : nullptr;
  const bool yields = negotiation.is_too_large ||
                      (queue != nullptr && queue->spec.queueing_strategy != api::QueueingStrategy::strict_fifo);
  hints.preempting = negotiation.preempts_for != nullptr ? admission::Preempting::freely
                     : yields                            ? admission::Preempting::asks_and_yields
                                                         : admission::Preempting::asks_and_waits;
  hints.preferred_place = negotiation.preempts_for != nullptr ? negotiation.preempts_for->name : "";
}

}  // namespace berth::hub
