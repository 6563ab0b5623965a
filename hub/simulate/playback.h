#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/api/quantity.h"
#include "common/base/time.h"
#include "hub/simulate/scenario.h"

namespace berth::simulate {

// Times count from the start of the simulation.

struct Attempt {
  enum class Ending : std::uint8_t { none, finished, evicted, at_limit };

  /// Empty for the manager.
  std::string cluster;
  Duration start{};
  /// The end of the simulation, for one that still runs.
  Duration end{};
  /// How much of it lies before its last checkpoint.
  Duration saved{};
  Ending ending = Ending::none;
  /// The pods on each, where nodes were chosen.
  std::map<std::string, std::int32_t> nodes;
  api::ResourceList usage;
};

struct PlayedJob {
  /// `namespace/name`
  std::string name;
  /// Empty if its LocalQueue is missing.
  std::string cluster_queue;
  std::int32_t priority = 0;
  double gpus = 0;
  Duration arrival{};
  std::vector<Attempt> attempts;
  /// Empty unless it waits at the end.
  std::string why_pending;
};

struct Playback {
  /// To the last arrival, start or end.
  Duration length{};
  /// In the order of their arrival.
  std::vector<PlayedJob> jobs;
  /// By ClusterQueue, summed over flavors.
  std::map<std::string, api::ResourceList> nominal;
  /// Of the workers' nodes, or without those of the manager's quota.
  double gpus = 0;
  /// By name: why a reservation was not met when it began, or at the end if it had not begun.
  std::map<std::string, std::string> unmet_reservations;
};

[[nodiscard]] double gpus_in(const api::ResourceList& resources);

/// Plays plain manifests through a `VirtualFleet` until nothing more arrives, starts or ends. A job without an arrival
/// is there from the start, one without a run time never ends, and one that is evicted goes on from its last
/// checkpoint. The calendar begins at the latest creation of a workload, or if none has one, at `usual_start`.
[[nodiscard]] Playback play(const Scenario& scenario, Time usual_start);

}  // namespace berth::simulate
