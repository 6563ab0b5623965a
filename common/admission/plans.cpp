// Who has a plan. plan_starts.cpp finds where and when each is.

#include "common/admission/plans.h"

#include <algorithm>
#include <limits>

#include "common/admission/fit/choices.h"
#include "common/admission/fit/planner.h"
#include "common/admission/model/backfill.h"
#include "common/admission/model/users.h"
#include "common/admission/waiting.h"

namespace berth::admission {
namespace {

/// Each costs work whenever a holder changes.
constexpr std::size_t most_plans_in_all = 16;

/// A queue's lanes hold like workloads in the order of their turns, so only the first of each can be the next.
std::vector<Workload*> front_of(const Queue& queue) {
  std::vector<Workload*> front = queue.release;
  for (const Claimant& claimant : queue.claimants) front.push_back(claimant.workload);
  return front;
}

/// Of those that wait in the queue, or else the highest that there is.
std::int32_t lowest_priority_in(const Queue& queue) {
  std::int32_t lowest =
      queue.claimants.empty() ? std::numeric_limits<std::int32_t>::max() : queue.claimants.rbegin()->workload->priority;
  for (const Workload* workload : queue.release) lowest = std::min(lowest, workload->priority);
  return lowest;
}

}  // namespace

Time Plans::due_time(const Workload& workload) const { return due_time_in(*workload.local_queue->queue, workload); }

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

std::vector<std::pair<Plans::Claim, Workload*>> Plans::best_claims(const Queue& queue, Watch& watch) {
  watch.next_due = never;
  watch.best.clear();
  std::vector<std::pair<Claim, Workload*>> claims;
  // Says whether those of its class that come after it could matter.
  const auto consider = [&](Workload& workload, bool& has_vacancy) {
    const bool outranks = queue.spec.backfill && workload.priority > lowest_priority_;
    if (!queue.is_open() || (!outranks && due_time(workload) > calendar_.now)) return false;
    // A worker leaves the planning of the hub's jobs to the hub.
    if (workload.hold || !workload.hints.timing->team.empty()) return true;
    const bool is_gang = has_several_pods(workload);
    Standing& best = watch.best.try_emplace(is_gang, standing_of(workload)).first->second;
    best = std::max(best, standing_of(workload));
    has_vacancy = has_vacancy || vacancy_for(queue, is_gang, standing_of(workload));
    if (!has_vacancy) return false;
    ++calendar_.effort;
    claims.emplace_back(claim_of(workload), &workload);
    return queue.spec.per_user.fair_order || !could_run(workload);
  };
  for (Workload* workload : queue.release) {
    if (const Time due = due_time(*workload); due > calendar_.now) watch.next_due = std::min(watch.next_due, due);
    bool has_vacancy = false;
    consider(*workload, has_vacancy);
  }
  const std::set<Claimant>& all = queue.claimants;
  constexpr std::uint64_t last = std::numeric_limits<std::uint64_t>::max();
  for (auto it = all.begin(); it != all.end();) {
    const auto end = all.upper_bound({it->class_, never, never, last});
    if (const auto next = all.upper_bound({it->class_, never, calendar_.now, last}); next != end)
      watch.next_due = std::min(watch.next_due, next->due);
    for (bool has_vacancy = false; it != end && consider(*it->workload, has_vacancy);) ++it;
    it = end;
  }
  return claims;
}

void Plans::choose_in(Queue& queue, Watch& watch) {
  for (bool has_given = true; std::exchange(has_given, false);) {
    std::vector<std::pair<Claim, Workload*>> claims = best_claims(queue, watch);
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
      lowest = std::min(lowest, lowest_priority_in(queue));
      queues.push_back(&queue);
    }
  }
  const bool has_new_claims = std::exchange(lowest_priority_, lowest) > lowest;
  const bool has_freed = std::exchange(has_lost_plan_, false);
  next_due_ = never;
  for (Queue* queue : queues) {
    Watch& watch = watches_[queue->name];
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

}  // namespace berth::admission
