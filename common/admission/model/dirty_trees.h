#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "common/admission/model/quota.h"

namespace berth::admission {

/// Which trees have work, so that the others cost nothing. Each call takes any node of a tree. The lists may still
/// hold nodes that have stopped being roots.
class DirtyTrees {
 public:
  /// Its heads are to be tried.
  void wake(Node& node) {
    ++version;
    node.root->tree.idle_cycles.clear();
    keep_awake(*node.root);
  }
  void keep_awake(Node& root) { enlist(awake, root, root.tree.is_awake); }

  /// Its parked workloads are to be tried too.
  void retry(Node& node) {
    node.root->tree.is_retry_due = true;
    wake(node);
  }
  /// A retry for when all else has come to rest. It covers what may have made room but causes no retry in Kueue,
  /// without changing which heads meet on the way to rest.
  void retry_at_rest(Node& node) { enlist(deferred, *node.root, node.root->tree.is_retry_deferred); }

  /// The status figures of its queues may have changed.
  void note_change(Node& node) { enlist(changed, *node.root, node.root->tree.is_changed); }
  void begin_era(Node& node) { node.root->tree.era = ++eras_; }

  void forget(Node& node) {
    for (std::vector<Node*>* list : {&awake, &placing, &deferred, &changed, &dozing}) std::erase(*list, &node);
  }

  std::vector<Node*> awake;
  /// Awake trees that place pods, moved here to wait for a cycle together.
  std::vector<Node*> placing;
  std::vector<Node*> deferred;
  std::vector<Node*> changed;
  /// Trees that place pods and came to rest with a head. Such a head may hold nodes against other trees.
  std::vector<Node*> dozing;
  /// A placed workload has left, so every tree that places pods is due a retry at rest.
  bool are_nodes_freed = false;
  /// Room may have come free or been lost, so the holds are to be planned again.
  bool are_holds_stale = false;
  /// The same for plans and windows, which also depend on what is admitted and on when it ends.
  bool is_calendar_stale = false;
  /// Some queue `has_new_waiters`, or some plan may have served its purpose.
  bool are_waiters_new = false;
  /// Some queue `may_plan`.
  bool may_plan = false;
  /// Changes with anything that a waiting workload's prospects depend on.
  std::uint64_t version = 0;

 private:
  static void enlist(std::vector<Node*>& list, Node& root, bool& is_listed) {
    if (!std::exchange(is_listed, true)) list.push_back(&root);
  }

  std::uint64_t eras_ = 0;
};

}  // namespace berth::admission
