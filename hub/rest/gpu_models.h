#pragma once

#include <string>

#include "hub/federation/hub.h"

namespace berth::rest {

/// The flavors, each with its `name` and `nodeLabels`, in which a job of that LocalQueue could get that resource: those
/// of its ClusterQueue, and those that its workers have made from their nodes. One without labels is left out.
[[nodiscard]] Json gpu_models(hub::Hub& hub, const control::LocalQueueName& queue, const std::string& resource);

/// What is free of each accelerator on each cluster that takes jobs from those ClusterQueues, which are `items` of
/// `overview::queues`. It goes by the LocalQueues that they name, and tells of no job.
[[nodiscard]] Json free_accelerators(hub::Hub& hub, const Json& queues);

}  // namespace berth::rest
