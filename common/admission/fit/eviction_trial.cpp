#include "common/admission/fit/eviction_trial.h"

#include <algorithm>

#include "common/admission/model/kept_room.h"

namespace berth::admission {
namespace {

/// Counting the seats costs about as much as this many placements.
constexpr int placements_before_counting = 4;

}  // namespace

void EvictionTrial::begin(const Demand& demand) {
  demand_ = &demand;
  has_ceilings_ = false;
  placements_ = 0;
  counts_.clear();
}

void EvictionTrial::find_ceilings() {
  ceilings_.clear();
  const Workload& preemptor = demand_->preemptor;
  if (preemptor.holding != nullptr || !heeds_plans(preemptor, calendar_.now)) return;
  const Bonds bonds(preemptor, calendar_.now);
  for (const Workload* other : calendar_.with_holds) {
    if (other->hold->spare.empty() || !bonds.binds(*other)) continue;
    for (const auto& [cell, spare] : other->hold->spare) {
      const auto is_wanted = [&](const Charge& one) { return one.cell->slot == cell->slot; };
      if (cell->node->root == demand_->queue.root && std::ranges::any_of(demand_->charges, is_wanted))
        ceilings_.push_back({cell, spare, other->hold->start});
    }
  }
}

void EvictionTrial::change(const Workload& holder, int sign) {
  if (!std::exchange(has_ceilings_, true)) find_ceilings();
  const Holding& holding = *holder.holding;
  sign > 0 ? take_up(holding) : give_back(holding);
  for (SeatCount& count : counts_) count.recount(holding.seats);
  for (Ceiling& ceiling : ceilings_) {
    if (end_of(holder, calendar_.now) <= ceiling.start) continue;
    for (const auto& [cell, amount] : holding.charges)
      ceiling.spare -= cell->slot == ceiling.cell->slot ? sign * amount : 0;
  }
}

bool EvictionTrial::has_quota() {
  if (!fits(demand_->charges)) return false;
  excess_.clear();
  for (const Ceiling& ceiling : ceilings_) {
    const Amount excess = headroom(*ceiling.cell) - ceiling.spare;
    if (excess <= 0) continue;
    charge(*ceiling.cell, excess);
    excess_.push_back({ceiling.cell, excess});
  }
  const bool has_quota = excess_.empty() || fits(demand_->charges);
  refund(excess_);
  return has_quota;
}

bool EvictionTrial::has_seats() {
  if (demand_->gangs.empty()) return true;
  if (placements_++ == placements_before_counting) {
    for (const Gang& gang : demand_->gangs) counts_.emplace_back(gang, placer_);
  }
  if (!std::ranges::all_of(counts_, &SeatCount::may_fit)) return false;
  return (counts_.size() == 1 && counts_.front().is_exact()) ||
         placer_.place(demand_->gangs, Occupancy::as_it_is, seats_) == nullptr;
}

bool EvictionTrial::has_room(bool may_borrow) {
  const auto borrows = [](const Charge& one) { return one.cell->usage + one.amount > one.cell->subtree; };
  return (may_borrow || std::ranges::none_of(demand_->charges, borrows)) && has_quota() && has_seats();
}

}  // namespace berth::admission
