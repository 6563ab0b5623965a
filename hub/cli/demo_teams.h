#pragma once

#include <random>
#include <string>
#include <vector>

#include "common/runtime/manifests.h"
#include "hub/cli/hub_client.h"

namespace berth::cli {

/// Made-up teams that keep a demo's fleet busy, with a backlog that rises and falls.
class DemoTeams {
 public:
  /// The folder is like docs/examples/teams.
  [[nodiscard]] static Result<DemoTeams> load(const std::string& folder);

  /// What that worker needs to run their jobs.
  [[nodiscard]] std::vector<std::string> worker_files(const std::string& cluster) const;
  /// Makes their queues on the hub.
  [[nodiscard]] Result<> move_in(HubClient& hub) const;
  /// Call it often. Now and then it submits a job and deletes an old one. The user may meddle with the fleet, so what
  /// the hub refuses is passed over.
  void work(HubClient& hub);

 private:
  std::string folder_;
  std::vector<runtime::Manifest> queues_;
  std::vector<runtime::Manifest> jobs_;
  std::minstd_rand random_{std::random_device()()};
  std::int64_t submitted_ = 0;
  std::int64_t turns_ = 0;
  Duration next_turn_{};
};

}  // namespace berth::cli
