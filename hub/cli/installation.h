#pragma once

#include <nlohmann/json.hpp>

#include "hub/cli/hub_client.h"

namespace berth::cli {

struct Installation {
  Json findings = Json::array();
  /// The findings say why no pod of the hub is ready.
  bool is_hub_down = false;
};

/// What the manager's API server shows of the installation, for `doctor`. These are the faults that keep a hub from
/// starting or being called. Empty if the hub is named directly, without a kubeconfig.
[[nodiscard]] Installation examine_installation(system::EventLoop& loop, const Connection& connection);

}  // namespace berth::cli
