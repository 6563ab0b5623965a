#include "common/admission/reseating.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "common/admission/fit/placement.h"
#include "common/admission/model/topology_assignment.h"

namespace berth::admission {
namespace {

using Kind = TopologyWish::Kind;

/// One pod set of the admission, with what the admission checks add to its pods.
struct Part {
  api::PodSetAssignment* given = nullptr;
  PodSetShape shape;
  /// Null if none of its flavors has a topology.
  Flavor* flavor = nullptr;

  [[nodiscard]] std::int32_t count() const { return given->count.value_or(shape.full_count); }
  [[nodiscard]] bool is_grouped_with(const Part& other) const {
    return !shape.topology.group.empty() && shape.topology.group == other.shape.topology.group;
  }
  [[nodiscard]] std::vector<DomainCount> domains() const {
    return given->topology_assignment ? expand(*given->topology_assignment) : std::vector<DomainCount>{};
  }
};

std::vector<Part> parts_of(QuotaObjects& quota_objects, const Shape& shape, api::Admission& admission,
                           std::span<const api::PodSetUpdate> updates) {
  std::vector<Part> parts;
  for (api::PodSetAssignment& given : admission.pod_set_assignments) {
    const auto pod_set = std::ranges::find(shape.pod_sets, given.name, &PodSetShape::name);
    if (pod_set == shape.pod_sets.end()) continue;
    Part& part = parts.emplace_back(&given, *pod_set);
    part.shape.allowed.clear();
    for (const api::PodSetUpdate& update : updates) {
      if (update.name != given.name) continue;
      part.shape.node_selector.insert(update.node_selector.begin(), update.node_selector.end());
      std::ranges::copy(update.tolerations, std::back_inserter(part.shape.tolerations));
    }
    for (const auto& [resource, name] : given.flavors) {
      if (Flavor& flavor = quota_objects.flavor(name);
          flavor.has_topology() || (flavor.is_pool && given.topology_assignment))
        part.flavor = &flavor;
    }
  }
  return parts;
}

/// Finds other nodes for the pods that one pod set had on one node.
class Replacement {
 public:
  Replacement(Hosts& hosts, const Part& part, std::span<const Part> parts, const std::string& hostname)
      : hosts_(hosts), part_(part), flavor_(*part.flavor), hostname_(hostname), wanted_(part.shape) {
    for (const Part& other : parts) {
      if (&other != &part && !part.is_grouped_with(other)) continue;
      for (const DomainCount& domain : other.domains()) {
        if (fellow_ == nullptr && !domain.values.empty()) fellow_ = other_host(domain);
      }
    }
  }

  /// `lost` is the node's place in `domains`. The seats point into this object, and are empty if there is no room.
  Seats find(std::span<const DomainCount> domains, std::size_t lost) {
    const TopologyWish& wish = part_.shape.topology;
    if (wish.kind == Kind::required && fellow_ != nullptr) confine(wanted_, *fellow_, depth_of(wish.level));
    mend_slices(domains, lost);
    // A preference is for the domain of the other pods, then for the ever wider ones around it.
    const api::StringMap required = wanted_.node_selector;
    for (std::size_t depth = wish.kind == Kind::preferred && fellow_ != nullptr ? depth_of(wish.level) : 0;; --depth) {
      wanted_.node_selector = required;
      wanted_.allowed.clear();
      if (depth > 0) confine(wanted_, *fellow_, depth);
      const Gang gang{.flavor = &flavor_, .workers = &wanted_, .count = domains[lost].count, .shunned = hostname_};
      Seats seats;
      if (Placer(hosts_).place({&gang, 1}, Occupancy::as_it_is, seats) == nullptr || depth == 0) return seats;
    }
  }

 private:
  [[nodiscard]] const Host* other_host(const DomainCount& domain) const {
    return domain.values.back() == hostname_ ? nullptr : hosts_.find_by_hostname(domain.values.back());
  }

  /// How many levels there are down to that one; zero if the topology lacks it.
  [[nodiscard]] std::size_t depth_of(const std::string& level) const {
    const auto it = std::ranges::find(flavor_.levels, level);
    return it == flavor_.levels.end() ? 0 : static_cast<std::size_t>(it - flavor_.levels.begin()) + 1;
  }

  /// Keeps the pods in the host's domain at that depth, unless they are kept in a domain of that level already.
  void confine(PodSetShape& shape, const Host& host, std::size_t depth) const {
    for (const std::string& level : std::span(flavor_.levels).first(depth)) {
      shape.node_selector.emplace(level, api::value_of(host.labels, level));
    }
  }

  /// Pods of a slice that has others on the node before or after must stay in that slice's domain. Slices that lay
  /// wholly on the lost node may move as they are.
  void mend_slices(std::span<const DomainCount> domains, std::size_t lost) {
    const auto add = [](std::int64_t sum, const DomainCount& domain) { return sum + domain.count; };
    const std::span<const DomainCount> earlier = domains.first(lost);
    const std::int64_t first_rank = std::accumulate(earlier.begin(), earlier.end(), std::int64_t{0}, add);
    std::erase_if(wanted_.topology.slices, [&](const api::PodsetSliceRequiredTopologyConstraint& slice) {
      const std::size_t depth = depth_of(slice.topology);
      const bool begins_earlier = first_rank % slice.size != 0;
      const bool ends_later = domains[lost].count % slice.size != 0 && lost + 1 < domains.size();
      if (depth == flavor_.levels.size() || (!begins_earlier && !ends_later)) return false;
      const Host* neighbour = other_host(domains[begins_earlier ? lost - 1 : lost + 1]);
      if (neighbour != nullptr) confine(wanted_, *neighbour, depth);
      return neighbour != nullptr;
    });
  }

  Hosts& hosts_;
  const Part& part_;
  Flavor& flavor_;
  const std::string& hostname_;
  PodSetShape wanted_;
  /// A node that keeps pods of the pod set or its group.
  const Host* fellow_ = nullptr;
};

/// New nodes take the lost one's place in the order, so that the other pods keep their ranks.
void substitute(std::vector<DomainCount>& domains, std::size_t lost, const Seats& seats) {
  std::vector<DomainCount> added;
  for (const Seat& seat : seats) {
    const auto known = std::ranges::find(domains, seat.leaf->values, &DomainCount::values);
    if (known != domains.end()) {
      known->count += seat.count;
    } else {
      added.push_back({seat.leaf->values, seat.count});
    }
  }
  const auto place = domains.erase(domains.begin() + static_cast<std::ptrdiff_t>(lost));
  domains.insert(place, added.begin(), added.end());
}

}  // namespace

Result<api::Admission> place_delayed(QuotaObjects& quota_objects, const Shape& shape, api::Admission admission,
                                     std::span<const api::PodSetUpdate> updates) {
  std::vector<Part> parts = parts_of(quota_objects, shape, admission, updates);
  std::erase_if(parts, [](const Part& part) {
    if (part.given->delayed_topology_request != api::DelayedTopologyRequestState::pending) return true;
    part.given->delayed_topology_request = api::DelayedTopologyRequestState::ready;
    return part.flavor == nullptr || part.count() <= 0;
  });

  std::vector<Gang> gangs;
  for (const Part& part : parts) {
    const std::string& group = part.shape.topology.group;
    const auto mate = std::ranges::find_if(gangs, [&](const Gang& gang) {
      return !group.empty() && gang.leader == nullptr && gang.workers->topology.group == group;
    });
    if (mate == gangs.end()) {
      gangs.push_back({.flavor = part.flavor, .workers = &part.shape, .count = part.count()});
      continue;
    }
    mate->leader = &part.shape;
    mate->leader_count = part.count();
    if (mate->leader_count <= mate->count) continue;
    std::swap(mate->leader, mate->workers);
    std::swap(mate->leader_count, mate->count);
  }

  Seats seats;
  if (const Gang* failed = Placer(quota_objects.hosts).place(gangs, Occupancy::as_it_is, seats)) {
    return fail(describe_lack(*failed));
  }
  for (const Part& part : parts) part.given->topology_assignment = describe_seats(seats, part.shape, *part.flavor);
  return admission;
}

Result<api::Admission> replace_host(QuotaObjects& quota_objects, const Shape& shape, api::Admission admission,
                                    std::span<const api::PodSetUpdate> updates, const std::string& hostname) {
  const std::vector<Part> parts = parts_of(quota_objects, shape, admission, updates);
  std::deque<Replacement> searches;
  Seats taken;
  const Part* unplaced = nullptr;
  for (const Part& part : parts) {
    if (!part.given->topology_assignment || !names_hosts(*part.given->topology_assignment)) continue;
    std::vector<DomainCount> domains = part.domains();
    std::erase_if(domains, [](const DomainCount& domain) { return domain.values.empty() || domain.count <= 0; });
    for (DomainCount& domain : domains) domain.values.erase(domain.values.begin(), domain.values.end() - 1);
    const auto lost = static_cast<std::size_t>(std::ranges::find(domains, std::vector{hostname}, &DomainCount::values) -
                                               domains.begin());
    if (lost == domains.size()) continue;
    const Seats seats = part.flavor != nullptr && part.flavor->ends_at_hosts()
                            ? searches.emplace_back(quota_objects.hosts, part, parts, hostname).find(domains, lost)
                            : Seats{};
    if (seats.empty()) {
      unplaced = &part;
      break;
    }
    occupy(seats);
    taken.insert(taken.end(), seats.begin(), seats.end());
    substitute(domains, lost, seats);
    part.given->topology_assignment = compact({part.flavor->levels.back()}, domains);
  }
  vacate(taken);
  if (unplaced == nullptr) return admission;
  return fail(fmt::format("no suitable node has room for the pods that {} had on {}", unplaced->shape.name, hostname));
}

bool fits_nodes(QuotaObjects& quota_objects, const Shape& shape, api::Admission admission) {
  // A cluster without any node is not one that can be judged.
  if (quota_objects.hosts.all().empty()) return true;
  std::vector<Part> parts = parts_of(quota_objects, shape, admission, {});
  std::vector<Gang> gangs;
  for (Part& part : parts) {
    if (part.given->topology_assignment || part.given->flavors.empty() || part.count() <= 0) continue;
    for (const auto& [resource, name] : part.given->flavors) {
      part.flavor = &quota_objects.flavor(name);
      part.shape.node_selector.insert(part.flavor->spec.node_labels.begin(), part.flavor->spec.node_labels.end());
      std::ranges::copy(part.flavor->spec.tolerations, std::back_inserter(part.shape.tolerations));
    }
    // The API server may add these.
    for (const std::string& device : part.shape.devices)
      part.shape.tolerations.push_back({.key = device, .operator_ = "Exists"});
    part.shape.topology = {};
    gangs.push_back({.flavor = part.flavor, .workers = &part.shape, .count = part.count()});
  }
  Seats seats;
  return Placer(quota_objects.hosts).place(gangs, Occupancy::as_it_is, seats) == nullptr;
}

}  // namespace berth::admission
