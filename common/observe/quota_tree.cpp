#include "common/observe/quota_tree.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <ranges>
#include <set>

namespace berth::observe {
namespace {

void read_spec(QuotaNode& node, const std::vector<api::ResourceGroup>& groups) {
  for (const api::ResourceGroup& group : groups) {
    for (const api::FlavorQuotas& flavor : group.flavors) {
      for (const api::ResourceQuota& quota : flavor.resources) {
        QuotaFigures& figures = node.quota[{flavor.name, quota.name}];
        figures.pooled = figures.nominal = quota.nominal_quota.to_double();
        if (quota.borrowing_limit) figures.borrowing_limit = quota.borrowing_limit->to_double();
        if (quota.lending_limit) figures.lending_limit = quota.lending_limit->to_double();
      }
    }
  }
}

QuotaNode read_queue(const control::ClusterModel& model, const api::ClusterQueue& queue) {
  api::ClusterQueueStatus status;
  model.ledger.engine().fill(queue.metadata.name, status);
  QuotaNode node{.name = queue.metadata.name,
                 .queue = &queue,
                 .parent = queue.spec.cohort_name,
                 .pending = status.pending_workloads,
                 .reserving = status.reserving_workloads,
                 .admitted = status.admitted_workloads};
  if (status.fair_sharing) node.weighted_share = status.fair_sharing->weighted_share;
  node.exact_share = model.ledger.engine().exact_share(node.name, false);
  read_spec(node, queue.spec.resource_groups);
  for (const auto& [flavors, field] : {std::pair(&status.flavors_reservation, &QuotaFigures::used),
                                       std::pair(&status.flavors_usage, &QuotaFigures::admitted)}) {
    for (const api::FlavorUsage& flavor : *flavors) {
      for (const api::ResourceUsage& usage : flavor.resources)
        node.quota[{flavor.name, usage.name}].*field = usage.total.to_double();
    }
  }
  return node;
}

QuotaNode read_cohort(const control::ClusterModel& model, const std::string& name) {
  QuotaNode node{.name = name};
  api::CohortStatus status;
  model.ledger.engine().fill(name, status);
  if (status.fair_sharing) node.weighted_share = status.fair_sharing->weighted_share;
  node.exact_share = model.ledger.engine().exact_share(name, true);
  if (const api::Cohort* cohort = model.catalog.cohort(name)) {
    node.parent = cohort->spec.parent_name;
    read_spec(node, cohort->spec.resource_groups);
  }
  return node;
}

/// What a node and those below it have to spare, and what is taken of that.
struct Pool {
  double idle = 0;
  double taken = 0;

  /// What it can lend to its siblings.
  [[nodiscard]] double spare(const QuotaFigures& figures) const {
    const double left = std::max(0.0, idle - taken);
    return std::min(left, figures.lending_limit.value_or(left));
  }
};

/// `parents` has each node's parent, which comes before it, or the node itself for a root.
void sum_and_spread(std::vector<QuotaNode>& nodes, const std::vector<std::size_t>& parents) {
  std::vector<std::map<std::pair<std::string, std::string>, Pool>> pools(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const auto& [slot, figures] : nodes[i].quota) pools[i][slot] = {figures.nominal, figures.used};
  }
  for (std::size_t i = nodes.size(); i-- > 0;) {
    if (parents[i] == i) continue;
    QuotaNode& parent = nodes[parents[i]];
    parent.pending += nodes[i].pending;
    parent.reserving += nodes[i].reserving;
    parent.admitted += nodes[i].admitted;
    for (auto& [slot, figures] : nodes[i].quota) {
      const Pool& own = pools[i][slot];
      figures.borrowed = std::max(0.0, own.taken - own.idle);
      QuotaFigures& sum = parent.quota[slot];
      sum.nominal += figures.nominal;
      sum.pooled += std::min(figures.pooled, figures.lending_limit.value_or(figures.pooled));
      sum.used += figures.used;
      sum.admitted += figures.admitted;
      pools[parents[i]][slot].idle += own.spare(figures);
      pools[parents[i]][slot].taken += figures.borrowed;
    }
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (parents[i] == i) continue;
    for (auto& [slot, figures] : nodes[i].quota) {
      const Pool& pool = pools[parents[i]][slot];
      const double taken = pool.taken + nodes[parents[i]].quota[slot].lent;
      if (pool.idle > 0) figures.lent = pools[i][slot].spare(figures) * std::min(1.0, taken / pool.idle);
    }
  }
}

}  // namespace

std::vector<QuotaNode> quota_trees(const control::ClusterModel& model) {
  std::map<std::string, QuotaNode> cohorts;
  std::multimap<std::string, QuotaNode> queues;
  const auto add_cohorts = [&](std::string name) {
    while (!name.empty() && !cohorts.contains(name))
      name = cohorts.emplace(name, read_cohort(model, name)).first->second.parent;
  };
  for (const api::ObjectKey& key : model.cache.keys(api::kinds::cohort, "")) add_cohorts(key.name);
  for (const auto& [name, queue] : model.catalog.cluster_queues()) {
    add_cohorts(queue.spec.cohort_name);
    queues.emplace(queue.spec.cohort_name, read_queue(model, queue));
  }
  std::multimap<std::string, std::string> children;
  for (const auto& [name, cohort] : cohorts) children.emplace(cohort.parent, name);

  std::vector<QuotaNode> nodes;
  std::vector<std::size_t> parents;
  const auto append = [&](QuotaNode node, std::optional<std::size_t> parent) {
    node.root = parent ? nodes[*parent].root : node.queue != nullptr ? "" : node.name;
    parents.push_back(parent.value_or(nodes.size()));
    nodes.push_back(std::move(node));
  };
  const auto append_tree = [&](const std::string& root) {
    std::vector<std::pair<std::string, std::optional<std::size_t>>> open = {{root, std::nullopt}};
    while (!open.empty()) {
      const auto [name, parent] = std::move(open.back());
      open.pop_back();
      auto cohort = cohorts.extract(name);
      if (!cohort) continue;
      if (!parent) cohort.mapped().parent.clear();
      const std::size_t index = nodes.size();
      append(std::move(cohort.mapped()), parent);
      for (auto [it, end] = queues.equal_range(name); it != end; ++it) append(std::move(it->second), index);
      const auto [first, last] = children.equal_range(name);
      for (const auto& pair : std::ranges::subrange(first, last) | std::views::reverse)
        open.emplace_back(pair.second, index);
    }
  };
  for (auto [it, end] = children.equal_range(""); it != end; ++it) append_tree(it->second);
  while (!cohorts.empty()) append_tree(std::string(cohorts.begin()->first));
  for (auto [it, end] = queues.equal_range(""); it != end; ++it) append(std::move(it->second), std::nullopt);
  sum_and_spread(nodes, parents);
  return nodes;
}

}  // namespace berth::observe
