#pragma once

#include "common/control/entry.h"

namespace berth::control {

class Site;

/// Applies `objectRetentionPolicies`: deletes a Workload that finished long enough ago, or the job of one that Berth
/// deactivated. The Workload must exist, and its status must be up to date.
void enforce_retention(Site& site, const Subject& subject);

}  // namespace berth::control
