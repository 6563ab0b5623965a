#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/runtime/manifests.h"
#include "hub/cli/hub_client.h"

namespace berth::cli {

/// Creates or patches each object, in order, and reports a line for each. The hub first checks them all in a dry run,
/// and if it refuses any, nothing is applied and the error gives each fault's file, line and field. The hub's warnings
/// go to standard error.
[[nodiscard]] Result<> apply(HubClient& hub, const std::vector<runtime::Manifest>& manifests,
                             const std::function<void(const std::string&)>& report);

/// Those of a write's `Warning` headers, to standard error.
void print_warnings(const std::string& place, const net::Response& response);

}  // namespace berth::cli
