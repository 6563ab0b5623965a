#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "hub/simulate/playback.h"

namespace berth::simulate {

/// Of the jobs that ever started. A wait is all of a job's time before and between its attempts.
struct Waits {
  Duration mean{};
  Duration median{};
  Duration p95{};
  Duration longest{};
};

struct ResourceUse {
  api::Quantity nominal;
  api::Quantity peak;
  /// In whole units, over the whole run.
  double mean = 0;
};

/// Of some of a playback's jobs.
struct Figures {
  std::int64_t submitted = 0;
  std::int64_t started = 0;
  /// With those that were stopped at their run limit.
  std::int64_t finished = 0;
  std::int64_t stopped_at_limit = 0;
  /// At the end.
  std::int64_t running = 0;
  std::int64_t pending = 0;
  std::int64_t preemptions = 0;
  /// The work that evictions threw away.
  Duration lost{};
  double lost_gpu_hours = 0;
  /// The share of the fleet's GPUs that they had up to `busy_length`.
  double gpu_use = 0;
  Waits waits;
  std::map<std::string, ResourceUse> resources;
};

/// In the order in which they are shown.
using Groups = std::vector<std::pair<std::string, Figures>>;

/// Up to the last start, as a fleet only drains after that. If all start at once, the whole length.
[[nodiscard]] Duration busy_length(const Playback& playback);

[[nodiscard]] Figures in_all(const Playback& playback);
/// Jobs whose LocalQueue is missing are under the empty name.
[[nodiscard]] Groups by_queue(const Playback& playback);
/// By their GPUs, such as "2-7". Sizes that no job has are left out.
[[nodiscard]] Groups by_size(const Playback& playback);

/// Every group of either. One that a side lacks has no jobs there.
[[nodiscard]] std::vector<std::pair<std::string, std::array<Figures, 2>>> side_by_side(const Groups& before,
                                                                                       const Groups& after);

}  // namespace berth::simulate
