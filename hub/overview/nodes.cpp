#include "hub/overview/nodes.h"

#include <fmt/format.h>

#include <algorithm>

#include "hub/overview/listing.h"
#include "hub/overview/troubles.h"
#include "hub/shares/shares.h"

namespace berth::overview {
namespace {

using control::ShownPhase;

constexpr Duration long_wait = std::chrono::minutes(2);

void each_accelerator(const hub::Worker& worker, const auto& visit) {
  for (const auto& [name, capacity] : worker.capacity) {
    for (const protocol::FreeQuota& quota : capacity.quota) {
      if (quota.on_nodes && quota.nominal > 0 && api::is_accelerator(quota.resource)) visit(quota);
    }
  }
}

Json figures_of(const api::ResourceList& resources) {
  Json figures = Json::object();
  for (const auto& [resource, quantity] : resources) figures[resource] = quantity.to_double();
  return figures;
}

Json jobs_of(const std::vector<protocol::JobOnNode>& jobs) {
  Json items = Json::array();
  for (const protocol::JobOnNode& job : jobs)
    items.push_back({{"namespace", job.namespace_}, {"name", job.name}, {"pods", job.pods}});
  return items;
}

void examine_shares(hub::Hub& hub, Json& findings) {
  api::ResourceList promised;
  std::map<const std::vector<hub::Worker*>*, std::map<std::string, std::int64_t>> shares;
  for (const auto& [name, queue] : hub.model().catalog.cluster_queues()) {
    const std::string& text = api::value_of(queue.metadata.annotations, hub::share_annotation);
    const Result<hub::Shares> own = hub::Shares::parse(text);
    const bool is_automated = hub.registry().is_automated(queue);
    if (!text.empty() && (!own || !is_automated)) {
      findings.push_back(
          finding("warning", "ClusterQueue " + name,
                  fmt::format("Its annotation {} has no effect: {}", hub::share_annotation,
                              own ? "its quota is not automated" : own.error().message),
                  own ? "Set quotaManagement to Automated in the MultiKueueConfig of its check" : "Correct it"));
    }
    if (!is_automated) continue;
    for (const std::string& flavor : own.value_or(hub::Shares()).flavors()) {
      const auto has_it = [&](const api::ResourceGroup& group) { return lists(group, flavor); };
      if (std::ranges::any_of(queue.spec.resource_groups, has_it)) continue;
      findings.push_back(finding(
          "warning", "ClusterQueue " + name, fmt::format("It has a share of flavor {}, but no such flavor", flavor),
          fmt::format("Correct its annotation {}. `berthctl clusters` shows the flavors", hub::share_annotation)));
    }
    for (const api::ResourceGroup& group : queue.spec.resource_groups) {
      for (const api::FlavorQuotas& flavor : group.flavors) {
        if (own) shares[&hub.registry().workers_of(queue)][flavor.name] += own->of(flavor.name).value_or(0);
        for (const api::ResourceQuota& quota : flavor.resources) promised[quota.name] += quota.nominal_quota;
      }
    }
  }
  for (const auto& [workers, by_flavor] : shares) {
    const auto most = std::ranges::max_element(by_flavor, {}, [](const auto& pair) { return pair.second; });
    if (most->second <= hub::whole_share) continue;
    findings.push_back(finding("warning", "Shares",
                               fmt::format("Those of flavor {} sum to {:g}%, so each queue gets less than its own says",
                                           most->first, 100.0 * static_cast<double>(most->second) / hub::whole_share),
                               fmt::format("Lower some ClusterQueues' annotation {}", hub::share_annotation)));
  }
  api::ResourceList present;
  for (const auto& [name, cluster] : hub.registry().clusters()) {
    for (const api::ClusterQuota& quota : load_of(hub.workers().at(name)).quota) present[quota.resource] += quota.total;
  }
  for (const auto& [resource, sum] : promised) {
    if (!api::is_accelerator(resource) || sum <= present[resource]) continue;
    findings.push_back(
        finding("warning", "Quota",
                fmt::format("The automated queues have {} {}, and the connected clusters only {}", sum.str(), resource,
                            present[resource].str()),
                "Reconnect the clusters that are away. Their quota goes when they are lost or forgotten"));
  }
}

}  // namespace

Json accelerators_of(const hub::Worker& worker) {
  Json items = Json::array();
  each_accelerator(worker, [&](const protocol::FreeQuota& quota) {
    items.push_back({{"flavor", quota.flavor},
                     {"resource", quota.resource},
                     {"total", quota.nominal},
                     {"free", quota.on_nodes->free},
                     {"nodes", quota.on_nodes->nodes},
                     {"freeNodes", quota.on_nodes->whole_nodes},
                     {"mostOnOneNode", quota.on_nodes->largest_free}});
  });
  return items;
}

Json node_rows(const protocol::NodeList& list) {
  Json items = Json::array();
  for (const protocol::NodeRow& node : list.nodes) {
    items.push_back({{"name", node.name},
                     {"flavor", node.flavor},
                     {"isUsable", node.is_usable},
                     {"allocatable", figures_of(node.allocatable)},
                     {"free", figures_of(node.free)},
                     {"jobs", jobs_of(node.jobs)},
                     {"otherPods", node.other_pods},
                     {"heldFor", jobs_of(node.held_for)}});
  }
  return {{"items", std::move(items)}};
}

std::map<std::string, IdleAccelerators> idle_accelerators(hub::Hub& hub) {
  std::map<std::string, IdleAccelerators> idle;
  for (const auto& [name, cluster] : hub.registry().clusters()) {
    const hub::Worker& worker = hub.workers().at(name);
    if (worker.is_cordoned()) continue;
    each_accelerator(worker,
                     [&](const protocol::FreeQuota& quota) { idle[quota.resource].free += quota.on_nodes->free; });
  }
  auto open = std::ranges::count_if(idle, [](const auto& pair) { return pair.second.free > 0; });
  if (open == 0) return idle;
  const control::ClusterModel& model = hub.model();
  model.workloads.scan_briefs([&](const control::BriefSummary& brief, const control::WorkloadEntry& entry) {
    if (open == 0 || !brief.is_listed || brief.is_stuck ||
        (brief.phase != ShownPhase::pending && brief.phase != ShownPhase::reserved))
      return;
    if (entry.role() != control::Role::on_worker || entry.summary().requests == nullptr ||
        model.now < entry.summary().queued_at + long_wait)
      return;
    for (auto& [resource, found] : idle) {
      const auto wanted = entry.summary().requests->find(resource);
      if (found.free <= 0 || found.waiting != nullptr || wanted == entry.summary().requests->end() ||
          wanted->second.is_zero())
        continue;
      found.waiting = &entry;
      --open;
    }
  });
  return idle;
}

void examine_capacity(hub::Hub& hub, Json& findings) {
  for (const auto& [name, cluster] : hub.registry().clusters()) {
    for (const auto& [queue, capacity] : hub.workers().at(name).capacity) {
      for (const std::string& omission : capacity.omissions)
        findings.push_back(
            finding("warning", "Cluster " + name, omission,
                    fmt::format("If jobs should run there, mend that. `berthctl nodes {}` lists the nodes", name)));
    }
  }
  for (const auto& [resource, idle] : idle_accelerators(hub)) {
    if (idle.waiting == nullptr) continue;
    findings.push_back(finding("warning", "Idle " + resource,
                               fmt::format("{} are free while jobs wait for them", idle.free),
                               fmt::format("`berthctl why {} -n {}` says what keeps one of those jobs",
                                           public_name(*idle.waiting), idle.waiting->key().namespace_)));
  }
  examine_shares(hub, findings);
}

}  // namespace berth::overview
