#include "hub/rest/gpu_models.h"

#include "common/api/pod.h"

namespace berth::rest {
namespace {

/// `quota` is the hub's own `Room` or a worker's `FreeQuota`.
void add_rows(const auto& quota, const std::string& cluster, const std::set<std::string>& queues, Json& rows) {
  for (const auto& one : quota) {
    if (!api::is_accelerator(one.resource) || one.most <= 0) continue;
    Json& row = rows.emplace_back(Json{{"cluster", cluster},
                                       {"flavor", one.flavor},
                                       {"resource", one.resource},
                                       {"total", one.most},
                                       {"free", std::max<std::int64_t>(0, one.free)},
                                       {"queues", queues}});
    if (!one.on_nodes) continue;
    row["free"] = std::max<std::int64_t>(0, std::min(one.free, one.on_nodes->free));
    row["nodes"] = one.on_nodes->nodes;
    row["freeNodes"] = one.on_nodes->whole_nodes;
  }
}

}  // namespace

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

Json free_accelerators(hub::Hub& hub, const Json& queues) {
  const control::Catalog& catalog = hub.model().catalog;
  struct Pool {
    const protocol::Capacity* capacity = nullptr;
    std::set<std::string> queues;
  };
  // By a worker and its own ClusterQueue, to which several of the hub's may lead.
  std::map<std::pair<std::string, std::string>, Pool> pools;
  Json rows = Json::array();
  for (const Json& item : queues) {
    const std::string& name = string_at(item, {"name"});
    const api::ClusterQueue* queue = catalog.cluster_queue(name);
    if (queue == nullptr || array_at(item, {"localQueues"}).empty()) continue;
    if (catalog.federation_check(*queue) == nullptr) {
      add_rows(hub.model().ledger.engine().room(name), "", {name}, rows);
      continue;
    }
    for (const Json& local : array_at(item, {"localQueues"})) {
      const control::LocalQueueName server(string_at(local, {"namespace"}), string_at(local, {"name"}));
      for (const hub::Worker* worker : hub.registry().workers_of(*queue)) {
        const protocol::Capacity* capacity = worker->capacity_behind(server);
        if (capacity == nullptr || !worker->is_connected() || worker->is_cordoned()) continue;
        Pool& pool = pools[{worker->name, capacity->cluster_queue}];
        pool.capacity = capacity;
        pool.queues.insert(name);
      }
    }
  }
  for (const auto& [key, pool] : pools) add_rows(pool.capacity->quota, key.first, pool.queues, rows);
  return rows;
}

}  // namespace berth::rest
