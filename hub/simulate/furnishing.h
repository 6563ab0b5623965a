#pragma once

#include <vector>

#include "hub/simulate/scenario.h"
#include "hub/simulate/virtual_fleet.h"

namespace berth::simulate {

/// Gives the fleet the scenario's clusters and objects, with what links them where the scenario leaves that out.
/// Returns every site, the manager's first.
[[nodiscard]] std::vector<Site*> furnish(VirtualFleet& fleet, const Scenario& scenario);

/// The job as which that workload is played. Its priority class is one that `furnish` has made.
[[nodiscard]] Json stand_in_for(const api::Workload& workload);

}  // namespace berth::simulate
