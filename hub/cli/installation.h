#pragma once

#include "hub/cli/hub_client.h"

namespace berth::cli {

/// What the manager's API server shows of the installation, as findings for `doctor`. These are the faults that keep a
/// hub from starting or being called. Empty if the hub is named directly, without a kubeconfig.
[[nodiscard]] Json examine_installation(system::EventLoop& loop, const Connection& connection);

}  // namespace berth::cli
