#pragma once

#include <optional>
#include <vector>

#include "common/control/model/cluster_model.h"
#include "common/objects/object_cache.h"

namespace berth::control {

struct StatusChange {
  /// Absent if the status is as it should be, or is put off.
  std::optional<Write> write;
  std::vector<KubeEvent> events;
  /// Zero if something waits for the write, or the entry has its turn. Otherwise how long to put it off, as it may soon
  /// be overtaken.
  Duration delay{};
};

/// The write that makes the Workload's status show the entry. Others' conditions and check states stay as they are.
[[nodiscard]] StatusChange next_status(ClusterModel& model, const WorkloadSnapshot& snapshot);

/// For a status in which only words have changed. The longer a workload has waited, the less often they are rewritten.
[[nodiscard]] Duration delay_for_words(const WorkloadEntry& entry, Time now);

}  // namespace berth::control
