#include "common/control/model/run_times.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/census/pod_census.h"
#include "common/jobs/fields.h"

namespace berth::control {

using std::chrono::seconds;

std::optional<std::int32_t> default_limit_in(const api::ClusterQueue* queue) {
  if (queue == nullptr) return std::nullopt;
  const auto& [given, most] = queue->spec.run_limit;
  const std::optional<Duration> limit = given ? given : most;
  if (!limit) return std::nullopt;
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(*limit / seconds(1), 1, 1 << 30));
}

std::string limit_fault(const api::ClusterQueue* queue, std::int32_t limit) {
  if (queue == nullptr || seconds(limit) <= queue->spec.run_limit.max.value_or(Duration::max())) return "";
  const Duration most = *queue->spec.run_limit.max;
  return fmt::format("a run limit of {} is above the {} ({} seconds) that ClusterQueue {} allows",
                     format_duration(seconds(limit)), format_duration(most), most / seconds(1), queue->metadata.name);
}

admission::Timing timing_of(const WorkloadSnapshot& snapshot, Time now) {
  const api::Workload& workload = *snapshot.workload;
  const auto annotation = [&](std::string_view name) -> const std::string& {
    return snapshot.job != nullptr ? jobs::annotation(snapshot.job->json(), name)
                                   : api::value_of(workload.metadata.annotations, name);
  };
  admission::Timing timing{.yields = annotation(api::annotations::yields) == "true"};
  if (const std::optional<std::int32_t>& limit = workload.spec.maximum_execution_time_seconds) {
    timing.limit = seconds(std::max(1, *limit - workload.status.accumulated_past_execution_time_seconds.value_or(0))) +
                   grace_period_of(workload.spec.pod_sets);
  }
  for (const auto& evictions : workload.status.scheduling_stats.evictions)
    timing.preemptions += reason_code(evictions.reason) == ReasonCode::preempted ? evictions.count : 0;
  // The summary knows of this run of the process, and the condition of earlier ones.
  if (const Time back = snapshot.entry.summary().queued_at; back > workload.metadata.creation_timestamp) {
    timing.requeued_at = back;
  } else if (is_true(workload.status.conditions, api::conditions::evicted)) {
    timing.requeued_at = find_condition(workload.status.conditions, api::conditions::evicted)->last_transition_time;
  }
  if (const Reservation* reservation = snapshot.entry.reservation().get()) {
    const std::string& saved = annotation(api::annotations::checkpointed_at);
    for (const Time time : {saved.empty() ? Time{} : parse_time(saved).value_or(Time{}),
                            reservation->pods ? reservation->pods->saved_at : Time{}}) {
      // Another machine's clock may be a little ahead.
      if (time <= now + std::chrono::minutes(1)) timing.saved_at = std::max(timing.saved_at, time);
    }
  } else if (workload.status.planned_start && snapshot.entry.predates_start()) {
    timing.promised = workload.status.planned_start->time;
  }
  return timing;
}

}  // namespace berth::control
