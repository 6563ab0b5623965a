#pragma once

#include <cstdint>
#include <vector>

#include "common/admission/model/model.h"

namespace berth::admission {

/// The numbers of a waiting workload. Of two that are otherwise alike, one that has no less of any is no easier to
/// admit.
struct Ask {
  /// As `Shape::amounts`.
  std::vector<std::int64_t> amounts;
  Duration limit = Duration::max();
  /// At the epoch unless its age decides whom it may evict.
  Time created;
  Time requeued_at;

  bool operator==(const Ask&) const = default;
};

[[nodiscard]] Ask ask_of(const Workload& workload);
void lower_to(Ask& ask, const Ask& other);
[[nodiscard]] bool asks_at_least(const Workload& workload, const Ask& least);
[[nodiscard]] bool asks_at_least(const Ask& ask, const Ask& least);
/// A workload like that one, which asks this and is in no queue or lane.
[[nodiscard]] Workload stand_in_for(const Workload& workload, const Ask& ask);

}  // namespace berth::admission
