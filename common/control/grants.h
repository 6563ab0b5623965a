#pragma once

#include <vector>

#include "common/control/catalog.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {

/// What each pod set gets from its flavors and from the admission checks. Fails if a flavor no longer exists.
[[nodiscard]] Result<std::vector<jobs::PodSetGrant>> grants_for(const Catalog& catalog, const api::Workload& workload,
                                                                const api::Admission& admission);

}  // namespace berth::control
