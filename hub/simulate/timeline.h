#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "hub/simulate/simulation.h"

namespace berth::simulate {

/// One resource of one ClusterQueue, summed over flavors.
struct ResourceUse {
  api::Quantity nominal;
  api::Quantity peak;
  /// In whole units, over the whole run.
  double mean = 0;
};

struct QueueOutcome {
  std::int64_t submitted = 0;
  std::int64_t finished = 0;
  /// At the end.
  std::int64_t running = 0;
  std::int64_t pending = 0;
  std::int64_t preemptions = 0;
  /// Run time that preemptions threw away.
  Duration lost{};
  /// Sorted. For each workload that was ever admitted, all the time that it waited before and between its runs.
  std::vector<Duration> waits;
  std::map<std::string, ResourceUse> resources;
};

struct Timeline {
  /// From the start to the last arrival or finish.
  Duration length{};
  /// By ClusterQueue; workloads whose LocalQueue is missing are under the empty name.
  std::map<std::string, QueueOutcome> queues;
};

/// Plays the objects on a virtual clock until nothing more arrives or finishes. A workload without an arrival is there
/// from the start, one without a run time never ends, and one that is preempted starts from the beginning.
/// Sets the creation times of the workloads, which must outlive the simulation.
[[nodiscard]] Timeline play(Simulation& simulation, std::vector<Object>& objects);

}  // namespace berth::simulate
