#pragma once

#include <string>

#include "hub/simulate/simulation.h"

namespace berth::simulate {

// Each result ends in a newline.

/// One line: who is admitted, who is pending, and the latest step's victims.
[[nodiscard]] std::string state_json(const Simulation& simulation);
/// The same with reasons, and each ClusterQueue's usage.
[[nodiscard]] std::string state_tables(Simulation& simulation);

}  // namespace berth::simulate
