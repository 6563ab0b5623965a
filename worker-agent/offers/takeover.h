#pragma once

#include <set>

#include "common/control/model/cluster_model.h"

namespace berth::agent {

/// For an agent that starts where a hosted agent has left jobs: makes each a copy of its own, and removes their
/// Workloads and those of the hosted agent's offers.
class Takeover {
 public:
  /// For each object that arrives before the agent has begun. It keeps the few that a hosted agent may have made.
  void screen(const control::Change& change);
  /// Once the first lists are complete, makes the next writes. True when nothing is left to do.
  [[nodiscard]] bool advance(control::ClusterModel& model) const;

 private:
  std::set<api::ObjectKey> suspects_;
};

}  // namespace berth::agent
