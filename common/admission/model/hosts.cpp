#include "common/admission/model/hosts.h"

#include <algorithm>
#include <array>

#include "common/api/names.h"

namespace berth::admission {
namespace {

bool is_in_any(const Host& host, std::span<Flavor* const> flavors) {
  return std::ranges::any_of(flavors, [&](const Flavor* flavor) { return flavor->includes(host); });
}

void count(const Tenant& tenant, std::int64_t sign) {
  Host& host = *tenant.host;
  host.pods += sign;
  host.free.add(tenant.requests, -sign);
  if (tenant.belongs_to_node) {
    host.bare.add(tenant.requests, -sign);
  } else {
    host.guests += sign;
  }
}

/// Such a pod is already counted through its workload's seats.
bool is_placed_by_engine(const api::Pod& pod) {
  namespace keys = api::annotations;
  constexpr std::array marks = {keys::podset_required_topology, keys::podset_preferred_topology,
                                keys::podset_unconstrained_topology, keys::podset_slice_required_topology,
                                keys::podset_slice_required_topology_constraints};
  return std::ranges::any_of(pod.metadata.annotations, [&](const auto& annotation) {
    return std::ranges::find(marks, annotation.first) != marks.end();
  });
}

}  // namespace

bool are_free(std::span<const Seat> seats) {
  occupy(seats);
  const bool is_free = std::ranges::all_of(seats, [](const Seat& seat) {
    return std::ranges::all_of(seat.pod_set->on_node, [&](const Request& request) {
      return seat.leaf->placed.of(request.resource) <= seat.leaf->capacity(request.resource);
    });
  });
  vacate(seats);
  return is_free;
}

bool is_each_free(std::span<const Seat> seats) {
  return std::ranges::all_of(seats, [](const Seat& seat) {
    return std::ranges::all_of(seat.pod_set->on_node, [&](const Request& request) {
      const Amount left = seat.leaf->capacity(request.resource) - seat.leaf->placed.of(request.resource);
      return request.resource == pods_resource || Amount{request.amount} * seat.count <= left;
    });
  });
}

std::uint32_t Layout::ancestor(std::uint32_t leaf, std::size_t level) const {
  std::uint32_t domain = leaf;
  for (std::size_t above = first_child.size(); above-- > level;) {
    const std::vector<std::uint32_t>& first = first_child[above];
    domain = static_cast<std::uint32_t>(std::ranges::upper_bound(first, domain) - first.begin() - 1);
  }
  return domain;
}

std::size_t Flavor::level_of(const std::string& label) const {
  return static_cast<std::size_t>(std::ranges::find(levels, label) - levels.begin());
}

bool Flavor::ends_at_hosts() const { return !levels.empty() && levels.back() == api::labels::hostname; }

bool Flavor::includes(const Host& host) const {
  if (is_pool) {
    return host.is_usable && host.pool == name && api::has_labels(host.labels, spec.node_labels) &&
           host.labels.contains(levels.back());
  }
  return host.is_usable && !levels.empty() && api::has_labels(host.labels, spec.node_labels) &&
         std::ranges::all_of(levels, [&](const std::string& level) { return host.labels.contains(level); });
}

Host& Hosts::host(const std::string& name) {
  Host& host = hosts_[name];
  if (host.name.empty()) host.name = name;
  return host;
}

void Hosts::set_allocatable(Host& host, const api::ResourceList& allocatable) {
  const auto add = [&](std::int64_t times) {
    Requests amounts;
    for (const auto& [name, quantity] : host.allocatable) {
      amounts.push_back({names_.resources.id(name), api::amount_of(name, quantity)});
    }
    host.free.add(amounts, times);
    host.bare.add(amounts, times);
  };
  add(-1);
  host.allocatable = allocatable;
  add(1);
}

Host Hosts::imagine(const api::Node& node) {
  Host host{.exists = true, .is_usable = true, .labels = node.metadata.labels, .taints = node.spec.taints};
  set_allocatable(host, node.status.allocatable);
  return host;
}

bool Hosts::apply(const api::Node& node, std::string pool, std::span<Flavor* const> flavors) {
  Host& host = this->host(node.metadata.name);
  const bool is_usable = api::is_ready(node) && !node.spec.unschedulable;
  const bool has_moved = !host.exists || host.is_usable != is_usable || host.labels != node.metadata.labels ||
                         host.taints != node.spec.taints || host.pool != pool;
  if (!has_moved && host.allocatable == node.status.allocatable) return false;
  const bool was_included = is_in_any(host, flavors);
  host.exists = true;
  host.is_usable = is_usable;
  host.labels = node.metadata.labels;
  host.taints = node.spec.taints;
  host.pool = std::move(pool);
  set_allocatable(host, node.status.allocatable);
  const bool matters = was_included || is_in_any(host, flavors);
  if (has_moved && matters) invalidate_layouts();
  return matters;
}

bool Hosts::remove_node(const std::string& name, std::span<Flavor* const> flavors) {
  const auto it = hosts_.find(name);
  if (it == hosts_.end()) return false;
  Host& host = it->second;
  const bool was_included = is_in_any(host, flavors);
  if (was_included) invalidate_layouts();
  host.exists = host.is_usable = false;
  set_allocatable(host, {});
  if (host.pods == 0) hosts_.erase(it);
  return was_included;
}

bool Hosts::apply(const api::Pod& pod, std::span<Flavor* const> flavors) {
  const api::ObjectMeta& metadata = pod.metadata;
  if (pod.spec.node_name.empty() || pod.status.phase == "Succeeded" || pod.status.phase == "Failed" ||
      is_placed_by_engine(pod)) {
    return remove_pod(metadata.namespace_, metadata.name, flavors);
  }
  Requests requests = node_requests(api::pod_requests(pod.spec), names_);
  std::string key = metadata.namespace_ + '/' + metadata.name;
  const auto is_same = [](const Request& a, const Request& b) {
    return a.resource == b.resource && a.amount == b.amount;
  };
  if (const auto it = tenants_.find(key); it != tenants_.end() && it->second.host->name == pod.spec.node_name &&
                                          std::ranges::equal(it->second.requests, requests, is_same)) {
    return false;
  }
  const bool has_freed = remove_pod(metadata.namespace_, metadata.name, flavors);
  Host& host = this->host(pod.spec.node_name);
  const api::OwnerReference* owner = api::controller_of(metadata);
  const Tenant& tenant =
      tenants_[std::move(key)] = {&host, std::move(requests), api::value_of(metadata.labels, api::labels::job),
                                  owner != nullptr && (owner->kind == "DaemonSet" || owner->kind == "Node")};
  if (!tenant.job.empty()) tenants_by_job_.emplace(tenant.job, &tenant);
  count(tenant, 1);
  return has_freed;
}

bool Hosts::remove_pod(const std::string& namespace_, const std::string& name, std::span<Flavor* const> flavors) {
  const auto tenant = tenants_.extract(namespace_ + '/' + name);
  if (tenant.empty()) return false;
  Host& host = *tenant.mapped().host;
  count(tenant.mapped(), -1);
  if (!tenant.mapped().job.empty()) {
    const auto [first, last] = tenants_by_job_.equal_range(tenant.mapped().job);
    tenants_by_job_.erase(std::find_if(first, last, [&](const auto& pair) { return pair.second == &tenant.mapped(); }));
  }
  const bool has_freed = is_in_any(host, flavors);
  if (host.pods == 0 && !host.exists) hosts_.erase(hosts_.find(host.name));
  return has_freed;
}

const Host* Hosts::find_by_hostname(const std::string& hostname) const {
  const auto has_it = [&](const auto& pair) {
    return pair.second.exists && api::value_of(pair.second.labels, api::labels::hostname) == hostname;
  };
  auto it = hosts_.find(hostname);
  if (it == hosts_.end() || !has_it(*it)) it = std::ranges::find_if(hosts_, has_it);
  return it == hosts_.end() ? nullptr : &it->second;
}

std::vector<const Tenant*> Hosts::tenants_of(const std::string& job) const {
  std::vector<const Tenant*> tenants;
  for (auto [it, end] = tenants_by_job_.equal_range(job); it != end; ++it) tenants.push_back(it->second);
  std::ranges::sort(tenants, {}, [](const Tenant* tenant) -> const std::string& { return tenant->host->name; });
  return tenants;
}

Leaf* Hosts::find_leaf(const Host& host) {
  const auto it = leaves_.find('/' + api::value_of(host.labels, api::labels::hostname));
  return it == leaves_.end() ? nullptr : &it->second;
}

void Hosts::invalidate_layouts() {
  if (std::exchange(stale_version_, versions_) == versions_) return;
  std::erase_if(leaves_,
                [](const auto& entry) { return entry.second.placed.of(pods_resource) == 0 && entry.second.pins == 0; });
  for (auto& [key, leaf] : leaves_) leaf.hosts.clear();
}

Leaf& Hosts::leaf(const Flavor& flavor, bool is_hostname, std::vector<std::string> values) {
  std::string key = is_hostname ? "" : flavor.name;
  for (const std::string& value : values) key.append(1, '/').append(value);
  Leaf& leaf = leaves_[key];
  leaf.values = std::move(values);
  return leaf;
}

const Layout& Hosts::layout(Flavor& flavor) {
  Layout& layout = flavor.layout;
  if (layout.version > stale_version_) return layout;
  layout = {.version = ++versions_};
  if (flavor.levels.empty()) return layout;

  using Path = std::vector<std::string_view>;
  std::vector<std::pair<Path, const Host*>> members;
  for (const auto& [name, host] : hosts_) {
    if (!flavor.includes(host)) continue;
    Path& path = members.emplace_back(Path{}, &host).first;
    // A pool's node that lacks a level's label is a domain of its own there.
    for (const std::string& level : flavor.levels) {
      const auto label = host.labels.find(level);
      path.emplace_back(label != host.labels.end() ? label->second : name);
    }
  }
  std::ranges::sort(members, [](const auto& a, const auto& b) {
    return std::tie(a.first, a.second->name) < std::tie(b.first, b.second->name);
  });

  const std::size_t last = flavor.levels.size() - 1;
  const bool is_hostname = flavor.ends_at_hosts();
  layout.first_child.resize(last);
  const auto size_below = [&](std::size_t level) {
    return static_cast<std::uint32_t>(level + 1 == last ? layout.leaves.size() : layout.first_child[level + 1].size());
  };
  // Nodes that share a hostname label are one leaf, under the first path that has it.
  std::unordered_map<std::string_view, Leaf*> by_hostname;
  const Path* previous = nullptr;
  for (const auto& [path, host] : members) {
    if (const auto twin = by_hostname.find(path.back()); twin != by_hostname.end()) {
      twin->second->hosts.push_back(host);
      continue;
    }
    const auto first_new =
        static_cast<std::size_t>(previous == nullptr ? 0 : std::ranges::mismatch(path, *previous).in1 - path.begin());
    previous = &path;
    for (std::size_t level = first_new; level < last; ++level) layout.first_child[level].push_back(size_below(level));
    if (first_new <= last) {
      Leaf& leaf = this->leaf(flavor, is_hostname, {is_hostname ? path.end() - 1 : path.begin(), path.end()});
      leaf.hosts.clear();
      layout.leaves.push_back(&leaf);
      if (is_hostname) by_hostname.emplace(path.back(), &leaf);
    }
    layout.leaves.back()->hosts.push_back(host);
  }
  for (std::size_t level = 0; level < last; ++level) layout.first_child[level].push_back(size_below(level));
  return layout;
}

}  // namespace berth::admission
