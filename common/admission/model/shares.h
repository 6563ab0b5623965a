#pragma once

// Fair sharing's shares. Each is worked out only after its node's usage has changed, and a cohort keeps its children in
// the order of theirs, so that a question about the highest does not cost a look at all.

#include <compare>
#include <span>
#include <vector>

#include "common/admission/model/quota.h"

namespace berth::admission {

/// Lasts until the node's usage changes.
[[nodiscard]] const Share& share_of(const Node& node);
[[nodiscard]] std::partial_ordering compare(const Share& a, const Share& b);
/// For each node of a tree whose quotas, weights or members have changed.
void forget_shares(Node& node);

/// The children of a cohort that borrow, from the highest share down, in the order that they had when this was made.
class Borrowers {
 public:
  explicit Borrowers(Node& cohort);

  /// All that have the next share, if that is at least `least`. Else none.
  [[nodiscard]] std::vector<Node*> next(const Share& least);

 private:
  std::span<Node* const> heap_;
  /// Itself a heap: those whose parents in `heap_` have been handed out.
  std::vector<Node*> frontier_;
};

/// The order of `Node::by_share`.
[[nodiscard]] bool goes_before(const Node& a, const Node& b);

}  // namespace berth::admission
