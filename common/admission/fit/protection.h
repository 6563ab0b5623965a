#pragma once

#include <optional>

#include "common/admission/model/model.h"

namespace berth::admission {

/// What keeps the holders of one queue from one preemptor for a time. Each setting is the queue's own, or else that of
/// the nearest cohort above it that has one.
class Protection {
 public:
  Protection(const Queue& queue, const Workload& preemptor, bool is_against_own);

  /// From when the holder may be preempted.
  [[nodiscard]] Time lapse_of(const Workload& holder) const;

 private:
  std::optional<Duration> minimum_;
  std::optional<api::ReclaimDelay> delay_;
  /// Without any setting, a job is not even kept from being preempted again and again, as under Kueue.
  bool has_any_;
  Time asked_at_;
};

/// Since when it has done work that it would lose.
[[nodiscard]] inline Time unsaved_since(const Workload& holder) {
  return std::max(start_of(holder), holder.hints.timing->saved_at);
}

}  // namespace berth::admission
