// Where and when each plan is, and what must be kept for it until then.

#include <algorithm>
#include <set>

#include "common/admission/fit/choices.h"
#include "common/admission/fit/clearing.h"
#include "common/admission/fit/planner.h"
#include "common/admission/plans.h"
#include "common/admission/workload_set.h"

namespace berth::admission {
namespace {

/// A search for a start looks at every holder. A refresh looks at about this many, and leaves other plans for the next.
constexpr std::size_t holders_in_a_refresh = 20'000;
constexpr Duration refresh_interval = std::chrono::milliseconds(100);

/// A plan that is due waits for pods to stop and for messages, and so moves those after it by a little.
constexpr Duration tolerated_slip = std::chrono::seconds(45);
/// A holder's end moves by a moment when it starts. A plan that begins at that end follows it, and must not meanwhile
/// seem to be in the way of earlier plans.
constexpr Duration holders_slip = std::chrono::seconds(1);

/// The flavors of the main resource that a plan may not have.
std::vector<FlavorId> closed_flavors_of(const Workload& workload, const Queue& queue) {
  const Hold& hold = *workload.hold;
  std::vector<FlavorId> closed = hold.closed_flavors;
  for (const Group& group : queue.groups) {
    if (!hold.settlement || std::ranges::count(group.flavors, hold.settlement->there.flavor, &Flavor::name) == 0)
      continue;
    for (const Flavor* flavor : group.flavors) {
      if (flavor->name != hold.settlement->there.flavor) closed.push_back(flavor->id);
    }
  }
  return closed;
}

/// Of what its plan wants. Null if there is none.
const Charge* main_charge_of(const Workload& workload) {
  const Charges& wanted = workload.hold->wanted;
  const auto main = std::ranges::find(wanted, workload.shape->main_resource,
                                      [](const Charge& one) { return one.cell->slot.resource; });
  return main == wanted.end() || main->amount == 0 ? nullptr : &*main;
}

bool is_same(const Seat& a, const Seat& b) { return a.leaf == b.leaf && a.count == b.count; }

}  // namespace

void Plans::find_start(Workload& workload, Forecast& forecast) {
  Hold& hold = *workload.hold;
  const Queue& queue = *workload.local_queue->queue;
  const std::vector<FlavorId> closed = closed_flavors_of(workload, queue);
  const Plan plan = make_plan(*workload.shape, queue, closed);
  const Seats former = hold.shape == workload.shape && hold.revision == queue.revision ? hold.seats : Seats{};
  std::vector<Stay> stays;
  const auto is_earlier = [&](const Workload& other) {
    return !other.is_planned() || other.priority > workload.priority || other.hold->terms.number < hold.terms.number;
  };
  const auto search = [&](bool heeds_later_plans) {
    stays.clear();
    if (heeds_later_plans) add_stays(stays, calendar_, workload, std::not_fn(is_earlier));
    for (Stay& later : stays) later.from += later.from > calendar_.now ? holders_slip : Duration{};
    add_stays(stays, calendar_, workload, is_earlier);
    add_window_stays(stays, calendar_, workload);
    return forecast.earliest({workload, queue, plan, stays, hold.terms.not_before, former});
  };
  std::optional<Start> start = search(true);
  // If it cannot keep its time beside the later plans, it is those that move.
  const Time kept = std::max({hold.own_start, hold.start == never ? Time{} : hold.start, calendar_.now});
  if (hold.shape && (!start || start->time - tolerated_slip > kept)) start = search(false);
  hold.awaited = 0;
  hold.victims.clear();
  if (start && start->time == never) {
    // Nobody can tell who will end first, so it waits for the fewest.
    for (const Stay& stay : stays) occupy(stay.until == never ? stay.seats : std::span<const Seat>());
    Hold nearest{.kind = HoldKind::planned, .closed_flavors = closed};
    find_wait(workload, queue, assigner_.placer(), nearest);
    for (const Stay& stay : stays) vacate(stay.until == never ? stay.seats : std::span<const Seat>());
    if (nearest.shape) {
      start = {never, nearest.flavors, nearest.counts, nearest.seats,
               charges_of(plan, nearest.flavors, nearest.counts)};
      for (const Hold::Ref& victim : nearest.victims)
        hold.awaited += weight_of(*victim.workload->holding, workload.shape->main_resource);
    }
  }
  hold.shape = start ? workload.shape : nullptr;
  hold.revision = queue.revision;
  if (!start) start.emplace();
  pin(start->seats, 1);
  pin(hold.seats, -1);
  hold.seats = std::move(start->seats);
  hold.flavors = std::move(start->flavors);
  hold.counts = std::move(start->counts);
  // Where quota follows the nodes, keeping both would keep twice as much.
  const bool is_stranded = hold.settlement && hold.settlement->is_stranded;
  hold.wanted = is_stranded || (queue.fits_nodes && !hold.seats.empty()) ? Charges{} : std::move(start->charges);
  hold.own_start = start->time;
  const bool has_place = hold.settlement && !hold.settlement->place.empty();
  hold.start = is_stranded ? never
               : has_place ? std::max(hold.own_start, hold.settlement->there.start)
                           : hold.own_start;
  if (hold.is_own) hold.terms.borrows = queue.parent != nullptr && !is_within_own_quota(workload);
}

void Plans::keep_quota_for_good(Workload& workload) {
  Hold& hold = *workload.hold;
  hold.charges = hold.wanted;
  hold.spare.clear();
  // Those in its way on another cluster bring their quota along as they go.
  const Charge* main = main_charge_of(workload);
  if (!hold.settlement || hold.settlement->place.empty() || main == nullptr) return;
  const Amount awaited = std::min<Amount>(hold.settlement->there.awaited, held_at(hold.settlement->place, *main->cell));
  const Amount rest = std::max<Amount>(0, main->amount - awaited);
  for (Charge& one : hold.charges) one.amount = one.amount * rest / main->amount;
}

void Plans::keep_quota_until_starts(std::vector<Workload*> planned, Forecasts& forecasts) {
  std::erase_if(planned, [](const Workload* workload) { return workload->hold->start == never; });
  std::ranges::sort(planned, {}, [](const Workload* workload) { return workload->hold->start; });
  // Who goes over whom depends on the present usage, which the forecasts are about to leave.
  std::vector<std::vector<Stay>> stays(planned.size());
  for (std::size_t index = 0; index < planned.size(); ++index) {
    const Time start = planned[index]->hold->start;
    add_stays(stays[index], calendar_, *planned[index], [&](const Workload& other) {
      return other.is_planned() && (other.hold->start <= start || other.hold->start == never);
    });
    add_window_stays(stays[index], calendar_, *planned[index]);
  }
  for (std::size_t index = 0; index < planned.size(); ++index) {
    Hold& hold = *planned[index]->hold;
    hold.spare = hold.wanted.empty()
                     ? Charges{}
                     : forecast_for(*planned[index], forecasts).spare_beside(hold.wanted, hold.start, stays[index]);
  }
  for (auto& [root, forecast] : forecasts) forecast.rewind();
  for (Workload* workload : planned) {
    Hold& hold = *workload->hold;
    hold.charges.clear();
    for (const auto& [cell, spare] : hold.spare) {
      if (const Amount kept = headroom(*cell) - spare; kept > 0) hold.charges.push_back({cell, kept});
    }
  }
}

Forecast& Plans::forecast_for(const Workload& workload, Forecasts& forecasts) {
  const Node& root = *workload.local_queue->queue->root;
  return forecasts.try_emplace(&root, root, assigner_.placer(), calendar_.now).first->second;
}

std::set<const Workload*> Plans::choose_searches(std::vector<Workload*> planned, Forecasts& forecasts) {
  std::size_t holders = 0;
  for (const Workload* workload : planned) holders += forecast_for(*workload, forecasts).holders();
  const bool are_many = holders > holders_in_a_refresh;
  std::size_t allowance = calendar_.now >= next_search_ ? holders_in_a_refresh : 0;
  if (are_many && allowance > 0) next_search_ = calendar_.now + refresh_interval;
  has_stale_starts_ = false;
  std::ranges::sort(planned, {}, [](const Workload* one) { return std::pair(one->hold->searched_in, one->sequence); });
  std::set<const Workload*> chosen;
  for (const Workload* workload : planned) {
    const Hold& hold = *workload->hold;
    // Whether nodes will still be free cannot be told without a search.
    const bool is_urgent = !are_many || hold.searched_in == 0 || !hold.seats.empty() ||
                           hold.revision != workload->local_queue->queue->revision ||
                           (hold.shape && hold.shape != workload->shape);
    if (!is_urgent && (allowance == 0 || hold.searched_in == changes_)) {
      has_stale_starts_ |= hold.searched_in != changes_;
      continue;
    }
    chosen.insert(workload);
    const std::size_t cost = forecast_for(*workload, forecasts).holders();
    if (!is_urgent) allowance -= std::min(allowance, cost);
    calendar_.effort += static_cast<std::int64_t>(cost / 8);
  }
  return chosen;
}

void Plans::refresh(bool has_anything_changed) {
  if (has_anything_changed) ++changes_;
  if (!has_anything_changed && !(has_stale_starts_ && calendar_.now >= next_search_)) return;
  struct Before {
    Workload* workload;
    Time own_start;
    Time start;
    std::int64_t awaited;
    bool borrows;
    Seats seats;
    Charges charges;
  };
  std::vector<Before> all;
  for (Workload* workload : calendar_.with_holds) {
    if (!workload->is_planned() || queue_awaited_by(*workload) == nullptr) continue;
    const Hold& hold = *workload->hold;
    all.push_back({workload, hold.own_start, hold.start, hold.awaited, hold.terms.borrows, hold.seats, hold.charges});
  }
  std::ranges::sort(all, {}, [](const Before& one) {
    return std::pair(-std::int64_t{one.workload->priority}, one.workload->hold->terms.number);
  });
  std::vector<Workload*> planned(all.size());
  std::ranges::transform(all, planned.begin(), &Before::workload);
  Forecasts forecasts;
  const std::set<const Workload*> searched = choose_searches(planned, forecasts);
  for (Workload* workload : planned) {
    if (!searched.contains(workload)) continue;
    find_start(*workload, forecast_for(*workload, forecasts));
    workload->hold->searched_in = changes_;
    if (workload->hold->start == never) keep_quota_for_good(*workload);
  }
  keep_quota_until_starts(planned, forecasts);
  calendar_.effort += std::ssize(all) * std::ssize(all) / 16;
  bool has_let_go = false;
  for (const auto& [workload, own_start, start, awaited, borrows, seats, charges] : all) {
    const Hold& hold = *workload->hold;
    const bool has_moved = hold.start != start || !std::ranges::equal(hold.seats, seats, is_same);
    if (has_moved || hold.own_start != own_start || hold.awaited != awaited || hold.terms.borrows != borrows) {
      if (std::ranges::count(changed_, workload->id) == 0) changed_.push_back(workload->id);
      quota_objects_.dirty_trees.note_change(*workload->local_queue->queue);
    }
    has_let_go |= has_moved || hold.terms.borrows != borrows || std::ranges::any_of(charges, [&](const Charge& one) {
                    const auto now = std::ranges::find(hold.charges, one.cell, &Charge::cell);
                    return now == hold.charges.end() || now->amount < one.amount;
                  });
  }
  if (has_let_go) quota_objects_.retry_all();
}

PlannedHold Plans::describe(const Workload& workload) const {
  const Hold& hold = *workload.hold;
  PlannedHold planned{hold.terms, hold.own_start, hold.start, hold.settlement ? hold.settlement->place : "",
                      hold.settlement.has_value()};
  if (queue_awaited_by(workload) == nullptr || hold.revision != workload.local_queue->queue->revision) return planned;
  if (const Charge* main = main_charge_of(workload)) planned.lacking = saturated(main->amount - available(*main->cell));
  const Plan plan = make_plan(*workload.shape, *workload.local_queue->queue, {});
  const std::vector<Choice> choices = choices_of(plan, fewest_counts(*plan.shape));
  if (const Group* main = main_group_of(plan)) {
    for (const Flavor* flavor : main->flavors) {
      if (std::ranges::none_of(choices, [&](const Choice& choice) { return choice.main->slot.flavor == flavor->id; }))
        planned.closed_flavors.push_back(flavor->name);
    }
  }
  return planned;
}

}  // namespace berth::admission
