#include "common/admission/forecast.h"

#include <algorithm>
#include <ranges>

#include "common/admission/fit/choices.h"

namespace berth::admission {
namespace {

bool is_under_way(const Stay& stay, Time time) {
  return stay.from <= time && (time < stay.until || stay.until == never);
}

bool meets(const Stay& stay, Time start, Time end) {
  return is_under_way(stay, start) || (start < stay.from && stay.from < end);
}

/// A stay of neither seats nor quota closes the whole cluster.
bool is_closure(const Stay& stay) { return stay.seats.empty() && stay.charges.empty(); }

/// A stay begins, or with -1 ends.
struct StayEvent {
  Time time;
  int sign = 1;
  const Stay* stay = nullptr;
};

/// In the order of their times. Stays that take none of that quota's flavors are left out.
std::vector<StayEvent> events_of(std::span<const Stay> stays, const Charges& wanted) {
  std::vector<StayEvent> events;
  const auto flavor_of = [](const Charge& one) { return one.cell->slot.flavor; };
  for (const Stay& stay : stays) {
    if (!is_closure(stay) &&
        std::ranges::find_first_of(stay.charges, wanted, {}, flavor_of, flavor_of) == stay.charges.end())
      continue;
    events.push_back({stay.from, 1, &stay});
    if (stay.until != never) events.push_back({stay.until, -1, &stay});
  }
  std::ranges::sort(events, {}, &StayEvent::time);
  return events;
}

}  // namespace

void count_pods(const Workload& holder, Hosts& hosts, int sign) {
  sign > 0 ? occupy(holder.holding->seats) : vacate(holder.holding->seats);
  if ((*holder.hints.job).empty()) return;
  for (const Tenant* tenant : hosts.tenants_of(*holder.hints.job)) {
    if (Leaf* leaf = hosts.find_leaf(*tenant->host)) leaf->placed.add(tenant->requests, sign);
  }
}

void add_stays(std::vector<Stay>& stays, const Calendar& calendar, const Workload& workload,
               const std::function<bool(const Workload&)>& counts) {
  const Bonds bonds(workload, calendar.now);
  for (const Workload* other : calendar.with_holds) {
    if (!bonds.goes_over(*other) || !counts(*other)) continue;
    const Hold& hold = *other->hold;
    const Stay stay = other->is_planned() && hold.start != never
                          ? Stay{hold.start, end_from(*other, hold.start), hold.seats, hold.wanted}
                          : Stay{calendar.now, never, hold.seats, hold.charges};
    if (!is_closure(stay)) stays.push_back(stay);
  }
}

void add_window_stays(std::vector<Stay>& stays, const Calendar& calendar, const Workload& workload) {
  for (const WindowRoom& room : calendar.windows) {
    const Window& window = room.window;
    const Stay stay{window.from, window.until, room.seats, room.wanted};
    if (room.is_owned_by(*workload.local_queue) || !window.place.empty() || (is_closure(stay) && !window.is_total()))
      continue;
    stays.push_back(stay);
    // Nothing is planned past the next occurrence.
    if (window.next_from != Time{}) stays.push_back({window.next_from, never, room.seats, room.wanted});
  }
}

Forecast::Forecast(const Node& root, Placer& placer, Time now) : placer_(placer), now_(now) {
  for (const Queue* queue : root.tree.queues) {
    for (Workload* holder : queue->holders) leavers_.push_back({end_of(*holder, now), holder});
  }
  std::ranges::sort(leavers_, [](const Leaver& a, const Leaver& b) {
    return a.end != b.end ? a.end < b.end : a.workload->holding->sequence < b.workload->holding->sequence;
  });
}

void Forecast::set_gone(const Workload& holder, bool is_gone) {
  is_gone ? refund(holder.holding->charges) : charge(holder.holding->charges);
  count_pods(holder, placer_.hosts(), is_gone ? -1 : 1);
}

void Forecast::seek(std::size_t count) {
  for (; gone_ < count; ++gone_) set_gone(*leavers_[gone_].workload, true);
  for (; gone_ > count; --gone_) set_gone(*leavers_[gone_ - 1].workload, false);
}

std::size_t Forecast::count_until(Time time) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(leavers_, time, {}, &Leaver::end) - leavers_.begin());
}

std::optional<Time> Forecast::earliest_quota(const Quest& quest, const Charges& charges, Time from) {
  // It walks through time once, with the stays that are under way charged.
  const std::vector<StayEvent> events = events_of(quest.stays, charges);
  int closures = 0;
  const auto apply = [&](const StayEvent& event, int sign) {
    if (is_closure(*event.stay)) closures += sign * event.sign;
    sign* event.sign > 0 ? charge(event.stay->charges) : refund(event.stay->charges);
  };
  std::size_t applied = 0;
  std::optional<Time> start;
  for (Time time = from;;) {
    seek(count_until(time));
    for (; applied < events.size() && events[applied].time <= time; ++applied) apply(events[applied], 1);
    start = closures == 0 && fits(charges) ? start.value_or(time) : std::optional<Time>();
    const Time next_event = applied < events.size() ? events[applied].time : never;
    if (start ? next_event >= end_from(quest.workload, *start) : time == never) break;
    // Only a stay can take away the room that it has.
    time = start || gone_ == leavers_.size() ? next_event : std::min(next_event, leavers_[gone_].end);
  }
  while (applied > 0) apply(events[--applied], -1);
  return start;
}

std::optional<Time> Forecast::earliest_nodes(const Quest& quest, Assignment& wanted, Time from) {
  // Between two of these times it meets the same stays, so there more time only makes more room.
  std::vector<Time> turns = {from};
  const Time end = end_from(quest.workload, from);
  for (const Stay& stay : quest.stays) {
    if (stay.seats.empty()) continue;
    if (stay.until != never) turns.push_back(stay.until);
    if (end != never) turns.push_back(stay.from - (end - from) + Duration(1));
  }
  std::erase_if(turns, [&](Time turn) { return turn < from; });
  std::ranges::sort(turns);
  turns.erase(std::ranges::unique(turns).begin(), turns.end());

  for (std::size_t index = 0; index < turns.size(); ++index) {
    const Time first = turns[index];
    auto met = quest.stays | std::views::filter(
                                 [&](const Stay& stay) { return meets(stay, first, end_from(quest.workload, first)); });
    const auto has_room = [&](std::size_t count) {
      seek(count);
      return placer_.place(wanted.gangs, Occupancy::as_it_is, wanted.seats) == nullptr;
    };
    for (const Stay& stay : met) occupy(stay.seats);
    const std::size_t fewest = count_until(first);
    const std::size_t most = index + 1 < turns.size() ? count_until(turns[index + 1] - Duration(1)) : leavers_.size();
    std::optional<Time> found;
    if (has_room(most)) {
      const std::size_t count = *std::ranges::partition_point(std::views::iota(fewest, most), std::not_fn(has_room));
      found = count == 0 ? first : std::max(first, leavers_[count - 1].end);
      std::ignore = has_room(*found == never ? count : count_until(*found));
      const auto is_alike = [&](const Seat& seat) {
        return seat.flavor == wanted.seats.front().flavor && !seat.leaf->hosts.empty() &&
               may_run_on(*seat.leaf->hosts.front(), *seat.pod_set, *seat.flavor);
      };
      if (!quest.former_seats.empty() && std::ranges::all_of(quest.former_seats, is_alike) &&
          are_free(quest.former_seats))
        wanted.seats.assign(quest.former_seats.begin(), quest.former_seats.end());
    }
    for (const Stay& stay : met) vacate(stay.seats);
    if (found) return found;
  }
  return std::nullopt;
}

std::optional<Start> Forecast::earliest(const Quest& quest) {
  for (const Group& group : quest.queue.groups) {
    for (Flavor* flavor : group.flavors) placer_.hosts().layout(*flavor);
  }
  std::optional<Start> best;
  const std::vector<std::int32_t> counts = fewest_counts(*quest.plan.shape);
  for (const Choice& choice : choices_of(quest.plan, counts)) {
    Assignment wanted{.counts = counts, .flavors = choice.flavors};
    if (quest.plan.places_pods && !form_gangs(quest.plan, quest.queue, wanted)) continue;
    const Charges charges = charges_of(quest.plan, choice.flavors, counts);
    std::optional<Time> time = std::max(now_, quest.not_before);
    for (std::optional<Time> before; time && time != before;) {
      before = time = earliest_quota(quest, charges, *time);
      if (time && !wanted.gangs.empty()) time = earliest_nodes(quest, wanted, *time);
      if (time && *time != *before && earliest_quota(quest, charges, *time) == time) break;
    }
    seek(0);
    if (time && (!best || *time < best->time)) best = {*time, choice.flavors, counts, std::move(wanted.seats), charges};
  }
  return best;
}

std::vector<Workload*> Forecast::blockers(const Start& start) {
  const auto has_room = [&] { return fits(start.charges) && are_free(start.seats); };
  seek(count_until(start.time));
  // Room that a stay only passes on is in the way of nobody else.
  if (!has_room()) seek(leavers_.size());
  std::vector<Workload*> found;
  const bool is_possible = has_room();
  for (; gone_ > 0; --gone_) {
    Workload& holder = *leavers_[gone_ - 1].workload;
    set_gone(holder, false);
    if (!is_possible || has_room()) continue;
    set_gone(holder, true);
    found.push_back(&holder);
  }
  for (const Workload* holder : found) set_gone(*holder, false);
  return found;
}

Charges Forecast::spare_beside(const Charges& wanted, Time time, std::span<const Stay> stays) {
  auto present = stays | std::views::filter([&](const Stay& stay) { return is_under_way(stay, time); });
  Charges spare = wanted;
  seek(count_until(time));
  for (const Stay& stay : present) charge(stay.charges);
  for (Charge& one : spare) one.amount = headroom(*one.cell) - one.amount;
  for (const Stay& stay : present) refund(stay.charges);
  return spare;
}

}  // namespace berth::admission
