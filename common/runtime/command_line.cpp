#include "common/runtime/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "common/base/zone.h"
#include "common/runtime/version.h"
#include "common/system/event_loop.h"

namespace berth::runtime {
namespace {

constexpr int usage_exit_code = 2;
constexpr std::size_t help_column = 42;

/// CLI11 learns of a bad value by an exception, which `CommandLine::parse` catches.
CLI::Option* add_checked(CLI::App& app, const std::string& names, const std::string& help,
                         std::function<Result<>(const std::string&)> take) {
  auto callback = [names, take = std::move(take)](const CLI::results_t& values) {
    for (const std::string& value : values) {
      if (const Result<> taken = take(value); !taken) throw CLI::ValidationError(names, taken.error().message);
    }
    return true;
  };
  return app.add_option(names, CLI::callback_t(std::move(callback)), help);
}

}  // namespace

void Flags::add(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag_callback(names, [&target] { target = true; }, help);
}

void Flags::add(const std::string& names, const std::string& placeholder, std::string& target,
                const std::string& help) {
  const auto take = [&target](const std::string& value) {
    target = value;
    return Result<>();
  };
  add_checked(*app_, names, help, take)->type_name(placeholder)->default_str(target);
}

void Flags::add(const std::string& names, const std::string& placeholder, std::vector<std::string>& target,
                const std::string& help) {
  const auto take = [&target](const std::string& value) {
    target.push_back(value);
    return Result<>();
  };
  CLI::Option* option = add_checked(*app_, names, help, take)->type_name(placeholder)->take_all();
  if (!names.starts_with('-')) option->expected(1, -1)->allow_extra_args();
}

void Flags::add(const std::string& names, Duration& target, const std::string& help) {
  const auto take = [&target](const std::string& value) -> Result<> {
    const Result<Duration> duration = parse_duration(value);
    if (!duration) return std::unexpected(duration.error());
    if (*duration <= Duration::zero()) return fail("must be above zero");
    target = *duration;
    return {};
  };
  add_checked(*app_, names, help, take)->type_name("DURATION")->default_str(format_duration(target));
}

void Flags::add(const std::string& names, std::optional<net::Address>& target, const std::string& help) {
  const auto take = [&target](const std::string& value) -> Result<> {
    Result<net::Address> address = net::parse_address(value);
    if (!address) return std::unexpected(address.error());
    target = std::move(*address);
    return {};
  };
  add_checked(*app_, names, help, take)->type_name("HOST:PORT");
}

void Flags::add_deadline(const std::string& names, Duration& target, const std::string& help) {
  const auto take = [&target](const std::string& value) -> Result<> {
    const Time now = system::now();
    const Result<Time> end = parse_moment(value, Tense::future, Zone::local(), now);
    if (!end) return std::unexpected(end.error());
    if (*end <= now) return fail("must be above zero, or in the future");
    target = *end - now;
    return {};
  };
  add_checked(*app_, names, help, take)
      ->type_name("WHEN")
      ->default_str(target == Duration{} ? "" : format_duration(target));
}

void Flags::add_choice(const std::string& names, const std::vector<std::string>& choices, std::string& target,
                       const std::string& help) {
  const auto take = [&target, choices](const std::string& value) -> Result<> {
    if (std::ranges::count(choices, value) == 0) {
      return fail(fmt::format("\"{}\" is not one of {}", value, fmt::join(choices, ", ")));
    }
    target = value;
    return {};
  };
  add_checked(*app_, names, help, take)->type_name(fmt::format("{}", fmt::join(choices, "|")))->default_str(target);
}

Flags Flags::subcommand(const std::string& name, const std::string& help) {
  app_->require_subcommand(1);
  const std::string footer = fmt::format("The options of \"{} --help\" may be given too.", app_->get_name());
  return Flags(*app_->add_subcommand(name, help)->fallthrough()->footer(footer));
}

bool Flags::is_chosen() const { return app_->parsed(); }

CommandLine::CommandLine(const std::string& program, const std::string& description)
    : app_(std::make_unique<CLI::App>(description, program)) {
  app_->set_version_flag("--version", program + ' ' + version());
  app_->get_formatter()->column_width(help_column);
}

CommandLine::~CommandLine() = default;

Completion CommandLine::complete(const std::vector<std::string>& words) {
  CLI::App* command = app_.get();
  const auto all_of = [](CLI::App* app) { return app->get_subcommands([](CLI::App*) { return true; }); };
  const CLI::Option* awaited = nullptr;
  for (const std::string& word : std::span(words).first(words.size() - 1)) {
    if (std::exchange(awaited, nullptr) != nullptr) continue;
    for (CLI::App* app : {app_.get(), command}) {
      const CLI::Option* option = word.starts_with('-') ? app->get_option_no_throw(word) : nullptr;
      if (option != nullptr && option->get_expected_min() > 0) awaited = option;
    }
    for (CLI::App* one : all_of(command)) {
      if (one->get_name() == word) command = one;
    }
  }
  try {
    app_->parse(std::vector(words.rbegin() + 1, words.rend()));
  } catch (const CLI::Error&) {  // NOLINT(bugprone-empty-catch): a line that is being typed is not whole.
  }

  Completion completion;
  if (awaited == nullptr && words.back().starts_with('-')) {
    for (CLI::App* app : std::set{app_.get(), command}) {
      for (const CLI::Option* option : app->get_options()) {
        for (const std::string& name : option->get_lnames()) completion.candidates.push_back("--" + name);
      }
    }
    return completion;
  }
  for (const CLI::Option* option : command->get_options()) {
    if (awaited == nullptr && option->get_positional() && (option->empty() || option->get_expected_max() > 1))
      awaited = option;
  }
  if (awaited == nullptr) {
    for (const CLI::App* one : all_of(command)) completion.candidates.push_back(one->get_name());
    return completion;
  }
  completion.placeholder = awaited->get_type_name();
  // Choices are in lower case, unlike placeholders.
  if (completion.placeholder.contains('|') && completion.placeholder.front() >= 'a')
    completion.candidates = CLI::detail::split(completion.placeholder, '|');
  return completion;
}

std::optional<int> CommandLine::parse(int count, const char* const* arguments) {
  try {
    app_->parse(count, arguments);
    return std::nullopt;
  } catch (const CLI::Success& success) {
    return app_->exit(success);
  } catch (const CLI::Error& error) {
    const std::vector<std::string> unknown = app_->remaining(true);
    const std::string cause = unknown.empty() ? error.what() : fmt::format("unknown argument \"{}\"", unknown.front());
    fmt::print(stderr, "{0}: {1}\nRun \"{0} --help\" for usage.\n", app_->get_name(), cause);
    return usage_exit_code;
  }
}

}  // namespace berth::runtime
