#pragma once

#include <functional>
#include <string>

#include "hub/simulate/scenario.h"

namespace berth::simulate {

enum class Format { table, json };

/// Runs the scenario, and passes on each step's result as it is reached.
[[nodiscard]] Result<> run_scenario(Scenario& scenario, Format format,
                                    const std::function<void(const std::string&)>& print);

}  // namespace berth::simulate
