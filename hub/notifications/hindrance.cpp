#include "hub/notifications/hindrance.h"

#include "common/api/names.h"

namespace berth::notifications {

using control::ShownPhase;

bool is_hindered(const control::ClusterModel& model, const control::WorkloadEntry& entry) {
  const control::WorkloadSummary& summary = entry.summary();
  // After a restart, a job that runs is Starting too until its worker has reported.
  if (summary.phase == ShownPhase::starting) return entry.reservation() && entry.reservation()->pods;
  if (summary.phase != ShownPhase::pending) return false;
  if (!summary.has_had_workload) return static_cast<bool>(entry.warning());
  const ReasonCode code = reason_code(summary.reason.str());
  if (code == ReasonCode::inadmissible || code == ReasonCode::misconfigured || code == ReasonCode::restored)
    return true;
  return entry.phase() == control::Phase::waiting &&
         model.ledger.engine().explain(*entry.id(), admission::Detail::cause).is_hopeless;
}

Reason hindrance_of(const control::ClusterModel& model, const control::WorkloadEntry& entry) {
  if (entry.summary().phase == ShownPhase::starting) {
    const protocol::Trouble* trouble = entry.reservation()->trouble();
    return trouble != nullptr ? Reason(trouble->reason, trouble->message)
                              : Reason(ReasonCode::starting, "It holds quota, but its pods do not run");
  }
  Reason why(entry.summary().reason.str(), entry.warning() ? *entry.warning() : "");
  if (const control::Document* workload = model.cache.find(entry.key())) {
    for (const Json& condition : array_at(workload->json(), {"status", "conditions"})) {
      if (string_at(condition, {"type"}) == api::conditions::quota_reserved)
        why.message = string_at(condition, {"message"});
    }
    model.cache.release(workload);
  }
  return why;
}

}  // namespace berth::notifications
