#include "common/control/model/queueing.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/api/reasons.h"
#include "common/base/stable_hash.h"

namespace berth::control {

bool waits_for_pods(const api::Configuration& configuration) {
  return !is_enabled(configuration, "DisableWaitForPodsReady");
}

Time queued_at(const api::Configuration& configuration, const api::Workload& workload) {
  const api::Condition* evicted = find_condition(workload.status.conditions, api::conditions::evicted);
  if (evicted == nullptr || evicted->status != api::ConditionStatus::true_) return workload.metadata.creation_timestamp;
  const ReasonCode why = reason_code(evicted->reason);
  const bool goes_to_the_back =
      why == ReasonCode::admission_check ||
      (why == ReasonCode::pods_ready_timeout &&
       configuration.wait_for_pods_ready.requeuing_strategy.timestamp == api::RequeuingTimestamp::eviction);
  // Stored times are whole seconds, and it goes behind the workloads that were created in that second.
  return goes_to_the_back ? evicted->last_transition_time + std::chrono::milliseconds(1)
                          : workload.metadata.creation_timestamp;
}

bool has_closed_preemption_gate(const api::Workload& workload) {
  return std::ranges::any_of(workload.spec.preemption_gates, [&](const api::PreemptionGate& gate) {
    return std::ranges::none_of(workload.status.preemption_gates, [&](const api::PreemptionGateState& state) {
      return state.name == gate.name && state.position == api::PreemptionGatePosition::open;
    });
  });
}

const api::ClusterQueue* queue_of(const Catalog& catalog, const WorkloadEntry& entry) {
  return entry.reservation() ? catalog.cluster_queue(entry.reservation()->admission.cluster_queue)
                             : catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
}

const BudgetAlert* budget_that_demotes(const Catalog& catalog, const BudgetAlerts& budgets,
                                       const WorkloadEntry& entry) {
  const api::ClusterQueue* queue = entry.is_expendable() && !entry.ending() ? queue_of(catalog, entry) : nullptr;
  if (queue == nullptr) return nullptr;
  return budgets.spent_for({queue->metadata.name, entry.key().namespace_, entry.summary().user.str()},
                           api::WhenSpent::run_last, never - Duration(1));
}

std::uint64_t user_key(std::string_view user) { return stable_hash(user) | 1; }

}  // namespace berth::control
