#include "common/admission/model/kept_room.h"

#include <algorithm>

namespace berth::admission {
namespace {

/// What is kept for a plan or a window allows for all that come before it, so only the most of these counts.
class HighestCharges {
 public:
  explicit HighestCharges(Charges& kept) : kept_(kept) {}

  void raise_to(const Charges& more) {
    for (const auto& [cell, amount] : more) {
      const auto is_same = [&](const Charge& one) {
        return one.cell->slot == cell->slot && one.cell->node->root == cell->node->root;
      };
      auto highest = std::ranges::find_if(highest_, is_same);
      if (highest == highest_.end()) highest = highest_.insert(highest, {cell, 0});
      if (amount > highest->amount) kept_.push_back({cell, amount - std::exchange(highest->amount, amount)});
    }
  }

 private:
  Charges& kept_;
  /// By slot and tree.
  Charges highest_;
};

/// The quota that a window which binds the workload keeps from it. The earlier windows count only if they bind it too,
/// and the owner of one keeps its turn for as long as that lasts.
Charges kept_from(const Workload& workload, const WindowRoom& room, Time now) {
  Charges kept = room.charges;
  if (kept.empty()) return kept;
  bool goes_first = false;
  for (const auto& [earlier, amount] : room.allowances) {
    if (binds(*earlier, workload, now)) continue;
    kept.front().amount -= amount;
    const Window& theirs = earlier->window;
    goes_first |= amount > 0 && earlier->is_owned_by(*workload.local_queue) &&
                  std::max(now, room.window.from) >= theirs.from &&
                  std::min(end_from(workload, now), room.window.until) <= theirs.until;
  }
  if (goes_first) kept.front().amount -= room.lack;
  return kept;
}

/// Its victims are going, or have gone.
bool has_made_room(const Workload& workload) {
  return workload.hold && workload.hold->kind == HoldKind::against_all &&
         std::ranges::any_of(workload.hold->victims, [](const Hold::Ref& victim) {
           return !is_current(victim) || victim.workload->state == State::evicting;
         });
}

}  // namespace

bool heeds_plans(const Workload& workload, Time now) {
  // Its quota has been found beside that of the other plans, and what is kept for them allows for it already.
  const bool is_due = workload.is_planned() && workload.hold->shape && workload.hold->own_start <= now;
  // Its victims were chosen with the plans in mind, and one that has been made since must not undo their eviction.
  return !is_due && workload.state != State::preempting;
}

bool is_within_own_quota(const Workload& workload) {
  const Queue* queue = workload.local_queue->queue;
  const Shape& shape = *workload.shape;
  Amount needed = 0;
  for (const PodSetShape& pod_set : shape.pod_sets) needed += Amount{main_amount_of(pod_set, shape)} * pod_set.count;
  return queue != nullptr && std::ranges::any_of(queue->cells, [&](const std::unique_ptr<Cell>& cell) {
           return cell->slot.resource == shape.main_resource && cell->usage + needed <= cell->subtree;
         });
}

/// A guarantee goes before a plan that counts on borrowing.
bool Bonds::is_entitled_before(const Workload& borrower) const {
  const Timing& timing = *workload_.hints.timing;
  if (!timing.team.empty()) return timing.is_entitled && timing.team != borrower.hints.timing->team;
  if (!is_within_own_quota_) is_within_own_quota_ = is_within_own_quota(workload_);
  return *is_within_own_quota_ && workload_.local_queue->queue != borrower.local_queue->queue;
}

bool Bonds::goes_over(const Workload& waiting) const {
  if (&waiting == &workload_ || waiting.holding != nullptr) return false;
  const Hold& hold = *waiting.hold;
  if (hold.kind == HoldKind::planned) {
    return waiting.priority + std::int64_t{hold.terms.binds_equals ? 1 : 0} > workload_.priority &&
           !(hold.terms.borrows && is_entitled_before(waiting));
  }
  return hold.kind == HoldKind::against_all || waiting.priority > workload_.priority ||
         (hold.kind == HoldKind::against_later && goes_before(waiting, workload_));
}

bool Bonds::binds(const Workload& waiting) const {
  const Hold& hold = *waiting.hold;
  if (hold.kind != HoldKind::planned) return goes_over(waiting);
  if (end_ <= (hold.start == never ? now_ + blind_backfill : hold.start) || !goes_over(waiting)) return false;
  // A later plan may begin where an earlier one ends, and must not keep that from starting a moment late. One that has
  // no start may lack it only because the earlier one has been given the room on their cluster.
  return !(workload_.is_planned() && workload_.hold->start <= now_ && workload_.priority == waiting.priority &&
           (workload_.hold->terms.binds_equals || hold.start == never) &&
           workload_.hold->terms.number < hold.terms.number);
}

bool binds(const WindowRoom& room, const Workload& other, Time now) {
  const Window& window = room.window;
  if (now >= window.until || room.is_owned_by(*other.local_queue)) return false;
  return other.hints.timing->yields ? now + start_lag >= window.from : end_from(other, now) > window.from;
}

const Window* closure_against(const Workload& workload, const Calendar& calendar, std::string_view place) {
  for (const WindowRoom& room : calendar.windows) {
    if (room.window.is_total() && room.window.place == place && binds(room, workload, calendar.now))
      return &room.window;
  }
  return nullptr;
}

void KeptRoom::keep(const Calendar& calendar, const Workload& workload) {
  const Bonds bonds(workload, calendar.now);
  HighestCharges highest(charges_);
  const bool is_bound_by_plans = heeds_plans(workload, calendar.now);
  // A hold that only waits counts on the going of jobs that run, so it may come to lie over the room that was made.
  const bool is_owed = has_made_room(workload);
  for (const Workload* other : calendar.with_holds) {
    if (!bonds.binds(*other) || (is_owed && other->hold->kind != HoldKind::against_all)) continue;
    if (!other->hold->seats.empty()) seats_.push_back(&other->hold->seats);
    if (other->is_planned() && other->hold->start != never) {
      if (is_bound_by_plans) highest.raise_to(other->hold->charges);
    } else {
      std::ranges::copy(other->hold->charges, std::back_inserter(charges_));
    }
  }
  for (const WindowRoom& room : calendar.windows) {
    if (!binds(room, workload, calendar.now) || (room.seats.empty() && room.charges.empty())) continue;
    seats_.push_back(&room.seats);
    highest.raise_to(kept_from(workload, room, calendar.now));
    if (window_ == nullptr) window_ = &room.window;
  }

  charge(charges_);
  for (const Seats* seats : seats_) occupy(*seats);
}

std::string KeptRoom::keeper() const {
  if (window_ == nullptr) return "a job that goes first";
  return (window_->is_maintenance ? "the maintenance " : "the reservation ") + window_->name;
}

}  // namespace berth::admission
