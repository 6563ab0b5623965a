#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/admission/model/node_fit.h"
#include "common/admission/model/shape.h"
#include "common/admission/model/units.h"
#include "common/api/flavors.h"
#include "common/api/pod.h"

namespace berth::admission {

struct Flavor;

/// Amounts by resource id. Missing ones are zero.
class Amounts {
 public:
  [[nodiscard]] Amount of(ResourceId resource) const { return resource < values_.size() ? values_[resource] : 0; }
  void add(const Requests& requests, std::int64_t times) {
    for (const Request& request : requests) {
      if (request.resource >= values_.size()) values_.resize(request.resource + 1);
      values_[request.resource] += Amount{request.amount} * times;
    }
  }

 private:
  std::vector<Amount> values_;
};

/// A Kubernetes Node. It is remembered while pods name it.
struct Host {
  std::string name;
  bool exists = false;
  /// Ready and schedulable.
  bool is_usable = false;
  api::StringMap labels;
  std::vector<api::Taint> taints;
  api::ResourceList allocatable;
  /// Allocatable, less the pods that the engine did not place.
  Amounts free;
  /// Allocatable, less the pods that belong to the node: those of DaemonSets, and static ones.
  Amounts bare;
  /// Its flavor in the queue of the `NodeFit`.
  std::string pool;
  /// Of `pods`, those that do not belong to the node.
  std::int64_t guests = 0;
  std::int64_t pods = 0;
};

/// A domain of a topology's last level, where pods are placed. One that is a single node is shared by all flavors.
struct Leaf {
  /// As in a topology assignment: the hostname alone, or a value for every level.
  std::vector<std::string> values;
  std::vector<const Host*> hosts;
  Amounts placed;
  /// How many holds point to it.
  std::int32_t pins = 0;
  /// For each seat here, its holder's `ends_by`. In order.
  std::vector<Time> ends;

  /// What is left if no workload is placed.
  [[nodiscard]] Amount capacity(ResourceId resource) const {
    Amount sum = 0;
    for (const Host* host : hosts) sum += host->free.of(resource);
    return sum;
  }
  [[nodiscard]] Amount bare(ResourceId resource) const {
    Amount sum = 0;
    for (const Host* host : hosts) sum += host->bare.of(resource);
    return sum;
  }
};

/// Some pods of one pod set on one leaf.
struct Seat {
  const PodSetShape* pod_set = nullptr;
  Leaf* leaf = nullptr;
  std::int32_t count = 0;
  /// Known only for the seats of the current cycle.
  const Flavor* flavor = nullptr;
};
using Seats = std::vector<Seat>;

inline void occupy(std::span<const Seat> seats) {
  for (const Seat& seat : seats) seat.leaf->placed.add(seat.pod_set->on_node, seat.count);
}

inline void vacate(std::span<const Seat> seats) {
  for (const Seat& seat : seats) seat.leaf->placed.add(seat.pod_set->on_node, -seat.count);
}

/// Keeps their leaves from being forgotten, or with -1 lets them be.
inline void pin(std::span<const Seat> seats, int times) {
  for (const Seat& seat : seats) seat.leaf->pins += times;
}

/// Whether all could be occupied at once.
[[nodiscard]] bool are_free(std::span<const Seat> seats);
/// Kueue's weaker test: each seat alone, and without the limit on a node's pods.
[[nodiscard]] bool is_each_free(std::span<const Seat> seats);

/// A flavor's nodes as a tree, stored level by level. Each level is in the order of its label values, so a domain's
/// children lie together.
struct Layout {
  /// `first_child[level][i]` to `first_child[level][i + 1]` are the children of domain `i`. None for the last level.
  std::vector<std::vector<std::uint32_t>> first_child;
  std::vector<Leaf*> leaves;
  /// Never the same for two layouts.
  std::uint64_t version = 0;

  /// The domain of that level which the leaf is in.
  [[nodiscard]] std::uint32_t ancestor(std::uint32_t leaf, std::size_t level) const;
};

/// Nodes that may be added to a flavor.
struct Spares {
  Host shape;
  std::int32_t nodes = 0;
};

/// A ResourceFlavor. It is remembered once anything has named it.
struct Flavor {
  std::string name;
  FlavorId id = 0;
  bool exists = false;
  api::ResourceFlavorSpec spec;
  /// Its Topology's, or those of the `NodeFit`. Empty if it has neither, or its Topology is missing.
  std::vector<std::string> levels;
  Layout layout;
  /// It is a flavor of the queue of the `NodeFit`, and has no Topology.
  bool is_pool = false;
  std::vector<Spares> spares;

  [[nodiscard]] bool has_topology() const { return !spec.topology_name.empty(); }
  [[nodiscard]] bool ends_at_hosts() const;
  /// Past the last if it has no such level.
  [[nodiscard]] std::size_t level_of(const std::string& label) const;
  /// Whether pods of this flavor can be placed on that host, room and taints aside.
  [[nodiscard]] bool includes(const Host& host) const;
};

/// A pod on a node that the engine did not place there.
struct Tenant {
  Host* host = nullptr;
  Requests requests;
  /// As `SchedulingHints::job`.
  std::string job;
  bool belongs_to_node = false;
};

/// The cluster's nodes and what is used of them, kept up by events.
class Hosts {
 public:
  explicit Hosts(Names& names) : names_(names) {}

  /// These say whether the event may have made room on the nodes of one of `flavors`.
  bool apply(const api::Node& node, std::string pool, std::span<Flavor* const> flavors);
  bool remove_node(const std::string& name, std::span<Flavor* const> flavors);
  bool apply(const api::Pod& pod, std::span<Flavor* const> flavors);
  bool remove_pod(const std::string& namespace_, const std::string& name, std::span<Flavor* const> flavors);

  /// A node with that hostname label, usable or not, or null.
  [[nodiscard]] const Host* find_by_hostname(const std::string& hostname) const;

  [[nodiscard]] const std::map<std::string, Host>& all() const { return hosts_; }
  [[nodiscard]] std::vector<const Tenant*> tenants_of(const std::string& job) const;
  /// Null unless a layout or a workload has it.
  [[nodiscard]] Leaf* find_leaf(const Host& host);
  /// A node that is no part of the cluster.
  [[nodiscard]] Host imagine(const api::Node& node);
  /// After a flavor's labels or levels have changed.
  void invalidate_layouts();
  /// Built when first needed after a change.
  const Layout& layout(Flavor& flavor);
  /// An unoccupied leaf lasts until the layouts are next invalidated.
  Leaf& leaf(const Flavor& flavor, bool is_hostname, std::vector<std::string> values);

 private:
  Host& host(const std::string& name);
  void set_allocatable(Host& host, const api::ResourceList& allocatable);

  Names& names_;
  std::map<std::string, Host> hosts_;
  std::unordered_map<std::string, Tenant> tenants_;
  std::unordered_multimap<std::string_view, const Tenant*> tenants_by_job_;
  std::unordered_map<std::string, Leaf> leaves_;
  std::uint64_t versions_ = 0;
  /// Layouts up to this version are out of date.
  std::uint64_t stale_version_ = 0;
};

}  // namespace berth::admission
