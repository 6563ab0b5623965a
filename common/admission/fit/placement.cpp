#include "common/admission/fit/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>
#include <tuple>

#include "common/admission/fit/balance.h"
#include "common/admission/model/topology_assignment.h"

namespace berth::admission {
namespace {

using Room = Placer::Room;
using Kind = TopologyWish::Kind;
using Domains = std::vector<std::uint32_t>;

constexpr std::int64_t most_pods_per_leaf = std::numeric_limits<std::int32_t>::max();

const std::vector<bool>& leaves_open_to(const PodSetShape& pod_set, const Flavor& flavor) {
  if (pod_set.allowed.size() <= flavor.id) pod_set.allowed.resize(flavor.id + 1);
  PodSetShape::AllowedLeaves& allowed = pod_set.allowed[flavor.id];
  if (std::exchange(allowed.layout_version, flavor.layout.version) != flavor.layout.version) {
    const bool is_judged = flavor.ends_at_hosts();
    allowed.leaves.clear();
    for (const Leaf* leaf : flavor.layout.leaves)
      allowed.leaves.push_back(!is_judged || may_run_on(*leaf->hosts.front(), pod_set, flavor));
  }
  return allowed.leaves;
}

Amount left_on(const Leaf& leaf, ResourceId resource, Occupancy occupancy) {
  if (occupancy == Occupancy::bare) return leaf.bare(resource);
  return leaf.capacity(resource) - (occupancy == Occupancy::empty ? 0 : leaf.placed.of(resource));
}

/// How many such pods fit in what is `left` of each resource. A pod's slot comes first, and is seldom what lacks.
std::int64_t pods_within(const PodSetShape& pod_set, const auto& left) {
  std::int64_t pods = most_pods_per_leaf;
  for (const auto& [resource, amount] : pod_set.on_node | std::views::reverse) {
    const Amount has = left(resource);
    if (has < amount) return 0;
    if (has < Amount{amount} * pods) pods = saturated(has) / amount;
  }
  return pods;
}

/// For a leaf of several nodes. What was placed there is not known by node, so this is an upper bound.
std::int64_t pods_on_single_nodes(const Leaf& leaf, const PodSetShape& pod_set, const Flavor& flavor,
                                  Occupancy occupancy) {
  if (!pod_set.topology.judges_each_node || flavor.ends_at_hosts()) return most_pods_per_leaf;
  std::int64_t pods = 0;
  for (const Host* host : leaf.hosts) {
    const Amounts& left = occupancy == Occupancy::bare ? host->bare : host->free;
    if (may_run_on(*host, pod_set, flavor))
      pods += pods_within(pod_set, [&](ResourceId resource) { return left.of(resource); });
  }
  return pods;
}

/// What one domain is given.
struct Portion {
  std::uint32_t domain = 0;
  std::int64_t pods = 0;
  bool has_extra = false;
};
using Portions = std::vector<Portion>;

/// One gang's way down the tree: measure every domain, choose a level, then divide the pods level by level.
class Descent {
 public:
  Descent(const Gang& gang, const Layout& layout, std::vector<std::vector<Room>>& rooms)
      : gang_(gang), layout_(layout), wish_(gang.workers->topology), rooms_(rooms) {}

  bool run(Occupancy occupancy, Seats& seats) {
    if (!read_levels()) return false;
    measure_leaves(occupancy, seats);
    for (std::size_t level = last_ + 1; level-- > 0;) {
      if (level < last_) sum_children(level);
      if (level == slice_level_) count_slices();
    }

    std::size_t level = first_level_;
    Portions portions = wish_.is_balanced && remainder_ == 0 ? balance_top(level) : Portions{};
    const bool is_balanced = !portions.empty();
    if (!is_balanced) portions = choose_top(level);
    for (; !portions.empty() && level < slice_level_ && !is_balanced; ++level) {
      Domains pool;
      for (const Portion& portion : portions) append_children(level, portion.domain, pool);
      sort(pool, level + 1);
      portions = divide_slices(pool, level + 1);
    }
    for (Portion& portion : portions) {
      if (portion.has_extra) portion.pods += remainder_;
      portion.has_extra &= gang_.leader != nullptr;
    }
    for (; !portions.empty() && level < last_; ++level) portions = divide_each(portions, level);

    std::ranges::sort(portions, {}, &Portion::domain);
    if (remainder_ > 0) put_short_slice_last(portions);
    for (const Portion& portion : portions) {
      Leaf* leaf = layout_.leaves[portion.domain];
      if (portion.has_extra) seats.push_back({gang_.leader, leaf, gang_.leader_count, gang_.flavor});
      if (portion.pods > 0)
        seats.push_back({gang_.workers, leaf, static_cast<std::int32_t>(portion.pods), gang_.flavor});
    }
    return !portions.empty();
  }

 private:
  bool read_levels() {
    const Flavor& flavor = *gang_.flavor;
    if (layout_.leaves.empty() || !has_levels(flavor, wish_)) return false;
    last_ = slice_level_ = flavor.levels.size() - 1;
    unit_at_.assign(last_ + 2, 1);
    if (!wish_.slices.empty()) {
      slice_level_ = flavor.level_of(wish_.slices.front().topology);
      slice_size_ = wish_.slices.front().size;
    }
    for (std::size_t layer = 1; layer < wish_.slices.size(); ++layer) {
      const auto& [outer, inner] = std::tie(wish_.slices[layer - 1], wish_.slices[layer]);
      const std::size_t from = flavor.level_of(outer.topology);
      const std::size_t to = flavor.level_of(inner.topology);
      if (to <= from || outer.size % inner.size != 0) return false;
      for (std::size_t level = from + 1; level <= to; ++level) unit_at_[level] = inner.size;
    }
    is_unconstrained_ = wish_.kind == Kind::none || wish_.kind == Kind::unconstrained;
    is_free_in_pool_ = flavor.is_pool && wish_.kind == Kind::none;
    packs_ = is_free_in_pool_ || (is_unconstrained_ && wish_.fills_gaps_first);
    first_level_ = !is_unconstrained_ ? flavor.level_of(wish_.level) : wish_.slices.empty() ? last_ : 0;
    slices_ = gang_.count / slice_size_;
    remainder_ = gang_.count % slice_size_;
    has_extra_ = gang_.leader != nullptr || remainder_ > 0;
    rooms_.resize(last_ + 1);
    return first_level_ <= slice_level_;
  }

  void measure_leaves(Occupancy occupancy, std::span<const Seat> earlier) {
    // The workload's earlier gangs take room in an empty cluster too.
    std::unordered_map<const Leaf*, Amounts> own;
    for (const Seat& seat : earlier) own[seat.leaf].add(seat.pod_set->on_node, seat.count);
    Amounts leader;
    if (gang_.leader != nullptr) leader.add(gang_.leader->on_node, gang_.leader_count);
    const std::vector<bool>& allowed = leaves_open_to(*gang_.workers, *gang_.flavor);
    const bool judges_leader = gang_.leader != nullptr && gang_.leader->topology.leads_by_own_rules;
    const std::vector<bool>& allowed_to_leader = judges_leader ? leaves_open_to(*gang_.leader, *gang_.flavor) : allowed;

    std::vector<Room>& rooms = rooms_[last_];
    rooms.assign(layout_.leaves.size(), {});
    for (std::size_t index = 0; index < rooms.size(); ++index) {
      const Leaf& leaf = *layout_.leaves[index];
      const auto taken = own.empty() ? own.end() : own.find(&leaf);
      const auto left = [&](ResourceId resource) {
        return left_on(leaf, resource, occupancy) - (taken == own.end() ? 0 : taken->second.of(resource));
      };
      const auto workers_beside = [&](const Amounts& other) -> std::int64_t {
        if (!allowed[index]) return 0;
        const std::int64_t pods =
            pods_within(*gang_.workers, [&](ResourceId resource) { return left(resource) - other.of(resource); });
        if (!wish_.judges_each_node) return pods;
        return std::min(pods, pods_on_single_nodes(leaf, *gang_.workers, *gang_.flavor, occupancy));
      };
      Room& room = rooms[index];
      if (!gang_.shunned.empty() && leaf.values.back() == gang_.shunned) continue;
      if (!gang_.within.empty() && std::ranges::find(gang_.within, &leaf, &Seat::leaf) == gang_.within.end()) continue;
      room.pods = room.pods_beside = workers_beside({});
      room.takes_extra = gang_.leader == nullptr;
      if (gang_.leader == nullptr || !allowed_to_leader[index] ||
          (judges_leader && pods_on_single_nodes(leaf, *gang_.leader, *gang_.flavor, occupancy) == 0))
        continue;
      room.takes_extra = std::ranges::all_of(gang_.leader->on_node, [&](const Request& request) {
        return leader.of(request.resource) <= left(request.resource);
      });
      if (room.takes_extra) room.pods_beside = workers_beside(leader);
    }
  }

  void sum_children(std::size_t level) {
    const std::vector<std::uint32_t>& first = layout_.first_child[level];
    const std::int64_t unit = unit_at_[level + 1];
    const auto whole = [unit](std::int64_t pods) { return unit == 1 ? pods : pods - pods % unit; };
    rooms_[level].assign(first.size() - 1, {});
    for (std::size_t index = 0; index + 1 < first.size(); ++index) {
      Room& room = rooms_[level][index];
      // The extra goes where it costs least.
      std::int64_t pods_lost = std::numeric_limits<std::int64_t>::max();
      std::int64_t slices_lost = pods_lost;
      for (const Room& child : std::span(rooms_[level + 1]).subspan(first[index], first[index + 1] - first[index])) {
        room.pods += whole(child.pods);
        room.slices += child.slices;
        if (!child.takes_extra) continue;
        room.takes_extra = true;
        pods_lost = std::min(pods_lost, whole(child.pods) - whole(child.pods_beside));
        slices_lost = std::min(slices_lost, child.slices - child.slices_beside);
      }
      room.pods_beside = room.takes_extra ? room.pods - pods_lost : 0;
      room.slices_beside = room.takes_extra ? room.slices - slices_lost : 0;
    }
  }

  void count_slices() {
    for (Room& room : rooms_[slice_level_]) {
      room.takes_extra &= room.pods_beside >= remainder_;
      if (room.takes_extra) room.pods_beside -= remainder_;
      room.slices = slice_size_ == 1 ? room.pods : room.pods / slice_size_;
      room.slices_beside = slice_size_ == 1 ? room.pods_beside : room.pods_beside / slice_size_;
    }
  }

  /// For how much longer the gang would keep that domain from coming free. An empty one counts as the longest.
  [[nodiscard]] Duration extension_of(std::size_t level, std::ptrdiff_t domain) const {
    if (!is_free_in_pool_ || level != last_ || gang_.ends_by == never) return {};
    const std::vector<Time>& ends = layout_.leaves[static_cast<std::size_t>(domain)]->ends;
    return ends.empty() ? Duration::max() : gang_.ends_by - std::min(gang_.ends_by, ends.back());
  }

  [[nodiscard]] Vacancy slices_in(std::size_t level, std::uint32_t domain) const {
    const Room& room = rooms_[level][domain];
    return {domain, room.slices, room.takes_extra ? room.slices_beside : -1};
  }

  /// Spreads the slices evenly, over the level below the preferred one if they need not stay whole at that.
  Portions balance_top(std::size_t& level) const {
    const std::size_t below = std::min(level + 1, slice_level_);
    const std::vector<std::uint32_t> all = {0, static_cast<std::uint32_t>(rooms_[level].size())};
    const std::vector<std::uint32_t>& first = level > 0 ? layout_.first_child[level - 1] : all;
    std::vector<Siblings> choices(first.size() - 1);
    for (std::size_t parent = 0; parent < choices.size(); ++parent) {
      for (std::uint32_t domain = first[parent]; domain < first[parent + 1]; ++domain) {
        Domains parts;
        below > level ? append_children(level, domain, parts) : parts.push_back(domain);
        Branch& branch = choices[parent].emplace_back();
        for (const std::uint32_t part : parts) branch.push_back(slices_in(below, part));
      }
    }
    Portions portions;
    for (const Allotment& one : balance(choices, slices_, has_extra_))
      portions.push_back({one.domain, one.units * slice_size_, one.has_extra});
    if (!portions.empty()) level = below;
    return portions;
  }

  /// Takes the tightest domain that holds everything, at the first level that has one, or else spreads.
  Portions choose_top(std::size_t& level) {
    for (;; --level) {
      const std::vector<Room>& rooms = rooms_[level];
      const Room* tightest = nullptr;
      std::tuple<Duration, std::int64_t, std::int64_t> least;
      for (const Room& room : rooms) {
        if (!room.takes_extra || room.slices_beside < slices_) continue;
        const std::tuple order(extension_of(level, &room - rooms.data()), room.slices_beside, room.pods_beside);
        if (tightest == nullptr || order < least) std::tie(tightest, least) = std::pair(&room, order);
      }
      // Several pods go to the gaps between others, rather than begin a node that they would not fill.
      const bool leaves_a_gap =
          is_free_in_pool_ && level == last_ && slices_ > 1 && tightest != nullptr && tightest->slices > slices_;
      if (tightest != nullptr && !leaves_a_gap) {
        return {{static_cast<std::uint32_t>(tightest - rooms.data()), slices_ * slice_size_, has_extra_}};
      }
      if (wish_.kind == Kind::required) return {};
      if ((is_unconstrained_ && !is_free_in_pool_) || level == 0) break;
    }

    const std::vector<Room>& rooms = rooms_[level];
    Domains all;
    for (std::uint32_t domain = 0; domain < rooms.size(); ++domain) {
      if (has_extra_ || !is_free_in_pool_ || rooms[domain].slices > 0) all.push_back(domain);
    }
    sort(all, level);
    if (has_extra_) {
      // Here the extra's domain is chosen by the room that is left beside it.
      std::int64_t spare = -slices_;
      for (const Room& room : rooms) spare += room.slices;
      const auto host = std::ranges::min_element(all, {}, [&](std::uint32_t domain) {
        const Room& room = rooms[domain];
        return std::tuple(!room.takes_extra || room.slices - room.slices_beside > spare,
                          packs_ ? room.slices_beside : -room.slices_beside, room.pods_beside, domain);
      });
      std::rotate(all.begin(), host, host + 1);
    }
    return divide_slices(all, level);
  }

  /// Pods take the leaves in the order of their ranks, and the short slice has the highest ranks.
  void put_short_slice_last(std::span<Portion> portions) const {
    for (const auto& slice : wish_.slices) {
      const std::size_t level = gang_.flavor->level_of(slice.topology);
      for (auto first = portions.begin(); first != portions.end();) {
        const std::uint32_t domain = layout_.ancestor(first->domain, level);
        std::int64_t pods = 0;
        auto end = first;
        for (; end != portions.end() && layout_.ancestor(end->domain, level) == domain; ++end) pods += end->pods;
        if (pods % slice.size != 0) {
          portions = {std::rotate(first, end, portions.end()), portions.end()};
          break;
        }
        first = end;
      }
    }
  }

  void append_children(std::size_t level, std::uint32_t domain, Domains& children) const {
    const std::vector<std::uint32_t>& first = layout_.first_child[level];
    for (std::uint32_t child = first[domain]; child < first[domain + 1]; ++child) children.push_back(child);
  }

  /// Most slices first, or fewest when packing; then fewest pods.
  void sort(Domains& domains, std::size_t level) const {
    const std::vector<Room>& rooms = rooms_[level];
    std::ranges::sort(domains, {}, [&](std::uint32_t domain) {
      return std::tuple(packs_ ? rooms[domain].slices : -rooms[domain].slices, rooms[domain].pods, domain);
    });
  }

  Portions divide_slices(const Domains& domains, std::size_t level) const {
    std::vector<Vacancy> offers;
    offers.reserve(domains.size());
    for (const std::uint32_t domain : domains) offers.push_back(slices_in(level, domain));
    Portions portions;
    return divide(offers, slices_ * slice_size_, slice_size_, has_extra_, portions) ? portions : Portions{};
  }

  /// Below the slice level, and once they are balanced, pods must stay in the domain that they were given.
  Portions divide_each(const Portions& portions, std::size_t level) const {
    const bool are_slices = level < slice_level_;
    const std::int64_t unit = are_slices ? slice_size_ : unit_at_[level + 1];
    Portions below;
    for (const Portion& portion : portions) {
      Domains children;
      append_children(level, portion.domain, children);
      sort(children, level + 1);
      std::vector<Vacancy> offers;
      for (const std::uint32_t child : children) {
        const Room& room = rooms_[level + 1][child];
        offers.push_back(are_slices
                             ? slices_in(level + 1, child)
                             : Vacancy{child, room.pods / unit, room.takes_extra ? room.pods_beside / unit : -1});
      }
      if (!divide(offers, portion.pods, unit, portion.has_extra, below)) return {};
    }
    return below;
  }

  /// Fills the offers in order. Unless packing, the last pods go to the tightest one that holds them.
  bool divide(std::span<Vacancy> offers, std::int64_t pods, std::int64_t unit, bool has_extra,
              Portions& portions) const {
    std::int64_t units = (pods + unit - 1) / unit;
    if (has_extra) {
      std::int64_t spare = -units;
      for (const Vacancy& offer : offers) spare += offer.units;
      const auto host = std::ranges::find_if(offers, [&](const Vacancy& offer) {
        return offer.units_beside >= 0 && offer.units - offer.units_beside <= spare;
      });
      if (host == offers.end()) return false;
      std::rotate(offers.begin(), host, host + 1);
    }
    for (; !offers.empty() && (units > 0 || has_extra); offers = offers.subspan(1)) {
      const auto room = has_extra ? &Vacancy::units_beside : &Vacancy::units;
      const Vacancy* chosen = &offers.front();
      if (!packs_ && chosen->*room >= units) {
        for (const Vacancy& offer : offers) {
          if (offer.*room >= units && offer.*room < chosen->*room) chosen = &offer;
        }
      }
      const std::int64_t taken = std::min(units, chosen->*room);
      portions.push_back({chosen->domain, std::min(pods, taken * unit), std::exchange(has_extra, false)});
      pods -= portions.back().pods;
      units -= taken;
    }
    return units == 0;
  }

  const Gang& gang_;
  const Layout& layout_;
  const TopologyWish& wish_;
  std::vector<std::vector<Room>>& rooms_;
  std::size_t first_level_ = 0;
  std::size_t slice_level_ = 0;
  std::size_t last_ = 0;
  std::int64_t slice_size_ = 1;
  /// For each level below the slice level, the size of the inner slices that its domains must hold whole.
  std::vector<std::int64_t> unit_at_;
  std::int64_t slices_ = 0;
  std::int64_t remainder_ = 0;
  bool has_extra_ = false;
  bool is_unconstrained_ = false;
  /// Small gaps are filled first, to keep the large ones.
  bool packs_ = false;
  /// It asks for no topology, and is packed into the smallest domain of a pool that holds it.
  bool is_free_in_pool_ = false;
};

}  // namespace

const Gang* Placer::place(std::span<const Gang> gangs, Occupancy occupancy, Seats& seats) {
  seats.clear();
  for (const Gang& gang : gangs) {
    if (Descent(gang, hosts_.layout(*gang.flavor), rooms_).run(occupancy, seats)) continue;
    seats.clear();
    return &gang;
  }
  return nullptr;
}

bool Placer::fits_if_grown(std::span<const Gang> gangs, Occupancy occupancy) {
  std::map<const Spares*, std::int64_t> used;
  std::vector<Gang> rest;
  for (Gang gang : gangs) {
    // Pods that wait for an autoscaler are not steered, which a topology would need.
    for (const Spares& spares : gang.flavor->spares) {
      if (gang.workers->topology.kind != Kind::none || !may_run_on(spares.shape, *gang.workers, *gang.flavor)) continue;
      const std::int64_t each =
          pods_within(*gang.workers, [&](ResourceId resource) { return spares.shape.bare.of(resource); });
      const std::int64_t nodes = each == 0 ? 0 : std::min(spares.nodes - used[&spares], (gang.count + each - 1) / each);
      used[&spares] += nodes;
      gang.count -= static_cast<std::int32_t>(std::min<std::int64_t>(gang.count, nodes * each));
    }
    if (gang.count > 0) rest.push_back(gang);
  }
  Seats seats;
  return std::ranges::any_of(used, [](const auto& pair) { return pair.second > 0; }) &&
         place(rest, occupancy, seats) == nullptr;
}

const std::vector<bool>& Placer::allowed_leaves(const Gang& gang) {
  hosts_.layout(*gang.flavor);
  return leaves_open_to(*gang.workers, *gang.flavor);
}

std::int64_t room_on(const Leaf& leaf, const PodSetShape& pod_set, Occupancy occupancy) {
  return pods_within(pod_set, [&](ResourceId resource) { return left_on(leaf, resource, occupancy); });
}

bool repels(const api::Taint& taint, const PodSetShape& pod_set, const Flavor& flavor, bool is_in_pool) {
  return api::blocks_scheduling(taint) && !api::tolerates(pod_set.tolerations, taint) &&
         !api::tolerates(flavor.spec.tolerations, taint) &&
         !(is_in_pool && taint.effect != api::effects::no_execute &&
           std::ranges::count(pod_set.devices, taint.key) > 0);
}

bool may_run_on(const Host& host, const PodSetShape& pod_set, const Flavor& flavor) {
  return std::ranges::none_of(
             host.taints, [&](const api::Taint& taint) { return repels(taint, pod_set, flavor, flavor.is_pool); }) &&
         api::has_labels(host.labels, pod_set.node_selector) &&
         (!pod_set.affinity || api::matches(*pod_set.affinity, host.labels, host.name));
}

api::TopologyAssignment describe_seats(const Seats& seats, const PodSetShape& pod_set, const Flavor& flavor) {
  std::vector<DomainCount> domains;
  for (const Seat& seat : seats) {
    if (seat.pod_set == &pod_set) domains.push_back({seat.leaf->values, seat.count});
  }
  return compact(flavor.ends_at_hosts() ? std::vector{flavor.levels.back()} : flavor.levels, domains);
}

std::string describe_lack(const Gang& gang) {
  const TopologyWish& wish = gang.workers->topology;
  std::string where = wish.kind == Kind::required ? " within one " + wish.level : "";
  for (const auto& slice : wish.slices) where += fmt::format(" in slices of {} per {}", slice.size, slice.topology);
  return fmt::format("the nodes of flavor {} have no room for the {} pods of {}{}", gang.flavor->name, gang.count,
                     gang.workers->name, where);
}

bool has_levels(const Flavor& flavor, const TopologyWish& wish) {
  const auto has = [&](const std::string& label) { return flavor.level_of(label) < flavor.levels.size(); };
  return (wish.level.empty() || has(wish.level)) &&
         std::ranges::all_of(wish.slices, has, &api::PodsetSliceRequiredTopologyConstraint::topology);
}

}  // namespace berth::admission
