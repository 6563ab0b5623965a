#include "hub/federation/worker_evictions.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/control/lifecycle/inheritance.h"
#include "common/control/lifecycle/readiness.h"
#include "common/control/lifecycle/rules.h"
#include "common/control/lifecycle/setbacks.h"

namespace berth::hub {

using control::Eviction;
using control::WorkloadSnapshot;

Eviction eviction_by_worker(const control::ClusterModel& model, const WorkloadSnapshot& snapshot,
                            const ClusterName& cluster, const protocol::Report& report) {
  const std::string what =
      report.message.empty() ? "its copy is gone" : report.message.substr(0, longest_worker_message);
  if (reason_code(report.cause) == ReasonCode::pods_ready_timeout)
    return control::timeout_eviction(model, snapshot, fmt::format("On worker {}: {}", cluster, what));
  if (reason_code(report.cause) == ReasonCode::over_quota)
    return control::over_quota_eviction(model, snapshot, fmt::format("On worker {}: {}", cluster, what));
  if (reason_code(report.cause) == ReasonCode::maximum_execution_time_exceeded && snapshot.workload &&
      snapshot.workload->spec.maximum_execution_time_seconds)
    return control::overtime_eviction(*snapshot.workload);
  constexpr std::string_view rules[] = {admission::rules::in_cluster_queue, admission::rules::reclamation,
                                        admission::rules::fair_sharing, admission::rules::reclaim_while_borrowing};
  if (std::ranges::count(rules, report.cause) > 0)
    return {.why = {ReasonCode::preempted, fmt::format("On worker {}: {}", cluster, what)}, .cause = report.cause};
  return {.why = {reason_code(report.cause) == ReasonCode::fenced ? "WorkerLost" : "EvictedOnWorker",
                  fmt::format("On worker {}: {}", cluster, what)}};
}

Eviction eviction_for_absence(const control::ClusterModel& model, const WorkloadSnapshot& snapshot,
                              const Record& record, const protocol::Report& report) {
  const bool may_have_expired = snapshot.job != nullptr &&
                                record.attempt.text() == control::inherited_attempt(record.cluster) &&
                                (report.cause.empty() || reason_code(report.cause) == ReasonCode::deleted) &&
                                (int_at(snapshot.job->json(), {"spec", "ttlSecondsAfterFinished"}) ||
                                 int_at(snapshot.job->json(), {"spec", "runPolicy", "ttlSecondsAfterFinished"}));
  if (!may_have_expired) return eviction_by_worker(model, snapshot, record.cluster, report);
  return {.why = {ReasonCode::deactivated,
                  fmt::format(
                      "Its copy on worker {} is gone, and may have finished and then been removed by its time to live",
                      record.cluster)},
          .cause = "ResultUnknown",
          .deactivates = true};
}

}  // namespace berth::hub
