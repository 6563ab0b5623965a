#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "common/control/model/workload_entry.h"

namespace berth::control {

/// Workloads are created side by side, and the home may store a later one first. So that it does not take an earlier
/// job's quota, each waits for those before it in its namespace. Nobody waits for a slow one for long.
class Arrivals {
 public:
  static constexpr Duration patience = std::chrono::seconds(1);

  /// The entry's Workload is being created. Another try keeps the first one's place and time.
  void join(WorkloadEntry& entry, Time now);
  /// Until when the entry is to wait for earlier ones, unless they leave before.
  [[nodiscard]] std::optional<Time> wait_of(const WorkloadEntry& entry, Time now);
  /// Gives the next in line, which may no longer have to wait, or null.
  [[nodiscard]] WorkloadEntry* leave(WorkloadEntry& entry);

 private:
  /// The namespace, and the entry's serial number.
  using Place = std::pair<std::string, std::uint64_t>;
  struct Arrival {
    WorkloadEntry* entry = nullptr;
    Time awaited_until;
  };

  std::map<Place, Arrival> lines_;
};

}  // namespace berth::control
