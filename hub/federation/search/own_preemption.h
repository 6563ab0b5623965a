#pragma once

#include "hub/federation/search/round.h"

namespace berth::hub {

/// For a job that asks to preempt for global quota, where the workers take no surveys: lets the hub do so only for the
/// sake of some cluster that could hold the job, which it sets as `preempts_for`.
void decide_own_preemption(control::ClusterModel& model, const Round& round);

}  // namespace berth::hub
