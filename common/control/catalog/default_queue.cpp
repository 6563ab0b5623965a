#include "common/control/catalog/default_queue.h"

#include <algorithm>

#include "common/api/names.h"

namespace berth::control {
namespace {

/// The agent makes queues for the hub's jobs, in namespaces that may have work of their own.
bool is_made_by_agent(const api::LocalQueue& queue) {
  return api::value_of(queue.metadata.labels, api::labels::made_by) == api::made_by_agent;
}

/// These are mostly services, which would lose their addresses if they were moved to a worker.
bool is_pod_or_server(const api::Kind& kind) {
  return &kind == &api::kinds::pod || &kind == &api::kinds::deployment || &kind == &api::kinds::stateful_set;
}

}  // namespace

bool is_federated(const Catalog& catalog, const LocalQueueName& queue) {
  const api::ClusterQueue* behind = catalog.cluster_queue_behind(queue);
  if (behind != nullptr && !catalog.lacks_a_check(*behind)) return catalog.federation_check(*behind) != nullptr;
  return std::ranges::any_of(
             catalog.checks(),
             [](const auto& check) { return check.second.spec.controller_name == api::controllers::multikueue; }) &&
         std::ranges::all_of(catalog.cluster_queues(), [&](const auto& other) {
           return catalog.federation_check(other.second) != nullptr || catalog.lacks_a_check(other.second);
         });
}

bool is_taken_by_default_queue(const Catalog& catalog, const api::Kind& kind, const std::string& namespace_) {
  const LocalQueueName name{namespace_, api::default_local_queue_name};
  const api::LocalQueue* queue = catalog.local_queue(name);
  return queue != nullptr && !is_made_by_agent(*queue) && !(is_pod_or_server(kind) && is_federated(catalog, name));
}

api::Condition unlabelled_pods_condition(const Catalog& catalog, const api::LocalQueue& queue, Time now) {
  const bool takes_pods = is_taken_by_default_queue(catalog, api::kinds::pod, queue.metadata.namespace_);
  const auto [reason, message] =
      takes_pods ? std::pair("Local", "It takes every kind that is queued on this cluster, with or without the label")
      : is_made_by_agent(queue)
          ? std::pair("MadeByAgent", "It is for the hub's jobs, and takes only what has the label")
          : std::pair("Federated", "It takes a pod, Deployment or StatefulSet only if that has the label");
  return {std::string(api::conditions::takes_unlabelled_pods),
          api::status_of(takes_pods),
          reason,
          message,
          now,
          queue.metadata.generation};
}

}  // namespace berth::control
