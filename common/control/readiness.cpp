#include "common/control/readiness.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/site.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view readiness_names[] = {"WaitForStart", "Started", "WaitForRecovery", "Recovered"};

/// Doubles with each requeue.
Duration backoff(const api::RequeuingStrategy& strategy, std::int32_t earlier_requeues) {
  const std::int64_t seconds = std::int64_t{strategy.backoff_base_seconds} << std::clamp(earlier_requeues, 0, 31);
  return std::chrono::seconds(std::min<std::int64_t>(seconds, strategy.backoff_max_seconds));
}

}  // namespace

bool waits_for_pods(const api::Configuration& configuration) {
  return !is_enabled(configuration, "DisableWaitForPodsReady");
}

std::string_view name_of(Readiness readiness) { return readiness_names[std::to_underlying(readiness)]; }

void note_readiness(const Site& site, Entry& entry, std::optional<bool> are_ready) {
  if (!entry.is_reserved() || !entry.hold->admitted_at) return;
  Hold& hold = *entry.hold;
  // The pods that an elastic job has no quota for yet cannot be ready.
  if (!are_ready || (entry.elastic && !entry.elastic->successor.empty())) return hold.readiness_since.reset();
  if (*are_ready != hold.are_pods_ready()) {
    hold.readiness = !*are_ready                             ? Readiness::recovering
                     : hold.readiness == Readiness::starting ? Readiness::started
                                                             : Readiness::recovered;
    hold.readiness_since = site.now();
  }
  if (!hold.readiness_since) hold.readiness_since = site.now();
}

void restore_readiness(Hold& hold, const api::WorkloadStatus& status) {
  hold.readiness_since = hold.admitted_at;
  const api::Condition* shown = find_condition(status.conditions, api::conditions::pods_ready);
  if (shown == nullptr || !hold.admitted_at) return;
  if (shown->status == api::ConditionStatus::true_) {
    hold.readiness = shown->reason == name_of(Readiness::recovered) ? Readiness::recovered : Readiness::started;
  } else if (shown->reason == name_of(Readiness::recovering)) {
    hold.readiness = Readiness::recovering;
    hold.readiness_since = shown->last_transition_time;
  }
}

void enforce_readiness(Site& site, const Subject& subject) {
  Entry& entry = subject.entry;
  if (!entry.is_reserved() || !entry.hold->readiness_since || entry.hold->are_pods_ready() || !subject.workload ||
      !waits_for_pods(site.configuration())) {
    return;
  }
  const api::WaitForPodsReady& options = site.configuration().wait_for_pods_ready;
  const bool is_starting = entry.hold->readiness == Readiness::starting;
  const Duration timeout = is_starting ? options.timeout : options.recovery_timeout.value_or(options.timeout);
  if (timeout <= 0s) return;
  const Time deadline = *entry.hold->readiness_since + timeout;
  if (site.now() < deadline) return site.wake(entry, deadline);
  site.evict(entry, timeout_eviction(site, subject,
                                     fmt::format("Its pods were not all ready{} within {}", is_starting ? "" : " again",
                                                 format_duration(timeout))));
}

Eviction timeout_eviction(const Site& site, const Subject& subject, std::string message) {
  const Entry& entry = subject.entry;
  const bool is_starting = !entry.hold || entry.hold->readiness == Readiness::starting;
  Eviction eviction{.why = {std::string(pods_ready_timeout), std::move(message)},
                    .cause = std::string(name_of(is_starting ? Readiness::starting : Readiness::recovering))};
  // What becomes of a guest is for its hub to say.
  if (entry.role == Role::guest || !subject.workload) return eviction;
  const api::RequeuingStrategy& strategy = site.configuration().wait_for_pods_ready.requeuing_strategy;
  const std::int32_t requeues = subject.workload->status.requeue_state.value_or(api::RequeueState{}).count.value_or(0);
  if (strategy.backoff_limit_count && requeues >= *strategy.backoff_limit_count) {
    return {.why = {"Deactivated", fmt::format("{}, and its {} requeues are used up", eviction.why.message, requeues)},
            .cause = "RequeuingLimitExceeded",
            .deactivates = true};
  }
  eviction.requeue_at = site.now() + backoff(strategy, requeues);
  eviction.is_counted = true;
  return eviction;
}

Time queued_at(const api::Configuration& configuration, const api::Workload& workload) {
  const api::Condition* evicted = find_condition(workload.status.conditions, api::conditions::evicted);
  const bool goes_to_the_back =
      evicted != nullptr && evicted->status == api::ConditionStatus::true_ &&
      (evicted->reason == "AdmissionCheck" ||
       (evicted->reason == pods_ready_timeout &&
        configuration.wait_for_pods_ready.requeuing_strategy.timestamp == api::RequeuingTimestamp::eviction));
  // Stored times are whole seconds, and it goes behind those that were created in that second.
  return goes_to_the_back ? evicted->last_transition_time + 1ms : workload.metadata.creation_timestamp;
}

}  // namespace berth::control
