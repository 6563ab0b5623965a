#pragma once

#include <functional>
#include <string>

#include "hub/simulate/scenario.h"

namespace berth::simulate {

enum class Format { table, json };

/// What is shown of a playback.
struct Extras {
  bool has_attempts = false;
  bool has_plot = false;
  /// The scenario with a change, to be set beside it. Null if there is none.
  const Scenario* changed = nullptr;
  /// Where the calendar begins if the manifests do not say.
  Time usual_start = std::chrono::sys_days(std::chrono::year(2000) / 1 / 1);
};

/// Runs the scenario, and passes on each step's result as it is reached.
[[nodiscard]] Result<> run_scenario(const Scenario& scenario, Format format,
                                    const std::function<void(const std::string&)>& print, const Extras& extras = {});

}  // namespace berth::simulate
