#pragma once

// The policy of a ClusterQueue with `backfill`. docs/backfill.md gives its reasons.

#include <algorithm>

#include "common/admission/model/model.h"

namespace berth::admission {

[[nodiscard]] inline bool has_several_pods(const Workload& workload) {
  std::int64_t pods = 0;
  for (const PodSetShape& pod_set : workload.shape->pod_sets) pods += pod_set.count;
  return pods > 1;
}

/// How much later than it came a workload takes its turn. So short jobs go first, yet none is passed for longer.
[[nodiscard]] inline Duration handicap_of(const Workload& workload) {
  constexpr Duration most = std::chrono::days(4);
  const Duration limit = workload.hints.timing->limit;
  return has_several_pods(workload) ? Duration{} : limit == Duration{} ? most : std::min(2 * limit, most);
}

/// From when it may have a plan that binds its equals.
[[nodiscard]] inline Time due_time_of(const Workload& workload, const api::Backfill& backfill) {
  if (has_several_pods(workload)) return workload.created;
  return workload.created + backfill.plan_after.value_or(std::chrono::hours(12)) + handicap_of(workload) / 2;
}

/// When a workload that waits in that queue is due for a plan, for whatever reason.
[[nodiscard]] inline Time due_time_in(const Queue& queue, const Workload& workload) {
  if (workload.hints.timing->promised != Time{} || workload.is_put_off) return workload.created;
  return queue.spec.backfill ? due_time_of(workload, *queue.spec.backfill) : never;
}

[[nodiscard]] inline Claimant claimant_for(const Queue& queue, Workload& workload) {
  const Time promised = workload.hints.timing->promised;
  return {{-std::int64_t{workload.priority}, has_several_pods(workload)},
          promised == Time{} ? never : promised,
          due_time_in(queue, workload),
          workload.sequence,
          &workload};
}

/// Each plan keeps nodes idle, so a queue has only this many at a time for gangs, and as many for jobs of one pod. Were
/// they counted together, a backlog of the latter would leave the gangs without any.
[[nodiscard]] inline std::size_t most_plans_of(const Queue& queue) { return 2 + queue.places.size() / 8; }

}  // namespace berth::admission
