#include "common/control/lifecycle/readiness.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/own_timeouts.h"
#include "common/control/lifecycle/setbacks.h"
#include "common/control/model/cluster_model.h"
#include "common/control/model/queueing.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view wait_for_scheduling = "WaitForScheduling";

/// Says whether it has evicted the workload.
bool enforce_scheduling(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  const Reservation& reservation = *snapshot.entry.reservation();
  if (!waits_for_scheduling(model.configuration) || reservation.running_since || !reservation.pods ||
      reservation.pods->are_scheduled)
    return false;
  const Duration timeout = *model.configuration.wait_for_pods_ready.unscheduled_timeout;
  if (const Time deadline = *reservation.admitted_at + timeout; model.now < deadline) {
    model.work.wake(snapshot.entry, deadline);
    return false;
  }
  Eviction eviction =
      timeout_eviction(model, snapshot, "Its pods were not all scheduled within " + format_duration(timeout));
  if (!eviction.deactivates) eviction.cause = wait_for_scheduling;
  model.ledger.evict(snapshot.entry, std::move(eviction));
  return true;
}

Duration timeout_of(const api::Configuration& configuration, const WorkloadSnapshot& snapshot, bool is_starting) {
  const api::WaitForPodsReady& options = configuration.wait_for_pods_ready;
  const Duration usual = is_starting ? options.timeout : options.recovery_timeout.value_or(options.timeout);
  const std::string& text =
      api::value_of(snapshot.workload->metadata.annotations, api::annotations::wait_for_pods_ready);
  // The hub has judged the timeouts of its jobs.
  const bool is_for_hub = snapshot.entry.role() == Role::for_hub;
  if (text.empty() || (!is_for_hub && !is_enabled(configuration, "WorkloadLevelWaitForPodsReady"))) return usual;
  const Result<api::OwnTimeouts> own =
      api::parse_own_timeouts(text, is_for_hub ? std::chrono::years(1) : options.max_timeout_on_workload);
  if (!own) return usual;
  return is_starting ? own->start : own->recovery.value_or(usual);
}

/// Evicting a plain pod would delete it for good.
bool evict_for_lasting_fault(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (entry.role() == Role::for_hub || entry.adapter() == nullptr ||
      (entry.role() == Role::local && entry.adapter()->restraint() == jobs::Restraint::gates))
    return false;
  const protocol::Trouble* trouble = find_failed_start(model, snapshot);
  if (trouble == nullptr || !is_lasting(*trouble)) return false;
  model.ledger.evict(entry, failed_start_eviction(model, snapshot));
  return true;
}

}  // namespace

bool waits_for_scheduling(const api::Configuration& configuration) {
  return configuration.wait_for_pods_ready.unscheduled_timeout > 0s &&
         is_enabled(configuration, "WaitForPodsReadyUnscheduledTimeout");
}

void judge_departure(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (!entry.reservation() || entry.keeps_quota() || !entry.reservation()->pods) return;
  const protocol::PodState& pods = *entry.reservation()->pods;
  const bool has_undeleted =
      std::ranges::any_of(pods.loads, [](const protocol::PodLoad& load) { return load.leaving < load.count; });
  const Time deadline = entry.reservation()->leaving_since + JobPods::overdue;
  if (has_undeleted && model.now < deadline) model.work.wake(entry, deadline);
  model.ledger.set_overdue(entry, pods.is_overdue || (has_undeleted && model.now >= deadline));
}

void enforce_readiness(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (!entry.keeps_quota() || !entry.reservation()->readiness_since || entry.reservation()->are_pods_ready() ||
      !snapshot.workload || !waits_for_pods(model.configuration)) {
    return;
  }
  if (evict_for_lasting_fault(model, snapshot) || enforce_scheduling(model, snapshot)) return;
  const bool is_starting = entry.reservation()->readiness == Readiness::starting;
  const Duration timeout = timeout_of(model.configuration, snapshot, is_starting);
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
  const protocol::Trouble* trouble = entry.reservation() ? entry.reservation()->trouble() : nullptr;
  if (trouble != nullptr && entry.role() != Role::for_hub) message += ". " + trouble->message;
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
  if (entry.adapter() != nullptr) {
    eviction.setback =
        setback_of(model, snapshot, trouble != nullptr ? trouble->cause : eviction.why.reason, eviction.why.message);
    if (std::optional<Eviction> last = final_eviction(model, snapshot, *eviction.setback)) return std::move(*last);
  }
  eviction.requeue_at = model.now + backoff(strategy, requeues);
  eviction.is_counted = true;
  return eviction;
}

}  // namespace berth::control
