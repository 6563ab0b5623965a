#pragma once

#include "common/api/configuration.h"
#include "common/api/workload.h"
#include "common/control/catalog/budget_alerts.h"
#include "common/control/catalog/catalog.h"
#include "common/control/model/workload_entry.h"

namespace berth::control {

/// Whether a workload whose pods do not get ready in time is evicted.
[[nodiscard]] bool waits_for_pods(const api::Configuration& configuration);

/// The workload's place in time in its queue: its creation, or the eviction after which it starts again at the back.
[[nodiscard]] Time queued_at(const api::Configuration& configuration, const api::Workload& workload);

/// While a gate of its spec is not open in its status, a workload may evict nobody.
[[nodiscard]] bool has_closed_preemption_gate(const api::Workload& workload);

/// The one in which it holds quota, or else waits. Null if there is none.
[[nodiscard]] const api::ClusterQueue* queue_of(const Catalog& catalog, const WorkloadEntry& entry);
/// The spent Budget for which it runs last. Null if there is none.
[[nodiscard]] const BudgetAlert* budget_that_demotes(const Catalog& catalog, const BudgetAlerts& budgets,
                                                     const WorkloadEntry& entry);
/// By which the engine knows a user. Never zero.
[[nodiscard]] std::uint64_t user_key(std::string_view user);

}  // namespace berth::control
