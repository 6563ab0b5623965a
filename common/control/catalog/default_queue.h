#pragma once

#include <string>

#include "common/control/catalog/catalog.h"

/// What a LocalQueue called `default` takes of the objects that name no queue. The charts' admission policy follows
/// these rules while Berth is down, so a change here needs one in templates/default-queue.yaml.
namespace berth::control {

/// Whether the jobs of a LocalQueue run on other clusters. `managedBy` can only be set on a create, and a job is often
/// created in one go with its queue. So where the ClusterQueue is not known yet and the cluster has none but federated
/// ones, it is taken to be federated too.
[[nodiscard]] bool is_federated(const Catalog& catalog, const LocalQueueName& queue);

/// Whether the namespace has a default LocalQueue that takes unlabelled objects of that kind.
[[nodiscard]] bool is_taken_by_default_queue(const Catalog& catalog, const api::Kind& kind,
                                             const std::string& namespace_);

/// For a default LocalQueue: tells the admission policy, which cannot see the ClusterQueue, whether it takes pods.
[[nodiscard]] api::Condition unlabelled_pods_condition(const Catalog& catalog, const api::LocalQueue& queue, Time now);

}  // namespace berth::control
