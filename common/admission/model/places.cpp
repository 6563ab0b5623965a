#include "common/admission/model/places.h"

#include <algorithm>
#include <set>

#include "common/admission/model/kept_room.h"

namespace berth::admission {
namespace {

constexpr std::size_t largest_small_fleet = 16;
/// A job whose answer is late is offered to more clusters, which makes all answers later. So only this many at a time
/// get quota and have yet to arrive, not counting those that have taken longer than that.
constexpr std::size_t most_unanswered = 64;
constexpr Duration answer_patience = std::chrono::seconds(10);

bool lists(const Queue& queue, const std::string& flavor) {
  return std::ranges::any_of(
      queue.groups, [&](const Group& group) { return std::ranges::count(group.flavors, flavor, &Flavor::name) > 0; });
}

/// A flavor that the queue does not know is charged to the one that it has reserved.
bool stands_for(const std::string& theirs, const Visit& visit) {
  return theirs == visit.flavor.name || !lists(visit.queue, theirs);
}

Amount total_of(const Visit& visit) {
  const Shape& shape = *visit.workload.shape;
  Amount total = 0;
  for (std::size_t index = 0; index < shape.pod_sets.size(); ++index)
    total += Amount{main_amount_of(shape.pod_sets[index], shape)} * visit.counts[index];
  return total;
}

/// The same is free, and more plans or windows keep some of it.
bool only_keeps_more(const std::vector<Openings>& now, const std::vector<Openings>& before) {
  const auto summary_of = [](const std::vector<Openings>& all) {
    std::map<std::tuple<std::string, std::string, std::int64_t>, std::int64_t> nodes;
    std::set<std::pair<std::int64_t, std::string>> keepers;
    for (const Openings& openings : all) {
      for (const Opening& opening : openings.open) {
        nodes[{openings.flavor, openings.resource, opening.free}] += opening.nodes;
        for (const Keep& keep : opening.keeps) keepers.emplace(keep.plan, keep.window);
      }
    }
    return std::pair(nodes, keepers);
  };
  const auto [nodes, keepers] = summary_of(now);
  const auto [former_nodes, former_keepers] = summary_of(before);
  return nodes == former_nodes && keepers.size() > former_keepers.size() &&
         std::ranges::includes(keepers, former_keepers);
}

}  // namespace

Places::Likeness Places::likeness_of(const Workload& workload) {
  return {workload.shape->form, workload.priority, workload.local_queue->queue};
}

bool Places::set(const std::string& name, std::vector<Openings> openings) {
  if (openings.empty()) return places_.erase(name) > 0;
  Place& place = places_[name];
  if (place.reported == openings) return false;
  if (!place.refused.empty() && !only_keeps_more(openings, place.reported)) place.refused.clear();
  place.reported = std::move(openings);
  recount(name);
  return true;
}

bool Places::settle() {
  std::vector<std::string> freed;
  std::erase_if(takers_, [&](const Taker& taker) {
    const Workload& workload = *taker.workload;
    const bool is_over =
        workload.sequence != taker.sequence || workload.state != State::holding || workload.hints.is_admitted;
    if (is_over) freed.push_back(taker.place);
    return is_over;
  });
  for (const std::string& name : freed) recount(name);
  return std::exchange(has_lost_takers_, false) || !freed.empty();
}

void Places::recount(const std::string& name) {
  const auto it = places_.find(name);
  if (it == places_.end()) return;
  it->second.left = it->second.reported;
  for (const Taker& taker : takers_) {
    if (taker.place == name && taker.workload->sequence == taker.sequence) deduct(taker, it->second);
  }
}

bool Places::may_ask(const Workload& workload, const std::string& name, const Place& place) const {
  const auto [first, end] = place.refused.equal_range(likeness_of(workload));
  return std::ranges::count(*workload.hints.shunned_places, name) == 0 &&
         std::none_of(first, end, [&](const auto& refused) { return asks_at_least(workload, refused.second); });
}

bool Places::suits(const Openings& openings, const Visit& visit) const {
  return openings.resource == names_.resources.name(visit.workload.shape->main_resource) &&
         stands_for(openings.flavor, visit);
}

bool Places::is_large_fleet() const { return places_.size() > largest_small_fleet; }

bool Places::awaits_answers(const Workload& workload) const {
  if (takers_.size() >= most_unanswered) {
    const Time overdue = takers_[takers_.size() - most_unanswered].since + answer_patience;
    if (calendar_.now < overdue) {
      calendar_.next_lapse = std::min(calendar_.next_lapse, overdue);
      return true;
    }
  }
  // On a large fleet some new plan is always being made, and it has other clusters to choose from.
  const bool is_small = !is_large_fleet();
  return std::ranges::any_of(calendar_.with_holds, [&](const Workload* other) {
    return !other->hold->settlement && other->is_planned() && (is_small || other->hold->was_promised) &&
           goes_over(*other, workload);
  });
}

std::int64_t Places::usable(const Opening& opening, const Workload& workload, Regard regard) const {
  std::int64_t free = opening.free;
  for (const Keep& keep : opening.keeps) {
    const auto is_plan = [&](const Workload* other) {
      return other->is_planned() && other->hold->terms.number == keep.plan &&
             Bonds(workload, calendar_.now).binds(*other);
    };
    const auto is_window = [&](const WindowRoom& room) {
      return regard == Regard::all && room.window.name == keep.window && binds(room, workload, calendar_.now);
    };
    if (std::ranges::any_of(calendar_.with_holds, is_plan) || std::ranges::any_of(calendar_.windows, is_window))
      free -= std::clamp<std::int64_t>(keep.amount, 0, free);
  }
  return free;
}

bool Places::has_room(const Openings& openings, const Visit& visit, Regard regard) const {
  const Shape& shape = *visit.workload.shape;
  Amount all = 0;
  for (std::size_t index = 0; index < shape.pod_sets.size(); ++index) {
    const std::int64_t each = main_amount_of(shape.pod_sets[index], shape);
    if (each == 0) continue;
    // Most have too little even with all that is kept, which is much quicker to tell.
    if (std::ranges::none_of(openings.open, [&](const Opening& one) { return one.free >= each; }) &&
        visit.counts[index] > 0)
      return false;
    Amount pods = all = 0;
    for (const Opening& opening : openings.open) {
      const std::int64_t free = usable(opening, visit.workload, regard);
      pods += Amount{free / each} * opening.nodes;
      all += Amount{free} * opening.nodes;
    }
    if (pods < visit.counts[index]) return false;
  }
  return all >= total_of(visit);
}

bool Places::find_room(const Visit& visit, Regard regard, const auto& visit_room) const {
  for (const std::string& name : visit.queue.places) {
    const auto place = places_.find(name);
    if (place == places_.end() ||
        (regard == Regard::all && closure_against(visit.workload, calendar_, name) != nullptr))
      continue;
    for (const Openings& openings : place->second.left) {
      if (suits(openings, visit) && has_room(openings, visit, regard) && may_ask(visit.workload, name, place->second) &&
          visit_room(name, openings))
        return true;
    }
  }
  return false;
}

bool Places::has_any_room(const Visit& visit, Regard regard) const {
  return find_room(visit, regard, [](const std::string&, const Openings&) { return true; });
}

void Places::add_open(const Visit& visit, std::set<std::string>& names) const {
  find_room(visit, Regard::all, [&](const std::string& name, const Openings&) {
    names.insert(name);
    return false;
  });
}

const std::string* Places::best_place(const Visit& visit) const {
  const std::string* best = nullptr;
  std::pair<bool, Amount> least;
  find_room(visit, Regard::all, [&](const std::string& name, const Openings& openings) {
    // One with a reservation of its own, or else the fullest, so that room for large jobs gathers on the others.
    std::pair<bool, Amount> order(true, 0);
    for (const Opening& opening : openings.open) {
      order.second += Amount{opening.free} * opening.nodes;
      for (const WindowRoom& room : calendar_.windows) {
        order.first &= room.window.from > calendar_.now || !room.is_owned_by(*visit.workload.local_queue) ||
                       std::ranges::count(opening.keeps, room.window.name, &Keep::window) == 0;
      }
    }
    if (best == nullptr || order < least) std::tie(best, least) = std::pair(&name, order);
    return false;
  });
  return best;
}

bool Places::could_ever_run(const Visit& visit) const {
  const Shape& shape = *visit.workload.shape;
  std::int64_t largest = 0;
  for (const PodSetShape& pod_set : shape.pod_sets) largest = std::max(largest, main_amount_of(pod_set, shape));
  const Amount total = total_of(visit);
  return total > 0 && std::ranges::any_of(visit.queue.places, [&](const std::string& name) {
           const auto place = places_.find(name);
           return place != places_.end() && std::ranges::count(*visit.workload.hints.shunned_places, name) == 0 &&
                  std::ranges::any_of(place->second.reported, [&](const Openings& openings) {
                    return openings.resource == names_.resources.name(shape.main_resource) && openings.most >= total &&
                           openings.largest >= largest;
                  });
         });
}

bool Places::lets_in(const Visit& visit) const {
  const Workload& workload = visit.workload;
  if (workload.is_planned() && workload.hold->settlement && workload.hold->settlement->is_clear &&
      stands_for(workload.hold->settlement->there.flavor, visit))
    return true;
  // The room that its victims leave is held for it, and so is no opening.
  if (workload.state == State::preempting) return true;
  if (visit.queue.spec.backfill && awaits_answers(workload)) return false;
  if (has_any_room(visit, Regard::all)) return true;
  // One that seems to fit nowhere must be offered, so that the clusters can say so.
  return visit.queue.spec.backfill ? !could_ever_run(visit) : !has_any_room(visit, Regard::no_windows);
}

bool Places::has_unasked(const Workload& workload, const Queue& queue) const {
  return !awaits_answers(workload) && std::ranges::any_of(queue.places, [&](const std::string& name) {
    const auto place = places_.find(name);
    return place != places_.end() && may_ask(workload, name, place->second);
  });
}

void Places::take(const Visit& visit) {
  const Workload& workload = visit.workload;
  // Its plan's cluster has taken the room out of its openings already.
  if (workload.is_planned() && workload.hold->settlement && workload.hold->settlement->is_clear) return;
  const std::string* name = best_place(visit);
  takers_.push_back({&workload,
                     workload.sequence,
                     calendar_.now,
                     name == nullptr ? "" : *name,
                     &visit.flavor,
                     {visit.counts.begin(), visit.counts.end()}});
  if (name != nullptr) deduct(takers_.back(), places_.at(*name));
}

void Places::deduct(const Taker& taker, Place& place) const {
  const Workload& workload = *taker.workload;
  const Shape& shape = *workload.shape;
  if (workload.local_queue->queue == nullptr || shape.pod_sets.size() != taker.counts.size()) return;
  const Visit visit{workload, *workload.local_queue->queue, *taker.flavor, taker.counts};
  const auto openings = std::ranges::find_if(
      place.left, [&](const Openings& one) { return suits(one, visit) && has_room(one, visit, Regard::all); });
  if (openings == place.left.end()) return;
  std::vector<Opening>& open = openings->open;
  for (std::size_t index = 0; index < shape.pod_sets.size(); ++index) {
    const std::int64_t each = main_amount_of(shape.pod_sets[index], shape);
    for (std::int64_t pods = each == 0 ? 0 : taker.counts[index]; pods > 0;) {
      const auto room_in = [&](const Opening& one) {
        return one.nodes == 0 ? 0 : usable(one, workload, Regard::all) / each;
      };
      const auto tightest = std::ranges::min_element(
          open, {}, [&](const Opening& one) { return std::pair(room_in(one) == 0, one.free); });
      const std::int64_t on_each = tightest == open.end() ? 0 : std::min(pods, room_in(*tightest));
      if (on_each == 0) break;
      Opening rest{tightest->free - on_each * each, tightest->keeps, std::min(tightest->nodes, pods / on_each)};
      tightest->nodes -= rest.nodes;
      pods -= rest.nodes * on_each;
      if (tightest->nodes == 0) open.erase(tightest);
      if (rest.free > 0) open.push_back(std::move(rest));
    }
  }
}

std::string Places::place_of(const Workload& workload) const {
  const auto it = std::ranges::find(takers_, workload.sequence, &Taker::sequence);
  return it == takers_.end() ? "" : it->place;
}

void Places::refuse(const Workload& workload, std::span<const std::string> places) {
  for (const std::string& name : places) {
    if (const auto it = places_.find(name); it != places_.end())
      it->second.refused.emplace(likeness_of(workload), ask_of(workload));
  }
  const std::string taken = place_of(workload);
  if (taken.empty()) return;
  // It still counts as awaiting an answer.
  std::ranges::find(takers_, workload.sequence, &Taker::sequence)->place.clear();
  recount(taken);
  has_lost_takers_ = true;
}

void Places::forget_refusals() {
  for (auto& [name, place] : places_) place.refused.clear();
}

}  // namespace berth::admission
