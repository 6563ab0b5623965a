#include "common/admission/fit/assigner.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "common/admission/fit/choices.h"
#include "common/admission/fit/planner.h"
#include "common/admission/model/users.h"
#include "common/base/stable_hash.h"

namespace berth::admission {
namespace {

void add_once(std::vector<Cell*>& cells, Cell* cell) {
  if (std::ranges::find(cells, cell) == cells.end()) cells.push_back(cell);
}

/// Higher is better.
int merit_of(const Assignment& assignment) {
  if (assignment.outcome == Outcome::fits) return assignment.awaits_growth ? 2 : 3;
  return assignment.victims.empty() ? 0 : 1;
}

/// The pods on that flavor that were admitted for nodes yet to be made, and that still have none.
void add_awaiting(const Queue& queue, Flavor& flavor, Hosts& hosts, std::vector<Gang>& gangs) {
  for (const Workload* holder : queue.holders) {
    if (!holder->holding->seats.empty()) continue;
    std::map<std::size_t, std::int64_t> counts;
    for (const Holding::Item& item : holder->holding->items) {
      if (item.cell != nullptr && item.cell->slot.flavor == flavor.id && item.pod_set < holder->shape->pod_sets.size())
        counts[item.pod_set] = item.count;
    }
    std::int64_t bound = (*holder->hints.job).empty() ? 0 : std::ssize(hosts.tenants_of(*holder->hints.job));
    for (const auto& [index, count] : counts) {
      const std::int64_t unbound = count - std::min(count, bound);
      bound -= count - unbound;
      if (unbound == 0) continue;
      const PodSetShape* pod_set = &holder->shape->pod_sets[index];
      auto like = std::ranges::find(gangs, pod_set, &Gang::workers);
      if (like == gangs.end()) like = gangs.insert(like, {.flavor = &flavor, .workers = pod_set});
      like->count += static_cast<std::int32_t>(unbound);
    }
  }
}

bool fits_if_grown(const Queue& queue, std::span<const Gang> own, Placer& placer) {
  if (!placer.fits_if_grown(own, Occupancy::as_it_is)) return false;
  std::vector<Gang> gangs;
  for (auto gang = own.begin(); gang != own.end(); ++gang) {
    if (!gang->flavor->spares.empty() && std::ranges::find(own, gang->flavor, &Gang::flavor) == gang)
      add_awaiting(queue, *gang->flavor, placer.hosts(), gangs);
  }
  for (const Gang& gang : own) {
    const auto like = std::ranges::find(gangs, gang.workers, &Gang::workers);
    if (like != gangs.end()) {
      like->count += gang.count;
    } else {
      gangs.push_back(gang);
    }
  }
  return placer.fits_if_grown(gangs, Occupancy::as_it_is);
}

/// Whether the workload's hold has seats for just these pods, and they have all come free.
bool has_its_seats(const Attempt& attempt, const Assignment& assignment, Hosts& hosts) {
  const Hold* hold = attempt.workload.hold.get();
  if (hold == nullptr || hold->shape.get() != attempt.plan.shape || hold->revision != attempt.plan.revision ||
      hold->flavors != assignment.flavors || hold->counts != assignment.counts || hold->seats.empty())
    return false;
  for (const Gang& gang : assignment.gangs) hosts.layout(*gang.flavor);
  return are_free(hold->seats);
}

}  // namespace

bool form_gangs(const Plan& plan, const Queue& queue, Assignment& result) {
  for (const Unit& unit : plan.units) {
    if (!unit.is_placed) continue;
    Gang gang{.flavor = topology_flavor(plan, unit, result.flavors)};
    for (const std::size_t index : unit.pod_sets) {
      const PodSetShape* pod_set = &plan.shape->pod_sets[index];
      std::int32_t count = result.counts[index];
      if (count > gang.count) {
        std::swap(pod_set, gang.workers);
        std::swap(count, gang.count);
      }
      if (count == 0) continue;
      gang.leader = pod_set;
      gang.leader_count = count;
    }
    if (gang.count == 0) continue;
    if (gang.flavor == nullptr) {
      result.unplaced = gang.workers;
      return false;
    }
    if (queue.delays_placement(gang.flavor)) continue;
    const auto name = [](const Gang& other) -> const std::string& { return other.flavor->name; };
    result.gangs.insert(std::ranges::upper_bound(result.gangs, gang.flavor->name, {}, name), gang);
  }
  return true;
}

Flavor* topology_flavor(const Plan& plan, const Unit& unit, std::span<const std::uint32_t> flavors) {
  Flavor* found = nullptr;
  for (std::size_t index = unit.first_search; index < unit.end_search; ++index) {
    Flavor* flavor = plan.searches[index].group->flavors[flavors[index]];
    if (!flavor->has_topology() && !plan.fits_nodes) continue;
    if (found != nullptr && found != flavor) return nullptr;
    found = flavor;
  }
  return found;
}

void Assigner::assign(const Attempt& attempt, Assignment& result) {
  calendar_.effort += 1 + std::ssize(calendar_.with_holds) / 32;
  const Shape& shape = *attempt.plan.shape;
  result.counts.clear();
  for (const PodSetShape& pod_set : shape.pod_sets) result.counts.push_back(pod_set.count);
  std::ignore = finder_.take_met_protection();
  assign_counts(attempt, result);
  if (!result.is_viable() && shape.optional_pods > 0) shrink(attempt, result);
  if (result.lacks_opening && attempt.may_evict) seek_room(attempt, result);
  result.has_met_protection = finder_.take_met_protection();
  if (result.victims.empty() || result.gangs.empty()) return;
  for (const Target& victim : result.victims) vacate(victim.workload->holding->seats);
  placer_.place(result.gangs, Occupancy::as_it_is, result.seats);
  for (const Target& victim : result.victims) occupy(victim.workload->holding->seats);
}

/// Bisects on the number of pods dropped, which the pod sets share in proportion to what each can spare.
void Assigner::shrink(const Attempt& attempt, Assignment& result) {
  const Shape& shape = *attempt.plan.shape;
  for (std::int64_t low = 0, high = shape.optional_pods + 1; low < high;) {
    const std::int64_t dropped = (low + high) / 2;
    smaller_.counts.clear();
    for (const PodSetShape& pod_set : shape.pod_sets) {
      const auto lost = Amount{pod_set.full_count - pod_set.min_count} * dropped / shape.optional_pods;
      smaller_.counts.push_back(pod_set.count == 0 ? 0 : pod_set.full_count - static_cast<std::int32_t>(lost));
    }
    assign_counts(attempt, smaller_);
    if (smaller_.is_viable()) {
      std::swap(result, smaller_);
      high = dropped;
    } else {
      low = dropped + 1;
    }
  }
}

void Assigner::assign_counts(const Attempt& attempt, Assignment& result) {
  crowded_.clear();
  try_flavors(attempt, result);
  const bool fits_nodes = attempt.plan.fits_nodes;
  // Quota says nothing of nodes. So a flavor whose nodes will not do must not hide one whose nodes will. A Topology's
  // flavor is passed over only if evictions could not help, as the queue's fungibility may prefer those.
  const Assignment* last = &result;
  while (mode == Mode::live && last->crowded != nullptr && (fits_nodes || last->outcome == Outcome::no_fit)) {
    crowded_.emplace_back(last->unplaced, last->crowded);
    other_.counts = result.counts;
    try_flavors(attempt, other_);
    last = &other_;
    if (merit_of(other_) <= merit_of(result)) continue;
    std::swap(result, other_);
    last = &result;
  }
  if (fits_nodes || places_.restricts(attempt.queue)) std::ranges::fill(result.resume_from, 0);
}

bool Assigner::is_passed_over(const Plan& plan, std::size_t index, const Flavor& flavor,
                              const Assignment& result) const {
  if (crowded_.empty() && plan.searches.size() == 1) return false;
  const Unit& unit = *std::ranges::upper_bound(plan.units, index, {}, &Unit::end_search);
  for (std::size_t earlier = unit.first_search; earlier < index; ++earlier) {
    if (contradiction_between(flavor, *plan.searches[earlier].group->flavors[result.flavors[earlier]]) != nullptr)
      return true;
  }
  return std::ranges::any_of(unit.pod_sets, [&](std::size_t pod_set) {
    return std::ranges::count(crowded_, std::pair(&plan.shape->pod_sets[pod_set], &flavor)) > 0;
  });
}

void Assigner::try_flavors(const Attempt& attempt, Assignment& result) {
  const Plan& plan = attempt.plan;
  result.outcome = Outcome::no_fit;
  result.height = 0;
  result.flavors.assign(plan.searches.size(), 0);
  result.resume_from.assign(plan.searches.size(), 0);
  result.charges.clear();
  result.lacking.clear();
  result.gangs.clear();
  result.seats.clear();
  result.unplaced = nullptr;
  result.crowded = nullptr;
  result.awaits_growth = result.lacks_opening = result.seeks_room = false;
  result.victims.clear();
  trial_ = {};

  result.closure = closure_against(attempt.workload, calendar_);
  result.is_capped = user_excess_of(attempt.workload, attempt.queue, result.counts).has_value();
  if (result.closure != nullptr || result.is_capped) return;
  bool is_fit = true;
  for (const Unit& unit : plan.units) {
    if (std::ranges::any_of(unit.uncovered, [&](const auto& request) { return result.counts[request.first] > 0; })) {
      return;
    }
    for (std::size_t index = unit.first_search; index < unit.end_search; ++index) {
      const Access access = choose_flavor(attempt, index, result);
      is_fit &= access == Access::fit;
      if (access != Access::no_fit) continue;
      std::ranges::fill(std::span(result.resume_from).subspan(unit.first_search), 0);
      return;
    }
    for (std::size_t index = unit.first_search; index < unit.end_search; ++index) {
      const Search& search = plan.searches[index];
      for (const Search::Need& need : search.needs) {
        add_to(result.charges, search.group->cell(result.flavors[index], need.column), need.amount(result.counts));
      }
    }
  }
  // Under PreemptionOverBorrowing a resource that fits by borrowing rates worse than one that lacks room, and stands
  // for the flavor. Kueue then seeks no victims, and skips the workload in every cycle until there is room.
  result.outcome = (mode == Mode::as_kueue ? is_fit : result.lacking.empty()) ? Outcome::fits : Outcome::needs_victims;
  if (plan.places_pods && !attempt.queue.is_placement_delayed) place(attempt, result);
  if (result.outcome == Outcome::needs_victims && attempt.may_evict) find_victims(attempt, result);
  if (result.outcome == Outcome::fits && !attempt.ignores_openings && places_.restricts(attempt.queue))
    find_opening(attempt, result);
}

bool Assigner::is_better(Rating a, Rating b, const api::FlavorFungibility& fungibility) {
  const auto merit = [&](Rating rating) {
    const int access = static_cast<int>(rating.access);
    const int usable = std::min(access, static_cast<int>(Access::preempt));
    return fungibility.preference == api::FlavorFungibilityPreference::preemption_over_borrowing
               ? std::tuple(usable, -rating.height, access)
               : std::tuple(usable, access, -rating.height);
  };
  return merit(a) > merit(b);
}

std::uint32_t Assigner::first_flavor(const Attempt& attempt, std::size_t index) const {
  if (attempt.resume_from.empty()) return 0;
  if (mode == Mode::live) return attempt.resume_from[index];
  // Kueue looks the position up under a group's first pod set and the resource whose name has the lowest hash. If that
  // pod set does not request it, the search starts over.
  const Search& search = attempt.plan.searches[index];
  const auto key = std::ranges::min_element(search.needs, {}, [&](const Search::Need& need) {
    return stable_hash(names_.resources.name(search.group->resources[need.column]));
  });
  const Unit& unit = *std::ranges::upper_bound(attempt.plan.units, index, {}, &Unit::end_search);
  return key->parts.front().pod_set == unit.pod_sets.front() ? attempt.resume_from[index] : 0;
}

Assigner::Access Assigner::choose_flavor(const Attempt& attempt, std::size_t index, Assignment& result) {
  const Search& search = attempt.plan.searches[index];
  const api::FlavorFungibility& fungibility = attempt.queue.spec.flavor_fungibility;
  constexpr auto try_next = api::FlavorFungibilityPolicy::try_next_flavor;
  const auto end = static_cast<std::uint32_t>(search.objections.size());
  Rating best;
  int best_height = 0;
  for (std::uint32_t flavor = first_flavor(attempt, index); flavor < end; ++flavor) {
    if (search.objections[flavor] != Objection::none) continue;
    if (!attempt.pinned.empty() && attempt.pinned[index] != flavor) continue;
    if (is_passed_over(attempt.plan, index, *search.group->flavors[flavor], result)) continue;
    Rating worst{.access = Access::fit};
    int height = 0;
    lacking_.clear();
    for (const Search::Need& need : search.needs) {
      Cell& cell = search.group->cell(flavor, need.column);
      const Rating rating = rate(attempt, cell, amount_in(result.charges, cell) + need.amount(result.counts));
      if (is_better(worst, rating, fungibility)) worst = rating;
      if (rating.access == Access::no_fit) break;
      if (rating.access != Access::fit) lacking_.push_back(&cell);
      height = std::max(height, rating.height);
    }
    if (worst.access == Access::no_fit) continue;

    const bool stops = worst.access != Access::no_victims &&
                       (worst.access == Access::fit || fungibility.when_can_preempt != try_next) &&
                       (worst.height == 0 || fungibility.when_can_borrow != try_next);
    if (stops || is_better(worst, best, fungibility)) {
      best = worst;
      best_height = height;
      best_lacking_.swap(lacking_);
      result.flavors[index] = flavor;
    }
    if (stops) {
      result.resume_from[index] = (flavor + 1) % end;
      break;
    }
  }
  if (best.access == Access::no_fit) return best.access;
  result.height = std::max(result.height, best_height);
  for (Cell* cell : best_lacking_) add_once(result.lacking, cell);
  return best.access;
}

Assigner::Rating Assigner::rate(const Attempt& attempt, Cell& cell, Amount amount) {
  if (amount > cell.most) return {};
  const Reach now = reach(cell, amount);
  if (amount <= available(cell)) return {Access::fit, now.height};

  const api::ClusterQueuePreemption& policies = attempt.queue.spec.preemption;
  const bool preempts_while_borrowing =
      policies.borrow_within_cohort.policy != api::BorrowWithinCohortPolicy::never ||
      (shares_fairly() && policies.reclaim_within_cohort != api::PreemptionPolicy::never);
  if (amount > cell.subtree && !now.is_owed && !preempts_while_borrowing) return {};

  if (!attempt.may_evict) return {Access::no_victims, now.height};
  trial_ = {&cell, amount};
  finder_.find({attempt.workload, attempt.queue, {&trial_, 1}, {&trial_.cell, 1}, {}, attempt.preferred_place},
               trial_victims_);
  if (trial_victims_.empty()) return {Access::no_victims, now.height};
  Rating rating{.access = Access::reclaim};
  for (const Target& victim : trial_victims_) {
    refund(victim.workload->holding->charges);
    if (victim.workload->holding->queue == &attempt.queue) rating.access = Access::preempt;
  }
  rating.height = reach(cell, amount).height;
  for (const Target& victim : trial_victims_) charge(victim.workload->holding->charges);
  return rating;
}

void Assigner::place(const Attempt& attempt, Assignment& result) {
  const Plan& plan = attempt.plan;
  if (!form_gangs(plan, attempt.queue, result)) {
    result.outcome = Outcome::no_fit;
    return;
  }
  const auto blame = [&](const Gang& gang) {
    result.unplaced = gang.workers;
    result.crowded = gang.flavor;
  };
  if (result.outcome == Outcome::fits) {
    if (has_its_seats(attempt, result, placer_.hosts())) {
      result.seats = attempt.workload.hold->seats;
      return;
    }
    for (Gang& gang : result.gangs) gang.ends_by = end_from(attempt.workload, calendar_.now);
    if (attempt.workload.local_queue->owns_a_window && place_in_own_window(attempt, result)) return;
    const Gang* failed = placer_.place(result.gangs, Occupancy::as_it_is, result.seats);
    if (failed == nullptr) return;
    blame(*failed);
    result.awaits_growth = plan.fits_nodes && fits_if_grown(attempt.queue, result.gangs, placer_);
    if (result.awaits_growth) return;
  }
  if (const Gang* failed = placer_.place(result.gangs, Occupancy::empty, result.seats)) {
    blame(*failed);
    result.outcome = Outcome::no_fit;
    return;
  }
  // Whether a pool's nodes are kept for a workload that waits is for its hold to say.
  if (plan.fits_nodes) result.seats.clear();
  // Anyone who uses the same flavors may be in the way on the nodes.
  result.outcome = Outcome::needs_victims;
  for (const Unit& unit : plan.units) {
    if (!unit.is_placed || attempt.queue.delays_placement(topology_flavor(plan, unit, result.flavors))) continue;
    for (std::size_t index = unit.first_search; index < unit.end_search; ++index) {
      const Search& search = plan.searches[index];
      for (const Search::Need& need : search.needs) {
        add_once(result.lacking, &search.group->cell(result.flavors[index], need.column));
      }
    }
  }
}

bool Assigner::place_in_own_window(const Attempt& attempt, Assignment& result) {
  return std::ranges::any_of(calendar_.windows, [&](const WindowRoom& room) {
    if (room.seats.empty() || !room.is_owned_by(*attempt.workload.local_queue) ||
        end_from(attempt.workload, calendar_.now) <= room.window.from)
      return false;
    std::vector<Gang> gangs = result.gangs;
    for (Gang& gang : gangs) gang.within = room.seats;
    return placer_.place(gangs, Occupancy::as_it_is, result.seats) == nullptr;
  });
}

void Assigner::find_opening(const Attempt& attempt, Assignment& result) {
  const auto [flavor, pod_set] = main_flavor_of(attempt.plan, result.flavors);
  if (flavor == nullptr || places_.lets_in({attempt.workload, attempt.queue, *flavor, result.counts})) return;
  result.outcome = Outcome::no_fit;
  result.lacks_opening = true;
  result.unplaced = pod_set;
  result.crowded = flavor;
}

void Assigner::seek_room(const Attempt& attempt, Assignment& result) {
  const api::ClusterQueuePreemption& policies = attempt.queue.spec.preemption;
  const bool has_expendable = !attempt.queue.holders.empty() && attempt.queue.holders.back()->hints.is_expendable;
  if ((policies.within_cluster_queue == api::PreemptionPolicy::never &&
       policies.reclaim_within_cohort == api::PreemptionPolicy::never && !has_expendable) ||
      !attempt.queue.spec.backfill || !places_.has_unasked(attempt.workload, attempt.queue))
    return;
  lacking_.clear();
  for (const Choice& choice : choices_of(attempt.plan, result.counts)) add_once(lacking_, choice.main);
  if (lacking_.empty() || !finder_.has_candidates({attempt.workload, attempt.queue, result.charges, lacking_, {}, ""}))
    return;
  result.outcome = Outcome::fits;
  result.lacks_opening = false;
  result.seeks_room = true;
}

bool Assigner::take_opening(const Workload& workload, const Assignment& assignment) {
  if (!places_.restricts(*workload.queue)) return true;
  const Flavor* flavor = main_flavor_of(workload.lane->plan, assignment.flavors).first;
  if (flavor == nullptr) return true;
  const Visit visit{workload, *workload.queue, *flavor, assignment.counts};
  if (!(assignment.seeks_room ? places_.has_unasked(workload, *workload.queue) : places_.lets_in(visit))) return false;
  places_.take(visit);
  return true;
}

void Assigner::find_victims(const Attempt& attempt, Assignment& result) {
  to_free_.clear();
  // Kueue chooses victims without regard to the quota of pods, and is stuck if they free too few.
  std::ranges::copy_if(result.charges, std::back_inserter(to_free_), [&](const Charge& wanted) {
    return wanted.amount > 0 && (mode == Mode::live || wanted.cell->slot.resource != pods_resource);
  });
  const bool repeats_trial = to_free_.size() == 1 && to_free_[0].cell == trial_.cell &&
                             to_free_[0].amount == trial_.amount && result.lacking.size() == 1 &&
                             result.lacking[0] == trial_.cell && result.gangs.empty();
  if (repeats_trial) {
    result.victims = trial_victims_;
    return;
  }
  finder_.find({attempt.workload, attempt.queue, to_free_, result.lacking, result.gangs, attempt.preferred_place},
               result.victims);
}

}  // namespace berth::admission
