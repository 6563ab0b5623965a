#include "hub/rest/gpu_models.h"

namespace berth::rest {

Json gpu_models(hub::Hub& hub, const control::LocalQueueName& queue, const std::string& resource) {
  const control::Catalog& catalog = hub.model().catalog;
  const api::ClusterQueue* cluster_queue = catalog.cluster_queue_behind(queue);
  Json items = Json::array();
  if (cluster_queue == nullptr) return items;
  std::set<std::pair<std::string, api::StringMap>> models;
  for (const api::ResourceGroup& group : cluster_queue->spec.resource_groups) {
    for (const api::FlavorQuotas& quotas : group.flavors) {
      const api::ResourceFlavor* flavor = catalog.flavor(quotas.name);
      if (flavor != nullptr && covers(group, resource)) models.emplace(quotas.name, flavor->spec.node_labels);
    }
  }
  for (const auto& [name, cluster] : hub.registry().clusters()) {
    const protocol::Capacity* capacity = hub.workers().at(name).capacity_behind(queue);
    if (capacity == nullptr || catalog.federation_check(*cluster_queue) == nullptr) continue;
    for (const protocol::FreeQuota& quota : capacity->quota) {
      const auto flavor = std::ranges::find(capacity->flavors, quota.flavor, &protocol::NodeFlavor::name);
      if (quota.resource == resource && quota.most > 0 && flavor != capacity->flavors.end())
        models.emplace(flavor->name, flavor->node_labels);
    }
  }
  for (const auto& [name, labels] : models) {
    if (!labels.empty()) items.push_back({{"name", name}, {"nodeLabels", labels}});
  }
  return items;
}

}  // namespace berth::rest
