#include "common/admission/fit/sieve.h"

#include <algorithm>
#include <ranges>

#include "common/admission/fit/planner.h"

namespace berth::admission {
namespace {

constexpr std::size_t all_turns = std::numeric_limits<std::size_t>::max();

bool has_head_that_stays(const Queue& queue) {
  return queue.last_head != nullptr && queue.last_head->lane != nullptr && !queue.last_head->lane->is_parked;
}

bool is_ruled_out(const Family& family, const auto& asker) {
  return std::ranges::any_of(family.failed, [&](const Ask& failed) { return asks_at_least(asker, failed); });
}

void tighten(Row& row, Family& family) {
  row.is_loose = false;
  row.floor = {};
  for (const Turn& turn : row.lanes) row.floor.lower_to(turn.lane->waiting.top());
  Ask least = row.floor.ask;
  for (const Row& other : std::views::values(family.rows)) lower_to(least, other.floor.ask);
  if (least != family.floor.ask) family.floor = {std::move(least)};
}

}  // namespace

void Sieve::skip_failures(std::span<Node* const> roots) {
  const auto queues_of = [](Node* root) -> std::span<Queue* const> { return root->tree.queues; };
  const auto moves = [](const Queue* queue) { return queue->is_open() && !has_head_that_stays(*queue); };
  auto moving = roots | std::views::transform(queues_of) | std::views::join | std::views::filter(moves);
  // Where an entry keeps seats, Kueue tries the next again, and what is kept then counts as borrowed.
  const auto places_pods = [](const Node* root) { return root->tree.places_pods; };
  if (assigner_.mode == Mode::as_kueue && std::ranges::any_of(roots, places_pods)) return;
  // What is known without a try comes first, as it may leave nothing to try.
  std::size_t turns = all_turns;
  for (Queue* queue : moving) {
    if (queue->shelves && !queue->shelves->is_current()) return;
    if (queue->ready.empty()) continue;
    turns = std::min(turns, queue->shelves ? queue->shelves->count_due_before(position_of(queue->ready.top())) : 0);
  }
  for (Queue* queue : moving) {
    if (turns == 0) return;
    if (queue->shelves) turns = turns_to_skip(*queue, turns);
  }
  for (Queue* queue : moving) {
    if (queue->shelves) queue->turns += queue->shelves->pass(turns);
  }
}

void Sieve::skip_own_failures(Queue& queue) {
  if (!queue.shelves || !queue.shelves->is_current() || !queue.is_open() || has_head_that_stays(queue)) return;
  const std::size_t bound =
      queue.ready.empty() ? all_turns : queue.shelves->count_due_before(position_of(queue.ready.top()));
  queue.turns += queue.shelves->pass(turns_to_skip(queue, bound));
}

std::size_t Sieve::turns_to_skip(Queue& queue, std::size_t bound) {
  const Shelves& shelves = *queue.shelves;
  for (Shelf* shelf : shelves.in_order()) {
    if (shelf->due() == 0) continue;
    const std::size_t of_lower_rank = shelves.count_due_before({shelf->rank, {Time::min()}});
    if (of_lower_rank >= bound) break;
    std::optional<Turn> end;
    if (bound - of_lower_rank < shelf->due()) end = shelf->nth_due(bound - of_lower_rank);
    const Turn first = shelf->nth_due(0);
    for (Family& family : std::views::values(shelf->families)) search(queue, first, family, end);
    if (end) bound = std::min(bound, shelves.count_due_before({shelf->rank, *end}));
  }
  return bound;
}

void Sieve::search(Queue& queue, const Turn& first, Family& family, std::optional<Turn>& end) {
  if (std::exchange(family.failed_in, state_) != state_) family.failed.clear();
  if (is_ruled_out(family, family.floor.ask)) return;
  for (Row& row : std::views::values(family.rows)) {
    if (is_ruled_out(family, row.floor.ask)) continue;
    for (auto it = row.lanes.lower_bound(first); it != row.lanes.end() && (!end || *it < *end); ++it) {
      Lane& lane = *it->lane;
      const Workload& workload = lane.waiting.top();
      if (is_ruled_out(family, workload)) continue;
      if (rules_out(queue, family, family.floor, workload)) return;
      if (rules_out(queue, family, row.floor, workload)) break;
      if (lane.plan.revision != queue.revision) lane.plan = make_plan(*workload.shape, queue, workload.excluded);
      if (!fails(queue, family, workload, lane.plan)) {
        end = *it;
      } else if (row.is_loose) {
        tighten(row, family);
      }
    }
  }
}

bool Sieve::rules_out(Queue& queue, Family& family, Floor& floor, const Workload& member) {
  if (std::exchange(floor.tried_in, state_) == state_) return false;
  if (!floor.stand_in) {
    Workload workload = stand_in_for(member, floor.ask);
    Plan plan = make_plan(*workload.shape, queue, workload.excluded);
    floor.stand_in = std::make_unique<std::pair<Workload, Plan>>(std::move(workload), std::move(plan));
  }
  auto& [workload, plan] = *floor.stand_in;
  // The LocalQueue of the member that it was made from may have gone.
  workload.local_queue = member.local_queue;
  if (!is_ruled_out(family, floor.ask)) fails(queue, family, workload, plan);
  return is_ruled_out(family, floor.ask);
}

bool Sieve::fails(Queue& queue, Family& family, const Workload& workload, const Plan& plan) {
  Attempt attempt{workload, queue, plan, *workload.hints.preferred_place};
  attempt.may_evict = assigner_.inquiries().allow(workload);
  const KeptRoom kept = assigner_.kept_room(workload);
  const std::uint64_t taken_before = assigner_.finder().others_taken();
  assigner_.assign(attempt, assignment_);
  if (assignment_.is_viable() || (assignment_.has_met_protection && !workload.is_put_off) ||
      std::ranges::any_of(assignment_.resume_from, [](std::uint32_t flavor) { return flavor != 0; }))
    return false;
  if (!speaks_for_others(attempt, family)) return true;
  // Which of other queues' jobs may go depends on those that went before, so a larger request can by luck find enough
  // where a smaller one did not. Kueue's recorded answers have that luck.
  if (assigner_.mode == Mode::live || assigner_.finder().others_taken() == taken_before)
    family.failed.push_back(ask_of(workload));
  return true;
}

bool Sieve::speaks_for_others(const Attempt& attempt, const Family& family) {
  // Without backfill, a job is kept from quota only if a window alone keeps it out, and a larger one may not be.
  if (assignment_.lacks_opening && !attempt.queue.spec.backfill) return false;
  const auto binds_by_turn = [](const Workload* other) { return other->hold->kind == HoldKind::against_later; };
  if (std::ranges::any_of(assigner_.calendar().with_holds, binds_by_turn)) return false;
  if (could_find_victims(attempt, assignment_, family)) return false;
  // A larger one may be driven to a flavor that this one has passed over.
  std::vector<std::uint32_t> flavors = assignment_.flavors;
  for (std::size_t index = 0; index < flavors.size(); ++index) {
    const std::vector<Objection>& objections = attempt.plan.searches[index].objections;
    if (std::ranges::count(objections, Objection::none) < 2) continue;
    for (flavors[index] = 0; flavors[index] < objections.size(); ++flavors[index]) {
      if (objections[flavors[index]] != Objection::none ||
          (flavors[index] == assignment_.flavors[index] && assignment_.outcome == Outcome::needs_victims))
        continue;
      Attempt pinned = attempt;
      pinned.pinned = flavors;
      assigner_.assign(pinned, pinned_);
      if (pinned_.is_viable() || could_find_victims(attempt, pinned_, family)) return false;
    }
    flavors[index] = assignment_.flavors[index];
  }
  return true;
}

bool Sieve::could_find_victims(const Attempt& attempt, const Assignment& failed, const Family& family) {
  if (failed.outcome != Outcome::needs_victims || !attempt.may_evict) return false;
  lacking_ = failed.lacking;
  for (const Charge& one : failed.charges) {
    const auto most = family.most.find(one.cell->slot.resource);
    if (most != family.most.end() && most->second > available(*one.cell) && std::ranges::count(lacking_, one.cell) == 0)
      lacking_.push_back(one.cell);
  }
  if (lacking_.size() == failed.lacking.size()) return false;
  assigner_.finder().find({attempt.workload, attempt.queue, failed.charges, lacking_, failed.gangs, ""}, victims_);
  return !victims_.empty();
}

}  // namespace berth::admission
