#pragma once

#include <string>

#include "hub/simulate/simulation.h"
#include "hub/simulate/timeline.h"

namespace berth::simulate {

// Each result ends in a newline.

/// One line: who is admitted, who is pending, and the latest step's victims.
[[nodiscard]] std::string state_json(const Simulation& simulation);
/// The same with reasons, and each ClusterQueue's usage.
[[nodiscard]] std::string state_tables(Simulation& simulation);

[[nodiscard]] std::string timeline_json(const Timeline& timeline, Simulation& simulation);
[[nodiscard]] std::string timeline_tables(const Timeline& timeline, Simulation& simulation);

}  // namespace berth::simulate
