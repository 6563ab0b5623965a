#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/admission/model/heap.h"
#include "common/admission/model/units.h"
#include "common/api/queues.h"

namespace berth::admission {

struct Node;
struct Queue;

/// One slot's quota and usage at one node of a cohort tree. Cells link to their parents, so a question about quota
/// is a short walk with no look-up. A cell lives as long as its node.
struct Cell {
  /// A cohort's is what its children use beyond the parts that they keep.
  Amount usage = 0;
  /// The node's own quota and all that its children lend.
  Amount subtree = 0;
  /// The part of `subtree` that is not lent to the parent.
  Amount kept = 0;
  Amount borrowing_limit = unlimited;
  /// What the node could use if the whole tree were idle.
  Amount most = 0;
  Cell* parent = nullptr;
  Node* node = nullptr;
  Slot slot;
  /// Whether the node or one below it names the slot in its spec.
  bool has_quota = false;
  Amount lending_limit = unlimited;
  /// Of a queue's usage, what has passed its admission checks.
  Amount admitted = 0;

  [[nodiscard]] bool is_borrowing() const { return usage > subtree; }
  [[nodiscard]] Amount kept_and_idle() const { return std::max<Amount>(0, kept - usage); }
};

struct Charge {
  Cell* cell = nullptr;
  Amount amount = 0;
};

/// At most one for each cell.
using Charges = std::vector<Charge>;

/// What a spec says of one slot.
struct Quota {
  Slot slot;
  Amount nominal = 0;
  Amount borrowing_limit = unlimited;
  Amount lending_limit = unlimited;
  bool operator==(const Quota&) const = default;
};

/// A node's dominant share of what its parent could lend.
struct Share {
  /// In thousandths, before the weight.
  double ratio = 0;
  double weight = 1;
  bool is_borrowing = false;

  [[nodiscard]] bool is_infinite() const { return weight == 0 && ratio != 0; }
  [[nodiscard]] double weighted() const { return ratio == 0 ? 0 : ratio / weight; }
  /// As in a status: rounded up, and the largest number for borrowing at weight zero.
  [[nodiscard]] std::int64_t rounded() const;
};

/// What belongs to a whole cohort tree, or to a queue without a cohort.
struct Tree {
  std::vector<Queue*> queues;
  std::vector<Node*> cohorts;
  /// Some queue has a flavor with a topology, so the tree competes with others for nodes.
  bool places_pods = false;

  // Kept by the Agenda.
  bool is_awake = false;
  bool is_retry_due = false;
  bool is_retry_deferred = false;
  bool is_changed = false;
  /// Changes with every event that is no consequence of the engine's own decisions.
  std::uint64_t era = 0;

  // Kept by the Scheduler.
  /// Fingerprints of the heads and their flavor positions, one for each cycle since anything last happened.
  std::vector<std::uint64_t> idle_cycles;
  bool has_decided = false;
  bool has_passed_over_flavors = false;
  bool is_dozing = false;
};

/// A ClusterQueue or a cohort. It exists as long as anything names it.
struct Node {
  Node(std::string name, bool is_queue) : name(std::move(name)), is_queue(is_queue) {}
  Node(const Node&) = delete;

  std::string name;
  bool is_queue;
  bool exists = false;
  /// Whether a queue may admit and offer victims.
  bool is_active = false;
  std::vector<Quota> quotas;
  double weight = 1;
  api::MinimumRunTime minimum_run_time;
  std::optional<api::ReclaimDelay> reclaim_delay;
  Node* declared_parent = nullptr;
  std::vector<Node*> children;
  bool is_stale = false;

  // Derived by `rebuild_tree`.
  /// Null at a root, and wherever the declared parents lead into a cycle.
  Node* parent = nullptr;
  Node* root = this;
  bool is_in_cycle = false;
  int depth = 0;
  int height = 0;
  /// Sorted by slot.
  std::vector<std::unique_ptr<Cell>> cells;
  /// What a cohort could offer its children, by resource and summed over flavors.
  std::vector<std::pair<ResourceId, Amount>> lendable;
  /// Meaningful at the root only.
  Tree tree;

  // Kept by shares.h. A share that is stale is also unranked.
  mutable bool is_share_stale = true;
  bool is_unranked = true;
  std::uint32_t heap_index = 0;
  mutable Share share;
  /// Its share when it was last given its place in its parent's `by_share`.
  Share ranked_share;
  Heap<Node> by_share;
  std::vector<Node*> unranked;

  /// Scratch space: the latest pass of a search for fair victims to which it had nobody more to give.
  std::uint64_t exhausted_in = 0;
  /// Scratch space: a cohort's heat in the `Tournament`.
  std::size_t heat = 0;

  [[nodiscard]] Cell* find(Slot slot) const {
    const auto it = std::ranges::lower_bound(cells, slot, {}, [](const auto& cell) { return cell->slot; });
    return it != cells.end() && (*it)->slot == slot ? it->get() : nullptr;
  }
  /// Makes a cell without quota if there is none.
  Cell& cell(Slot slot);
};

/// Derives everything about the tree that `member` is declared to be in, from the quotas and the queues' usage.
/// Returns its nodes, root first. If the tree has a cycle, each of them becomes a root.
std::vector<Node*> rebuild_tree(Node& member);

/// What the cell's node could take now. Negative if a limit is already passed.
[[nodiscard]] inline Amount headroom(const Cell& cell) {
  if (cell.parent == nullptr) return cell.subtree - cell.usage;
  const Amount within_limit = cell.subtree - std::max(cell.kept, cell.usage) + cell.borrowing_limit;
  return cell.kept_and_idle() + std::min(within_limit, headroom(*cell.parent));
}

[[nodiscard]] inline Amount available(const Cell& cell) { return std::max<Amount>(0, headroom(cell)); }

/// `amount` may be negative.
inline void charge(Cell& first, Amount amount) {
  for (Cell* cell = &first; cell != nullptr && amount != 0; cell = cell->parent) {
    const Amount before = std::max(cell->usage, cell->kept);
    cell->usage += amount;
    amount = std::max(cell->usage, cell->kept) - before;
    Node& node = *cell->node;
    if (!std::exchange(node.is_share_stale, true) && !std::exchange(node.is_unranked, true) && node.parent != nullptr)
      node.parent->unranked.push_back(&node);
  }
}

inline void charge(std::span<const Charge> charges) {
  for (const Charge& one : charges) charge(*one.cell, one.amount);
}

inline void refund(std::span<const Charge> charges) {
  for (const Charge& one : charges) charge(*one.cell, -one.amount);
}

[[nodiscard]] inline bool fits(std::span<const Charge> charges) {
  return std::ranges::all_of(charges, [](const Charge& one) { return one.amount <= available(*one.cell); });
}

[[nodiscard]] inline Amount amount_in(std::span<const Charge> charges, const Cell& cell) {
  const auto it = std::ranges::find(charges, &cell, &Charge::cell);
  return it == charges.end() ? 0 : it->amount;
}

inline void add_to(Charges& charges, Cell& cell, Amount amount) {
  const auto it = std::ranges::find(charges, &cell, &Charge::cell);
  if (it == charges.end()) return charges.push_back({&cell, amount});
  it->amount += amount;
}

/// How far up a queue must go for more of a slot.
struct Reach {
  /// Zero within nominal quota, else the height of the lowest cohort whose quota covers the amount, or the root's.
  int height = 0;
  /// The amount fits the quota of a branch below the root, so whoever keeps it out is borrowing from that branch.
  bool is_owed = false;
};
[[nodiscard]] Reach reach(const Cell& cell, Amount amount);

}  // namespace berth::admission
