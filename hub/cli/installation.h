#pragma once

#include <nlohmann/json.hpp>

#include "hub/cli/hub_client.h"

namespace berth::cli {

struct Installation {
  Json findings = Json::array();
  /// The findings say why no pod of the hub or agent is ready.
  bool is_down = false;
  /// The cluster has an agent and no hub, so the findings are about the agent.
  bool is_worker = false;
};

/// What a cluster's API server shows of the installation, for `doctor`. These are the faults that keep a hub or an
/// agent from starting or being called. Empty if the hub is named directly, without a kubeconfig.
[[nodiscard]] Installation examine_installation(system::EventLoop& loop, const Connection& connection);

}  // namespace berth::cli
