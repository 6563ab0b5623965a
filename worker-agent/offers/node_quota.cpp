#include "worker-agent/offers/node_quota.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/jobs/fields.h"
#include "common/objects/next_write.h"
#include "worker-agent/offers/teams.h"

namespace berth::agent {
namespace {

namespace kinds = api::kinds;

constexpr Duration settling_time = std::chrono::seconds(1);
constexpr std::string_view plain_flavor = "default";
/// The API's limit for each.
constexpr std::size_t most_flavors_or_resources = 64;

/// `NVIDIA-A100_80GB` gives `nvidia-a100-80gb`.
std::string flavor_name(const std::string& label_value) {
  std::string name = label_value;
  for (char& c : name)
    c = std::isalnum(static_cast<unsigned char>(c)) != 0
            ? static_cast<char>(std::tolower(static_cast<unsigned char>(c)))
            : '-';
  return name.empty() ? std::string(plain_flavor) : name;
}

/// One that is not ready still counts, so that a reboot does not change the quota.
bool takes_jobs(const api::Node& node) {
  return !node.spec.unschedulable && !node.metadata.deletion_timestamp &&
         std::ranges::none_of(node.spec.taints, [](const api::Taint& taint) {
           return taint.key == "node-role.kubernetes.io/control-plane" && blocks_scheduling(taint);
         });
}

/// Kubernetes and autoscalers also taint a node for as long as it is unwell, starting or leaving.
bool is_lasting(const api::Taint& taint) {
  return blocks_scheduling(taint) && !taint.key.starts_with("node.kubernetes.io/") &&
         !taint.key.starts_with("node.cloudprovider.kubernetes.io/") && taint.key != "ToBeDeletedByClusterAutoscaler";
}

}  // namespace

NodeQuota::NodeQuota(control::ClusterModel& model, const Settings& settings) : model_(model), settings_(settings) {
  if (!settings.follows_nodes) return;
  model.watches.add({.kind = &kinds::node});
  due_ = Time{};
}

void NodeQuota::notice(const api::ObjectKey& key) {
  if (!settings_.follows_nodes) return;
  if (key.kind == &kinds::node) {
    const control::Document* document = model_.cache.find(key);
    const api::Node node =
        document != nullptr ? api::decode<api::Node>(document->json()).value_or(api::Node{}) : api::Node{};
    Contribution now{api::value_of(node.metadata.labels, settings_.flavor_label),
                     takes_jobs(node) ? node.status.allocatable : api::ResourceList{}};
    std::ranges::copy_if(node.spec.taints, std::back_inserter(now.taints), is_lasting);
    // No job asks for these.
    std::erase_if(now.allocatable, [](const auto& pair) {
      return pair.second.is_zero() || pair.first == "pods" || pair.first.starts_with("attachable-volumes-");
    });
    const auto before = nodes_.extract(key.name);
    if (!now.allocatable.empty()) nodes_.emplace(key.name, now);
    if (before ? before.mapped() == now : now.allocatable.empty()) return;
  } else if (key.kind != &kinds::resource_flavor &&
             (key.kind != &kinds::cluster_queue || key.name != settings_.team_queue)) {
    return;
  }
  if (!due_) due_ = model_.now + settling_time;
}

void NodeQuota::step() {
  if (!due_ || model_.now < *due_) return;
  due_.reset();
  std::map<std::string, Contribution> flavors;
  for (const auto& [name, node] : nodes_) {
    Contribution& sum =
        flavors.try_emplace(flavor_name(node.label_value), Contribution{node.label_value, {}, node.taints})
            .first->second;
    if (sum.label_value == node.label_value && node.taints.size() < sum.taints.size()) sum.taints = node.taints;
  }
  // A flavor has the taints of its least tainted node. A job that tolerates those could not use a node with others,
  // nor select one with another spelling of the label's value.
  for (const auto& [name, node] : nodes_) {
    Contribution& sum = flavors.at(flavor_name(node.label_value));
    if (sum.label_value == node.label_value && std::ranges::is_permutation(sum.taints, node.taints))
      api::add_to(sum.allocatable, node.allocatable);
  }
  const api::ClusterQueue* queue = model_.catalog.cluster_queue(settings_.team_queue);
  if (queue != nullptr && api::value_of(queue->metadata.labels, api::labels::made_by) != api::made_by_agent) {
    if (std::exchange(has_warned_, true)) return;
    return model_.reporter.log(
        {control::Severity::warning,
         "a ClusterQueue that the agent did not make is left as it is, and does not follow the nodes",
         {{"clusterQueue", settings_.team_queue}}});
  }
  if (make_flavors(flavors)) keep_queue(flavors);
}

bool NodeQuota::make_flavors(const std::map<std::string, Contribution>& flavors) {
  bool are_all_there = true;
  for (const auto& [name, sum] : flavors) {
    const api::ObjectKey key{&kinds::resource_flavor, "", name};
    const control::Document* present = model_.cache.find(key);
    are_all_there &= present != nullptr;
    if (model_.cache.is_busy(key)) continue;
    constexpr std::size_t most_taints = 8;  // The API's limit.
    api::ResourceFlavor wanted;
    std::ranges::copy(std::span(sum.taints).first(std::min(sum.taints.size(), most_taints)),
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
    if (!sum.label_value.empty()) flavor["spec"]["nodeLabels"][settings_.flavor_label] = sum.label_value;
    model_.cache.send(control::create_write(key, flavor));
  }
  return are_all_there;
}

void NodeQuota::keep_queue(const std::map<std::string, Contribution>& flavors) {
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
