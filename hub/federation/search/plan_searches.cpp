#include "hub/federation/search/plan_searches.h"

#include <algorithm>

#include "hub/federation/search/dispatcher.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using protocol::Verdict;

constexpr std::size_t most_compared = 16;
constexpr Duration comparison_interval = 15min;
/// A plan that moves loses what it has gathered.
constexpr Duration least_gain = 1min;
/// A job that has just got quota may give it back in a moment. Were plans put off for it at once, they could take the
/// same nodes from each other without end.
constexpr Duration putting_off_interval = 2s;
/// An agent that restarts is back by then.
constexpr Duration absence_patience = 1min;

/// The worker would take it now.
bool is_clear(const protocol::Answer& answer) {
  return answer.verdict == Verdict::admitted || answer.verdict == Verdict::reserved ||
         answer.verdict == Verdict::needs_preemption;
}

/// Absent if the worker has not answered, or has no room in sight.
std::optional<admission::Foresight> foresight_of(const Offered* offered, Time now) {
  const protocol::Answer* answer = offered != nullptr ? offered->latest_answer() : nullptr;
  if (answer == nullptr) return std::nullopt;
  if (!is_clear(*answer)) return answer->foresight;
  admission::Foresight foresight{.start = std::min(now, offered->sent_at)};
  for (const api::PodSetAssignment& given : answer->admission.value_or(api::Admission{}).pod_set_assignments) {
    for (const auto& [resource, flavor] : given.flavors) {
      if (foresight.flavor.empty() || api::is_accelerator(resource)) foresight.flavor = flavor;
    }
  }
  return foresight;
}

}  // namespace

std::vector<Worker*> PlanSearches::candidates(const Round& round) {
  std::vector<std::tuple<bool, Fit, Rank, std::size_t>> ranked;
  for (std::size_t index = 0; index < round.workers.size(); ++index) {
    const Worker& worker = *round.workers[index];
    if (worker.is_connected() && worker.skew)
      ranked.emplace_back(&worker != round.negotiation.plan->worker, fit_of(worker, round.wish()),
                          round.preferences.rank_of(worker), index);
  }
  std::ranges::sort(ranked);
  std::vector<Worker*> found;
  for (const auto& one : std::span(ranked).first(std::min(ranked.size(), most_compared)))
    found.push_back(round.workers[std::get<3>(one)]);
  return found;
}

std::vector<Worker*> PlanSearches::nominate(const Round& round) {
  std::optional<PlanSearch>& search = round.negotiation.plan;
  if (!round.plan || round.negotiation.clearance) {
    search.reset();
    // Room is being made for it, which the victims' quota pays for.
    if (round.plan) model_.ledger.settle_plan(round.entry, admission::Settlement{.is_stranded = true});
    return {};
  }
  if (!search) {
    search.emplace();
    // It goes back to where an earlier run of the hub had planned it.
    if (const std::optional<api::PlannedStart>& promised = round.workload.status.planned_start) {
      const auto it = std::ranges::find(round.workers, promised->cluster_name,
                                        [](const Worker* worker) -> const std::string& { return worker->name; });
      if (it != round.workers.end())
        search = {.worker = *it, .is_comparing = false, .next_comparison = model_.now + comparison_interval};
    }
  }
  if (search->awaits_quota && (round.plan->own_start == never || (search->is_unheld && round.reservation == nullptr &&
                                                                  round.plan->own_start > model_.now)))
    return {};
  if (std::exchange(search->awaits_quota, false)) *search = {};

  if (search->worker != nullptr && !search->worker->is_connected()) {
    const Time deadline = search->away_since.emplace(search->away_since.value_or(model_.now)) + absence_patience;
    model_.work.wake(round.entry, std::max(deadline, model_.now + recheck_interval));
    if (model_.now < deadline) return {search->worker};
    *search = {};
  }
  search->away_since.reset();
  if (search->worker != nullptr && (!search->worker->skew || std::ranges::count(round.workers, search->worker) == 0))
    *search = {};
  search->is_comparing |= model_.now >= search->next_comparison;
  if (search->is_comparing) {
    const auto is_gone = [&](const Worker* one) {
      return !one->is_connected() || std::ranges::count(round.workers, one) == 0;
    };
    if (search->compared.size() < most_compared || std::ranges::any_of(search->compared, is_gone))
      search->compared = candidates(round);
    return search->compared;
  }
  model_.work.recheck(round.entry, search->next_comparison);
  // It sits on its quota until it has a worker, which may be all that keeps anything else from changing.
  if (search->worker == nullptr && round.reservation != nullptr) model_.work.wake(round.entry, search->next_comparison);
  return search->worker != nullptr ? std::vector{search->worker} : std::vector<Worker*>{};
}

void PlanSearches::set_terms(const Round& round, const Worker& worker, RoomTerms& room) {
  const std::optional<PlanSearch>& search = round.negotiation.plan;
  const bool holds = search && search->worker == &worker && !search->awaits_quota;
  room.asks_start = holds || (search && search->is_comparing && worker.skew);
  room.plan = {};
  if (holds) {
    room.hold = admission::HoldKind::planned;
    room.plan = round.plan->terms;
    if (round.reservation == nullptr) room.plan.not_before = worker.to_its_clock(search->not_before);
  } else if (room.hold == admission::HoldKind::planned) {
    room.hold = admission::HoldKind::none;
  }
}

void PlanSearches::compare(const Round& round) {
  PlanSearch& search = *round.negotiation.plan;
  std::vector<std::tuple<Time, Rank, Fit, std::string_view, Worker*>> starts;
  bool is_any_mute =
      std::ranges::any_of(round.workers, [](const Worker* one) { return one->is_connected() && !one->skew; });
  for (const auto& [name, offered] : round.negotiation.offers) {
    const protocol::Answer* answer = offered.latest_answer();
    is_any_mute |= answer != nullptr && answer->verdict == Verdict::waiting && !answer->may_hold;
    const std::optional<admission::Foresight> foresight = foresight_of(&offered, model_.now);
    if (!foresight || !offered.worker->skew) continue;
    starts.emplace_back(std::max(foresight->start, model_.now), round.preferences.rank_of(*offered.worker),
                        fit_of(*offered.worker, round.wish()), name, offered.worker);
  }
  std::ranges::sort(starts);
  const auto present = std::ranges::find(starts, search.worker, [](const auto& one) { return std::get<Worker*>(one); });
  if (present != starts.end() && std::get<Time>(starts.front()) > model_.now &&
      (std::get<Time>(starts.front()) == never ||
       std::get<Time>(*present) - least_gain <= std::get<Time>(starts.front())))
    std::rotate(starts.begin(), present, present + 1);

  Worker* best = starts.empty() ? nullptr : std::get<Worker*>(starts.front());
  search = {.worker = best,
            .is_comparing = false,
            .next_comparison = model_.now + (best == nullptr ? absence_patience : comparison_interval),
            .runner_up = starts.size() > 1 ? std::max(std::get<Time>(starts[0]), std::get<Time>(starts[1])) : never,
            .not_before = best == search.worker ? search.not_before : Time{}};
  // A worker that cannot plan gets it with its global quota, as without backfill.
  if (best == nullptr)
    model_.ledger.settle_plan(round.entry, admission::Settlement{.is_clear = is_any_mute, .is_stranded = !is_any_mute});
  model_.work.mark(round.entry);
}

void PlanSearches::follow_hold(const Round& round) {
  PlanSearch& search = *round.negotiation.plan;
  const admission::PlannedHold& plan = *round.plan;
  const Offered* offered = round.offer_to(*search.worker);
  if (offered == nullptr) {
    // Its worker is away, and has no openings meanwhile.
    if (!plan.is_settled) model_.ledger.settle_plan(round.entry, admission::Settlement{search.worker->name});
    return;
  }
  const protocol::Answer* answer = offered->latest_answer();
  if (answer == nullptr || (offered->sent_room.hold != admission::HoldKind::planned && !is_clear(*answer)) ||
      (!offered->answer && !answer->is_held && !is_clear(*answer))) {
    // Until the worker holds the room, its openings still show that.
    const bool is_late = model_.now >= offered->sent_at + answer_time;
    model_.work.wake(round.entry, is_late ? model_.now + absence_patience : offered->sent_at + answer_time);
    return model_.ledger.settle_plan(
        round.entry, is_late ? std::optional(admission::Settlement{search.worker->name}) : std::nullopt);
  }
  if (offered->sent_room.plan.not_before != Time{} && offered->says(Verdict::waiting) && !answer->may_hold) {
    search.is_unheld = true;
    return await_quota(round);
  }
  const std::optional<admission::Foresight> there = foresight_of(offered, model_.now);
  if (!there || (!search.is_comparing && search.runner_up != never && search.not_before < there->start &&
                 there->start - least_gain > std::max(search.runner_up, model_.now))) {
    if (!there) search.worker = nullptr;
    search.is_comparing = true;
    model_.work.mark(round.entry);
    if (!there) return;
  }
  model_.ledger.settle_plan(round.entry, admission::Settlement{search.worker->name, *there, is_clear(*answer)});
  if (round.reservation != nullptr) return model_.work.recheck(round.entry, model_.now + recheck_interval);
  // The engine has yet to plan with the worker's flavor.
  if (plan.place != search.worker->name) return model_.work.recheck(round.entry, model_.now);
  const Time not_before = plan.own_start != never && plan.own_start > model_.now ? plan.own_start : Time{};
  if (const Time due = offered->sent_at + putting_off_interval; not_before > search.not_before && model_.now < due) {
    model_.work.wake(round.entry, due);
  } else {
    search.not_before = not_before;
  }
  if (plan.own_start == never && (plan.lacking > there->awaited || is_clear(*answer))) await_quota(round);
}

void PlanSearches::await_quota(const Round& round) {
  round.negotiation.plan->awaits_quota = true;
  model_.ledger.settle_plan(round.entry, admission::Settlement{});
  model_.work.mark(round.entry);
}

void PlanSearches::follow(const Round& round) {
  std::optional<PlanSearch>& search = round.negotiation.plan;
  if (search && !search->awaits_quota) {
    if (search->is_comparing && round.has_all_answers(model_) &&
        std::ranges::all_of(round.negotiation.offers, [](const auto& pair) {
          return pair.second.sent_room.asks_start || !pair.second.worker->skew;
        }))
      compare(round);
    if (search->worker != nullptr) follow_hold(round);
  }
  for (auto& [name, offered] : round.negotiation.offers) {
    // One that is about to be withdrawn need not be asked again.
    const bool is_spent = search && !search->is_comparing && offered.worker != search->worker &&
                          offered.room.asks_start && offered.room.hold != admission::HoldKind::planned &&
                          round.entry.is_dirty();
    if (!is_spent) set_terms(round, *offered.worker, offered.room);
  }
}

}  // namespace berth::hub
