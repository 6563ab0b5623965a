#include "common/admission/windows.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/admission/fit/choices.h"
#include "common/api/selectors.h"

namespace berth::admission {
namespace {

/// A worker displaces those on a window's nodes at its start, which mostly frees the quota too.
constexpr Duration quota_patience = std::chrono::seconds(10);

/// That part of the leaf's resource, and the like part of all else that it has, which its jobs will need too.
Seat part_of(Leaf& leaf, ResourceId resource, Amount amount, WindowRoom& room, Names& names) {
  PodSetShape& shape = room.shapes.emplace_back();
  for (const auto& [name, quantity] : leaf.hosts.front()->allocatable) {
    const ResourceId id = names.resources.id(name);
    if (const std::int64_t part = saturated(leaf.bare(id) * amount / leaf.bare(resource)); part > 0)
      shape.on_node.push_back({id, part});
  }
  return {&shape, &leaf, 1};
}

bool overlap(const Window& a, const Window& b) { return a.from < b.until && b.from < a.until; }

}  // namespace

void Windows::set(std::vector<Window> windows) {
  std::list<WindowRoom>& rooms = calendar_.windows;
  if (std::ranges::equal(windows, rooms, {}, {}, &WindowRoom::window)) return;
  std::list<WindowRoom> former = std::exchange(rooms, {});
  for (Window& window : windows) {
    const auto known = std::ranges::find(former, window.name, [](const WindowRoom& room) { return room.window.name; });
    known == former.end() ? static_cast<void>(rooms.emplace_back()) : rooms.splice(rooms.end(), former, known);
    rooms.back().window = std::move(window);
    rooms.back().allowances.clear();
  }
  for (const WindowRoom& room : former) pin(room.seats, -1);
  quota_objects_.review_owners();
  quota_objects_.dirty_trees.is_calendar_stale = quota_objects_.dirty_trees.are_holds_stale = true;
  note_move();
}

void Windows::note_move() {
  quota_objects_.places.forget_refusals();
  quota_objects_.retry_all();
  for (auto& [name, queue] : quota_objects_.queues()) quota_objects_.dirty_trees.note_change(queue);
}

Queue* Windows::queue_of(const WindowRoom& room) {
  for (const WindowOwner& owner : room.window.owners) {
    const QuotaObjects::LocalQueues& all = quota_objects_.local_queues();
    for (auto it = all.lower_bound({owner.namespace_, owner.local_queue});
         it != all.end() && room.is_owned_by(*it->second); ++it) {
      if (it->second->queue != nullptr && it->second->queue->exists) return it->second->queue;
    }
  }
  // A worker makes a team's queue only with its first job.
  return quota_objects_.node_fit_queue();
}

bool Windows::is_gone_by_start(const WindowRoom& room, const Workload& holder) const {
  return holder.hints.timing->yields || end_of(holder, calendar_.now) <= std::max(room.window.from, calendar_.now);
}

void Windows::take_whole_nodes(WindowRoom& room) {
  const Window& window = room.window;
  Hosts& hosts = placer_.hosts();
  for (auto& [name, queue] : quota_objects_.queues()) {
    for (const Group& group : queue.groups) {
      for (Flavor* flavor : group.flavors) hosts.layout(*flavor);
    }
  }
  for (const auto& [name, host] : hosts.all()) {
    Leaf* leaf = host.exists ? hosts.find_leaf(host) : nullptr;
    if (leaf != nullptr && !leaf->hosts.empty() && leaf->bare(pods_resource) > 0 &&
        api::has_labels(host.labels, window.node_labels) &&
        (window.nodes.empty() || std::ranges::count(window.nodes, name) > 0))
      room.seats.push_back(part_of(*leaf, pods_resource, leaf->bare(pods_resource), room, quota_objects_.names));
  }
  if (room.seats.empty()) room.obstacle = "no node in use matches it";
}

void Windows::choose_nodes(WindowRoom& room, Flavor& flavor, ResourceId resource) {
  const Window& window = room.window;
  Hosts& hosts = placer_.hosts();
  std::set<const Leaf*> former;
  for (const Seat& seat : std::exchange(room.seats, {})) former.insert(seat.leaf);
  room.shapes.clear();

  std::vector<Workload*> gone;
  std::ranges::copy_if(holders_, std::back_inserter(gone), [&](const Workload* holder) {
    return room.is_owned_by(*holder->local_queue) || is_gone_by_start(room, *holder);
  });
  std::map<const Leaf*, Amount> taken;
  std::set<const Leaf*> planned;
  std::map<const Leaf*, const Window*> closed;
  for (const WindowRoom& other : calendar_.windows) {
    for (const Seat& seat : overlap(other.window, window) ? std::span(other.seats) : std::span<const Seat>()) {
      if (other.window.is_maintenance) {
        closed.emplace(seat.leaf, &other.window);
        continue;
      }
      for (const Request& request : seat.pod_set->on_node)
        taken[seat.leaf] += request.resource == resource ? request.amount : 0;
    }
  }
  for (const Workload* waiting : calendar_.with_holds) {
    for (const Seat& seat : waiting->hold->seats) planned.insert(seat.leaf);
  }
  PodSetShape pod{.devices = {window.resource}};
  for (const api::Taint& taint : flavor.spec.node_taints)
    pod.tolerations.push_back({.key = taint.key, .operator_ = "Exists"});

  struct Option {
    Leaf* leaf;
    /// With nothing but other windows on it, and at the start.
    Amount whole;
    Amount free;
    Time busy_until;
  };
  std::vector<Option> options;
  const std::vector<Leaf*>& leaves = hosts.layout(flavor).leaves;
  for (const Workload* holder : gone) count_pods(*holder, hosts, -1);
  for (Leaf* leaf : leaves) {
    const Amount whole = leaf->bare(resource) - taken[leaf];
    if (whole > 0 && may_run_on(*leaf->hosts.front(), pod, flavor))
      options.push_back({leaf, whole, leaf->capacity(resource) - leaf->placed.of(resource) - taken[leaf],
                         leaf->ends.empty() ? calendar_.now : leaf->ends.back()});
  }
  for (const Workload* holder : gone) count_pods(*holder, hosts, 1);

  // It stays where it is. Else it takes the nodes that are busy for longest, and leaves the idle ones to long jobs.
  std::ranges::sort(options, {}, [&](const Option& one) {
    return std::tuple(!former.contains(one.leaf), planned.contains(one.leaf), never - one.busy_until,
                      std::string_view(one.leaf->values.back()));
  });
  Amount left = window.amount;
  const auto take = [&](Option& one) {
    const Amount part = std::min(left, std::exchange(one.whole, 0));
    if (part > 0) room.seats.push_back(part_of(*one.leaf, resource, part, room, quota_objects_.names));
    left -= part;
  };
  for (Option& one : options) {
    if (one.free >= std::min(one.whole, left) && !closed.contains(one.leaf)) take(one);
  }
  const Amount late = left;
  std::ranges::sort(options, {}, [](const Option& one) { return std::tie(one.busy_until, one.leaf->values); });
  for (Option& one : options) {
    if (!closed.contains(one.leaf)) take(one);
  }
  // It has these before and after their maintenance.
  const Amount interrupted = left;
  std::ranges::for_each(options, take);
  const auto text_of = [&](Amount amount) { return api::quantity_of(window.resource, saturated(amount)).str(); };
  if (left > 0) {
    room.obstacle = fmt::format("the {} nodes have only {} of the {} to give then", flavor.name,
                                text_of(window.amount - left), text_of(window.amount));
  } else if (interrupted > 0) {
    room.obstacle = fmt::format("the maintenance {} takes {} of the {} for a time",
                                closed.at(room.seats.back().leaf)->name, text_of(interrupted), text_of(window.amount));
  } else if (late > 0) {
    room.obstacle = fmt::format("jobs that need not have ended by its start are in the way of {} of the {}",
                                text_of(late), text_of(window.amount));
  }
}

void Windows::keep_quota(WindowRoom& room, Cell& cell) {
  const Window& window = room.window;
  const Time start = std::max(window.from, calendar_.now);
  const bool has_begun = window.from <= calendar_.now;
  const auto held_by = [&](const Workload& holder) {
    const Cell* theirs =
        holder.holding->queue->root == cell.node->root ? holder.holding->queue->find(cell.slot) : nullptr;
    return theirs == nullptr ? 0 : amount_in(holder.holding->charges, *theirs);
  };
  Amount wanted = window.amount;
  std::vector<Workload*> gone;
  for (Workload* holder : holders_) {
    if (!room.is_owned_by(*holder->local_queue)) {
      if (held_by(*holder) > 0 && is_gone_by_start(room, *holder)) gone.push_back(holder);
    } else if (has_begun || end_of(*holder, calendar_.now) > start) {
      holder->holding->is_sheltered |= wanted > 0 && held_by(*holder) > 0;
      wanted -= held_by(*holder);
    } else {
      gone.push_back(holder);
    }
  }
  if (wanted <= 0) return;
  room.wanted = {{&cell, wanted}};

  const Amount free_now = headroom(cell);
  for (const Workload* holder : gone) refund(holder->holding->charges);
  // An earlier window that begins later gets some of its quota from those that will have gone by then.
  std::set<const Workload*> counted(gone.begin(), gone.end());
  Amount relief = 0;
  for (const WindowRoom& other : calendar_.windows) {
    if (&other == &room) break;
    if (!overlap(other.window, window)) continue;
    const Amount before = headroom(cell);
    charge(other.wanted);
    Amount& allowance = room.allowances.emplace_back(&other, before - headroom(cell)).second;
    for (const Workload* holder : holders_) {
      const bool leaves = other.is_owned_by(*holder->local_queue) ? end_of(*holder, calendar_.now) <= other.window.from
                                                                  : is_gone_by_start(other, *holder);
      if (allowance == 0 || !leaves || room.is_owned_by(*holder->local_queue) || !counted.insert(holder).second)
        continue;
      const Amount freed = std::min<Amount>(allowance, held_by(*holder));
      allowance -= freed;
      relief += freed;
    }
  }
  wanted -= relief;
  const Amount spare = headroom(cell) - wanted;
  // The latest of those that yield go, as far as the quota is needed.
  for (Workload*& holder : gone) {
    charge(holder->holding->charges);
    if (headroom(cell) >= wanted || calendar_.now < window.from + quota_patience || !holder->hints.timing->yields) {
      holder = nullptr;
      continue;
    }
    displace(*holder, room);
    refund(holder->holding->charges);
  }
  for (const Workload* holder : gone) {
    if (holder != nullptr) charge(holder->holding->charges);
  }
  for (const auto& [other, amount] : room.allowances) refund(other->wanted);

  if (free_now > spare) room.charges = {{&cell, free_now - spare}};
  room.lack = std::max<Amount>(0, -spare);
  const auto text_of = [&](Amount amount) { return api::quantity_of(window.resource, saturated(amount)).str(); };
  if (window.amount > cell.most) {
    room.obstacle = fmt::format("ClusterQueue {} can have at most {} {} of flavor {}, with all that it may borrow",
                                cell.node->name, text_of(cell.most), window.resource, window.flavor);
  } else if (spare < 0 && room.obstacle.empty()) {
    room.obstacle =
        fmt::format("other jobs or reservations have {} of the quota that it needs at its start", text_of(-spare));
  }
}

void Windows::displace(Workload& holder, const WindowRoom& room) {
  if (holder.state == State::holding && !std::exchange(holder.holding->is_displaced, true))
    displaced_.push_back(
        {{&holder, holder.holding->sequence}, {holder.id, room.window.name, room.window.is_maintenance}});
}

void Windows::clear_nodes(const WindowRoom& room) {
  Hosts& hosts = placer_.hosts();
  std::set<const Leaf*> leaves;
  for (const Seat& seat : room.seats) leaves.insert(seat.leaf);
  for (Workload* holder : holders_) {
    if (!room.window.is_maintenance && (!holder->hints.timing->yields || room.is_owned_by(*holder->local_queue)))
      continue;
    const auto is_there = [&](const Tenant* tenant) { return leaves.contains(hosts.find_leaf(*tenant->host)); };
    if (std::ranges::any_of(holder->holding->seats, [&](const Seat& seat) { return leaves.contains(seat.leaf); }) ||
        (!(*holder->hints.job).empty() && std::ranges::any_of(hosts.tenants_of(*holder->hints.job), is_there)))
      displace(*holder, room);
  }
}

void Windows::refresh() {
  const bool has_turned = calendar_.now >= std::exchange(next_change_, never);
  if (calendar_.windows.empty() && !std::exchange(has_had_any_, false)) return;
  has_had_any_ = !calendar_.windows.empty();
  holders_.clear();
  for (auto& [name, queue] : quota_objects_.queues())
    holders_.insert(holders_.end(), queue.holders.begin(), queue.holders.end());
  std::ranges::sort(holders_, {}, [](const Workload* holder) { return holder->holding->sequence; });
  for (Workload* holder : holders_) holder->holding->is_sheltered = false;

  bool has_moved = has_turned;
  for (WindowRoom& room : calendar_.windows) {
    const Window& window = room.window;
    const Seats before = room.seats;
    const Amount kept_before = room.charges.empty() ? 0 : room.charges.front().amount;
    room.wanted = room.charges = {};
    room.allowances.clear();
    room.obstacle.clear();
    const bool is_here = calendar_.now < window.until && window.place.empty() && !window.is_total();
    Queue* queue = is_here && !window.is_maintenance ? queue_of(room) : nullptr;
    Flavor& flavor = quota_objects_.flavor(window.flavor);
    const ResourceId resource = quota_objects_.names.resources.id(window.resource);
    if (queue != nullptr && !queue->is_placement_delayed && (queue->fits_nodes || flavor.has_topology()) &&
        flavor.ends_at_hosts()) {
      choose_nodes(room, flavor, resource);
    } else {
      room.seats.clear();
      room.shapes.clear();
    }
    if (is_here && window.is_maintenance) {
      take_whole_nodes(room);
    } else if (Cell* cell = queue != nullptr ? queue->find({flavor.id, resource}) : nullptr; cell != nullptr) {
      if (!queue->fits_nodes) keep_quota(room, *cell);
    } else if (is_here) {
      room.obstacle = fmt::format("it has no queue with quota for {} of flavor {}", window.resource, window.flavor);
    }
    pin(room.seats, 1);
    pin(before, -1);
    if (window.from <= calendar_.now && !room.seats.empty()) clear_nodes(room);
    has_moved |= !std::ranges::equal(before, room.seats, {}, &Seat::leaf, &Seat::leaf) ||
                 (room.charges.empty() ? 0 : room.charges.front().amount) < kept_before;
    for (const Time time : {window.from, window.from + quota_patience, window.until}) {
      if (time > calendar_.now) next_change_ = std::min(next_change_, time);
    }
  }
  if (has_moved) note_move();
}

void Windows::announce(std::vector<Decision>& decisions) {
  for (auto& [holder, decision] : std::exchange(displaced_, {})) {
    if (is_current(holder)) decisions.emplace_back(std::move(decision));
  }
}

}  // namespace berth::admission
