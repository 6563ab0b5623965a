#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "hub/federation/hub.h"

/// What keeps a waiting job from starting, in its queue and on each cluster. Whoever is named comes from an engine.
namespace berth::overview {

/// The workers' answers to `Hub::inquire`.
using Prognoses = std::map<ClusterName, protocol::Prognosis>;

struct Obstacle {
  /// `room`, `waiting`, `never` or `away`.
  std::string_view state;
  std::string text;
  /// The jobs whose going would remove it, as `namespace/name`.
  std::vector<std::string> jobs;
  /// When it is gone if every job runs to its limit.
  Time until = never;
  std::set<std::string> short_resources;
};

/// Such as "a, b and c".
[[nodiscard]] std::string listed(const std::vector<std::string>& parts);

/// For a job that waits for quota. The text is empty if there is nothing to say.
[[nodiscard]] Obstacle obstacle_in_queue(const hub::Hub& hub, const control::WorkloadEntry& entry,
                                         const admission::Explanation& explanation);

struct Seeker {
  const control::WorkloadEntry& entry;
  const api::Workload& workload;
  const Result<hub::Preferences>& preferences;
};

/// `prognosis` is null if the worker has given none.
[[nodiscard]] Obstacle obstacle_on(const hub::Hub& hub, const Seeker& seeker, const hub::Worker& worker,
                                   const protocol::Prognosis* prognosis);

}  // namespace berth::overview
