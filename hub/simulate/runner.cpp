#include "hub/simulate/runner.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>

#include "hub/simulate/playback_report.h"
#include "hub/simulate/plot.h"
#include "hub/simulate/report.h"

namespace berth::simulate {

namespace {

std::string played(const Scenario& scenario, Format format, const Extras& extras) {
  std::vector<Playback> playbacks = {play(scenario, extras.usual_start)};
  if (extras.changed != nullptr) playbacks.push_back(play(*extras.changed, extras.usual_start));
  const Playback& first = playbacks.front();
  if (format == Format::json) {
    Json json = playback_json(first, extras.has_attempts);
    if (extras.changed != nullptr)
      json = {{"before", std::move(json)}, {"after", playback_json(playbacks.back(), extras.has_attempts)}};
    return dump(json) + '\n';
  }
  // Where no time passes, who runs where is all that there is to tell.
  std::string text = extras.changed != nullptr
                         ? comparison_tables(first, playbacks.back())
                         : playback_tables(first, extras.has_attempts || first.length == Duration{});
  return extras.has_plot ? text + '\n' + plot(playbacks) : text;
}

}  // namespace

Result<> run_scenario(const Scenario& scenario, Format format, const std::function<void(const std::string&)>& print,
                      const Extras& extras) {
  if (scenario.is_timed || extras.has_attempts || extras.has_plot || extras.changed != nullptr) {
    if (scenario.is_scripted) return fail("--attempts, --compare and --plot are for plain manifests, not for steps");
    print(played(scenario, format, extras));
    return {};
  }
  Simulation simulation(scenario);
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
