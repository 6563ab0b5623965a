#include "common/admission/waiting.h"

#include <cmath>
#include <utility>

#include "common/admission/model/backfill.h"
#include "common/admission/model/shelves.h"
#include "common/admission/model/users.h"

namespace berth::admission {
namespace {

void drop_if_unused(Queue& queue, const Lane& lane) {
  if (lane.waiting.empty() && !lane.is_listed) queue.lanes.erase(queue.lanes.find(*lane.key));
}

void open(Queue& queue, Lane& lane) {
  if (!std::exchange(lane.is_parked, false) || lane.waiting.empty()) return;
  if (queue.orders_by_usage && lane.key->local_queue != nullptr) lane.score = lane.key->local_queue->score;
  lane.user_score = user_score_of(lane.waiting.top(), queue);
  queue.ready.push(lane);
}

/// After a workload has joined or left the lane.
void relist_first(Queue& queue, Lane& lane) {
  Workload* first = lane.waiting.empty() ? nullptr : &lane.waiting.top();
  if (lane.claimant != nullptr && lane.claimant->workload == first) return;
  if (lane.claimant != nullptr) queue.claimants.erase(queue.claimants.find(*lane.claimant));
  lane.claimant = first == nullptr ? nullptr : &*queue.claimants.insert(claimant_for(queue, *first)).first;
}

void list_as_parked(Queue& queue, Lane& lane) {
  if (!std::exchange(lane.is_listed, true)) queue.parked.push_back(&lane);
}

/// For a lane that is about to change, or to be tried.
void unshelve(Queue& queue, Lane& lane) {
  if (lane.shelving.shelf == nullptr) return;
  queue.shelves->take(lane) ? open(queue, lane) : list_as_parked(queue, lane);
}

/// A workload with a hold, or in the middle of its flavors, is tried as no other is, and a favourite goes out of turn.
bool may_be_shelved(const Queue& queue, const Lane& lane) {
  return lane.is_parked && !lane.waiting.empty() && !lane.waiting.top().hold && !lane.waiting.top().resumption &&
         (queue.favourite == nullptr || queue.favourite->lane != &lane);
}

Lane& join_lane(Queue& queue, Workload& workload) {
  const LocalQueue* own = queue.orders_by_usage || workload.local_queue->owns_a_window ? workload.local_queue : nullptr;
  const Timing& timing = *workload.hints.timing;
  const bool is_loner = workload.hold || workload.is_put_off || timing.promised != Time{};
  const auto limit_class = static_cast<std::int32_t>(4 * std::log2(static_cast<double>(timing.limit.count() + 1)));
  const auto [it, is_new] = queue.lanes.try_emplace(
      {workload.shape.get(), workload.priority, own, workload.excluded, is_loner ? workload.sequence : 0, limit_class,
       timing.yields, timing.is_entitled, *workload.hints.shunned_places, workload.hints.user});
  Lane& lane = it->second;
  if (is_new) {
    lane.key = &it->first;
    lane.shape = workload.shape;
  }
  unshelve(queue, lane);
  const bool was_empty = lane.waiting.empty();
  lane.waiting.push(workload);
  relist_first(queue, lane);
  workload.lane = &lane;
  workload.lane_parkings = lane.parkings - (lane.is_parked ? 1 : 0);
  if (lane.is_parked) return lane;
  if (was_empty) {
    lane.score = queue.orders_by_usage ? own->score : 0;
    lane.user_score = user_score_of(workload, queue);
    queue.ready.push(lane);
  } else if (&lane.waiting.top() == &workload) {
    queue.ready.update(lane);
  }
  return lane;
}

bool is_favoured(const Queue& queue, const Workload& workload) {
  return queue.favourite == &workload && (!queue.is_strict() || workload.has_claim);
}

Workload* first_in(Queue& queue) {
  Workload* favourite = queue.favourite;
  if (favourite != nullptr && favourite->lane != nullptr && !favourite->lane->is_parked &&
      is_favoured(queue, *favourite)) {
    return favourite;
  }
  const std::optional<Position> due = queue.shelves ? queue.shelves->first_due() : std::nullopt;
  if (due && (queue.ready.empty() || *due < position_of(queue.ready.top()))) unshelve(queue, *due->second.lane);
  return queue.ready.empty() ? nullptr : &queue.ready.top().waiting.top();
}

}  // namespace

void lift(Workload& workload) {
  if (std::exchange(workload.is_set_aside, false)) {
    std::vector<Workload*>& list = workload.queue->release;
    list.back()->heap_index = workload.heap_index;
    list[workload.heap_index] = list.back();
    list.pop_back();
  }
  Lane* lane = std::exchange(workload.lane, nullptr);
  if (lane == nullptr) return;
  Queue& queue = *workload.queue;
  unshelve(queue, *lane);
  lane->waiting.erase(workload);
  relist_first(queue, *lane);
  if (!lane->is_parked) lane->waiting.empty() ? queue.ready.erase(*lane) : queue.ready.update(*lane);
  drop_if_unused(queue, *lane);
}

void dequeue(Workload& workload) {
  lift(workload);
  Queue* queue = std::exchange(workload.queue, nullptr);
  if (queue == nullptr) return;
  queue->has_new_waiters = true;
  if (queue->favourite == &workload) queue->favourite = nullptr;
  if (queue->last_head == &workload) queue->last_head = nullptr;
  workload.has_claim = false;
  workload.resumption.reset();
  if (workload.holding == nullptr) workload.state = State::waiting;
}

void refile(Workload& workload, Arrival arrival, DirtyTrees& dirty_trees) {
  const LocalQueue& local_queue = *workload.local_queue;
  const bool waits = workload.is_pending() && !workload.hints.is_held_back && local_queue.feeds_queue();
  Queue* queue = waits ? local_queue.queue : nullptr;
  if (workload.queue != nullptr) dirty_trees.wake(*workload.queue);
  queue == workload.queue ? lift(workload) : dequeue(workload);
  dirty_trees.are_waiters_new |= workload.is_planned();
  if (queue == nullptr) return;
  workload.queue = queue;
  const bool is_planned_here = workload.has_own_plan() && workload.hold->terms.binds_equals;
  workload.turn = is_planned_here ? Time{} + Duration(workload.hold->terms.number)
                                  : workload.created + (queue->spec.backfill ? handicap_of(workload) : Duration{});
  if (queue->spec.backfill || workload.is_put_off)
    queue->has_new_waiters = queue->may_plan = dirty_trees.are_waiters_new = dirty_trees.may_plan = true;
  Lane& lane = join_lane(*queue, workload);
  if (arrival == Arrival::opens_lane) open(*queue, lane);
  if (!lane.is_parked) return dirty_trees.wake(*queue);
  workload.state = State::waiting;
  workload.has_claim = false;
}

Workload* head_of(Queue& queue) {
  if (std::exchange(queue.are_scores_stale, false)) {
    for (Lane* lane : queue.ready.items()) {
      if (queue.orders_by_usage && lane->key->local_queue != nullptr) lane->score = lane->key->local_queue->score;
      lane->user_score = user_score_of(lane->waiting.top(), queue);
    }
    queue.ready.reorder();
    if (queue.shelves) queue.shelves->rerank();
  }
  for (;;) {
    Workload* head = first_in(queue);
    // A retry does not bring back a workload whose namespace is not accepted, so that one takes no turn.
    if (head == nullptr || head->local_queue->is_welcome || head->lane_parkings == head->lane->parkings) return head;
    dequeue(*head);
  }
}

void park(Queue& queue, Lane& lane) {
  queue.ready.erase(lane);
  lane.is_parked = true;
  ++lane.parkings;
  list_as_parked(queue, lane);
}

void park_alone(Workload& workload) {
  lift(workload);
  workload.is_set_aside = true;
  workload.heap_index = static_cast<std::uint32_t>(workload.queue->release.size());
  workload.queue->release.push_back(&workload);
}

void unpark_all(Queue& queue, std::size_t most_unshelved) {
  if (queue.shelves && !queue.shelves->is_current()) {
    for (auto& [key, lane] : queue.lanes) {
      if (std::exchange(lane.shelving, {}).shelf != nullptr) list_as_parked(queue, lane);
    }
    queue.shelves.reset();
  }
  if (!queue.shelves && queue.parked.size() > most_unshelved && !queue.is_strict())
    queue.shelves = std::make_shared<Shelves>(queue);
  for (Lane* lane : queue.parked) {
    lane->is_listed = false;
    queue.shelves&& may_be_shelved(queue, *lane) ? queue.shelves->put(*lane) : open(queue, *lane);
    drop_if_unused(queue, *lane);
  }
  queue.parked.clear();
  if (queue.shelves && queue.shelves->in_order().empty()) queue.shelves.reset();
  if (queue.shelves) queue.shelves->rewind();
  for (Workload* workload : queue.release) {
    workload->is_set_aside = false;
    join_lane(queue, *workload);
  }
  queue.release.clear();
}

std::vector<Workload*> pending_in(const Queue& queue) {
  std::vector<Workload*> pending;
  for (const LocalQueue* local_queue : queue.local_queues) {
    if (!local_queue->feeds_queue()) continue;
    std::ranges::copy_if(local_queue->members, std::back_inserter(pending), &Workload::is_pending);
  }
  return pending;
}

bool has_earlier_turn(const Queue& queue, const Workload& a, const Workload& b) {
  if (is_favoured(queue, a) != is_favoured(queue, b)) return is_favoured(queue, a);
  if (queue.orders_by_usage && a.local_queue->score != b.local_queue->score) {
    return a.local_queue->score < b.local_queue->score;
  }
  if (queue.spec.per_user.fair_order && a.priority == b.priority) {
    if (const double one = user_score_of(a, queue), other = user_score_of(b, queue); one != other) return one < other;
  }
  return goes_before(a, b);
}

}  // namespace berth::admission
