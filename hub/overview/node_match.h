#pragma once

#include <optional>
#include <span>
#include <string>

#include "common/api/workload.h"
#include "common/protocol/messages.h"

namespace berth::overview {

/// Why none of a worker's nodes could ever hold a pod set.
struct NodeMismatch {
  /// How many of the tests some node passed. The worker with the most is the nearest to holding it.
  int passed = 0;
  std::string why;
};

/// Absent unless it is certain. Sorts do not say which of their nodes has which label, so some mismatches go unseen.
[[nodiscard]] std::optional<NodeMismatch> mismatch_with(std::span<const protocol::NodeSort> sorts,
                                                        const api::PodSet& pod_set);

}  // namespace berth::overview
