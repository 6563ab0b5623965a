#pragma once

#include "common/kube/serving/api_services.h"
#include "hub/cli/hub_client.h"

namespace berth::cli {

/// Deletes those APIServices whenever they stay unavailable, until it is told to stop. A hub or an agent that has
/// crashed cannot do that itself, and they would keep every namespace from being deleted.
[[nodiscard]] Outcome<> watch_over(HubClient& cluster, kube::ApiServiceSettings settings,
                                   const std::string& namespace_);

}  // namespace berth::cli
