#pragma once

#include <set>

#include "hub/workers/registry.h"

namespace berth::hub {

/// Tells the engine which workers each queue has, and their openings, while any queue has a use for those.
class OpeningFeed {
 public:
  OpeningFeed(control::ClusterModel& model, Workers& workers, const Registry& registry)
      : model_(model), workers_(workers), registry_(registry) {}

  /// A queue, or the workers of one, may have changed.
  void notice() { are_queues_stale_ = true; }
  void notice(const Worker& worker) { stale_.insert(worker.name); }
  /// Before the engine decides.
  void step(bool has_windows);
  [[nodiscard]] bool is_in_use() const { return is_in_use_; }

 private:
  control::ClusterModel& model_;
  Workers& workers_;
  const Registry& registry_;
  bool are_queues_stale_ = true;
  bool has_backfill_ = false;
  bool is_in_use_ = false;
  std::set<ClusterName> stale_;
};

}  // namespace berth::hub
