#include "common/admission/fit/protection.h"

#include <algorithm>

namespace berth::admission {
namespace {

/// A job that is preempted again and again is left alone for twice as long each time, up to about an hour.
Duration respite_after(std::int32_t preemptions) {
  constexpr std::int32_t most_doublings = 6;
  return preemptions < 2 ? Duration{} : std::chrono::minutes(1 << std::min(preemptions - 2, most_doublings));
}

}  // namespace

Protection::Protection(const Queue& queue, const Workload& preemptor, bool is_against_own)
    : has_any_(queue.spec.backfill.has_value()),
      asked_at_(std::max(preemptor.created, preemptor.hints.timing->requeued_at)) {
  for (const Node* node = &queue; node != nullptr; node = node->parent) {
    const auto& [against_priority, against_reclaim] = node->minimum_run_time;
    if (!minimum_) minimum_ = is_against_own ? against_priority : against_reclaim;
    if (!delay_ && !is_against_own) delay_ = node->reclaim_delay;
    has_any_ |= against_priority || against_reclaim || node->reclaim_delay;
  }
}

Time Protection::lapse_of(const Workload& holder) const {
  if (!has_any_) return {};
  const Time lapse =
      start_of(holder) + std::max(minimum_.value_or(Duration{}), respite_after(holder.hints.timing->preemptions));
  if (!delay_) return lapse;
  // It goes by the work when the preemptor joined its queue, so that the end of the wait does not recede.
  const Duration wait = (asked_at_ - unsaved_since(holder)) / 100 * delay_->percent;
  return wait > Duration{} ? std::max(lapse, asked_at_ + std::min(wait, delay_->max.value_or(wait))) : lapse;
}

}  // namespace berth::admission
