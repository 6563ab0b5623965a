#pragma once

#include <cstdint>
#include <string>

#include "common/base/error.h"
#include "common/base/time.h"

namespace berth::hub {

/// How much is kept of timelines, last lines, actions and each job's usage.
struct HistoryLimits {
  Duration age{};
  std::int64_t bytes = 0;
};

/// The size that follows from `--history-size` and `--volume-size`, either of which may be empty. `folder` is that of
/// the SQLite database, and must exist; it is empty for PostgreSQL.
[[nodiscard]] Result<std::int64_t> history_bytes(const std::string& history_size, const std::string& volume_size,
                                                 const std::string& folder);

}  // namespace berth::hub
