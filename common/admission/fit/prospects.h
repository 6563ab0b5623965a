#pragma once

#include <optional>
#include <span>

#include "common/admission/fit/assigner.h"

/// The half of a preemption that goes by a queue's policies, for a workload whose pods will run on nodes that the
/// engine cannot see. Both functions change nothing. `Engine` states the contracts.
namespace berth::admission {

[[nodiscard]] Prospects find_prospects(Workload& workload, Queue& queue, Assigner& assigner);
[[nodiscard]] std::optional<Ruling> find_ruling(Workload& workload, Queue& queue, const api::Admission& taken,
                                                std::span<Workload* const> required, Assigner& assigner,
                                                const Names& names);

}  // namespace berth::admission
