#pragma once

#include <map>
#include <vector>

#include "hub/federation/hub.h"

namespace berth::overview {

/// Adds to the doctor's list the jobs that will not get on by themselves, or that hold quota without running.
void examine_jobs(hub::Hub& hub, Json& findings);

/// By worker, the jobs that will wait for it for as long as it cannot be reached.
[[nodiscard]] std::map<ClusterName, std::vector<const control::WorkloadEntry*>> stranded_jobs(hub::Hub& hub);

}  // namespace berth::overview
