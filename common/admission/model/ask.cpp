#include "common/admission/model/ask.h"

#include <algorithm>
#include <functional>

namespace berth::admission {
namespace {

/// Without its amounts.
Ask times_of(const Workload& workload) {
  constexpr auto favours_age = api::PreemptionPolicy::lower_or_newer_equal_priority;
  const Timing& timing = *workload.hints.timing;
  const Queue* queue = workload.local_queue->queue;
  Ask ask{.limit = timing.limit == Duration{} ? Duration::max() : timing.limit};
  if (workload.is_put_off || (queue != nullptr && (queue->spec.preemption.within_cluster_queue == favours_age ||
                                                   queue->spec.preemption.reclaim_within_cohort == favours_age))) {
    ask.created = workload.created;
    ask.requeued_at = timing.requeued_at;
  }
  return ask;
}

bool has_times_of_at_least(const Ask& ask, const Ask& least) {
  return ask.limit >= least.limit && ask.created >= least.created && ask.requeued_at >= least.requeued_at;
}

}  // namespace

Ask ask_of(const Workload& workload) {
  Ask ask = times_of(workload);
  ask.amounts = workload.shape->amounts;
  return ask;
}

void lower_to(Ask& ask, const Ask& other) {
  ask.limit = std::min(ask.limit, other.limit);
  ask.created = std::min(ask.created, other.created);
  ask.requeued_at = std::min(ask.requeued_at, other.requeued_at);
  std::ranges::transform(ask.amounts, other.amounts, ask.amounts.begin(), std::ranges::min);
}

bool asks_at_least(const Workload& workload, const Ask& least) {
  return std::ranges::equal(workload.shape->amounts, least.amounts, std::greater_equal{}) &&
         has_times_of_at_least(times_of(workload), least);
}

bool asks_at_least(const Ask& ask, const Ask& least) {
  return std::ranges::equal(ask.amounts, least.amounts, std::greater_equal{}) && has_times_of_at_least(ask, least);
}

Workload stand_in_for(const Workload& workload, const Ask& ask) {
  Workload made{.priority = workload.priority,
                .created = ask.created,
                .sequence = std::numeric_limits<std::uint64_t>::max(),
                .is_put_off = workload.is_put_off,
                .shape = std::make_shared<Shape>(with_amounts(*workload.shape, ask.amounts)),
                .local_queue = workload.local_queue,
                .excluded = workload.excluded,
                .hints = workload.hints};
  Timing& timing = made.hints.timing.edit();
  timing.limit = ask.limit == Duration::max() ? Duration{} : ask.limit;
  timing.requeued_at = ask.requeued_at;
  return made;
}

}  // namespace berth::admission
