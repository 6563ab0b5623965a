#pragma once

#include <span>

#include "common/admission/fit/assigner.h"

/// The half of a preemption that goes by where the candidates sit.
namespace berth::admission {

/// Plans `hold`: finds the cheapest of its candidates whose going makes room for the workload, on any of its queue's
/// flavors that is not closed. Holders that are leaving anyway cost nothing. The caller has the workload's `KeptRoom`
/// in place. Leaves the hold without a shape if nobody's going would do.
void find_clearing(const Workload& workload, const Queue& queue, Placer& placer, Hold& hold);

/// The same for a hold that evicts nobody, and waits for whoever is in the way.
void find_wait(const Workload& workload, const Queue& queue, Placer& placer, Hold& hold);

/// Whether the planned hold's room is still there, once its victims and those that are leaving have gone.
[[nodiscard]] bool is_still_clear(const Workload& workload, const Queue& queue, Placer& placer, const Hold& hold);

}  // namespace berth::admission
