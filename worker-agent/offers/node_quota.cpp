#include "worker-agent/offers/node_quota.h"

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/jobs/fields.h"
#include "common/objects/next_write.h"
#include "worker-agent/offers/node_sorter.h"
#include "worker-agent/offers/teams.h"

namespace berth::agent {
namespace {

namespace kinds = api::kinds;
using admission::plain_flavor;

constexpr Duration settling_time = std::chrono::seconds(1);
/// The API's limit for each.
constexpr std::size_t most_flavors_or_resources = 64;
constexpr std::size_t most_omissions = 16;

/// By which clouds and vendors name a node's accelerator. The first that a node has counts.
constexpr const char* usual_flavor_labels[] = {"nvidia.com/gpu.product",
                                               "cloud.google.com/gke-accelerator",
                                               "cloud.google.com/gke-tpu-accelerator",
                                               "eks.amazonaws.com/instance-gpu-name",
                                               "karpenter.k8s.aws/instance-gpu-name",
                                               "k8s.amazonaws.com/accelerator",
                                               "karpenter.azure.com/sku-gpu-name",
                                               "amd.com/gpu.product-name",
                                               "beta.amd.com/gpu.product-name",
                                               "gpu.intel.com/product",
                                               "habana.ai/product.name"};

/// One that is not ready still counts, so that a reboot does not change the quota.
std::string obstacle_of(const api::Node& node) {
  if (node.spec.unschedulable || node.metadata.deletion_timestamp) return "cordoned";
  const auto is_control_plane = [](const api::Taint& taint) {
    return taint.key == "node-role.kubernetes.io/control-plane" && blocks_scheduling(taint);
  };
  if (std::ranges::any_of(node.spec.taints, is_control_plane)) return "of the control plane";
  return "";
}

/// Kubernetes and autoscalers also taint a node for as long as it is unwell, starting or leaving.
bool is_lasting(const api::Taint& taint) {
  return blocks_scheduling(taint) && !taint.key.starts_with("node.kubernetes.io/") &&
         !taint.key.starts_with("node.cloudprovider.kubernetes.io/") && taint.key != "ToBeDeletedByClusterAutoscaler";
}

bool has_accelerators(const api::ResourceList& resources) {
  return std::ranges::any_of(resources, [](const auto& pair) { return api::is_accelerator(pair.first); });
}

bool is_agents(const api::ClusterQueue* queue) {
  return queue == nullptr || api::value_of(queue->metadata.labels, api::labels::made_by) == api::made_by_agent;
}

}  // namespace

NodeQuota::NodeQuota(control::ClusterModel& model, const Settings& settings) : model_(model), settings_(settings) {
  if (!settings.flavor_label.empty()) flavor_labels_.push_back(settings.flavor_label);
  std::ranges::copy(usual_flavor_labels, std::back_inserter(flavor_labels_));
  if (!settings.has_nodes) return;
  model.catalog.set_node_fit({.cluster_queue = settings.follows_nodes ? settings.team_queue : "",
                              .levels = settings.node_levels,
                              .flavor_labels = flavor_labels_});
  if (!settings.follows_nodes) return;
  model.watches.add({.kind = &kinds::node});
  due_ = Time{};
}

NodeQuota::Member NodeQuota::member_of(const api::Node& node) const {
  Member member{.flavor = admission::flavor_of(node, flavor_labels_),
                .labels_hash = boost::hash_range(node.metadata.labels.begin(), node.metadata.labels.end()),
                .allocatable = node.status.allocatable,
                .obstacle = obstacle_of(node)};
  if (const std::string label = admission::flavor_label_of(node, flavor_labels_); !label.empty())
    member.flavor_label[label] = api::value_of(node.metadata.labels, label);
  std::ranges::copy_if(node.spec.taints, std::back_inserter(member.taints), is_lasting);
  // No job asks for these.
  std::erase_if(member.allocatable, [](const auto& pair) {
    return pair.second.is_zero() || pair.first == "pods" || pair.first.starts_with("attachable-volumes-");
  });
  for (const admission::Growth& pool : settings_.pools)
    member.pools.push_back(api::has_labels(node.metadata.labels, pool.shape.metadata.labels));
  return member;
}

void NodeQuota::notice(const api::ObjectKey& key) {
  if (!settings_.follows_nodes) return;
  if (key.kind == &kinds::node) {
    const control::Document* document = model_.cache.find(key);
    const api::Node node =
        document != nullptr ? api::decode<api::Node>(document->json()).value_or(api::Node{}) : api::Node{};
    Member now = member_of(node);
    if (now.obstacle.empty() && api::value_of(node.metadata.labels, api::labels::hostname).empty())
      now.obstacle = fmt::format("without the label {}, by which pods are sent to a node", api::labels::hostname);
    const auto before = nodes_.extract(key.name);
    if (document != nullptr) nodes_.emplace(key.name, now);
    if (before ? before.mapped() == now : document == nullptr) return;
  } else if (key.kind == &kinds::cluster_queue && key.name == settings_.team_queue) {
    admission::NodeFit fit = model_.catalog.node_fit();
    fit.cluster_queue = is_agents(model_.catalog.cluster_queue(key.name)) ? key.name : "";
    model_.catalog.set_node_fit(std::move(fit));
  } else if (key.kind != &kinds::resource_flavor) {
    return;
  }
  if (!due_) due_ = model_.now + settling_time;
}

std::vector<admission::Growth> NodeQuota::growth() const {
  std::vector<admission::Growth> growth = settings_.pools;
  for (const auto& [name, node] : nodes_) {
    for (std::size_t index = 0; index < growth.size(); ++index)
      growth[index].nodes -= node.pools[index] && growth[index].nodes > 0 ? 1 : 0;
  }
  return growth;
}

NodeQuota::Sums NodeQuota::sum_up(const std::vector<admission::Growth>& growth) {
  Sums sums;
  // By the reason: how many nodes, and the first.
  std::map<std::string, std::pair<std::int64_t, std::string>> left_out;
  const auto add = [&](const std::string& name, const Member& node, std::int64_t times) {
    const api::ResourceFlavor* flavor = model_.catalog.flavor(node.flavor);
    const auto known = sums.find(node.flavor);
    const api::StringMap& labels = flavor != nullptr     ? flavor->spec.node_labels
                                   : known != sums.end() ? known->second.spec.node_labels
                                                         : node.flavor_label;
    const auto is_denied = [&](const auto& label) {
      return labels.contains(label.first) && labels.at(label.first) != label.second;
    };
    const bool is_misnamed =
        std::ranges::any_of(node.flavor_label, is_denied) || std::ranges::any_of(labels, [&](const auto& label) {
          return !node.flavor_label.contains(label.first) && std::ranges::count(flavor_labels_, label.first) > 0;
        });
    const std::string obstacle = is_misnamed && node.obstacle.empty()
                                     ? fmt::format("that lack the node labels of their ResourceFlavor {}", node.flavor)
                                     : node.obstacle;
    const bool is_routine =
        obstacle == node.obstacle && !obstacle.starts_with("without") && !has_accelerators(node.allocatable);
    if (!obstacle.empty() && !is_routine) ++left_out.try_emplace(obstacle, 0, name).first->second.first;
    if (!obstacle.empty() || node.allocatable.empty()) return;
    Sum& sum = sums.try_emplace(node.flavor, Sum{{.node_labels = node.flavor_label, .node_taints = node.taints}})
                   .first->second;
    // The taints of single nodes are judged node by node.
    std::erase_if(sum.spec.node_taints,
                  [&](const api::Taint& taint) { return std::ranges::count(node.taints, taint) == 0; });
    for (const auto& [resource, quantity] : node.allocatable) sum.allocatable[resource] += quantity * times;
  };
  for (const auto& [name, node] : nodes_) add(name, node, 1);
  for (const admission::Growth& pool : growth) {
    if (pool.nodes > 0) add("a declared pool", member_of(pool.shape), pool.nodes);
  }
  omissions_.clear();
  for (const auto& [why, nodes] : left_out) {
    if (omissions_.size() < most_omissions)
      omissions_.push_back(fmt::format("Nodes {} are left out: {}, such as {}",
                                       why == "cordoned" ? "that are cordoned" : why, nodes.first, nodes.second));
  }
  return sums;
}

std::vector<protocol::NodeSort> NodeQuota::sort_nodes(const std::vector<admission::Growth>& growth) const {
  NodeSorter sorter;
  const auto add = [&](const Member& node, const api::StringMap* labels, std::int64_t times) {
    if (!node.obstacle.empty() || labels == nullptr || times == 0) return;
    std::vector<api::Taint> taints = node.taints;
    if (const api::ResourceFlavor* flavor = model_.catalog.flavor(node.flavor))
      std::erase_if(taints, [&](const api::Taint& taint) { return api::tolerates(flavor->spec.tolerations, taint); });
    sorter.add(node.flavor, node.allocatable, taints, *labels, times);
  };
  for (const auto& [name, node] : nodes_) add(node, model_.ledger.engine().labels_of_node(name), 1);
  for (const admission::Growth& pool : growth) add(member_of(pool.shape), &pool.shape.metadata.labels, pool.nodes);
  return sorter.sorts();
}

void NodeQuota::step() {
  if (!due_ || model_.now < *due_) return;
  due_.reset();
  if (!is_agents(model_.catalog.cluster_queue(settings_.team_queue))) {
    omissions_ = {
        fmt::format("Its agent did not make ClusterQueue {}, so that does not follow the nodes", settings_.team_queue)};
    sorts_ = {};
    if (std::exchange(has_warned_, true)) return;
    return model_.reporter.log(
        {control::Severity::warning,
         "a ClusterQueue that the agent did not make is left as it is, and does not follow the nodes",
         {{"clusterQueue", settings_.team_queue}}});
  }
  admission::NodeFit fit = model_.catalog.node_fit();
  fit.growth = growth();
  const Sums flavors = sum_up(fit.growth);
  sorts_ = {settings_.team_queue, sort_nodes(fit.growth)};
  model_.catalog.set_node_fit(std::move(fit));
  if (make_flavors(flavors)) keep_queue(flavors);
}

bool NodeQuota::make_flavors(const Sums& flavors) {
  bool are_all_there = true;
  for (const auto& [name, sum] : flavors) {
    const api::ObjectKey key{&kinds::resource_flavor, "", name};
    const control::Document* present = model_.cache.find(key);
    are_all_there &= present != nullptr;
    if (model_.cache.is_busy(key)) continue;
    constexpr std::size_t most_taints = 8;  // The API's limit.
    api::ResourceFlavor wanted;
    std::ranges::copy(std::span(sum.spec.node_taints).first(std::min(sum.spec.node_taints.size(), most_taints)),
                      std::back_inserter(wanted.spec.node_taints));
    const Json taints = at(api::encode(wanted), {"spec", "nodeTaints"});
    if (present != nullptr) {
      const api::ResourceFlavor* known = model_.catalog.flavor(name);
      if (jobs::label(present->json(), api::labels::made_by) == api::made_by_agent && known != nullptr &&
          known->spec.node_taints != wanted.spec.node_taints)
        model_.cache.send(control::patch_write(key, present->json(), {{"spec", {{"nodeTaints", taints}}}}));
      continue;
    }
    Json flavor = marked_object(key);
    if (!taints.is_null()) flavor["spec"]["nodeTaints"] = taints;
    if (!sum.spec.node_labels.empty()) flavor["spec"]["nodeLabels"] = sum.spec.node_labels;
    model_.cache.send(control::create_write(key, flavor));
  }
  return are_all_there;
}

void NodeQuota::keep_queue(const Sums& flavors) {
  const api::ObjectKey key{&kinds::cluster_queue, "", settings_.team_queue};
  const api::ClusterQueue* queue = model_.catalog.cluster_queue(key.name);
  if (model_.cache.is_busy(key)) return;
  std::set<std::string> resources;
  std::vector<std::string> names;
  for (const auto& [name, sum] : flavors) {
    // A job that needs no special node goes to a plain one first.
    names.insert(name == plain_flavor ? names.begin() : names.end(), name);
    for (const auto& [resource, quantity] : sum.allocatable) resources.insert(resource);
  }
  if (std::max(names.size(), resources.size()) > most_flavors_or_resources)
    omissions_.push_back(fmt::format("Its nodes have {} flavors and {} resources, and a queue takes only {} of each",
                                     names.size(), resources.size(), most_flavors_or_resources));
  api::ClusterQueue wanted = queue != nullptr ? *queue : api::ClusterQueue{};
  wanted.spec.resource_groups.clear();
  if (!names.empty()) {
    api::ResourceGroup& group = wanted.spec.resource_groups.emplace_back();
    group.covered_resources.assign(
        resources.begin(),
        std::next(resources.begin(), std::min<std::ptrdiff_t>(std::ssize(resources), most_flavors_or_resources)));
    for (const std::string& name : std::span(names).first(std::min(names.size(), most_flavors_or_resources))) {
      api::FlavorQuotas& quotas = group.flavors.emplace_back(name);
      api::ResourceList allocatable = flavors.at(name).allocatable;
      for (const std::string& resource : group.covered_resources)
        quotas.resources.push_back({.name = resource, .nominal_quota = allocatable[resource]});
    }
  }
  const Json groups = array_at(api::encode(wanted), {"spec", "resourceGroups"});
  const control::Document* document = model_.cache.find(key);
  if (document == nullptr) {
    Json object = marked_object(key);
    object["spec"] = {{"namespaceSelector", Json::object()}, {"resourceGroups", groups}};
    model_.cache.send(control::create_write(key, object));
  } else if (queue != nullptr && queue->spec.resource_groups != wanted.spec.resource_groups) {
    model_.cache.send(control::patch_write(key, document->json(), {{"spec", {{"resourceGroups", groups}}}}));
  }
}

}  // namespace berth::agent
