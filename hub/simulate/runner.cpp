#include "hub/simulate/runner.h"

#include <fmt/format.h>

#include <array>

#include "hub/simulate/report.h"

namespace berth::simulate {

Result<> run_scenario(Scenario& scenario, Format format, const std::function<void(const std::string&)>& print) {
  Simulation simulation(scenario);
  if (scenario.is_timed) {
    const Timeline timeline = play(simulation, std::get<Apply>(scenario.steps.front()).objects);
    print(format == Format::json ? timeline_json(timeline, simulation) : timeline_tables(timeline, simulation));
    return {};
  }
  constexpr std::array verbs = {"apply", "finish", "delete", "reclaim", "drain"};
  static_assert(verbs.size() == std::variant_size_v<Step>);
  for (std::size_t index = 0; index < scenario.steps.size(); ++index) {
    const Step& step = scenario.steps[index];
    if (const Result<> taken = simulation.take(step); !taken) {
      return fail(fmt::format("steps[{}].{}: {}", index, verbs[step.index()], taken.error().message));
    }
    if (format == Format::table && scenario.steps.size() > 1) {
      print(fmt::format("{}Step {}: {}\n\n", index == 0 ? "" : "\n", index + 1, verbs[step.index()]));
    }
    print(format == Format::json ? state_json(simulation) : state_tables(simulation));
  }
  return {};
}

}  // namespace berth::simulate
