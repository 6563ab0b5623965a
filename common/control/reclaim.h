#pragma once

#include "common/control/site.h"

namespace berth::control {

/// Gives back the quota of the pods that the job no longer needs by `status`, which may be a worker's.
void reclaim(Site& site, Entry& entry, const jobs::Adapter& adapter, const Json& job, const Json& status);

}  // namespace berth::control
