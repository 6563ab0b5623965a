#pragma once

#include <vector>

#include "common/api/error.h"
#include "common/control/catalog.h"
#include "common/control/entry.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {

class Site;

/// Starts a local job when it is admitted, and stops it and takes back what was added when it is not.
void run_locally(Site& site, Subject& subject);

/// What each pod set gets from its flavors and from the admission checks. Fails if a flavor no longer exists.
[[nodiscard]] Result<std::vector<jobs::PodSetGrant>> grants_for(const Catalog& catalog, const api::Workload& workload,
                                                                const api::Admission& admission);

}  // namespace berth::control
