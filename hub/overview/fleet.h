#pragma once

#include <string>

#include "hub/federation/hub.h"
#include "hub/overview/listing.h"

namespace berth::overview {

[[nodiscard]] Json clusters(hub::Hub& hub);
/// One item of those. Null if there is no such cluster.
[[nodiscard]] Json cluster_row(hub::Hub& hub, const std::string& name);
/// With a scope: only the ClusterQueues that its LocalQueues lead to, and the cohorts above them.
[[nodiscard]] Json queues(const control::ClusterModel& model, const Scope& namespaces);

}  // namespace berth::overview
