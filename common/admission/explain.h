#pragma once

#include "common/admission/fit/assigner.h"
#include "common/admission/model/model.h"
#include "common/admission/model/reasons.h"

namespace berth::admission {

/// Tries the workload afresh, wherever it stands in its queue. Changes nothing.
[[nodiscard]] Explanation explain_wait(const Workload& workload, Detail detail, const Names& names, Assigner& assigner);

/// The same try. Returns the plan that it used: that of the workload's lane, or else one made in `plan`.
const Plan& try_aside(const Workload& workload, Queue& queue, std::string_view preferred_place, Assigner& assigner,
                      Plan& plan, Assignment& assignment);

}  // namespace berth::admission
