#include "e2e/simulator/seeded_run.h"

#include <gmock/gmock.h>

#include "e2e/simulator/bugs.h"

namespace berth::simulator {
namespace {

TEST(SeededRun, ReplaysExactly) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) EXPECT_EQ(run_seed(seed).fingerprint, run_seed(seed).fingerprint);
  EXPECT_NE(run_seed(1).fingerprint, run_seed(2).fingerprint);
}

TEST(SeededRun, CatchesEveryPlantedBug) {
  constexpr std::uint64_t last_seed = 1000;
  for (const auto& [name, bug] : bug_names) {
    std::uint64_t seed = 1;
    while (seed <= last_seed && run_seed(seed, bug).violations.empty()) ++seed;
    EXPECT_LE(seed, last_seed) << name << " went unnoticed";
  }
}

}  // namespace
}  // namespace berth::simulator
