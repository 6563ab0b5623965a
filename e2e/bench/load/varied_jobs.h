#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/time.h"

namespace berth::bench {

/// On a Job: for how many milliseconds its pods run. One without it has no pods, and ends at once.
inline constexpr std::string_view run_time_annotation = "bench.berth.dev/run-time";

struct Queue {
  std::string namespace_;
  std::string name;
};

/// What the Jobs of a GPU fleet are drawn from.
struct Variety {
  std::uint64_t seed = 0;
  Duration mean_run_time{};
  /// Every fourth queue lends its quota: it gets no job with a lower number than this, and few afterwards.
  std::size_t lenders_from = 0;
};

struct Submission {
  const Queue* queue = nullptr;
  std::string manifest;
};

/// The Job of that number, which is the same in every run with that seed.
[[nodiscard]] Submission varied_job(std::size_t number, const Variety& variety, const std::vector<Queue>& queues);

/// Entries of a container's `env`, each with a comma before it. A third of each is random, and cannot be compressed.
[[nodiscard]] std::string variables_of(std::size_t number, std::size_t bytes);

}  // namespace berth::bench
