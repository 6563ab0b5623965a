#include "common/admission/fit/preemption.h"

#include <algorithm>
#include <tuple>

#include "common/admission/fit/choices.h"
#include "common/admission/fit/protection.h"
#include "common/admission/model/kept_room.h"

namespace berth::admission {
namespace {

using api::PreemptionPolicy;
using api::PreemptionStrategy;

/// The children of the lowest common cohort that lead to `a` and to `b`, which are different queues of one tree.
std::pair<const Node*, const Node*> branches(const Node* a, const Node* b) {
  while (a->depth > b->depth) a = a->parent;
  while (b->depth > a->depth) b = b->parent;
  while (a->parent != b->parent) {
    a = a->parent;
    b = b->parent;
  }
  return {a, b};
}

bool contains(const Node& ancestor, const Node* node) {
  while (node != nullptr && node != &ancestor) node = node->parent;
  return node != nullptr;
}

}  // namespace

bool uses_any(const Holding& holding, std::span<Cell* const> cells) {
  return std::ranges::any_of(holding.charges, [&](const Charge& held) {
    return std::ranges::any_of(cells, [&](const Cell* cell) { return cell->slot == held.cell->slot; });
  });
}

std::int64_t loss_of(const Workload& holder, ResourceId resource, Time now) {
  if (holder.is_free_to_evict()) return 0;
  const Time since = unsaved_since(holder);
  return saturated(Amount{weight_of(*holder.holding, resource)} * ((now - since) / std::chrono::seconds(1)));
}

VictimFinder::VictimFinder(const api::Configuration& configuration, Placer& placer, Calendar& calendar)
    : placer_(placer),
      calendar_(calendar),
      reclaims_within_nominal_(api::is_enabled(configuration, "FairSharingPreemptWithinNominal")) {
  if (!configuration.fair_sharing) return;
  strategies_ = configuration.fair_sharing->preemption_strategies;
  if (strategies_.empty()) {
    strategies_ = {PreemptionStrategy::less_than_or_equal_to_final_share, PreemptionStrategy::less_than_initial_share};
  }
}

void VictimFinder::find(const Demand& demand, Targets& targets) {
  demand_ = &demand;
  targets_ = &targets;
  targets.clear();
  candidates_.clear();
  runs_.clear();
  shares_fairly() ? find_fair() : find_classical();
}

void VictimFinder::find_with(const Demand& demand, std::span<Workload* const> required, Targets& targets) {
  for (Workload* workload : required) missing_ += std::exchange(workload->is_required, true) ? 0 : 1;
  find(demand, targets);
  for (Workload* workload : required) workload->is_required = false;
  missing_ = 0;
}

void VictimFinder::find_all(const Demand& demand, Targets& taken, std::vector<Workload*>& candidates) {
  taken.clear();
  all_taken_ = &taken;
  all_candidates_.clear();
  missing_ = 1;
  Targets none;
  find(demand, none);
  missing_ = 0;
  all_taken_ = nullptr;
  std::ranges::sort(all_candidates_, std::less{});
  candidates.clear();
  for (const Candidate& candidate : all_candidates_) candidates.push_back(candidate.workload);
}

bool VictimFinder::has_candidates(const Demand& demand) {
  Targets taken;
  std::vector<Workload*> candidates;
  find_all(demand, taken, candidates);
  return !taken.empty();
}

VictimFinder::Candidate::Rank VictimFinder::rank_of(const Workload& holder, Standing standing) const {
  // Scores compare only within one queue, so among others' candidates they would give no consistent order.
  const bool counts_usage = standing == Standing::own && demand_->queue.orders_by_usage;
  const bool is_elsewhere = !demand_->preferred_place.empty() && *holder.hints.place != demand_->preferred_place;
  // A preemptor stays with its own victims, so that it does not contend with another for those that are leaving anyway.
  const int urgency = holder.state != State::evicting                              ? 2
                      : holder.holding->evicted_for == demand_->preemptor.sequence ? 0
                                                                                   : 1;
  if (holder.is_required) {
    // The largest goes last, as a queue may be taken from for as long as it borrows anything.
    const Cell* held = holder.holding->queue->find(demand_->lacking.front()->slot);
    return {.tier = -1,
            .worth = held == nullptr ? 0 : saturated(amount_in(holder.holding->charges, *held)),
            .sequence = static_cast<std::int64_t>(holder.holding->sequence)};
  }
  double loss = 0;
  if (demand_->queue.spec.backfill) {
    const ResourceId main = demand_->preemptor.shape->main_resource;
    Amount lacking = 0;
    for (const auto& [cell, amount] : demand_->charges) lacking += cell->slot.resource == main ? amount : 0;
    const Amount useful = std::min<Amount>(lacking, weight_of(*holder.holding, main));
    loss = static_cast<double>(loss_of(holder, main, calendar_.now)) / static_cast<double>(std::max<Amount>(1, useful));
  }
  return {.tier = 8 * urgency + 2 * static_cast<int>(standing) +
                  (holder.hints.eviction_cost == EvictionCost::running ? 1 : 0),
          .thrift = counts_usage ? -holder.local_queue->score : 0,
          .worth = 2 * std::int64_t{holder.priority} + (is_elsewhere ? 1 : 0),
          .loss = loss,
          .time = -holder.holding->reserved_at.time_since_epoch().count(),
          .sequence = -static_cast<std::int64_t>(holder.holding->sequence)};
}

void VictimFinder::gather(const Queue& queue, Standing standing, const Node* common) {
  const api::ClusterQueuePreemption& policies = demand_->queue.spec.preemption;
  const PreemptionPolicy policy =
      standing == Standing::own ? policies.within_cluster_queue : policies.reclaim_within_cohort;
  const Workload& preemptor = demand_->preemptor;
  if (preemptor.hints.is_expendable ||
      (standing != Standing::own && (policy == PreemptionPolicy::never || !queue.is_active)))
    return;
  const std::size_t first = candidates_.size();
  const Protection protection(queue, preemptor, standing == Standing::own);
  for (std::size_t index = queue.holders.size(); index-- > 0;) {
    Workload& holder = *queue.holders[index];
    if (&holder == &preemptor) continue;
    // Those that are expendable have the lowest priority, so they come first.
    if (policy == PreemptionPolicy::never && !holder.hints.is_expendable) break;
    if (policy != PreemptionPolicy::any && holder.priority >= preemptor.priority) {
      if (policy == PreemptionPolicy::lower_priority || holder.priority > preemptor.priority) break;
      if (holder.created <= preemptor.created) continue;
    }
    if (holder.hints.eviction_cost == EvictionCost::unreachable || !uses_any(*holder.holding, demand_->lacking))
      continue;
    if (holder.state != State::evicting && recent_evictions(holder) >= most_evictions_per_era) continue;
    if (!holder.is_free_to_evict() && !holder.hints.is_expendable) {
      // What it left of its reservation would be kept for that, and do the preemptor no good.
      const auto shelters = [&](const WindowRoom& room) {
        return room.is_owned_by(*holder.local_queue) && binds(room, preemptor, calendar_.now);
      };
      if (holder.holding->is_sheltered && std::ranges::any_of(calendar_.windows, shelters)) continue;
      if (const Time lapse = protection.lapse_of(holder); lapse > calendar_.now) {
        calendar_.next_lapse = std::min(calendar_.next_lapse, lapse);
        has_met_protection_ = true;
        continue;
      }
    }
    candidates_.push_back({rank_of(holder, standing), &holder, standing, common});
  }
  if (candidates_.size() == first) return;
  if (all_taken_ != nullptr)
    std::ranges::copy(std::span(candidates_).subspan(first), std::back_inserter(all_candidates_));
  runs_.push_back({first, candidates_.size()});
  // Holders are kept in victim order, so only stances and evictions under way call for sorting.
  const std::span<Candidate> run = std::span(candidates_).subspan(first);
  if (!std::ranges::is_sorted(run, std::less{})) std::ranges::sort(run, std::less{});
}

bool VictimFinder::borrows(const Node& node) const {
  return std::ranges::any_of(demand_->lacking, [&](const Cell* lacking) {
    const Cell* cell = node.find(lacking->slot);
    return cell != nullptr && cell->is_borrowing();
  });
}

bool VictimFinder::has_room(bool may_borrow) {
  if (missing_ > 0) return false;
  for (const auto& [cell, amount] : demand_->charges) {
    if (amount > available(*cell) || (!may_borrow && cell->usage + amount > cell->subtree)) return false;
  }
  return demand_->gangs.empty() || placer_.place(demand_->gangs, Occupancy::as_it_is, seats_) == nullptr;
}

bool VictimFinder::take(Workload& victim, std::string_view rule, bool may_borrow) {
  give_back(*victim.holding);
  targets_->push_back({&victim, rule});
  if (all_taken_ != nullptr) all_taken_->push_back({&victim, rule});
  if (victim.is_required) --missing_;
  return has_room(may_borrow);
}

void VictimFinder::spare_needless(bool may_borrow) {
  Targets& targets = *targets_;
  for (std::size_t index = targets.size() - 1; index-- > 0;) {
    if (targets[index].workload->is_required) continue;
    const Holding& holding = *targets[index].workload->holding;
    take_up(holding);
    if (has_room(may_borrow)) {
      targets[index].workload = nullptr;
    } else {
      give_back(holding);
    }
  }
  std::erase_if(targets, [](const Target& target) { return target.workload == nullptr; });
}

void VictimFinder::put_back() {
  for (const Target& target : *targets_) {
    take_up(*target.workload->holding);
    if (target.workload->is_required) ++missing_;
  }
}

// Without fair sharing.

void VictimFinder::gather_below(const Node& node, Standing standing, const Node& common) {
  if (!borrows(node)) return;
  if (node.is_queue) return gather(static_cast<const Queue&>(node), standing, &common);
  for (const Node* child : node.children) gather_below(*child, standing, common);
}

void VictimFinder::find_classical() {
  const Queue& queue = demand_->queue;
  const api::ClusterQueuePreemption& policies = queue.spec.preemption;
  const bool only_reclaims = policies.borrow_within_cohort.policy == api::BorrowWithinCohortPolicy::never;
  const bool is_at_nominal =
      std::ranges::any_of(demand_->lacking, [](const Cell* cell) { return cell->usage >= cell->subtree; });
  // Then it must borrow, and may do so only at the cost of those that it outranks.
  const bool must_outrank = only_reclaims && is_at_nominal;
  if (policies.reclaim_within_cohort != PreemptionPolicy::never) {
    // Once the request fits the quota of a branch, whoever borrows outside that branch is outranked.
    remaining_.assign(demand_->charges.begin(), demand_->charges.end());
    bool outranks = false;
    for (const Node* branch = &queue; branch->parent != nullptr; branch = branch->parent) {
      outranks |= std::ranges::all_of(
          remaining_, [](const Charge& rest) { return rest.cell->usage + rest.amount <= rest.cell->subtree; });
      for (Charge& rest : remaining_) {
        rest = {rest.cell->parent, std::max<Amount>(0, rest.amount - rest.cell->kept_and_idle())};
      }
      if (must_outrank && !outranks) continue;
      for (const Node* other : branch->parent->children) {
        if (other != branch)
          gather_below(*other, outranks ? Standing::outranked : Standing::in_cohort, *branch->parent);
      }
    }
  }
  const bool has_others = !candidates_.empty();
  const bool outranks_any = has_others && candidates_.back().standing == Standing::outranked;
  gather(queue, Standing::own, nullptr);
  if (candidates_.empty()) return;
  const bool has_one_pass = !has_others || must_outrank || all_taken_ != nullptr;
  const bool borrows_first = has_one_pass || !only_reclaims || outranks_any;
  if (!run_pass(borrows_first) && !has_one_pass) run_pass(!borrows_first);
}

bool VictimFinder::run_pass(bool may_borrow) {
  const api::BorrowWithinCohort& borrowing = demand_->queue.spec.preemption.borrow_within_cohort;
  // The runs are merged as far as the pass gets, which is seldom far.
  const auto is_later = [this](const Run& a, const Run& b) { return candidates_[b.next] < candidates_[a.next]; };
  open_runs_ = runs_;
  std::ranges::make_heap(open_runs_, is_later);
  while (!open_runs_.empty()) {
    std::ranges::pop_heap(open_runs_, is_later);
    const auto& [rank, workload, standing, common] = candidates_[open_runs_.back().next++];
    if (open_runs_.back().next == open_runs_.back().end) {
      open_runs_.pop_back();
    } else {
      std::ranges::push_heap(open_runs_, is_later);
    }
    std::string_view rule = standing == Standing::own ? rules::in_cluster_queue : rules::reclamation;
    if (standing == Standing::in_cohort) {
      if (borrowing.policy != api::BorrowWithinCohortPolicy::never &&
          workload->priority < demand_->preemptor.priority &&
          workload->priority <= borrowing.max_priority_threshold.value_or(workload->priority)) {
        rule = rules::reclaim_while_borrowing;
      } else if (may_borrow) {
        continue;
      }
    }
    if (standing != Standing::own) {
      const Node* node = workload->holding->queue;
      while (node != common && borrows(*node)) node = node->parent;
      if (node != common) continue;
    }
    if (take(*workload, rule, may_borrow)) {
      spare_needless(may_borrow);
      put_back();
      return true;
    }
  }
  put_back();
  targets_->clear();
  return false;
}

// With fair sharing. Shares are compared with the preemptor's request in the tree.

void VictimFinder::find_fair() {
  const Queue& own = demand_->queue;
  for (const Queue* queue : own.root->tree.queues) {
    if (queue == &own || borrows(*queue)) gather(*queue, queue == &own ? Standing::own : Standing::in_cohort, nullptr);
  }
  if (candidates_.empty()) return;

  charge(demand_->charges);
  std::vector<Candidate> rejected;
  bool is_enough = run_first_strategy(rejected);
  if (!is_enough && strategies_.size() > 1) {
    candidates_.assign(rejected.begin(), rejected.end());
    is_enough = run_second_strategy();
  }
  refund(demand_->charges);
  if (is_enough) spare_needless(true);
  put_back();
  if (!is_enough) targets_->clear();
}

void VictimFinder::index_candidates() {
  const Tree& tree = demand_->queue.root->tree;
  for (Node* cohort : tree.cohorts) cohort->is_exhausted = false;
  for (Queue* queue : tree.queues) queue->next_candidate = queue->end_candidate = 0;
  for (std::size_t index = 0; index < candidates_.size(); ++index) {
    Queue& queue = *candidates_[index].workload->holding->queue;
    if (queue.end_candidate == 0) queue.next_candidate = index;
    queue.end_candidate = index + 1;
  }
}

Queue* VictimFinder::next_queue(Node& node) {
  if (node.is_queue) {
    auto& queue = static_cast<Queue&>(node);
    return queue.next_candidate < queue.end_candidate ? &queue : nullptr;
  }
  for (;;) {
    Node* highest = nullptr;
    Share highest_share;
    for (Node* child : node.children) {
      if (child->is_queue ? next_queue(*child) == nullptr : child->is_exhausted) continue;
      const Share share = share_of(*child);
      if (!share.is_borrowing && !contains(*child, &demand_->queue)) continue;
      const auto wins_tie = [&] {
        if (!child->is_queue || !highest->is_queue) return !child->is_queue;
        return candidates_[static_cast<Queue*>(child)->next_candidate] <
               candidates_[static_cast<Queue*>(highest)->next_candidate];
      };
      const auto order = highest == nullptr ? std::partial_ordering::greater : compare(share, highest_share);
      if (std::is_gt(order) || (std::is_eq(order) && wins_tie())) {
        highest = child;
        highest_share = share;
      }
    }
    if (highest == nullptr) return nullptr;
    if (Queue* found = next_queue(*highest)) return found;
    highest->is_exhausted = true;
  }
}

bool VictimFinder::take_fairly(Workload& victim, std::string_view rule) {
  refund(demand_->charges);
  const bool is_enough = take(victim, rule, true);
  charge(demand_->charges);
  return is_enough;
}

bool VictimFinder::run_first_strategy(std::vector<Candidate>& rejected) {
  const Queue& own = demand_->queue;
  const bool reclaims = reclaims_within_nominal_ && !borrows(own);
  index_candidates();
  while (Queue* queue = next_queue(*own.root)) {
    if (queue == &own || reclaims) {
      Workload& victim = *candidates_[queue->next_candidate++].workload;
      if (take_fairly(victim, queue == &own ? rules::in_cluster_queue : rules::reclamation)) return true;
      continue;
    }
    const auto [ours, theirs] = branches(&own, queue);
    const Share our_share = share_of(*ours);
    const auto is_fair = [&](const Holding& holding) {
      if (strategies_.front() == PreemptionStrategy::less_than_initial_share) {
        return std::is_lt(compare(our_share, share_of(*theirs)));
      }
      refund(holding.charges);
      const Share left = share_of(*theirs);
      charge(holding.charges);
      return std::is_lteq(compare(our_share, left));
    };
    while (queue->next_candidate < queue->end_candidate) {
      const Candidate& candidate = candidates_[queue->next_candidate++];
      if (is_fair(*candidate.workload->holding)) {
        if (take_fairly(*candidate.workload, rules::fair_sharing)) return true;
        break;
      }
      const auto is_neighbour = [&](const Candidate& other) { return other.workload->holding->queue == queue; };
      if (std::ranges::none_of(rejected, is_neighbour)) rejected.push_back(candidate);
    }
  }
  return false;
}

bool VictimFinder::run_second_strategy() {
  index_candidates();
  while (Queue* queue = next_queue(*demand_->queue.root)) {
    Workload& victim = *candidates_[queue->next_candidate++].workload;
    const auto [ours, theirs] = branches(&demand_->queue, queue);
    if (std::is_lt(compare(share_of(*ours), share_of(*theirs))) && take_fairly(victim, rules::fair_sharing))
      return true;
  }
  return false;
}

}  // namespace berth::admission
