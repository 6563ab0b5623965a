// Runs the fault simulator on seed after seed.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <limits>
#include <span>

#include "e2e/simulator/bugs.h"
#include "e2e/simulator/seeded_run.h"

namespace {

using namespace berth::simulator;

constexpr std::string_view usage =
    R"(usage: berth-soak [--first SEED] [--count N] [--keep-going] [--hosted] [--bug NAME]
       berth-soak --replay SEED [--hosted] [--bug NAME]

Without --count it runs until a seed fails. --replay prints all that happens in one seed.
With --hosted the hub reaches its workers by kubeconfig.
)";

struct Options {
  std::uint64_t first = 1;
  std::uint64_t count = std::numeric_limits<std::uint64_t>::max();
  Bug bug = Bug::none;
  bool is_replay = false;
  bool keeps_going = false;
  bool is_hosted = false;
};

std::optional<Options> parse(std::span<char*> words) {
  Options options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view flag = words[i];
    if (flag == "--keep-going" || flag == "--hosted") {
      (flag == "--hosted" ? options.is_hosted : options.keeps_going) = true;
      continue;
    }
    const std::string_view value = ++i < words.size() ? words[i] : "";
    const auto* bug = std::ranges::find(bug_names, value, &std::pair<std::string_view, Bug>::first);
    std::uint64_t number = 0;
    const bool is_number = !value.empty() && std::from_chars(value.begin(), value.end(), number).ptr == value.end();
    if (flag == "--bug" && bug != std::end(bug_names)) {
      options.bug = bug->second;
    } else if (flag == "--count" && is_number) {
      options.count = number;
    } else if ((flag == "--first" || flag == "--replay") && is_number) {
      options.first = number;
      options.is_replay |= flag == "--replay";
    } else {
      return std::nullopt;
    }
  }
  if (options.is_replay) options.count = 1;
  return options;
}

/// A broken invariant aborts, and must still say which seed it was.
std::array<char, 64> last_words;
std::size_t last_words_size = 0;

void say_last_words(int /*signal*/) { std::ignore = write(STDERR_FILENO, last_words.data(), last_words_size); }

int soak(const Options& options) {
  std::signal(SIGABRT, say_last_words);
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  constexpr std::uint64_t report_every = 5000;
  Verdict total;
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  for (std::uint64_t seed = options.first; passed + failed < options.count && (failed == 0 || options.keeps_going);
       ++seed) {
    last_words_size = fmt::format_to_n(last_words.data(), last_words.size(), "seed {} aborted\n", seed).size;
    const Verdict verdict = run_seed(seed, options.bug, options.is_replay, options.is_hosted);
    ++(verdict.violations.empty() ? passed : failed);
    total.jobs += verdict.jobs;
    total.runs += verdict.runs;
    total.faults += verdict.faults;
    if (!verdict.violations.empty()) fmt::print("seed {} failed {}\n", seed, verdict.violations.front());
    if ((passed + failed) % report_every == 0) fmt::print("up to seed {}: {} failed\n", seed, failed);
  }
  if (failed > 0 && !options.is_replay) fmt::print("to see why: berth-soak --replay SEED\n");
  fmt::print("{} jobs, {} runs, {} outages\n{} passed, {} failed\n", total.jobs, total.runs, total.faults, passed,
             failed);
  return failed > 0 ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "--version") {
    fmt::print("berth-soak {}\n", BERTH_VERSION);
    return 0;
  }
  if (const std::optional<Options> options = parse(std::span(argv, argc).subspan(1))) return soak(*options);
  fmt::print(stderr, "{}\nBugs:", usage);
  for (const auto& [name, bug] : bug_names) fmt::print(stderr, " {}", name);
  fmt::print(stderr, "\n");
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s%s\n", last_words.data(), error.what());
  return 1;
}
