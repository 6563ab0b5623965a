#include "hub/hosted_agent/remote_queues.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"

namespace berth::agent {
namespace {

void for_each_quota(const api::ClusterQueue& queue, const auto& visit) {
  for (const api::ResourceGroup& group : queue.spec.resource_groups) {
    for (const api::FlavorQuotas& flavor : group.flavors) {
      for (const api::ResourceQuota& quota : flavor.resources) visit(flavor.name, quota);
    }
  }
}

api::Quantity reserved_in(const api::ClusterQueue& queue, const std::string& flavor, const std::string& resource) {
  for (const api::FlavorUsage& usage : queue.status.flavors_reservation) {
    const auto it = std::ranges::find(usage.resources, resource, &api::ResourceUsage::name);
    if (usage.name == flavor && it != usage.resources.end()) return it->total;
  }
  return {};
}

}  // namespace

bool RemoteQueues::notice(const api::ObjectKey& key, const Json* object) {
  if (key.kind == &api::kinds::local_queue) {
    if (settings_.is_on_manager() && key.name != settings_.local_queue) return false;
    const control::LocalQueueName name(key.namespace_, key.name);
    const auto known = routes_.extract(name);
    const std::string before = known ? known.mapped() : "";
    const std::string now = object != nullptr ? string_at(*object, {"spec", "clusterQueue"}) : "";
    if (!now.empty()) routes_.emplace(name, now);
    if (now == before) return false;
    unreported_routes_.insert(name);
    unreported_queues_.insert({before, now});
    return true;
  }
  unreported_queues_.insert(key.name);
  const auto known = queues_.extract(key.name);
  auto queue = api::decode<api::ClusterQueue>(object != nullptr ? *object : Json());
  if (object == nullptr || !queue) return !known.empty();
  const bool has_changed = !known || known.mapped().spec != queue->spec;
  queues_.emplace(key.name, std::move(*queue));
  return has_changed;
}

void RemoteQueues::report(Uplink& uplink) {
  for (const control::LocalQueueName& name : std::exchange(unreported_routes_, {})) {
    const auto it = routes_.find(name);
    // On the manager, the jobs of every LocalQueue of a namespace go the same way.
    uplink.send(protocol::Route{name.first, settings_.is_on_manager() ? "" : name.second,
                                it != routes_.end() ? it->second : ""});
  }
  for (const std::string& name : std::exchange(unreported_queues_, {})) {
    if (!name.empty()) uplink.send(capacity_of(name));
  }
}

protocol::Capacity RemoteQueues::capacity_of(const std::string& name) const {
  protocol::Capacity capacity{.cluster_queue = name};
  const auto it = queues_.find(name);
  // The manager's other queues are the fleet's own, or no business of the fleet's.
  const auto leads_there = [&](const auto& route) { return route.second == name; };
  if (it == queues_.end() || (settings_.is_on_manager() && std::ranges::none_of(routes_, leads_there))) return capacity;
  const api::ClusterQueue& queue = it->second;
  capacity.pending = queue.status.pending_workloads;
  capacity.admitted = queue.status.admitted_workloads;
  const bool is_active = is_true(queue.status.conditions, api::conditions::active);
  for_each_quota(queue, [&](const std::string& flavor, const api::ResourceQuota& own) {
    api::Quantity most;
    api::Quantity taken;
    for (const auto& pair : queues_) {
      const api::ClusterQueue& other = pair.second;
      if (&other != &queue && (queue.spec.cohort_name.empty() || other.spec.cohort_name != queue.spec.cohort_name))
        continue;
      taken += reserved_in(other, flavor, own.name);
      for_each_quota(other, [&](const std::string& its_flavor, const api::ResourceQuota& quota) {
        if (its_flavor == flavor && quota.name == own.name) most += quota.nominal_quota;
      });
    }
    const auto amount = [&](const api::Quantity& quantity) { return api::amount_of(own.name, quantity); };
    const std::int64_t used = amount(reserved_in(queue, flavor, own.name));
    const std::int64_t limit =
        amount(own.borrowing_limit ? std::min(most, own.nominal_quota + *own.borrowing_limit) : most);
    const std::int64_t free = std::max<std::int64_t>(0, std::min(limit - used, amount(most) - amount(taken)));
    capacity.quota.push_back({flavor, own.name, is_active ? free : 0, limit, amount(own.nominal_quota), used});
  });
  return capacity;
}

std::optional<std::string> RemoteQueues::objection(const control::LocalQueueName& queue,
                                                   const std::vector<api::PodSet>& pod_sets) const {
  const auto route = routes_.find(queue);
  if (route == routes_.end()) return fmt::format(R"(namespace "{}" has no LocalQueue "{}")", queue.first, queue.second);
  const auto it = queues_.find(route->second);
  // A cohort may have quota, and parents, that cannot be seen from here.
  if (it == queues_.end() || !it->second.spec.cohort_name.empty()) return std::nullopt;
  for (const api::PodSet& pod_set : pod_sets) {
    for (const auto& request : api::pod_requests(pod_set.template_.spec)) {
      std::optional<api::Quantity> most;
      for_each_quota(it->second, [&](const std::string&, const api::ResourceQuota& quota) {
        if (quota.name == request.first) most = std::max(most.value_or(api::Quantity{}), quota.nominal_quota);
      });
      const api::Quantity needed = request.second * pod_set.min_count.value_or(pod_set.count);
      if (most && needed > *most)
        return fmt::format("can never fit: it needs {} {}, of at most {}", needed.str(), request.first, most->str());
    }
  }
  return std::nullopt;
}

}  // namespace berth::agent
