#include "common/admission/fit/tournament.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "common/admission/model/shares.h"

namespace berth::admission {

Tournament::Tournament(const api::Configuration& configuration)
    : sorts_by_priority_(api::is_enabled(configuration, "PrioritySortingWithinCohort")),
      favours_non_borrowing_(api::is_enabled(configuration, "FairSharingPrioritizeNonBorrowing")) {}

bool Tournament::goes_first(const Entry& a, const Entry& b) const {
  if (a.workload->has_claim != b.workload->has_claim) return a.workload->has_claim;
  return sorts_by_priority_ ? admission::goes_before(*a.workload, *b.workload) : is_older(*a.workload, *b.workload);
}

bool Tournament::goes_before(const Entry& a, const Entry& b) const {
  const bool is_tied = a.assignment.height == b.assignment.height;
  if (is_tied || a.workload->has_claim != b.workload->has_claim) return goes_first(a, b);
  return a.assignment.height < b.assignment.height;
}

bool Tournament::loses(const Contender& a, const Contender& b) const {
  if (a.entry->workload->has_claim != b.entry->workload->has_claim) return b.entry->workload->has_claim;
  if (a.borrows_for_entry != b.borrows_for_entry) return a.borrows_for_entry;
  const std::partial_ordering order = compare(a.share, b.share);
  return std::is_eq(order) ? goes_first(*b.entry, *a.entry) : std::is_gt(order);
}

void Tournament::enter(Node& branch, Heat& heat) {
  if (branch.is_queue ? static_cast<Queue&>(branch).entry >= entries_.size() : heats_[branch.heat].empty()) return;
  Entry& entry = branch.is_queue ? entries_[static_cast<Queue&>(branch).entry] : *heats_[branch.heat].front().entry;
  const Charges& charges = entry.assignment.charges;
  charge(charges);
  const auto borrows = [&](const Charge& one) { return one.amount > 0 && branch.find(one.cell->slot)->is_borrowing(); };
  heat.push_back({&entry, &branch, favours_non_borrowing_ && std::ranges::any_of(charges, borrows), share_of(branch)});
  refund(charges);
  std::ranges::push_heap(heat, std::bind_front(&Tournament::loses, this));
}

void Tournament::begin(Node& root, std::span<Entry> entries) {
  entries_ = entries;
  has_winner_ = false;
  const std::vector<Node*>& cohorts = root.tree.cohorts;
  heats_.resize(std::max(heats_.size(), cohorts.size() + 1));
  // Children come after their parents.
  for (std::size_t number = 0; Node * cohort : cohorts | std::views::reverse) {
    Heat& heat = heats_[cohort->heat = ++number];
    heat.clear();
    if (cohort->is_in_cycle) continue;
    for (Node* child : cohort->children) enter(*child, heat);
  }
  heats_.front().clear();
  enter(root, heats_.front());
}

void Tournament::retire_winner(Heat& heat) {
  std::ranges::pop_heap(heat, std::bind_front(&Tournament::loses, this));
  Node& branch = *heat.back().branch;
  heat.pop_back();
  if (branch.is_queue) return;
  retire_winner(heats_[branch.heat]);
  enter(branch, heat);
}

Entry* Tournament::next() {
  Heat& last = heats_.front();
  if (has_winner_) retire_winner(last);
  has_winner_ = !last.empty();
  return has_winner_ ? last.front().entry : nullptr;
}

}  // namespace berth::admission
