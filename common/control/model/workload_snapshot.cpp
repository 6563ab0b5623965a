#include "common/control/model/workload_snapshot.h"

#include <algorithm>

#include "common/api/names.h"

namespace berth::control {

bool WorkloadSnapshot::may_start() const {
  if (entry.phase() != Phase::admitted || !workload || entry.is_out_of_sync()) return false;
  if (object == nullptr) return entry.role() == Role::for_hub;
  const api::WorkloadStatus& status = workload->status;
  const PlacementStatus* placement = placements.find(entry);
  return is_true(status.conditions, api::conditions::admitted) && status.admission == entry.reservation()->admission &&
         (placement == nullptr || status.attempt == placement->attempt) && !shows_earlier_admission();
}

bool WorkloadSnapshot::shows_earlier_admission() const {
  const api::Condition* shown = find_condition(workload->status.conditions, api::conditions::admitted);
  return entry.role() != Role::for_hub && entry.keeps_quota() && shown != nullptr &&
         shown->status == api::ConditionStatus::true_ &&
         entry.reservation()->is_admitted_after(shown->last_transition_time);
}

bool WorkloadSnapshot::must_stop() const {
  if (entry.phase() != Phase::evicting) return entry.phase() != Phase::admitted;
  return !entry.reservation()->admitted_at || object == nullptr || entry.reservation()->eviction->is_quiet ||
         is_true(workload->status.conditions, api::conditions::evicted);
}

bool WorkloadSnapshot::shows_vacated() const {
  const api::WorkloadStatus& status = workload->status;
  const Eviction& eviction = *entry.reservation()->eviction;
  return !status.admission && !eviction.deactivates &&
         (eviction.is_quiet || is_true(status.conditions, api::conditions::evicted));
}

bool WorkloadSnapshot::has_passed_checks(const Catalog& catalog) const {
  const api::Admission& admission = entry.reservation()->admission;
  const api::ClusterQueue* queue = catalog.cluster_queue(admission.cluster_queue);
  if (queue == nullptr || !workload) return false;
  const api::WorkloadStatus& status = workload->status;
  // Until the status shows this reservation, no check has seen it.
  return std::ranges::all_of(catalog.own_checks(*queue, &admission), [&](const std::string& name) {
    const auto it = std::ranges::find(status.admission_checks, name, &api::AdmissionCheckState::name);
    return status.admission && it != status.admission_checks.end() && it->state == api::CheckState::ready;
  });
}

}  // namespace berth::control
