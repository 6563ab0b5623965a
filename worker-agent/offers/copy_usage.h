#pragma once

#include "common/control/model/workload_snapshot.h"
#include "common/copies/copy.h"

namespace berth::agent {

/// Brings the usage in the report of a copy that exists, or has existed, up to now.
void meter(Copy& copy, const control::WorkloadSnapshot& snapshot, Time now);

}  // namespace berth::agent
