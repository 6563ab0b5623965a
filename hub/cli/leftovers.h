#pragma once

#include <string>
#include <vector>

#include "hub/cli/hub_client.h"

/// What Berth has put on a cluster's objects, and only Berth would take off.
namespace berth::cli {

struct Leftover {
  api::ObjectKey key;
  std::vector<std::string> finalizers;
  std::vector<std::string> gates;
  /// A merge patch that takes those off, and fails if the object has changed since.
  Json patch;
};

/// In the order of their keys.
[[nodiscard]] Result<std::vector<Leftover>> find_leftovers(HubClient& cluster);
/// The Workloads that hold quota, and the queued pods that have been started and are not over.
[[nodiscard]] Result<std::vector<api::ObjectKey>> find_running_work(HubClient& cluster);

}  // namespace berth::cli
