#include "hub/federation/search/negotiator.h"

#include <algorithm>

#include "common/admission/model/calendar.h"
#include "common/control/lifecycle/setbacks.h"
#include "common/control/model/run_times.h"
#include "common/jobs/fields.h"
#include "hub/federation/dispatch/booking.h"
#include "hub/federation/dispatch/carried_objects.h"
#include "hub/federation/search/answers_text.h"
#include "hub/federation/search/guide.h"
#include "hub/federation/search/hourly_prices.h"
#include "hub/federation/search/own_preemption.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using protocol::Verdict;

/// How long a job waits for room on its own quota before it borrows. Room that has just been left takes a moment to
/// show.
constexpr Duration own_quota_patience = 3s;
constexpr Duration futility_time = 1min;
/// Offers change a worker's openings, which may call the job back at once. So it gives way only this often.
constexpr Duration giving_way_interval = 1s;
/// How long a job waits for room elsewhere before it may go back to where it has failed.
constexpr Duration shunning_time = 1min;
constexpr Duration probe_interval = 5s;

bool selects_nodes(const api::PodSet& pod_set) {
  return !pod_set.template_.spec.node_selector.empty() || pod_set.template_.spec.affinity.node_affinity.required;
}

Rank best_rank_among(std::span<Worker* const> workers, const Preferences& preferences) {
  std::optional<Rank> best;
  for (const Worker* worker : workers)
    best = std::min(best.value_or(preferences.rank_of(*worker)), preferences.rank_of(*worker));
  return best.value_or(Rank{});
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
  negotiation.may_borrow = round.has_all_answers(model) && round.first_to_say({Verdict::admitted}) == nullptr;
  if (negotiation.may_borrow) model.work.mark(round.entry);
}

}  // namespace

Negotiator::Negotiator(control::ClusterModel& model, Workers& workers, const Registry& registry,
                       const billing::Prices& prices, Clearances::FindJob find_job)
    : model_(model),
      workers_(workers),
      prices_(prices),
      choices_(model, registry),
      dispatcher_(model.configuration),
      clearances_(model, std::move(find_job)),
      hold_lines_(model),
      plan_searches_(model),
      waits_for_admitted_(is_enabled(model.configuration, "MultiKueueWaitForWorkloadAdmitted")) {}

void Negotiator::break_off(Dispatch& dispatch) {
  hold_lines_.leave(dispatch);
  desk_.withdraw_all(dispatch);
  dispatch.negotiation = {};
  // A grant stays on record until it expires, as nothing confirms a withdrawal. A new offer can end it sooner.
  if (dispatch.record.phase != AttemptPhase::idle || dispatch.entry->ending()) dispatch.record.grant.reset();
  grants_.expire(dispatch);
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
  if (queue != nullptr && queue->spec.backfill) dispatch.barred_places = choices_.barred(*queue, entry, job);
  const bool is_wanted = negotiation.is_refused_by_all || is_asking || plan ||
                         (negotiation.clearance && negotiation.clearance->has_evicted) ||
                         (entry.keeps_quota() && snapshot.has_passed_checks(model_.catalog));
  if (!is_wanted || queue == nullptr || !snapshot.workload || !snapshot.workload->spec.active ||
      entry.is_out_of_sync()) {
    break_off(dispatch);
    return std::nullopt;
  }

  const Choice& choice = choices_.of(*queue, *dispatch.entry, job);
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
  grants_.expire(dispatch);
  if (round.reservation == nullptr) hold_lines_.leave(dispatch);
  const bool has_whole_quota = hold_lines_.has_whole_quota(round);
  desk_.set_terms(round);
  const bool may_be_placed = round.reservation != nullptr && has_whole_quota;
  if (may_be_placed) {
    negotiation.preempts_for = nullptr;
    if (std::optional<Winner> winner = find_winner(model_, desk_, round, dispatcher_.is_external())) return winner;
  }
  if (stands_back(round)) return std::nullopt;
  desk_.watch_exclusions(round);
  if (may_be_placed) {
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
  desk_.offer_to(round, negotiation.nominated);
  plan_searches_.follow(round);

  if (negotiation.shuns_borrowing) {
    reconsider_borrowing(model_, round);
    return std::nullopt;
  }
  if (!negotiation.clearance && has_whole_quota) detour.is_shunning ? reconsider_detour(round) : judge_refusals(round);
  make_room(round, is_asking);
  desk_.send_room_terms(round);
  return std::nullopt;
}

void Negotiator::wake(control::WorkloadEntry& entry, Dispatcher::Due due) {
  if (due.time != never) model_.work.wake(entry, due.time);
  if (due.awaits_room) model_.work.recheck(entry, model_.now + recheck_interval);
}

bool Negotiator::stands_back(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  negotiation.stands_back = !offer_lines_.is_turn_of(round);
  if (!negotiation.stands_back) return false;
  hold_lines_.leave(round.dispatch);
  desk_.withdraw_all(round.dispatch);
  if (dispatcher_.goes_by_time() && !negotiation.is_refused_by_all) {
    wake(round.entry, dispatcher_.nominate(negotiation, round.wish(), round.workers, {}, model_.now));
  } else {
    negotiation.nominated.clear();
  }
  return true;
}

void Negotiator::nominate(const Round& round, bool is_asking, bool has_whole_quota) {
  Negotiation& negotiation = round.negotiation;
  if (!has_whole_quota && std::ranges::count(round.workers, negotiation.hold->worker) > 0) {
    negotiation.nominated = {negotiation.hold->worker};
  } else if (negotiation.preempts_for != nullptr) {
    negotiation.nominated = {negotiation.preempts_for};
  } else if (const Offered* first = round.first_to_say({Verdict::reserved});
             first != nullptr && !waits_for_admitted_ && round.preferences.allow(*first->worker)) {
    negotiation.nominated = {first->worker};
  } else {
    Guide guide(model_.ledger, round.dispatch);
    WorkerRequest wish = round.wish();
    if (round.is_guided()) wish.guide = &guide;
    wake(round.entry, dispatcher_.nominate(negotiation, wish, round.workers,
                                           round.workload.status.nominated_cluster_names, model_.now));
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
      decide_own_preemption(model_, round);
    }
    return;
  }
  if (round.reservation == nullptr || !round.entry.keeps_quota()) return;
  // A worker whose own policies let the job preempt goes first.
  if (round.dispatch.record.grant || round.first_to_say({Verdict::needs_preemption}) != nullptr) {
    hold_lines_.leave(round.dispatch);
    if (round.entry.keeps_quota()) grants_.decide(round);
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
  const Detour detour =
      find_detour(dispatch, snapshot, choices_.of(*queue, *dispatch.entry, snapshot.job->json()).allowed, 0);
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
  desk_.set_terms(round);
  if (const std::optional<Winner> winner = find_winner(model_, desk_, round, dispatcher_.is_external())) {
    dispatch.refuge = winner->worker;
    return true;
  }
  wake(entry, dispatcher_.nominate(negotiation, round.wish(), round.workers, {}, model_.now));
  model_.work.wake(entry, model_.now + probe_interval);
  desk_.watch_exclusions(round);
  desk_.offer_to(round, negotiation.nominated);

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
    negotiation.refusals = answers_text(negotiation);
    negotiation.preempts_for = nullptr;
  } else if (round.reservation != nullptr) {
    // It must wait its turn for a flavor that it can use. Holding this one, it would watch others take that.
    std::ranges::move(reserved_alternatives_to(negotiation.excluded_flavors, round.queue, *round.reservation),
                      std::back_inserter(round.dispatch.futile_flavors));
    round.dispatch.futile_until = model_.now + futility_time;
  }
  model_.ledger.evict(round.entry, {.is_quiet = true});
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
    for (const Worker* worker : negotiation.nominated) {
      if (worker->is_connected() && placement.nominated->size() < most_nominations)
        placement.nominated->push_back(worker->name);
    }
  } else if (entry.keeps_quota() && negotiation.nominated.empty() && !negotiation.stands_back) {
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
