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
    : trial_(placer, calendar),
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
  trial_.begin(demand);
  targets_ = &targets;
  targets.clear();
  candidates_.clear();
  runs_.clear();
  const std::uint64_t taken_before = others_taken_;
  shares_fairly() ? find_fair() : find_classical();
  calendar_.effort += std::ssize(candidates_) / 4 + static_cast<std::int64_t>(others_taken_ - taken_before);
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
  takes_only_one_ = true;
  find_all(demand, taken, candidates);
  takes_only_one_ = false;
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

bool VictimFinder::take(Workload& victim, std::string_view rule, bool may_borrow) {
  trial_.take_out(victim);
  others_taken_ += victim.holding->queue != &demand_->queue ? 1 : 0;
  targets_->push_back({&victim, rule});
  if (all_taken_ != nullptr) all_taken_->push_back({&victim, rule});
  if (victim.is_required) --missing_;
  return has_room(may_borrow);
}

void VictimFinder::spare_needless(bool may_borrow) {
  Targets& targets = *targets_;
  for (std::size_t index = targets.size() - 1; index-- > 0;) {
    if (targets[index].workload->is_required) continue;
    const Workload& victim = *targets[index].workload;
    trial_.put_back(victim);
    if (has_room(may_borrow)) {
      targets[index].workload = nullptr;
    } else {
      trial_.take_out(victim);
    }
  }
  std::erase_if(targets, [](const Target& target) { return target.workload == nullptr; });
}

void VictimFinder::put_back() {
  for (const Target& target : *targets_) {
    trial_.put_back(*target.workload);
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

}  // namespace berth::admission
