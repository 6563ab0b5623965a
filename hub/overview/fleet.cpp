#include "hub/overview/fleet.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/observe/queue_metrics.h"
#include "common/observe/quota_tree.h"
#include "hub/overview/nodes.h"

namespace berth::overview {
namespace {

using namespace std::chrono_literals;

constexpr Duration recent_span = 15min;
constexpr Duration earlier_interval = 1min;
constexpr Duration longest_span = 24h;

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

}  // namespace

Json clusters(hub::Hub& hub) {
  std::map<std::string_view, std::int64_t> placed;
  for (const control::WorkloadEntry* holder : hub.model().summaries.holders()) {
    if (holder->role() == control::Role::on_worker && holder->summary().span->admitted_at)
      ++placed[holder->summary().cluster.str()];
  }
  Json items = Json::array();
  for (const auto& [name, cluster] : hub.registry().clusters()) {
    const hub::Worker& worker = hub.workers().at(name);
    const control::Activity activity = hub.registry().activity(cluster);
    const api::ClusterLoad load = load_of(worker);
    Json item = {{"name", name},
                 {"isConnected", activity.is_active},
                 {"reason", activity.reason},
                 {"message", activity.message},
                 {"version", worker.is_connected() ? worker.release : cluster.status.agent.version},
                 {"placed", placed[name]},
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
    items.push_back(std::move(item));
  }
  return {{"items", std::move(items)}};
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

void Trends::sample(const control::ClusterModel& model, Time now) {
  Sample& sample = recent_.emplace_back(Sample{.at = now, .starts = waits_.size()});
  for (const Duration wait : std::exchange(waits_, {}))
    sample.wait += observe::seconds_of(wait) / static_cast<double>(sample.starts);
  std::map<std::string, double> nominal;
  for (const observe::QuotaNode& node : observe::quota_trees(model)) {
    if (!node.parent.empty()) continue;
    // One that holds quota and has not started waits too, as far as its user is concerned.
    sample.pending += node.pending + node.reserving - node.admitted;
    sample.running += node.admitted;
    for (const auto& [slot, figures] : node.quota) {
      if (figures.nominal <= 0) continue;
      nominal[slot.second] += figures.nominal;
      sample.use[slot.second] += figures.admitted;
    }
  }
  for (auto& [resource, used] : sample.use) used /= nominal[resource];

  for (; recent_.front().at < now - recent_span; recent_.pop_front()) {
    Sample& old = recent_.front();
    if (earlier_.empty() || old.at >= earlier_.back().at + earlier_interval) {
      earlier_.push_back(std::move(old));
    } else if (Sample& kept = earlier_.back(); old.starts > 0) {
      kept.starts += old.starts;
      kept.wait += (old.wait - kept.wait) * static_cast<double>(old.starts) / static_cast<double>(kept.starts);
    }
  }
  while (!earlier_.empty() && earlier_.front().at < now - longest_span) earlier_.pop_front();
}

Json Trends::since(Time start) const {
  Json items = Json::array();
  for (const std::deque<Sample>* samples : {&earlier_, &recent_}) {
    for (const Sample& sample : *samples) {
      if (sample.at < start) continue;
      items.push_back({{"time", format_time(sample.at)},
                       {"pending", sample.pending},
                       {"running", sample.running},
                       {"waitSeconds", sample.starts > 0 ? Json(sample.wait) : Json()},
                       {"use", sample.use}});
    }
  }
  return {{"items", std::move(items)}};
}

}  // namespace berth::overview
