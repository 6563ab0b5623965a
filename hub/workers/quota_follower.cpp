#include "hub/workers/quota_follower.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/admission/model/units.h"
#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/objects/next_write.h"
#include "hub/shares/shares.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using admission::plain_flavor;

constexpr std::string_view condition_type = "MultiKueueManagerQuotaAutomation";
/// Long enough for a worker that has just connected to report all its queues.
constexpr Duration settling_time = 1s;
constexpr Duration absence_interval = 5s;
constexpr std::size_t most_left_out_named = 8;
/// The API's limit for each, in a group.
constexpr std::size_t most_flavors_or_resources = 64;

using Groups = std::vector<api::ResourceGroup>;

/// Null if there is none.
auto* quota_in(auto& groups, std::string_view flavor, std::string_view resource) {
  decltype(groups.front().flavors.front().resources.data()) found = nullptr;
  for (auto& group : groups) {
    const auto quotas = std::ranges::find(group.flavors, flavor, &api::FlavorQuotas::name);
    if (quotas == group.flavors.end()) continue;
    const auto quota = std::ranges::find(quotas->resources, resource, &api::ResourceQuota::name);
    if (quota != quotas->resources.end()) found = &*quota;
  }
  return found;
}

bool learns(const api::ResourceGroup& group) {
  return lists(group, plain_flavor) && std::ranges::any_of(group.covered_resources, api::is_accelerator);
}

}  // namespace

/// One automated queue, and the workers' queues that it leads to.
struct QuotaFollower::Claim {
  const api::ClusterQueue* queue = nullptr;
  Shares shares;
  Groups written;
  Groups groups;
  std::vector<const protocol::Capacity*> sources;
  bool is_anyone_awaited = false;
  std::set<std::string> left_out;

  /// The flavor that a worker's quota counts towards. Empty if the queue has no place for it.
  [[nodiscard]] std::string flavor_for(const protocol::FreeQuota& quota) const {
    if (quota_in(groups, quota.flavor, quota.resource) != nullptr) return quota.flavor;
    for (const api::ResourceGroup& group : written) {
      if (group.flavors.size() == 1 && covers(group, quota.resource) && !(learns(group) && quota.on_nodes))
        return group.flavors.front().name;
    }
    return "";
  }
};

void QuotaFollower::notice() {
  const Time soon = model_.now + settling_time;
  due_ = std::min(due_.value_or(soon), soon);
}

void QuotaFollower::step() {
  if (!due_ || model_.now < *due_) return;
  due_.reset();
  std::map<std::string_view, std::vector<const control::LocalQueueName*>> servers;
  std::vector<Claim> claims;
  for (const auto& [name, queue] : model_.catalog.cluster_queues()) {
    if (registry_.is_automated(queue)) {
      if (claims.empty()) {
        for (const auto& [key, local] : model_.catalog.local_queues())
          servers[local.spec.cluster_queue].push_back(&key);
      }
      claims.push_back(claim_of(queue, servers[name]));
    } else if (find_condition(queue.status.conditions, condition_type) != nullptr) {
      api::ClusterQueueStatus status = queue.status;
      std::erase_if(status.conditions, [](const api::Condition& one) { return one.type == condition_type; });
      status.effective_quotas.reset();
      write(queue, status);
    }
  }
  divide_among(claims);
  for (Claim& claim : claims) show(claim);
}

QuotaFollower::Claim QuotaFollower::claim_of(const api::ClusterQueue& queue,
                                             const std::vector<const control::LocalQueueName*>& servers) {
  Claim claim{.queue = &queue,
              .shares = Shares::parse(api::value_of(queue.metadata.annotations, share_annotation)).value_or(Shares())};
  // The catalog has the effective quotas in their place.
  if (const control::Document* document = model_.cache.find({&api::kinds::cluster_queue, "", queue.metadata.name}))
    claim.written = api::decode<api::ClusterQueue>(document->json()).value_or(api::ClusterQueue{}).spec.resource_groups;
  claim.groups = claim.written;
  for (const Worker* worker : registry_.workers_of(queue)) {
    if (worker->spec.forgotten) continue;
    claim.is_anyone_awaited |=
        !worker->is_connected() && registry_.has_joined(*worker) &&
        workers_.silence_of(*worker, worker->cluster_uid) < model_.configuration.multi_kueue.time_to_loss();
    std::set<const protocol::Capacity*> counted = {nullptr};
    const auto count = [&](const protocol::Capacity* capacity) {
      if (counted.insert(capacity).second) claim.sources.push_back(capacity);
    };
    for (const control::LocalQueueName* server : servers) count(worker->capacity_behind(*server));
    // A share is kept for a team that has yet to come.
    if (servers.empty() && !claim.shares.is_empty()) count(worker->capacity_behind({"", ""}));
  }
  for (api::ResourceGroup& group : claim.groups) {
    if (learns(group)) learn(claim, group);
    for (api::FlavorQuotas& flavor : group.flavors) {
      for (api::ResourceQuota& quota : flavor.resources) quota.nominal_quota = {};
    }
  }
  return claim;
}

void QuotaFollower::learn(Claim& claim, api::ResourceGroup& group) {
  std::set<std::string> flavors;
  std::set<std::string> resources;
  for (const protocol::Capacity* source : claim.sources) {
    for (const protocol::NodeFlavor& flavor : source->flavors) {
      if (has_flavor(flavor)) flavors.insert(flavor.name);
    }
    for (const protocol::FreeQuota& quota : source->quota) {
      if (quota.on_nodes && api::is_accelerator(quota.resource)) resources.insert(quota.resource);
    }
  }
  if (claim.is_anyone_awaited) {
    for (const api::ResourceGroup& before : claim.queue->spec.resource_groups) {
      if (!lists(before, plain_flavor)) continue;
      for (const api::FlavorQuotas& flavor : before.flavors) {
        if (model_.catalog.flavor(flavor.name) != nullptr) flavors.insert(flavor.name);
      }
      std::ranges::copy_if(before.covered_resources, std::inserter(resources, resources.end()), api::is_accelerator);
    }
  }
  for (const std::string& resource : resources) {
    if (group.covered_resources.size() >= most_flavors_or_resources ||
        std::ranges::any_of(claim.groups, [&](const api::ResourceGroup& one) { return covers(one, resource); }))
      continue;
    group.covered_resources.push_back(resource);
    for (api::FlavorQuotas& flavor : group.flavors) flavor.resources.push_back({.name = resource});
  }
  // Each has the limits on borrowing and lending that are written for the plain flavor.
  const std::vector<api::ResourceQuota> pattern =
      std::ranges::find(group.flavors, plain_flavor, &api::FlavorQuotas::name)->resources;
  for (const std::string& flavor : flavors) {
    if (group.flavors.size() < most_flavors_or_resources &&
        std::ranges::none_of(claim.groups, [&](const api::ResourceGroup& one) { return lists(one, flavor); }))
      group.flavors.push_back({flavor, pattern});
  }
}

bool QuotaFollower::has_flavor(const protocol::NodeFlavor& flavor) {
  if (model_.catalog.flavor(flavor.name) != nullptr) return true;
  const api::ObjectKey key{&api::kinds::resource_flavor, "", flavor.name};
  if (model_.cache.is_busy(key) || !api::is_dns_subdomain(flavor.name)) return false;
  model_.cache.send(control::create_write(
      key, api::encode(api::ResourceFlavor{
               .metadata = {.name = flavor.name,
                            .labels = {{std::string(api::labels::made_by), std::string(api::made_by_hub)}}},
               .spec = {.node_labels = flavor.node_labels}})));
  return false;
}

void QuotaFollower::divide_among(std::vector<Claim>& claims) {
  std::map<const protocol::Capacity*, std::vector<std::size_t>> claimants;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    for (const protocol::Capacity* source : claims[index].sources) claimants[source].push_back(index);
  }
  // What the same queues lead to is summed before it is divided, so that it is rounded once.
  using Sort = std::tuple<std::string_view, std::string_view, bool>;
  std::map<std::vector<std::size_t>, std::map<Sort, protocol::FreeQuota>> pools;
  for (const auto& [source, indexes] : claimants) {
    auto& pool = pools[indexes];
    for (const protocol::FreeQuota& quota : source->quota) {
      const auto [it, is_new] = pool.try_emplace({quota.flavor, quota.resource, quota.on_nodes.has_value()}, quota);
      if (!is_new) it->second.nominal = admission::saturated(admission::Amount{it->second.nominal} + quota.nominal);
    }
  }
  for (const auto& [indexes, pool] : pools) {
    for (const auto& [sort, quota] : pool) {
      if (quota.nominal <= 0) continue;
      std::vector<api::ResourceQuota*> places;
      std::vector<Share> shares;
      for (const std::size_t index : indexes) {
        Claim& claim = claims[index];
        if (const std::string flavor = claim.flavor_for(quota); !flavor.empty()) {
          places.push_back(quota_in(claim.groups, flavor, quota.resource));
          shares.push_back(claim.shares.of(flavor));
        } else if (claim.left_out.size() < most_left_out_named) {
          claim.left_out.insert(fmt::format("{} of flavor {}", quota.resource, quota.flavor));
        }
      }
      const std::vector<std::int64_t> parts = divide(quota.nominal, shares);
      for (std::size_t index = 0; index < parts.size(); ++index) {
        if (places[index] != nullptr) places[index]->nominal_quota += api::quantity_of(quota.resource, parts[index]);
      }
    }
  }
}

void QuotaFollower::show(Claim& claim) {
  const api::ClusterQueue& queue = *claim.queue;
  if (claim.is_anyone_awaited) due_ = std::min(due_.value_or(Time::max()), model_.now + absence_interval);
  for (api::ResourceGroup& group : claim.groups) {
    for (api::FlavorQuotas& flavor : group.flavors) {
      for (api::ResourceQuota& quota : flavor.resources) {
        const api::ResourceQuota* before = quota_in(queue.spec.resource_groups, flavor.name, quota.name);
        if (claim.is_anyone_awaited && before != nullptr)
          quota.nominal_quota = std::max(quota.nominal_quota, before->nominal_quota);
        if (quota.lending_limit) quota.lending_limit = std::min(*quota.lending_limit, quota.nominal_quota);
      }
    }
  }
  api::ClusterQueueStatus status = queue.status;
  status.effective_quotas = {
      {std::string(api::kinds::multi_kueue_config.group), std::string(api::kinds::multi_kueue_config.name),
       model_.catalog.federation_check(queue)->spec.parameters->name},
      std::move(claim.groups)};
  const std::string rest = claim.left_out.empty() ? ""
                                                  : fmt::format(". They also have {}, for which it has no place",
                                                                fmt::join(claim.left_out, ", "));
  set_condition(status.conditions,
                {std::string(condition_type), api::ConditionStatus::true_, "QuotaAutomated",
                 "Its quota follows that of its workers" + rest, model_.now, queue.metadata.generation});
  write(queue, status);
}

void QuotaFollower::write(const api::ClusterQueue& queue, const api::ClusterQueueStatus& status) {
  // The queue is noticed again after each write.
  const api::ObjectKey key{&api::kinds::cluster_queue, "", queue.metadata.name};
  const control::Document* document = model_.cache.find(key);
  if (status == queue.status || document == nullptr || model_.cache.is_busy(key)) return;
  if (auto write = control::status_write(key, document->json(), api::encode(status)))
    model_.cache.send(std::move(*write));
}

}  // namespace berth::hub
