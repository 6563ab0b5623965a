#include "common/admission/node_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "common/admission/fit/choices.h"
#include "common/admission/fit/planner.h"

namespace berth::admission {
namespace {

constexpr std::size_t most_clauses = 4;

/// The nodes of one flavor, as one pod set sees them.
class PoolView {
 public:
  PoolView(const Gang& gang, Placer& placer, const Names& names)
      : gang_(gang), pod_set_(*gang.workers), placer_(placer), names_(names) {
    const std::vector<bool>& allowed = placer.allowed_leaves(gang);
    for (std::size_t index = 0; index < allowed.size(); ++index) {
      if (allowed[index]) leaves_.push_back(gang.flavor->layout.leaves[index]);
    }
  }

  [[nodiscard]] bool fits(Occupancy occupancy) const {
    Seats seats;
    return placer_.place({&gang_, 1}, occupancy, seats) == nullptr || placer_.fits_if_grown({&gang_, 1}, occupancy);
  }

  /// Whether any of its nodes has that resource at all. The others are not worth a word.
  [[nodiscard]] bool offers(ResourceId resource) const {
    const auto has_it = [&](const Leaf* leaf) { return leaf->bare(resource) > 0; };
    return std::ranges::none_of(pod_set_.on_node,
                                [&](const Request& request) { return request.resource == resource; }) ||
           std::ranges::any_of(gang_.flavor->layout.leaves, has_it) ||
           std::ranges::any_of(gang_.flavor->spares,
                               [&](const Spares& spares) { return spares.shape.bare.of(resource) > 0; });
  }

  [[nodiscard]] std::string why_never() const {
    const std::string& flavor = gang_.flavor->name;
    if (leaves_.empty()) return why_no_node();
    for (const auto& [resource, amount] : pod_set_.on_node | std::views::reverse) {
      Amount largest = 0;
      for (const Leaf* leaf : leaves_) largest = std::max(largest, leaf->bare(resource));
      if (largest < amount)
        return fmt::format("a pod needs {} {}, but no {} node has more than {} to give", text_of(resource, amount),
                           names_.resources.name(resource), flavor, text_of(resource, largest));
    }
    const std::int64_t pods = room(Occupancy::bare);
    return pods >= gang_.count ? describe_lack(gang_) + ", even when they are empty"
                               : fmt::format("the {} nodes can hold only {} of its {} pods", flavor, pods, gang_.count);
  }

  [[nodiscard]] std::string why_not_now() const {
    const std::string& flavor = gang_.flavor->name;
    const std::int64_t pods = room(Occupancy::as_it_is);
    if (pods >= gang_.count) return describe_lack(gang_);
    for (const auto& [resource, amount] : pod_set_.on_node | std::views::reverse) {
      Amount all = 0;
      Amount free = 0;
      std::int64_t fitting = 0;
      for (const Leaf* leaf : leaves_) {
        const Amount left = std::max<Amount>(0, leaf->capacity(resource) - leaf->placed.of(resource));
        all += leaf->bare(resource);
        free += left;
        fitting += saturated(left) / amount;
      }
      if (fitting >= gang_.count) continue;
      const std::string& name = names_.resources.name(resource);
      if (free < Amount{amount} * gang_.count)
        return fmt::format("needs {} {}; {} of {} {} free", text_of(resource, Amount{amount} * gang_.count), name,
                           text_of(resource, free), text_of(resource, all), flavor);
      const std::string has = fmt::format("{} {} are free on {} nodes, but", text_of(resource, free),
                                          api::is_accelerator(name) && name.ends_with("/gpu") ? "GPUs" : name, flavor);
      return fitting == 0 ? fmt::format("{} no node has {}", has, text_of(resource, amount))
                          : fmt::format("{} they have room for only {} of its {} pods of {}", has, fitting, gang_.count,
                                        text_of(resource, amount));
    }
    return fmt::format("the {} nodes have room for {} of its {} pods", flavor, pods, gang_.count);
  }

  /// Empty unless a taint keeps it off a node that it selects.
  [[nodiscard]] std::string why_repelled() const {
    const Flavor& flavor = *gang_.flavor;
    for (const Leaf* leaf : flavor.layout.leaves) {
      const Host& host = *leaf->hosts.front();
      if (!api::has_labels(host.labels, pod_set_.node_selector) ||
          (pod_set_.affinity && !api::matches(*pod_set_.affinity, host.labels, host.name)))
        continue;
      for (const api::Taint& taint : host.taints) {
        if (repels(taint, pod_set_, flavor, true))
          return fmt::format("it does not tolerate the taint {} of the {} nodes", taint.key, flavor.name);
      }
    }
    return "";
  }

 private:
  [[nodiscard]] std::string text_of(ResourceId resource, Amount amount) const {
    return api::quantity_of(names_.resources.name(resource), saturated(amount)).str();
  }

  [[nodiscard]] std::int64_t room(Occupancy occupancy) const {
    std::int64_t pods = 0;
    for (const Leaf* leaf : leaves_) pods += room_on(*leaf, pod_set_, occupancy);
    return pods;
  }

  [[nodiscard]] std::string why_no_node() const {
    const Flavor& flavor = *gang_.flavor;
    if (flavor.layout.leaves.empty())
      return fmt::format("no {} node is ready, and none that could be added would do", flavor.name);
    if (std::string taint = why_repelled(); !taint.empty()) return taint;
    return fmt::format("no {} node matches its selector, affinity and volumes", flavor.name);
  }

  const Gang& gang_;
  const PodSetShape& pod_set_;
  Placer& placer_;
  const Names& names_;
  std::vector<const Leaf*> leaves_;
};

std::string joined(std::span<const std::string> clauses) {
  return fmt::format("{}", fmt::join(clauses.first(std::min(clauses.size(), most_clauses)), "; "));
}

NodeLack lack_of(const Workload& workload, const Search& search, Gang gang, Assigner& assigner, const Names& names) {
  std::vector<std::string> never;
  std::vector<std::string> not_now;
  bool has_excluded = false;
  for (std::size_t index = 0; index < search.objections.size(); ++index) {
    const Objection objection = search.objections[index];
    if (objection != Objection::none && objection != Objection::excluded) continue;
    gang.flavor = search.group->flavors[index];
    const PoolView pool(gang, assigner.placer(), names);
    if (!pool.offers(workload.shape->main_resource)) continue;
    if (!pool.fits(Occupancy::bare)) {
      never.push_back(pool.why_never());
    } else if (objection == Objection::excluded) {
      has_excluded = true;
    } else if (!pool.fits(Occupancy::as_it_is)) {
      not_now.push_back(pool.why_not_now());
    } else if (const KeptRoom kept = assigner.kept_room(workload); !pool.fits(Occupancy::as_it_is)) {
      not_now.push_back(fmt::format("the free {} nodes are held for {}", gang.flavor->name, kept.keeper()));
    } else {
      return {};
    }
  }
  if (!not_now.empty()) return {.text = joined(not_now)};
  if (has_excluded)
    return {.text = "only the nodes of a flavor that is ruled out for now could hold it", .needs_excluded = true};
  // A flavor whose nodes all have a taint was passed over above, and may have the very node that the job asks for.
  for (std::size_t index = 0; !never.empty() && index < search.objections.size(); ++index) {
    if (search.objections[index] != Objection::taint) continue;
    gang.flavor = search.group->flavors[index];
    const PoolView pool(gang, assigner.placer(), names);
    if (std::string taint = pool.why_repelled(); !taint.empty() && pool.offers(workload.shape->main_resource))
      never.insert(never.begin(), std::move(taint));
  }
  return {.text = joined(never), .is_for_good = !never.empty()};
}

}  // namespace

NodeRoom node_room(Flavor& flavor, ResourceId resource, Hosts& hosts) {
  NodeRoom room;
  Amount free = 0;
  for (const Leaf* leaf : hosts.layout(flavor).leaves) {
    const std::int64_t bare = saturated(leaf->bare(resource));
    const std::int64_t left = saturated(leaf->capacity(resource) - leaf->placed.of(resource));
    room.nodes += bare > 0 ? 1 : 0;
    room.whole_nodes += bare > 0 && left == bare ? 1 : 0;
    free += left;
    room.largest_free = std::max(room.largest_free, left);
    room.largest = std::max(room.largest, bare);
  }
  room.free = saturated(free);
  for (const Spares& spares : flavor.spares)
    room.largest = std::max(room.largest, saturated(spares.shape.bare.of(resource)));
  return room;
}

std::vector<NodeUse> node_uses(std::span<const Workload* const> holders, Assigner& assigner, Names& names) {
  Hosts& hosts = assigner.placer().hosts();
  std::vector<NodeUse> uses;
  std::map<const Host*, std::size_t> by_host;
  std::map<const Leaf*, std::size_t> by_leaf;
  for (const auto& [name, host] : hosts.all()) {
    if (!host.exists) continue;
    const Leaf* leaf = hosts.find_leaf(host);
    by_host[&host] = by_leaf[leaf] = uses.size();
    NodeUse& use = uses.emplace_back(NodeUse{name, host.pool, host.is_usable, host.allocatable});
    use.other_pods = host.guests;
    for (const auto& [resource, quantity] : host.allocatable) {
      const ResourceId id = names.resources.id(resource);
      use.free[resource] =
          api::quantity_of(resource, saturated(host.free.of(id) - (leaf != nullptr ? leaf->placed.of(id) : 0)));
    }
  }
  const auto add = [&](const auto& places, const auto* place, WorkloadId id, std::int64_t pods) {
    const auto it = places.find(place);
    if (it == places.end()) return;
    auto& workloads = uses[it->second].workloads;
    if (workloads.empty() || workloads.back().first != id) workloads.emplace_back(id, 0);
    workloads.back().second += pods;
  };
  for (const Workload* holder : holders) {
    for (const Seat& seat : holder->holding->seats) add(by_leaf, seat.leaf, holder->id, seat.count);
    for (const Tenant* tenant : hosts.tenants_of(*holder->hints.job)) {
      add(by_host, tenant->host, holder->id, 1);
      if (by_host.contains(tenant->host)) --uses[by_host.at(tenant->host)].other_pods;
    }
  }
  for (const Workload* waiting : assigner.calendar().with_holds) {
    for (const Seat& seat : waiting->hold->seats) {
      if (waiting->holding != nullptr || !by_leaf.contains(seat.leaf)) continue;
      std::vector<WorkloadId>& held_for = uses[by_leaf.at(seat.leaf)].held_for;
      if (std::ranges::count(held_for, waiting->id) == 0) held_for.push_back(waiting->id);
    }
  }
  return uses;
}

NodeLack node_lack(const Workload& workload, const Plan& plan, Assigner& assigner, const Names& names) {
  const std::vector<std::int32_t> counts = fewest_counts(*plan.shape);
  NodeLack worst;
  for (const Unit& unit : plan.units) {
    const std::size_t largest =
        *std::ranges::max_element(unit.pod_sets, {}, [&](std::size_t index) { return counts[index]; });
    if (!unit.is_placed || unit.first_search == unit.end_search || counts[largest] == 0) continue;
    NodeLack lack = lack_of(workload, plan.searches[unit.first_search],
                            {.workers = &plan.shape->pod_sets[largest], .count = counts[largest]}, assigner, names);
    if (!lack.text.empty() && plan.units.size() > 1)
      lack.text = fmt::format("for {}, {}", plan.shape->pod_sets[largest].name, lack.text);
    if (worst.text.empty() ||
        std::pair(lack.is_for_good, lack.needs_excluded) > std::pair(worst.is_for_good, worst.needs_excluded))
      worst = std::move(lack);
  }
  return worst;
}

}  // namespace berth::admission
