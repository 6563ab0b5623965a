#include "common/control/lifecycle/outage.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/lifecycle/status_times.h"
#include "common/control/model/cluster_model.h"

namespace berth::control {

void discount_outage(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  const Reservation* reservation = entry.reservation().get();
  if (reservation == nullptr || !reservation->is_unconfirmed || entry.role() != Role::local || !snapshot.workload)
    return;
  if (snapshot.job == nullptr) {
    // The garbage collector deletes a Workload with its job, which leaves the only trace of when that was.
    if (const std::optional<Time>& deleted_at = snapshot.workload->metadata.deletion_timestamp;
        deleted_at && entry.ending() && !reservation->ended_at)
      model.ledger.note_late_end(entry, *deleted_at);
    return;
  }
  const Json& job = snapshot.job->json();
  if (entry.adapter()->restraint() == jobs::Restraint::external || !entry.adapter()->is_suspended(job)) return;
  const Time changed_at = last_change_in(at(job, {"status"})).value_or(Time{});
  if (entry.is_evicting()) {
    // Some kinds of job give no time for their suspension.
    const api::Condition* evicted = find_condition(snapshot.workload->status.conditions, api::conditions::evicted);
    model.ledger.note_late_end(entry,
                               std::max(changed_at, evicted != nullptr ? evicted->last_transition_time : Time{}));
  } else if (changed_at <= *reservation->admitted_at + std::chrono::seconds(1)) {
    model.ledger.readmit(entry);
  }
}

}  // namespace berth::control
