// The search for victims under fair sharing. Each next victim comes from the branch with the highest share, level by
// level, and shares are compared with the preemptor's request in the tree. A queue's holders are looked at only when
// its turn comes, which it never does if its branch has a lower share than the preemptor's.

#include <algorithm>

#include "common/admission/fit/preemption.h"
#include "common/admission/model/shares.h"

namespace berth::admission {
namespace {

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

/// The cohort's child that is that node or has it below. Null if there is none.
Node* branch_to(const Node& cohort, Node* node) {
  while (node != nullptr && node->parent != &cohort) node = node->parent;
  return node;
}

}  // namespace

void VictimFinder::find_fair() {
  Queue& own = demand_->queue;
  charge(demand_->charges);
  reclaims_ = reclaims_within_nominal_ && !borrows(own);
  search_ = pass_ + 1;
  Progress progress = Progress::none;
  for (std::size_t left = std::min<std::size_t>(2, strategies_.size()); left > 0 && progress == Progress::none;
       --left) {
    ++pass_;
    // Without a policy for the others, their shares do not matter.
    Node& top = own.spec.preemption.reclaim_within_cohort == api::PreemptionPolicy::never ? own : *own.root;
    do {
      progress = has_more(top) ? take_next(top) : Progress::none;
    } while (progress == Progress::some);
  }
  refund(demand_->charges);
  if (progress == Progress::enough) spare_needless(true);
  put_back();
  if (progress != Progress::enough) targets_->clear();
}

bool VictimFinder::has_more(Node& node) {
  if (node.exhausted_in == pass_) return false;
  if (!node.is_queue) return true;
  auto& queue = static_cast<Queue&>(node);
  if (std::exchange(queue.gathered_in, search_) != search_) {
    const bool is_own = &queue == &demand_->queue;
    queue.next_candidate = candidates_.size();
    if (is_own || borrows(queue)) gather(queue, is_own ? Standing::own : Standing::in_cohort, nullptr);
    queue.end_candidate = candidates_.size();
    queue.rejected.reset();
  }
  // The second strategy considers one holder of a queue: the first that the first strategy has left.
  if (pass_ != search_ && queue.rejected) queue.next_candidate = *queue.rejected;
  return queue.next_candidate < queue.end_candidate;
}

VictimFinder::Progress VictimFinder::take_next(Node& node) {
  if (node.is_queue) return take_next_in(static_cast<Queue&>(node));
  Node* ours = branch_to(node, &demand_->queue);
  const Share least = ours == nullptr || reclaims_ ? Share{} : share_of(*ours);
  // The preemptor's own branch has a turn although it does not borrow.
  Node* lender = ours != nullptr && !share_of(*ours).is_borrowing ? ours : nullptr;
  for (Borrowers borrowers(node);;) {
    std::vector<Node*> tied = borrowers.next(least);
    if (lender != nullptr && (tied.empty() || tied.front()->ranked_share.ratio == 0))
      tied.push_back(std::exchange(lender, nullptr));
    if (tied.empty()) return Progress::none;
    if (const Progress progress = take_next_among(std::move(tied)); progress != Progress::none) return progress;
  }
}

VictimFinder::Progress VictimFinder::take_next_among(std::vector<Node*> tied) {
  std::erase_if(tied, [&](Node* node) { return !has_more(*node); });
  // Cohorts go first, from the last by name. Queues go by their next candidates.
  const auto goes_after = [&](Node* a, Node* b) {
    if (!a->is_queue || !b->is_queue) return a->is_queue != b->is_queue ? a->is_queue : a->name < b->name;
    return candidates_[static_cast<Queue*>(b)->next_candidate] < candidates_[static_cast<Queue*>(a)->next_candidate];
  };
  for (std::ranges::make_heap(tied, goes_after); !tied.empty(); tied.pop_back()) {
    std::ranges::pop_heap(tied, goes_after);
    if (const Progress progress = take_next(*tied.back()); progress != Progress::none) return progress;
    tied.back()->exhausted_in = pass_;
  }
  return Progress::none;
}

VictimFinder::Progress VictimFinder::take_next_in(Queue& queue) {
  const auto next = [&]() -> Workload& { return *candidates_[queue.next_candidate++].workload; };
  if (&queue == &demand_->queue) return take_fairly(next(), rules::in_cluster_queue);
  if (reclaims_) return take_fairly(next(), rules::reclamation);
  const auto [ours, theirs] = branches(&demand_->queue, &queue);
  const Share our_share = share_of(*ours);
  const bool has_more_now = std::is_lt(compare(our_share, share_of(*theirs)));
  if (pass_ != search_) {
    queue.exhausted_in = pass_;
    return has_more_now ? take_fairly(next(), rules::fair_sharing) : Progress::none;
  }
  const auto is_fair = [&](const Holding& holding) {
    if (strategies_.front() == api::PreemptionStrategy::less_than_initial_share) return has_more_now;
    refund(holding.charges);
    const bool has_as_much_left = std::is_lteq(compare(our_share, share_of(*theirs)));
    charge(holding.charges);
    return has_as_much_left;
  };
  while (queue.next_candidate < queue.end_candidate) {
    Workload& holder = next();
    if (is_fair(*holder.holding)) return take_fairly(holder, rules::fair_sharing);
    if (!queue.rejected) queue.rejected = queue.next_candidate - 1;
  }
  return Progress::none;
}

VictimFinder::Progress VictimFinder::take_fairly(Workload& victim, std::string_view rule) {
  refund(demand_->charges);
  const bool is_enough = take(victim, rule, true);
  charge(demand_->charges);
  return is_enough ? Progress::enough : Progress::some;
}

}  // namespace berth::admission
