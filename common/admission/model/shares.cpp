#include "common/admission/model/shares.h"

#include <cmath>

namespace berth::admission {
namespace {

Share work_out_share(const Node& node) {
  Share share{.weight = node.weight};
  const auto borrows = [](const auto& cell) { return cell->has_quota && cell->is_borrowing(); };
  if (node.parent == nullptr || std::ranges::none_of(node.cells, borrows)) return share;
  share.is_borrowing = true;
  for (const auto& [resource, lendable] : node.parent->lendable) {
    Amount borrowed = 0;
    for (const std::unique_ptr<Cell>& cell : node.cells) {
      if (cell->slot.resource == resource && borrows(cell)) borrowed += cell->usage - cell->subtree;
    }
    if (borrowed == 0 || lendable <= 0) continue;
    share.ratio = std::max(share.ratio,
                           static_cast<double>(saturated(borrowed)) * 1000 / static_cast<double>(saturated(lendable)));
  }
  return share;
}

bool goes_after(const Node* a, const Node* b) { return goes_before(*b, *a); }

}  // namespace

std::int64_t Share::rounded() const {
  constexpr auto largest = std::numeric_limits<std::int64_t>::max();
  if (is_infinite() || weighted() >= static_cast<double>(largest)) return largest;
  return static_cast<std::int64_t>(std::ceil(weighted()));
}

const Share& share_of(const Node& node) {
  if (std::exchange(node.is_share_stale, false)) node.share = work_out_share(node);
  return node.share;
}

std::partial_ordering compare(const Share& a, const Share& b) {
  if (a.is_infinite() != b.is_infinite()) return a.is_infinite() <=> b.is_infinite();
  return a.is_infinite() ? a.ratio <=> b.ratio : a.weighted() <=> b.weighted();
}

bool goes_before(const Node& a, const Node& b) {
  if (a.ranked_share.is_borrowing != b.ranked_share.is_borrowing) return a.ranked_share.is_borrowing;
  return std::is_gt(compare(a.ranked_share, b.ranked_share));
}

void forget_shares(Node& node) {
  node.is_share_stale = node.is_unranked = true;
  node.by_share = {};
  node.unranked = node.is_in_cycle ? std::vector<Node*>{} : node.children;
  for (Node* child : node.unranked) {
    child->ranked_share = {};
    node.by_share.push(*child);
  }
}

Borrowers::Borrowers(Node& cohort) : heap_(cohort.by_share.items()) {
  for (Node* child : cohort.unranked) {
    child->is_unranked = false;
    child->ranked_share = share_of(*child);
    cohort.by_share.update(*child);
  }
  cohort.unranked.clear();
  if (!heap_.empty()) frontier_.push_back(heap_.front());
}

std::vector<Node*> Borrowers::next(const Share& least) {
  std::vector<Node*> tied;
  while (!frontier_.empty()) {
    Node* highest = frontier_.front();
    const Share& share = highest->ranked_share;
    if (!share.is_borrowing || std::is_lt(compare(share, tied.empty() ? least : tied.front()->ranked_share))) break;
    tied.push_back(highest);
    std::ranges::pop_heap(frontier_, goes_after);
    frontier_.pop_back();
    const std::size_t first = 2 * std::size_t{highest->heap_index} + 1;
    for (std::size_t below = first; below < std::min(first + 2, heap_.size()); ++below) {
      frontier_.push_back(heap_[below]);
      std::ranges::push_heap(frontier_, goes_after);
    }
  }
  return tied;
}

}  // namespace berth::admission
