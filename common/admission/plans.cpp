#include "common/admission/plans.h"

#include <algorithm>
#include <limits>
#include <set>

#include "common/admission/fit/choices.h"
#include "common/admission/fit/clearing.h"
#include "common/admission/fit/planner.h"
#include "common/admission/model/backfill.h"
#include "common/admission/model/users.h"
#include "common/admission/waiting.h"
#include "common/admission/workload_set.h"

namespace berth::admission {
namespace {

/// Each is planned anew whenever a holder changes.
constexpr std::size_t most_plans_in_all = 16;

/// A search for a start looks at every holder. A refresh looks at about this many, and leaves other plans for the next.
constexpr std::size_t holders_in_a_refresh = 20'000;
constexpr Duration refresh_interval = std::chrono::milliseconds(100);

/// A plan that is due waits for pods to stop and for messages, and so moves those after it by a little.
constexpr Duration tolerated_slip = std::chrono::seconds(45);
/// A holder's end moves by a moment when it starts. A plan that begins at that end follows it, and must not meanwhile
/// seem to be in the way of earlier plans.
constexpr Duration holders_slip = std::chrono::seconds(1);

/// A queue's lanes hold like workloads in the order of their turns, so only the first of each can be the next.
std::vector<Workload*> front_of(const Queue& queue) {
  std::vector<Workload*> front = queue.release;
  for (const auto& [key, lane] : queue.lanes) {
    if (!lane.waiting.empty()) front.push_back(&lane.waiting.top());
  }
  return front;
}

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

// Who has a plan.

Time Plans::due_time(const Workload& workload) const {
  if (workload.hints.timing->promised != Time{} || workload.is_put_off) return workload.created;
  const std::optional<api::Backfill>& backfill = workload.local_queue->queue->spec.backfill;
  return backfill ? due_time_of(workload, *backfill) : never;
}

Plans::Claim Plans::claim_of(const Workload& workload) const {
  const Time due = due_time(workload);
  const Time promised = workload.hints.timing->promised;
  return {-std::int64_t{workload.priority}, due > calendar_.now, promised == Time{} ? never : promised, due,
          workload.sequence};
}

bool Plans::may_keep_plan(const Workload& workload) const {
  const Queue* queue = workload.local_queue->queue;
  if (!workload.is_active || !workload.local_queue->feeds_queue() || !queue->is_open() ||
      (!queue->spec.backfill && !workload.is_put_off) || user_excess_of(workload, *queue))
    return false;
  // A reservation for which no cluster has room goes back, and the plan then goes on.
  return workload.holding != nullptr ? !workload.hints.is_admitted : !workload.hints.is_held_back;
}

bool Plans::could_run(const Workload& workload) {
  const Queue& queue = *workload.queue;
  const Plan plan = make_plan(*workload.shape, queue, {});
  const std::vector<std::int32_t> counts = fewest_counts(*plan.shape);
  return workload.local_queue->is_welcome && !user_excess_of(workload, queue) &&
         std::ranges::any_of(choices_of(plan, counts), [&](const Choice& choice) {
           Assignment wanted{.counts = counts, .flavors = choice.flavors};
           return !plan.places_pods ||
                  (form_gangs(plan, queue, wanted) &&
                   assigner_.placer().place(wanted.gangs, Occupancy::empty, wanted.seats) == nullptr);
         });
}

Plans::Standing Plans::standing_of(const Workload& workload) const {
  return {workload.priority, due_time(workload) <= calendar_.now};
}

std::optional<Workload*> Plans::vacancy_for(const Queue& queue, bool is_gang, Standing standing) const {
  const auto rank = [](const Workload* one) {
    return std::tuple(one->priority, one->hold->terms.binds_equals, -one->hold->terms.number);
  };
  std::vector<Workload*> rivals;
  std::ranges::copy_if(calendar_.with_holds, std::back_inserter(rivals), &Workload::has_own_plan);
  const auto is_neighbour = [&](const Workload* other) {
    return other->local_queue->queue == &queue && has_several_pods(*other) == is_gang;
  };
  if (static_cast<std::size_t>(std::ranges::count_if(rivals, is_neighbour)) >= most_plans_of(queue)) {
    std::erase_if(rivals, std::not_fn(is_neighbour));
  } else if (rivals.size() < most_plans_in_all + quota_objects_.places.size()) {
    return nullptr;
  }
  Workload* least = *std::ranges::min_element(rivals, {}, rank);
  return Standing(least->priority, least->hold->terms.binds_equals) < standing ? std::optional(least) : std::nullopt;
}

void Plans::give(Workload& workload) {
  const PlanTerms terms{.number = workload.hold ? workload.hold->terms.number : ++last_number_,
                        .binds_equals = due_time(workload) <= calendar_.now};
  holds_.set(workload, HoldKind::planned, {}, terms);
  workload.hold->is_own = true;
  workload.hold->was_promised |= workload.hints.timing->promised != Time{};
  if (!workload.local_queue->queue->is_placement_delayed) workload.hold->settlement.emplace();
  refile(workload, Arrival::opens_lane, quota_objects_.dirty_trees);
  changed_.push_back(workload.id);
}

void Plans::end(Workload& workload) {
  holds_.set(workload, HoldKind::none, {});
  changed_.push_back(workload.id);
}

void Plans::drop_heavier_users(const Queue& queue, std::vector<std::pair<Claim, Workload*>>& claims) {
  if (claims.empty()) return;
  std::vector<std::pair<double, const Workload*>> rivals;
  for (const Workload* workload : front_of(queue)) {
    if (!workload->hold) rivals.emplace_back(user_score_of(*workload, queue), workload);
  }
  std::ranges::sort(rivals, {}, [](const auto& rival) { return std::pair(rival.first, rival.second->sequence); });
  // By priority.
  std::map<std::int32_t, double> lightest;
  for (const auto& [score, workload] : rivals) {
    if (!lightest.contains(workload->priority) && could_run(*workload)) lightest[workload->priority] = score;
  }
  std::erase_if(claims, [&](const auto& claim) {
    const auto least = lightest.find(claim.second->priority);
    return least != lightest.end() && claim.second->hints.timing->promised == Time{} &&
           user_score_of(*claim.second, queue) > least->second;
  });
}

void Plans::choose_in(Queue& queue, Watch& watch) {
  for (bool has_given = true; std::exchange(has_given, false);) {
    watch.next_due = never;
    watch.best.clear();
    std::vector<std::pair<Claim, Workload*>> claims;
    for (Workload* workload : front_of(queue)) {
      const Time due = due_time(*workload);
      if (due > calendar_.now) watch.next_due = std::min(watch.next_due, due);
      const bool outranks = queue.spec.backfill && workload->priority > lowest_priority_;
      // A worker leaves the planning of the hub's jobs to the hub.
      if (queue.is_open() && !workload->hold && workload->hints.timing->team.empty() &&
          (outranks || due <= calendar_.now))
        claims.emplace_back(claim_of(*workload), workload);
    }
    calendar_.effort += std::ssize(queue.lanes) / 8;

    for (const auto& [claim, workload] : claims) {
      Standing& best = watch.best.try_emplace(has_several_pods(*workload), standing_of(*workload)).first->second;
      best = std::max(best, standing_of(*workload));
    }
    for (const auto& [is_gang, best] : watch.best) {
      if (vacancy_for(queue, is_gang, best)) continue;
      std::erase_if(claims, [&](const auto& claim) { return has_several_pods(*claim.second) == is_gang; });
    }
    if (queue.spec.per_user.fair_order) drop_heavier_users(queue, claims);
    std::ranges::sort(claims, {}, &std::pair<Claim, Workload*>::first);
    for (const auto& [claim, workload] : claims) {
      const std::optional<Workload*> vacancy = vacancy_for(queue, has_several_pods(*workload), standing_of(*workload));
      if (!vacancy || !could_run(*workload)) continue;
      if (*vacancy != nullptr) end(**vacancy);
      give(*workload);
      has_given = true;
      break;
    }
  }
}

void Plans::choose(bool may_give) {
  DirtyTrees& dirty_trees = quota_objects_.dirty_trees;
  const bool is_any_due = calendar_.now >= next_due_;
  if (!dirty_trees.are_waiters_new && !is_any_due) return;

  for (Workload* workload : std::vector(calendar_.with_holds)) {
    if (!workload->has_own_plan()) continue;
    if (!may_keep_plan(*workload)) {
      end(*workload);
      has_lost_plan_ = true;
    } else if (!workload->hold->terms.binds_equals && due_time(*workload) <= calendar_.now) {
      give(*workload);
    }
  }
  if (!may_give) return;
  std::vector<Queue*> queues;
  std::int32_t lowest = std::numeric_limits<std::int32_t>::max();
  std::erase_if(watches_, [&](const auto& pair) { return quota_objects_.find_queue(pair.first) == nullptr; });
  if (dirty_trees.may_plan) {
    for (auto& [name, queue] : quota_objects_.queues()) {
      if (!queue.holders.empty()) lowest = std::min(lowest, queue.holders.back()->priority);
      if (!queue.may_plan) continue;
      Watch& watch = watches_[name];
      if (queue.has_new_waiters) {
        watch.lowest.reset();
        for (const Workload* workload : front_of(queue))
          watch.lowest = std::min(watch.lowest.value_or(workload->priority), workload->priority);
      }
      lowest = std::min(lowest, watch.lowest.value_or(lowest));
      queues.push_back(&queue);
    }
  }
  const bool has_new_claims = std::exchange(lowest_priority_, lowest) > lowest;
  const bool has_freed = std::exchange(has_lost_plan_, false);
  next_due_ = never;
  for (Queue* queue : queues) {
    Watch& watch = watches_.at(queue->name);
    const auto has_a_chance = [&](const auto& best) {
      return vacancy_for(*queue, best.first, best.second).has_value();
    };
    if (queue->has_new_waiters || has_new_claims || watch.next_due <= calendar_.now ||
        (has_freed && std::ranges::any_of(watch.best, has_a_chance))) {
      choose_in(*queue, watch);
      queue->has_new_waiters = false;
    }
    next_due_ = std::min(next_due_, watch.next_due);
  }
  dirty_trees.are_waiters_new = false;
}

void Plans::announce(std::vector<Decision>& decisions) {
  for (const WorkloadId id : std::exchange(changed_, {})) decisions.emplace_back(Replan{id});
}

void Plans::settle(Workload& workload, std::optional<Settlement> settlement) {
  if (!workload.has_own_plan() || workload.hold->settlement == settlement) return;
  workload.hold->settlement = std::move(settlement);
  workload.hold->was_promised = false;
  workload.hold->searched_in = 0;
  quota_objects_.dirty_trees.is_calendar_stale = true;
  quota_objects_.retry_all();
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

// Where and when each is.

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

}  // namespace berth::admission
