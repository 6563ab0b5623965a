#include "hub/overview/fleet.h"

#include <map>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/observe/quota_tree.h"
#include "hub/overview/nodes.h"

namespace berth::overview {
namespace {

Json node_of(const control::Catalog& catalog, const observe::QuotaNode& node) {
  // Member by member: there may be thousands, and an initialiser list makes an array of each pair first.
  Json item;
  item["name"] = node.name;
  item["kind"] = node.queue != nullptr ? "ClusterQueue" : "Cohort";
  item["parent"] = node.parent;
  item["pending"] = node.pending;
  item["reserving"] = node.reserving;
  item["admitted"] = node.admitted;
  if (node.weighted_share) item["weightedShare"] = *node.weighted_share;
  Json& quotas = item["quota"] = Json::array();
  for (const auto& [slot, figures] : node.quota) {
    Json& quota = quotas.emplace_back();
    quota["flavor"] = slot.first;
    quota["resource"] = slot.second;
    quota["nominal"] = figures.nominal;
    quota["used"] = figures.used;
    quota["borrowed"] = figures.borrowed;
    quota["lent"] = figures.lent;
    if (figures.borrowing_limit) quota["borrowingLimit"] = *figures.borrowing_limit;
    if (figures.lending_limit) quota["lendingLimit"] = *figures.lending_limit;
  }
  if (node.queue == nullptr) return item;
  const control::Activity activity = catalog.activity(*node.queue);
  item["isActive"] = activity.is_active;
  item["reason"] = activity.reason;
  item["message"] = activity.message;
  item["stopPolicy"] = api::name_of(node.queue->spec.stop_policy);
  item["strategy"] = api::name_of(node.queue->spec.queueing_strategy);
  item["isFederated"] = catalog.federation_check(*node.queue) != nullptr;
  item["localQueues"] = Json::array();
  return item;
}

/// The hub's jobs on one worker.
struct Placed {
  std::int64_t all = 0;
  std::int64_t starting = 0;
  std::int64_t running = 0;
  std::int64_t stranded = 0;
};

std::map<std::string_view, Placed> placed_jobs(hub::Hub& hub) {
  using enum control::ShownPhase;
  std::map<std::string_view, Placed> by_cluster;
  for (const control::WorkloadEntry* holder : hub.model().summaries.holders()) {
    const control::WorkloadSummary& job = holder->summary();
    if (holder->role() != control::Role::on_worker || !job.span->admitted_at) continue;
    Placed& placed = by_cluster[job.cluster.str()];
    ++placed.all;
    placed.starting += job.is_listed && job.phase == starting ? 1 : 0;
    placed.running += job.is_listed && (job.phase == running || job.phase == stopping) ? 1 : 0;
    placed.stranded += hub.waits_for_lost_worker(*holder) ? 1 : 0;
  }
  return by_cluster;
}

Json row_of(hub::Hub& hub, const api::MultiKueueCluster& cluster, const Placed& placed) {
  const hub::Worker& worker = hub.workers().at(ClusterName(cluster.metadata.name));
  const control::Activity activity = hub.registry().activity(cluster);
  const api::ClusterLoad load = load_of(worker);
  const api::Condition* active = find_condition(cluster.status.conditions, api::conditions::active);
  const bool has_joined =
      worker.connections > 0 || !cluster.status.agent.key_fingerprint.empty() || !cluster.status.agent.version.empty();
  const bool is_lost = !activity.is_active && has_joined && active != nullptr &&
                       !is_true(cluster.status.conditions, api::conditions::active);
  Json item = {{"name", cluster.metadata.name},
               {"isConnected", activity.is_active},
               {"hasJoined", has_joined},
               {"lostSince", is_lost ? Json(format_time(active->last_transition_time)) : Json()},
               {"reason", activity.reason},
               {"message", activity.message},
               {"version", worker.is_connected() ? worker.release : cluster.status.agent.version},
               {"placed", placed.all},
               {"starting", placed.starting},
               {"running", placed.running},
               {"stranded", placed.stranded},
               {"admitted", load.admitted_workloads},
               {"pending", load.pending_workloads},
               {"accelerators", accelerators_of(worker)},
               {"quota", Json::array()}};
  const api::MultiKueueClusterSpec& spec = cluster.spec;
  item.update({{"labels", cluster.metadata.labels},
               {"cost", spec.cost},
               {"drainDeadline", spec.drain_deadline ? Json(format_time(*spec.drain_deadline)) : Json()},
               {"maintenance", spec.forgotten        ? "Forgotten"
                               : spec.drain_deadline ? "Draining"
                               : spec.cordoned       ? "Cordoned"
                                                     : ""}});
  for (const api::ClusterQuota& quota : load.quota) {
    item["quota"].push_back({{"flavor", quota.flavor},
                             {"resource", quota.resource},
                             {"total", quota.total.to_double()},
                             {"used", quota.used.to_double()}});
  }
  return item;
}

}  // namespace

Json clusters(hub::Hub& hub) {
  auto placed = placed_jobs(hub);
  Json items = Json::array();
  for (const auto& [name, cluster] : hub.registry().clusters())
    items.push_back(row_of(hub, cluster, placed[cluster.metadata.name]));
  return {{"items", std::move(items)}};
}

Json cluster_row(hub::Hub& hub, const std::string& name) {
  const auto found = hub.registry().clusters().find(ClusterName(name));
  return found == hub.registry().clusters().end() ? Json() : row_of(hub, found->second, placed_jobs(hub)[name]);
}

Json queues(const control::ClusterModel& model, const Scope& namespaces) {
  const control::Catalog& catalog = model.catalog;
  std::multimap<std::string, const control::LocalQueueName*> servers;
  std::set<std::string> cohorts;
  for (const auto& [name, local] : catalog.local_queues()) {
    const api::ClusterQueue* queue = catalog.cluster_queue(local.spec.cluster_queue);
    if (queue == nullptr || (namespaces && !namespaces->contains(name.first))) continue;
    servers.emplace(local.spec.cluster_queue, &name);
    if (namespaces) cohorts.merge(catalog.cohorts_above(*queue));
  }
  Json items = Json::array();
  for (const observe::QuotaNode& node : observe::quota_trees(model)) {
    if (namespaces && !(node.queue != nullptr ? servers.contains(node.name) : cohorts.contains(node.name))) continue;
    Json item = node_of(catalog, node);
    for (auto [it, end] = servers.equal_range(node.name); node.queue != nullptr && it != end; ++it) {
      item["localQueues"].push_back({{"namespace", it->second->first}, {"name", it->second->second}});
    }
    items.push_back(std::move(item));
  }
  return {{"items", std::move(items)}};
}

}  // namespace berth::overview
