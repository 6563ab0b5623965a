#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "common/base/time.h"

namespace berth::bench {

/// What has become of each job, by its number, as the submitter and the workers saw it.
struct Ledger {
  /// How often a worker has created each job's copy. It has an element for every job that was submitted.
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
  std::function<void()> on_finished;
};

}  // namespace berth::bench
