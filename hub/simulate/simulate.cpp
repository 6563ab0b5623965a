#include "hub/simulate/simulate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "common/api/validation/configuration_rules.h"
#include "common/system/event_loop.h"
#include "common/system/inputs.h"
#include "hub/simulate/runner.h"

namespace berth::simulate {
namespace {

void write(std::FILE* stream, std::string_view text) { std::fwrite(text.data(), 1, text.size(), stream); }

/// The scenario, and with `--compare` the changed one after it.
Result<std::vector<Scenario>> load(const Options& options) {
  std::optional<api::Configuration> configuration;
  if (!options.config_file.empty()) {
    const Result<system::Input> input = system::read_input(options.config_file);
    if (!input) return std::unexpected(input.error());
    Result<api::Configuration> parsed = api::parse_configuration(input->text, input->name);
    if (!parsed) return std::unexpected(parsed.error());
    configuration = std::move(*parsed);
  }
  std::vector<system::Input> all;
  std::vector<Scenario> scenarios;
  for (const std::vector<std::string>* files : {&options.files, &options.changes}) {
    if (files->empty()) continue;
    Result<std::vector<system::Input>> inputs = system::read_inputs(*files);
    if (!inputs) return std::unexpected(inputs.error());
    std::ranges::move(*inputs, std::back_inserter(all));
    Result<Scenario> scenario = read_scenario(all, configuration);
    if (!scenario) return std::unexpected(scenario.error());
    scenarios.push_back(std::move(*scenario));
  }
  return scenarios;
}

Result<> simulate(const Options& options) {
  if (options.output != "table" && options.output != "json") {
    return fail(fmt::format("the output must be table or json, not {}", options.output));
  }
  if (options.files.empty()) return fail("give a scenario or files of manifests");
  if (options.shows_plot && options.output == "json")
    return fail("--plot draws in the terminal, so it cannot go with --output json");
  const Result<std::vector<Scenario>> scenarios = load(options);
  if (!scenarios) return std::unexpected(scenarios.error());
  for (const std::string& warning : scenarios->back().warnings) write(stderr, fmt::format("warning: {}\n", warning));
  const Result<> result = run_scenario(scenarios->front(), options.output == "json" ? Format::json : Format::table,
                                       [](const std::string& text) { write(stdout, text); },
                                       {options.shows_attempts, options.shows_plot,
                                        scenarios->size() > 1 ? &scenarios->back() : nullptr, system::now()});
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) return fail("cannot write to standard output");
  if (!result) return fail(fmt::format("{}: {}", options.files.front(), result.error().message));
  return {};
}

}  // namespace

int run(const Options& options) {
  const Result<> result = simulate(options);
  if (!result) write(stderr, fmt::format("error: {}\n", result.error().message));
  return result ? 0 : 1;
}

}  // namespace berth::simulate
