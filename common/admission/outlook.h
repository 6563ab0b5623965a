#pragma once

// What the engine can tell of the future. Nothing here changes a decision, and `Engine` states the contracts.

#include <vector>

#include "common/admission/fit/assigner.h"

namespace berth::admission {

[[nodiscard]] std::optional<Foresight> foresee(const Workload& workload, Assigner& assigner);
[[nodiscard]] Outlook outlook_of(const Workload& workload, Assigner& assigner);
[[nodiscard]] std::vector<Openings> openings_of(const Queue& queue, Assigner& assigner, const Names& names);

}  // namespace berth::admission
