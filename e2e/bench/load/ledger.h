#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "common/base/time.h"

namespace berth::bench {

/// What has become of each job, by its number, as the submitter and the workers saw it.
struct Ledger {
  /// How often each job has started since it was last preempted. It has an element for every job that was submitted.
  std::vector<std::uint8_t> starts;
  std::int64_t accepted = 0;
  /// Answers with status 429.
  std::int64_t turned_away = 0;
  std::int64_t started = 0;
  std::int64_t restarted = 0;
  /// Copies that were deleted after their end, which the hub allows only once it has stored the result.
  std::int64_t finished = 0;
  /// Copies that were suspended or deleted before their end.
  std::int64_t interrupted = 0;
  /// The same for Jobs with a run time, which may then start again.
  std::int64_t preempted = 0;
  /// Of the Jobs whose pods all run, and their sum over time up to `counted_until`.
  std::int64_t gpus = 0;
  Duration gpu_time{};
  Duration counted_until{};
  std::function<void()> on_finished;

  void add_gpus(std::int64_t more, Duration now) {
    gpu_time += gpus * (now - std::exchange(counted_until, now));
    gpus += more;
  }
};

}  // namespace berth::bench
