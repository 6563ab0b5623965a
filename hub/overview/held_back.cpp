#include "hub/overview/held_back.h"

#include "common/control/lifecycle/chain_standing.h"

namespace berth::overview {

bool is_held_back(const control::ClusterModel& model, const control::WorkloadEntry& entry) {
  if (entry.held_back() || entry.why_invalid()) return true;
  const ReasonCode code = reason_code(entry.summary().reason.str());
  return code == ReasonCode::admission_gated || code == ReasonCode::restored || code == ReasonCode::inadmissible ||
         code == ReasonCode::misconfigured || code == ReasonCode::over_budget ||
         control::unmet_dependency(model, entry).has_value();
}

}  // namespace berth::overview
