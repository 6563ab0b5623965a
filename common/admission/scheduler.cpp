#include "common/admission/scheduler.h"

#include <algorithm>
#include <utility>

#include "common/admission/fit/planner.h"
#include "common/admission/waiting.h"

namespace berth::admission {
namespace {

/// Heads that stay in their queues take turns on their flavors. Their positions repeat long before this in practice.
constexpr std::size_t most_idle_cycles = 256;
/// Where a preemptor has no claim as a rule, it gets one against a victim that has come back first this often.
constexpr std::uint32_t evictions_before_claim = 4;
constexpr std::size_t no_entry = std::numeric_limits<std::size_t>::max();

std::uint64_t mix(std::uint64_t hash, std::uint64_t value) { return (hash ^ (value + 1)) * 0x100000001b3; }

bool is_resumable(const Resumption& resumption, const Queue& queue) {
  const bool has_sat_out = resumption.turn + 1 < queue.turns;
  return resumption.revision == queue.revision && (!has_sat_out || resumption.generation == queue.generation);
}

}  // namespace

Scheduler::Scheduler(const api::Configuration& configuration, QuotaObjects& quota_objects, WorkloadSet& workload_set,
                     Assigner& assigner, std::size_t most_unshelved)
    : quota_objects_(quota_objects),
      workload_set_(workload_set),
      assigner_(assigner),
      tournament_(configuration),
      sieve_(assigner),
      most_unshelved_(most_unshelved) {}

/// Trees without topologies share nothing, so one is run to rest before the next, while its records are in the cache.
bool Scheduler::choose_roots() {
  DirtyTrees& dirty_trees = quota_objects_.dirty_trees;
  if (dirty_trees.awake.empty() && dirty_trees.placing.empty()) {
    if (std::exchange(dirty_trees.are_nodes_freed, false)) quota_objects_.retry_placing_trees();
    for (Node* node : dirty_trees.deferred) {
      node->tree.is_retry_deferred = false;
      dirty_trees.retry(*node);
    }
    dirty_trees.deferred.clear();
  }
  roots_.clear();
  while (roots_.empty() && !dirty_trees.awake.empty()) {
    Node* node = dirty_trees.awake.back();
    dirty_trees.awake.pop_back();
    (node->tree.places_pods || allowance ? dirty_trees.placing : roots_).push_back(node);
  }
  if (roots_.empty() && !dirty_trees.placing.empty()) {
    roots_.swap(dirty_trees.placing);
    for (Node* node : dirty_trees.dozing) {
      node->tree.is_dozing = false;
      if (!node->tree.is_awake) roots_.push_back(node);
    }
    dirty_trees.dozing.clear();
  }
  for (Node* node : roots_) node->tree.is_awake = false;
  return !roots_.empty();
}

bool Scheduler::run_cycle(Time now, Mode mode, std::vector<Decision>& decisions) {
  if (!choose_roots()) return false;
  now_ = now;
  assigner_.mode = mode;
  decisions_ = &decisions;
  std::erase_if(roots_, [](const Node* node) { return node->root != node; });
  run(roots_);
  return true;
}

bool Scheduler::take_retry(Node& root) {
  if (!root.tree.is_retry_due || std::ranges::count(retried_roots_, &root) > 0) return false;
  if (is_hurried_) retried_roots_.push_back(&root);
  root.tree.is_retry_due = false;
  return true;
}

bool Scheduler::end_hurry() {
  is_hurried_ = false;
  std::erase_if(retried_roots_, [](const Node* root) { return !root->tree.is_retry_due; });
  for (Node* root : retried_roots_) quota_objects_.dirty_trees.wake(*root);
  return !std::exchange(retried_roots_, {}).empty();
}

void Scheduler::run(std::span<Node* const> roots) {
  const bool is_unchanged = version_ == quota_objects_.dirty_trees.version && std::ranges::equal(roots, calm_roots_);
  if (!is_unchanged) sieve_.forget_failures();
  if (is_unchanged && !is_hurried_) sieve_.skip_failures(roots);
  entries_.swap(former_entries_);
  entry_count_ = 0;
  for (Node* root : roots) {
    const bool is_retry_due = take_retry(*root);
    for (Queue* queue : root->tree.queues) {
      if (is_retry_due) unpark_all(*queue, most_unshelved_);
      if (is_hurried_) sieve_.skip_own_failures(*queue);
      nominate(*queue, is_unchanged);
    }
  }

  order_.clear();
  if (assigner_.shares_fairly()) {
    for (Node* root : roots) {
      tournament_.begin(*root, std::span(entries_).first(entry_count_));
      while (Entry* entry = tournament_.next()) {
        judge(*entry);
        order_.push_back(entry);
      }
    }
  } else {
    for (Entry& entry : std::span(entries_).first(entry_count_)) order_.push_back(&entry);
    std::ranges::sort(order_, [this](const Entry* a, const Entry* b) { return tournament_.goes_before(*a, *b); });
    for (Entry* entry : order_) judge(*entry);
  }

  refund(kept_charges_);
  vacate(kept_seats_);
  kept_charges_.clear();
  kept_seats_.clear();
  given_seats_.clear();
  for (Workload* victim : leaving_) victim->is_spoken_for = false;
  leaving_.clear();
  calm_roots_.clear();
  if (conclude_all()) calm_roots_.assign(roots.begin(), roots.end());
  version_ = quota_objects_.dirty_trees.version;
  for (Node* root : roots) allowance == 0U ? quota_objects_.dirty_trees.wake(*root) : consider_rest(*root);
}

void Scheduler::nominate(Queue& queue, bool is_unchanged) {
  const std::size_t former_entry = std::exchange(queue.entry, no_entry);
  Workload* head = queue.is_open() ? head_of(queue) : nullptr;
  if (Workload* former = std::exchange(queue.last_head, head);
      former != nullptr && former != head && !former->is_set_aside) {
    former->state = State::waiting;
    former->has_claim = false;
  }
  if (head == nullptr) return;
  ++queue.turns;
  if (!head->local_queue->is_welcome) {
    dequeue(*head);
    return quota_objects_.dirty_trees.wake(queue);
  }

  Plan& plan = head->lane->plan;
  if (plan.revision != queue.revision) plan = make_plan(*head->shape, queue, head->excluded);
  if (head->resumption && !is_resumable(*head->resumption, queue)) head->resumption.reset();
  if (entry_count_ == entries_.size()) entries_.emplace_back();
  queue.entry = entry_count_++;
  Entry& entry = entries_[queue.entry];
  entry.workload = head;
  entry.verdict = Verdict::undecided;
  entry.keeps_room = false;
  entry.is_as_nominated = true;
  entry.follows_skip = head->resumption && head->resumption->follows_skip;
  // A head that stays, such as one that waits for its victims, would find what it found before.
  if (Entry* former = is_unchanged && former_entry != no_entry ? &former_entries_[former_entry] : nullptr;
      former != nullptr && former->workload == head && former->is_as_nominated)
    return std::swap(entry.assignment, former->assignment);
  Attempt attempt{*head, queue, plan, *head->hints.preferred_place};
  if (head->resumption) attempt.resume_from = head->resumption->from;
  attempt.may_evict = assigner_.inquiries().allow(*head);
  const KeptRoom kept = assigner_.kept_room(*head);
  assigner_.assign(attempt, entry.assignment);
}

// Judging an entry, against the trees with what earlier entries were given.

Outcome Scheduler::recheck(const Assignment& assignment, bool& lacks_seats) {
  const auto each_victim = [&](void (*act)(const Holding&)) {
    for (const Workload* victim : leaving_) act(*victim->holding);
    for (const Target& own : assignment.victims) {
      if (!own.workload->is_spoken_for) act(*own.workload->holding);
    }
  };
  const auto has_seats = is_live() ? are_free : is_each_free;
  lacks_seats = false;
  if (fits(assignment.charges) && has_seats(assignment.seats)) return Outcome::fits;
  each_victim(give_back);
  const bool has_quota = fits(assignment.charges);
  lacks_seats = has_quota && !has_seats(assignment.seats);
  each_victim(take_up);
  return has_quota && !lacks_seats ? Outcome::needs_victims : Outcome::no_fit;
}

bool Scheduler::fits_today(const Assignment& assignment) {
  refund(kept_charges_);
  vacate(kept_seats_);
  const bool has_room = fits(assignment.charges) && are_free(assignment.seats);
  charge(kept_charges_);
  occupy(kept_seats_);
  return has_room;
}

void Scheduler::judge(Entry& entry) {
  entry.verdict = Verdict::failed;
  if (entry.assignment.outcome == Outcome::no_fit) return;
  // Within a cycle Kueue does not see what other flavors take of the same nodes.
  Seats unseen;
  if (const std::vector<Gang>& gangs = entry.assignment.gangs; !is_live() && !gangs.empty()) {
    const auto is_foreign = [&](const Seat& seat) {
      return std::ranges::find(gangs, seat.flavor, &Gang::flavor) == gangs.end();
    };
    std::ranges::copy_if(kept_seats_, std::back_inserter(unseen), is_foreign);
    std::ranges::copy_if(given_seats_, std::back_inserter(unseen), is_foreign);
  }
  vacate(unseen);
  const KeptRoom kept = assigner_.kept_room(*entry.workload);
  entry.verdict = verdict_on(entry);
  if (entry.verdict == Verdict::asks || (entry.verdict == Verdict::admitted && entry.assignment.seeks_room))
    assigner_.inquiries().begin(*entry.workload);
  occupy(unseen);
}

Scheduler::Verdict Scheduler::verdict_on(Entry& entry) {
  Workload& workload = *entry.workload;
  Assignment& assignment = entry.assignment;
  const bool inquires = assignment.seeks_room || !assignment.victims.empty();
  if (allowance == 0U || (inquires && !assigner_.inquiries().allow(workload))) return Verdict::skipped;
  bool lacks_seats = false;
  Outcome now =
      assignment.is_viable() || !assignment.seats.empty() ? recheck(assignment, lacks_seats) : Outcome::no_fit;
  if (lacks_seats) {
    entry.is_as_nominated = false;
    const std::vector<std::uint32_t> flavors = assignment.flavors;
    assigner_.assign({workload, *workload.queue, workload.lane->plan, *workload.hints.preferred_place, {}, flavors},
                     assignment);
    if (assignment.outcome == Outcome::no_fit) return Verdict::failed;
    now = recheck(assignment, lacks_seats);
  }
  if (!assignment.is_viable()) {
    // A queue that can always take its quota back need not guard it.
    if (workload.queue->spec.preemption.reclaim_within_cohort != api::PreemptionPolicy::any) keep_room_for(entry);
    return Verdict::failed;
  }

  if (assignment.outcome == Outcome::fits) {
    if (now == Outcome::no_fit) return Verdict::skipped;
    if (now == Outcome::needs_victims && is_live() && !fits_today(assignment)) {
      return Verdict::skipped;
    }
    if (!assigner_.take_opening(workload, assignment)) return Verdict::skipped;
    charge(assignment.charges);
    occupy(assignment.seats);
    given_seats_.insert(given_seats_.end(), assignment.seats.begin(), assignment.seats.end());
    if (allowance) --*allowance;
    return Verdict::admitted;
  }

  // Victims that were chosen for it outside the engine give it a claim like any others.
  const auto is_its_own = [&](const Target& victim) {
    return victim.workload->state == State::evicting && victim.workload->holding->evicted_for == workload.sequence;
  };
  const Preempting preempting =
      std::ranges::all_of(assignment.victims, is_its_own) ? Preempting::freely : workload.hints.preempting;
  if (preempting == Preempting::asks_and_yields) return Verdict::asks;
  const auto is_taken = [](const Target& victim) { return victim.workload->is_spoken_for; };
  if (now == Outcome::no_fit || std::ranges::any_of(assignment.victims, is_taken)) {
    return preempting == Preempting::freely ? Verdict::skipped : Verdict::asks;
  }
  if (preempting == Preempting::freely) turn_to_provisional_holders(entry);
  for (const Target& victim : assignment.victims) {
    if (!std::exchange(victim.workload->is_spoken_for, true)) leaving_.push_back(victim.workload);
  }
  keep_room_for(entry);
  return preempting == Preempting::freely ? Verdict::preempts : Verdict::asks;
}

void Scheduler::keep_room_for(Entry& entry) {
  entry.keeps_room = true;
  const Assignment& assignment = entry.assignment;
  for (auto [cell, amount] : assignment.charges) {
    if (assignment.victims.empty()) {
      const Amount ceiling = cell->subtree + (assignment.height > 0 ? cell->borrowing_limit : 0);
      amount = std::clamp<Amount>(ceiling - cell->usage, 0, amount);
    }
    charge(*cell, amount);
    kept_charges_.push_back({cell, amount});
  }
  occupy(assignment.seats);
  kept_seats_.insert(kept_seats_.end(), assignment.seats.begin(), assignment.seats.end());
}

void Scheduler::turn_to_provisional_holders(Entry& entry) const {
  Assignment& assignment = entry.assignment;
  const auto is_real = [](const Target& victim) {
    return victim.workload->state != State::evicting &&
           victim.workload->hints.eviction_cost != EvictionCost::provisional;
  };
  if (std::ranges::none_of(assignment.victims, is_real)) return;
  Targets provisional;
  for (const Queue* queue : entry.workload->queue->root->tree.queues) {
    if (queue->provisional == 0) continue;
    for (Workload* holder : queue->holders) {
      if (holder->hints.eviction_cost == EvictionCost::provisional && uses_any(*holder->holding, assignment.lacking) &&
          (holder->state == State::evicting || recent_evictions(*holder) < most_evictions_per_era)) {
        provisional.push_back({holder, rules::provisional});
      }
    }
  }
  if (provisional.empty()) return;
  assignment.victims = std::move(provisional);
  entry.is_as_nominated = false;
}

// Making the verdicts real.

bool Scheduler::conclude_all() {
  bool is_calm = true;
  bool has_skipped = false;
  // Those with a claim always go first. Whom another keeps out depends on who else is in the cycle.
  bool has_keeper_without_claim = false;
  for (Entry* entry : order_) {
    const Workload& workload = *entry->workload;
    Queue& queue = *workload.queue;
    const std::tuple before(workload.state, workload.has_claim, workload.resumption != nullptr);
    has_keeper_without_claim |= entry->keeps_room && !workload.has_claim;
    const bool has_moved = conclude(*entry);
    if (has_moved) quota_objects_.dirty_trees.wake(queue);
    if (workload.is_set_aside || (workload.lane != nullptr && workload.lane->is_parked)) continue;
    is_calm &= !has_moved && !workload.resumption && before == std::tuple(workload.state, workload.has_claim, false);
    has_skipped |= entry->verdict == Verdict::skipped;
  }
  return is_calm && !(has_skipped && has_keeper_without_claim);
}

bool Scheduler::conclude(Entry& entry) {
  Workload& workload = *entry.workload;
  switch (entry.verdict) {
    case Verdict::admitted:
      refund(entry.assignment.charges);
      vacate(entry.assignment.seats);
      workload.queue->root->tree.has_decided = true;
      decisions_->emplace_back(Reserve{workload.id, workload_set_.admit(workload, entry.assignment, now_)});
      return true;
    case Verdict::preempts:
      return evict(entry);
    case Verdict::asks:
      return ask(entry);
    default:
      return conclude_failure(entry);
  }
}

bool Scheduler::conclude_failure(Entry& entry) {
  Workload& workload = *entry.workload;
  Queue& queue = *workload.queue;
  workload.state = State::waiting;
  workload.has_claim &= entry.verdict == Verdict::skipped;
  if (entry.assignment.has_met_protection && !entry.assignment.is_viable() &&
      !std::exchange(workload.is_put_off, true)) {
    refile(workload, Arrival::opens_lane, quota_objects_.dirty_trees);
    return true;
  }
  const std::vector<std::uint32_t>& from = entry.assignment.resume_from;
  if (std::ranges::any_of(from, [](std::uint32_t flavor) { return flavor != 0; })) {
    workload.resumption = std::make_unique<Resumption>(Resumption{
        from, queue.revision, queue.generation, queue.turns, entry.follows_skip || entry.verdict == Verdict::skipped});
    return false;
  }
  workload.resumption.reset();
  // One user's cap must not hold up the others.
  if (entry.verdict == Verdict::skipped || (queue.is_strict() && !entry.assignment.is_capped)) return false;
  queue.root->tree.has_passed_over_flavors |= entry.follows_skip;
  park(queue, *workload.lane);
  return true;
}

bool Scheduler::ask(Entry& entry) {
  Workload& workload = *entry.workload;
  std::uint64_t cost = 0;
  for (const Target& target : entry.assignment.victims) {
    const Workload& victim = *target.workload;
    cost = mix(mix(cost, victim.holding->sequence), static_cast<std::uint32_t>(victim.priority));
    cost = mix(cost, victim.is_free_to_evict() ? 1 : 0);
  }
  const bool was_asking = std::exchange(workload.state, State::asking) == State::asking;
  if (std::exchange(workload.asked_cost, cost) != cost || !was_asking) {
    decisions_->emplace_back(NeedsPreemption{workload.id});
  }
  workload.resumption.reset();
  if (workload.hints.preempting != Preempting::asks_and_yields) return false;
  workload.has_claim = false;
  park_alone(workload);
  return true;
}

bool Scheduler::evict(Entry& entry) {
  Workload& workload = *entry.workload;
  Tree& tree = workload.queue->root->tree;
  workload.state = State::preempting;
  workload.resumption.reset();
  workload.queue->favourite = &workload;
  workload.has_claim |= is_live();
  bool has_evicted = false;
  for (const auto& [victim, rule] : entry.assignment.victims) {
    if (std::exchange(victim->state, State::evicting) == State::evicting) continue;
    victim->evictions = recent_evictions(*victim) + 1;
    victim->eviction_era = tree.era;
    victim->holding->evicted_for = workload.sequence;
    workload.has_claim |= victim->evictions >= evictions_before_claim;
    decisions_->emplace_back(Preempt{victim->id, workload.id, rule});
    has_evicted = tree.has_decided = true;
  }
  return has_evicted;
}

void Scheduler::consider_rest(Node& root) {
  Tree& tree = root.tree;
  DirtyTrees& dirty_trees = quota_objects_.dirty_trees;
  if (tree.is_awake) return;
  std::uint64_t positions = 0;
  bool has_head = false;
  for (const Queue* queue : tree.queues) {
    if (queue->last_head == nullptr) continue;
    has_head = true;
    positions = mix(mix(positions, queue->last_head->sequence), queue->last_head->has_claim ? 1 : 0);
    if (!queue->last_head->resumption) continue;
    for (const std::uint32_t flavor : queue->last_head->resumption->from) positions = mix(positions, flavor);
  }
  const bool repeats = std::ranges::find(tree.idle_cycles, positions) != tree.idle_cycles.end();
  if (has_head && !repeats && tree.idle_cycles.size() < most_idle_cycles) {
    tree.idle_cycles.push_back(positions);
    return dirty_trees.keep_awake(root);
  }
  if (has_head && tree.places_pods && !std::exchange(tree.is_dozing, true)) dirty_trees.dozing.push_back(&root);
  // A workload that was parked without a look at its earlier flavors gets one more try at all of them.
  const bool has_decided = std::exchange(tree.has_decided, false);
  if (std::exchange(tree.has_passed_over_flavors, false) && has_decided && is_live()) dirty_trees.retry_at_rest(root);
}

}  // namespace berth::admission
