#include "common/admission/model/quota.h"

#include <ranges>

namespace berth::admission {
namespace {

/// The root above `member`, or some node of the cycle that its parents lead into.
Node& top_of(Node& member) {
  Node* slow = &member;
  Node* fast = &member;
  while (fast->declared_parent != nullptr && fast->declared_parent->declared_parent != nullptr) {
    slow = slow->declared_parent;
    fast = fast->declared_parent->declared_parent;
    if (slow == fast) return *fast;
  }
  return fast->declared_parent != nullptr ? *fast->declared_parent : *fast;
}

void reset_cells(Node& node) {
  for (const std::unique_ptr<Cell>& cell : node.cells) {
    *cell = {.usage = node.is_queue ? cell->usage : 0,
             .parent = node.parent == nullptr ? nullptr : &node.parent->cell(cell->slot),
             .node = &node,
             .slot = cell->slot,
             .admitted = cell->admitted};
  }
  for (const Quota& quota : node.quotas) {
    Cell& cell = node.cell(quota.slot);
    cell.subtree = quota.nominal;
    cell.borrowing_limit = quota.borrowing_limit;
    cell.lending_limit = quota.lending_limit;
    cell.has_quota = true;
  }
}

void lend_upwards(Node& node) {
  for (const std::unique_ptr<Cell>& cell : node.cells) {
    cell->kept = std::max<Amount>(0, cell->subtree - cell->lending_limit);
    if (cell->parent == nullptr) continue;
    cell->parent->subtree += cell->subtree - cell->kept;
    cell->parent->usage += std::max<Amount>(0, cell->usage - cell->kept);
    cell->parent->has_quota |= cell->has_quota;
  }
  if (node.parent != nullptr && (node.is_active || !node.is_queue)) {
    node.parent->height = std::max(node.parent->height, node.height + 1);
  }
}

void offer_downwards(Node& node) {
  for (const std::unique_ptr<Cell>& cell : node.cells) {
    cell->most = cell->parent == nullptr
                     ? cell->subtree
                     : std::min(cell->kept + cell->parent->most, cell->subtree + cell->borrowing_limit);
  }
  if (node.is_queue) return;
  node.lendable.clear();
  for (const std::unique_ptr<Cell>& at_root : node.root->cells) {
    const ResourceId resource = at_root->slot.resource;
    auto it = std::ranges::find(node.lendable, resource, &std::pair<ResourceId, Amount>::first);
    if (it == node.lendable.end()) it = node.lendable.emplace(it, resource, 0);
    it->second += node.cell(at_root->slot).most;
  }
}

}  // namespace

Cell& Node::cell(Slot slot) {
  if (Cell* found = find(slot)) return *found;
  Cell* above = parent == nullptr ? nullptr : &parent->cell(slot);
  const auto place = std::ranges::lower_bound(cells, slot, {}, [](const auto& cell) { return cell->slot; });
  return **cells.insert(
      place, std::make_unique<Cell>(
                 Cell{.most = above == nullptr ? 0 : above->most, .parent = above, .node = this, .slot = slot}));
}

std::vector<Node*> rebuild_tree(Node& member) {
  Node& top = top_of(member);
  const bool has_cycle = top.declared_parent != nullptr;
  std::vector<Node*> nodes = {&top};
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    Node& node = *nodes[next];
    node.is_stale = false;
    node.is_in_cycle = has_cycle;
    node.parent = has_cycle ? nullptr : node.declared_parent;
    node.root = has_cycle ? &node : &top;
    node.depth = node.parent == nullptr ? 0 : node.parent->depth + 1;
    node.height = 0;
    reset_cells(node);
    for (Node* child : node.children) {
      if (child != &top) nodes.push_back(child);
    }
  }
  for (std::size_t index = nodes.size(); index-- > 0;) lend_upwards(*nodes[index]);
  for (Node* node : nodes) offer_downwards(*node);
  return nodes;
}

Reach reach(const Cell& cell, Amount amount) {
  for (const Cell* at = &cell;; at = at->parent) {
    if (at->parent == nullptr) return {.height = at->node->height};
    if (at->usage + amount <= at->subtree) return {.height = at->node->height, .is_owed = true};
    amount -= at->kept_and_idle();
  }
}

}  // namespace berth::admission
