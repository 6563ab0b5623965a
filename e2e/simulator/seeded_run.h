#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "e2e/simulator/world.h"

namespace berth::simulator {

struct Verdict {
  std::vector<std::string> violations;
  /// The same for every run of one seed.
  std::uint64_t fingerprint = 0;
  int jobs = 0;
  int runs = 0;
  int faults = 0;
};

/// Makes up a fleet, its jobs, its users' meddling and a minute of faults. Checks the guarantees throughout, and
/// that all work finishes, and all writing ends, once the faults do. With `is_hosted` the workers begin without agents.
[[nodiscard]] Verdict run_seed(std::uint64_t seed, Bug bug = Bug::none, bool is_verbose = false,
                               bool is_hosted = false);

}  // namespace berth::simulator
