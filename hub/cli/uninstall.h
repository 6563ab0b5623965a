#pragma once

#include "hub/cli/hub_client.h"

namespace berth::cli {

struct UninstallOptions {
  bool is_confirmed = false;
  bool is_forced = false;
  /// The kubeconfig's context if one was chosen, for the Helm commands that are printed.
  std::string context;
};

/// Lists the finalizers and gates that would stay on a manager or a worker without Berth. If confirmed, it stops Berth
/// there and removes them. That works before `helm uninstall` and after it.
[[nodiscard]] Outcome<> uninstall(HubClient& cluster, const UninstallOptions& options);

}  // namespace berth::cli
