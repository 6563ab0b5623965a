#include "common/admission/outlook.h"

#include <algorithm>
#include <deque>

#include "common/admission/fit/choices.h"
#include "common/admission/fit/planner.h"
#include "common/admission/forecast.h"
#include "common/admission/waiting.h"

namespace berth::admission {
namespace {

/// Each costs a search of its own.
constexpr std::size_t most_ahead_reckoned = 64;

Foresight foresight_of(const Plan& plan, std::span<const std::uint32_t> flavors, Time start, std::int64_t awaited) {
  const Flavor* flavor = main_flavor_of(plan, flavors).first;
  return {start, flavor != nullptr ? flavor->name : "", awaited};
}

std::vector<Stay> stays_against(const Workload& workload, const Calendar& calendar) {
  std::vector<Stay> stays;
  add_stays(stays, calendar, workload, [](const Workload&) { return true; });
  add_window_stays(stays, calendar, workload);
  return stays;
}

void add_keep(std::vector<Keep>& keeps, Keep keep) {
  if (keep.amount <= 0) return;
  if (!keeps.empty() && keeps.back().plan == keep.plan && keeps.back().window == keep.window) {
    keeps.back().amount += keep.amount;
  } else {
    keeps.push_back(std::move(keep));
  }
}

/// Calls `visit` for the hub's plans and for the windows, with a `Keep` that lacks its amount.
void each_keeper(const Calendar& calendar, const auto& visit) {
  for (const Workload* waiting : calendar.with_holds) {
    const Hold& hold = *waiting->hold;
    if (waiting->is_planned() && !hold.is_own && waiting->holding == nullptr)
      visit(Keep{.plan = hold.terms.number}, hold.seats, hold.charges);
  }
  for (const WindowRoom& room : calendar.windows) visit(Keep{.window = room.window.name}, room.seats, room.charges);
}

void list_nodes(Flavor& flavor, ResourceId resource, Assigner& assigner, bool is_by_node, Openings& openings) {
  const std::vector<Leaf*>& leaves = assigner.placer().hosts().layout(flavor).leaves;
  const auto left_on = [&](const Leaf& leaf) { return saturated(leaf.capacity(resource) - leaf.placed.of(resource)); };
  std::map<const Leaf*, std::vector<Keep>> keeps;
  each_keeper(assigner.calendar(), [&](Keep keep, const Seats& seats, const Charges&) {
    for (const Seat& seat : seats) {
      const auto request = std::ranges::find(seat.pod_set->on_node, resource, &Request::resource);
      keep.amount = request == seat.pod_set->on_node.end() ? 0 : saturated(Amount{request->amount} * seat.count);
      add_keep(keeps[seat.leaf], keep);
    }
  });
  std::map<std::pair<std::int64_t, std::vector<Keep>>, std::int64_t> counts;
  Opening sum{.nodes = 1};
  std::map<std::pair<std::int64_t, std::string>, std::int64_t> kept;
  for (const Leaf* leaf : leaves) {
    openings.largest = std::max(openings.largest, saturated(leaf->bare(resource)));
    const std::int64_t free = left_on(*leaf);
    if (free == 0) continue;
    const auto it = keeps.find(leaf);
    std::vector<Keep> here = it == keeps.end() ? std::vector<Keep>{} : it->second;
    sum.free += free;
    for (const Keep& keep : here) kept[{keep.plan, keep.window}] += std::min(keep.amount, free);
    if (is_by_node) ++counts[{free, std::move(here)}];
  }
  for (const auto& [key, amount] : kept) sum.keeps.push_back({key.first, key.second, amount});
  if (!is_by_node && sum.free > 0) openings.open.push_back(std::move(sum));
  for (const auto& [key, nodes] : counts) openings.open.push_back({key.first, key.second, nodes});
  for (const Spares& spares : flavor.spares) {
    const std::int64_t each = saturated(spares.shape.bare.of(resource));
    openings.largest = std::max(openings.largest, each);
    if (each > 0 && spares.nodes > 0) openings.open.push_back({.free = each, .nodes = spares.nodes});
  }
}

}  // namespace

std::optional<Foresight> foresee(const Workload& workload, Assigner& assigner) {
  const Queue* queue = queue_awaited_by(workload);
  if (queue == nullptr) return std::nullopt;
  const Plan plan = make_plan(*workload.shape, *queue, workload.excluded);
  if (workload.is_planned()) {
    const Hold& hold = *workload.hold;
    return hold.shape ? std::optional(foresight_of(plan, hold.flavors, hold.start, hold.awaited)) : std::nullopt;
  }
  const Calendar& calendar = assigner.calendar();
  const std::optional<Start> start = Forecast(*queue->root, assigner.placer(), calendar.now)
                                         .earliest({workload, *queue, plan, stays_against(workload, calendar)});
  return start ? std::optional(foresight_of(plan, start->flavors, start->time, 0)) : std::nullopt;
}

Outlook outlook_of(const Workload& workload, Assigner& assigner) {
  Outlook outlook;
  const Queue* queue = queue_awaited_by(workload);
  if (queue == nullptr) return outlook;
  const Calendar& calendar = assigner.calendar();
  Forecast forecast(*queue->root, assigner.placer(), calendar.now);
  const Plan plan = make_plan(*workload.shape, *queue, workload.excluded);

  std::vector<Workload*> ahead = pending_in(*queue);
  std::erase_if(ahead, [&](const Workload* other) {
    return other == &workload || other->hints.is_held_back || !has_earlier_turn(*queue, *other, workload);
  });
  const auto first = ahead.begin() + static_cast<std::ptrdiff_t>(std::min(ahead.size(), most_ahead_reckoned));
  std::ranges::partial_sort(ahead, first,
                            [&](const Workload* a, const Workload* b) { return has_earlier_turn(*queue, *a, *b); });
  for (const Workload* other : std::span(ahead.begin(), first)) outlook.before.push_back(other->id);
  for (const Workload* other : calendar.with_holds) {
    if (Bonds(workload, calendar.now).binds(*other) && std::ranges::count(outlook.before, other->id) == 0)
      outlook.before.push_back(other->id);
  }

  // Who is in the way, if it were its turn and no other job had a hold.
  std::vector<Stay> stays;
  add_window_stays(stays, calendar, workload);
  std::optional<Start> start = forecast.earliest({workload, *queue, plan, stays});
  const std::optional<Start> unbound = forecast.earliest({workload, *queue, plan});
  if (unbound && (!start || start->time > unbound->time)) {
    for (const WindowRoom& room : calendar.windows) {
      if (room.window.place.empty() && binds(room, workload, calendar.now)) outlook.windows.push_back(room.window.name);
    }
  }
  if (workload.is_planned() && workload.hold->shape) {
    const Hold& hold = *workload.hold;
    start = {hold.own_start, hold.flavors, hold.counts, hold.seats, charges_of(plan, hold.flavors, hold.counts)};
  }
  if (!start) return outlook;
  std::erase_if(stays, [&](const Stay& stay) {
    return stay.until <= start->time || stay.from >= end_from(workload, start->time);
  });
  for (const Stay& stay : stays) charge(stay.charges);
  for (const Workload* holder : forecast.blockers(*start)) outlook.blockers.push_back(holder->id);
  for (const Stay& stay : stays) refund(stay.charges);

  if (workload.is_planned() && workload.hold->terms.binds_equals) outlook.foresight = foresee(workload, assigner);
  if (outlook.foresight || first != ahead.end()) return outlook;
  // Those ahead take their room one after another, each as early as it can.
  std::deque<Start> starts;
  std::vector<Stay> earlier;
  Time not_before;
  const auto start_after_earlier = [&](const Workload& one, const Plan& its_plan) {
    stays = stays_against(one, calendar);
    stays.insert(stays.end(), earlier.begin(), earlier.end());
    return forecast.earliest({one, *queue, its_plan, stays, not_before});
  };
  for (const Workload* other : ahead) {
    if (other->is_planned()) continue;
    std::optional<Start> its = start_after_earlier(*other, make_plan(*other->shape, *queue, other->excluded));
    if (queue->is_strict()) not_before = its ? its->time : never;
    if (!its || its->time == never) continue;
    const Start& kept = starts.emplace_back(std::move(*its));
    earlier.push_back({kept.time, end_from(*other, kept.time), kept.seats, kept.charges});
  }
  start = start_after_earlier(workload, plan);
  outlook.foresight = start ? foresight_of(plan, start->flavors, start->time, 0) : Foresight{};
  return outlook;
}

std::vector<Openings> openings_of(const Queue& queue, Assigner& assigner, const Names& names) {
  std::vector<Openings> all;
  for (const Group& group : queue.groups) {
    for (std::size_t index = 0; index < group.cells.size(); ++index) {
      const Cell& cell = *group.cells[index];
      const std::string& resource = names.resources.name(cell.slot.resource);
      // No other is a job's main resource, as a rule.
      if (cell.most == 0 || (!api::is_device(resource) && resource != "cpu")) continue;
      Flavor& flavor = *group.flavors[index / group.resources.size()];
      Openings& openings = all.emplace_back(Openings{flavor.name, resource, saturated(cell.most)});
      if (queue.fits_nodes) {
        // Free CPU and memory differ from node to node, and a list of them would grow with the cluster.
        list_nodes(flavor, cell.slot.resource, assigner, api::is_device(openings.resource), openings);
      } else if (openings.largest = openings.most; available(cell) > 0) {
        Opening& quota = openings.open.emplace_back(Opening{.free = saturated(available(cell)), .nodes = 1});
        each_keeper(assigner.calendar(), [&](Keep keep, const Seats&, const Charges& charges) {
          for (const auto& [kept, amount] : charges) {
            keep.amount = kept->slot == cell.slot && kept->node->root == queue.root ? saturated(amount) : 0;
            add_keep(quota.keeps, keep);
          }
        });
      }
      if (!queue.is_open()) openings.open.clear();
    }
  }
  return all;
}

}  // namespace berth::admission
