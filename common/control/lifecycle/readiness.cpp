#include "common/control/lifecycle/readiness.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/model/cluster_model.h"
#include "common/control/model/queueing.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

/// Doubles with each requeue.
Duration backoff(const api::RequeuingStrategy& strategy, std::int32_t earlier_requeues) {
  const std::int64_t seconds = std::int64_t{strategy.backoff_base_seconds} << std::clamp(earlier_requeues, 0, 31);
  return std::chrono::seconds(std::min<std::int64_t>(seconds, strategy.backoff_max_seconds));
}

}  // namespace

void enforce_readiness(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (!entry.keeps_quota() || !entry.reservation()->readiness_since || entry.reservation()->are_pods_ready() ||
      !snapshot.workload || !waits_for_pods(model.configuration)) {
    return;
  }
  const api::WaitForPodsReady& options = model.configuration.wait_for_pods_ready;
  const bool is_starting = entry.reservation()->readiness == Readiness::starting;
  const Duration timeout = is_starting ? options.timeout : options.recovery_timeout.value_or(options.timeout);
  if (timeout <= 0s) return;
  const Time deadline = *entry.reservation()->readiness_since + timeout;
  if (model.now < deadline) return model.work.wake(entry, deadline);
  model.ledger.evict(entry, timeout_eviction(model, snapshot,
                                             fmt::format("Its pods were not all ready{} within {}",
                                                         is_starting ? "" : " again", format_duration(timeout))));
}

Eviction timeout_eviction(const ClusterModel& model, const WorkloadSnapshot& snapshot, std::string message) {
  const WorkloadEntry& entry = snapshot.entry;
  const bool is_starting = !entry.reservation() || entry.reservation()->readiness == Readiness::starting;
  Eviction eviction{.why = {ReasonCode::pods_ready_timeout, std::move(message)},
                    .cause = std::string(name_of(is_starting ? Readiness::starting : Readiness::recovering))};
  // What becomes of a hub job is for its hub to say.
  if (entry.role() == Role::for_hub || !snapshot.workload) return eviction;
  const api::RequeuingStrategy& strategy = model.configuration.wait_for_pods_ready.requeuing_strategy;
  const std::int32_t requeues = snapshot.workload->status.requeue_state.value_or(api::RequeueState{}).count.value_or(0);
  if (strategy.backoff_limit_count && requeues >= *strategy.backoff_limit_count) {
    return {.why = {ReasonCode::deactivated,
                    fmt::format("{}, and its {} requeues are used up", eviction.why.message, requeues)},
            .cause = "RequeuingLimitExceeded",
            .deactivates = true};
  }
  eviction.requeue_at = model.now + backoff(strategy, requeues);
  eviction.is_counted = true;
  return eviction;
}

}  // namespace berth::control
