#pragma once

// The records that the engine's parts share. They point at each other, and never move.

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "common/admission/model/decisions.h"
#include "common/admission/model/heap.h"
#include "common/admission/model/node_fit.h"
#include "common/admission/model/plan.h"
#include "common/admission/model/quota.h"
#include "common/admission/model/reasons.h"
#include "common/api/configuration.h"
#include "common/api/flavors.h"
#include "common/api/kinds.h"
#include "common/api/queues.h"

namespace berth::admission {

class Shelves;
struct Family;
struct Lane;
struct LocalQueue;
struct Row;
struct Shelf;
struct Workload;

/// The quota and nodes that a workload holds.
struct Holding {
  /// One resource of one pod set, as admitted.
  struct Item {
    /// In `shape`; past its end if the admission names a pod set that the workload lacks.
    std::size_t pod_set = 0;
    std::int32_t count = 0;
    Cell* cell = nullptr;
    std::int64_t amount = 0;
  };

  Queue* queue = nullptr;
  Time reserved_at{};
  /// Breaks ties of `reserved_at`.
  std::uint64_t sequence = 0;
  /// The items, less what reclaimable pods have given back.
  Charges charges;
  Seats seats;
  std::vector<Item> items;
  /// The workload's when it was admitted. The seats point into it.
  std::shared_ptr<const Shape> shape;
  std::int64_t pods = 0;
  /// The `sequence` of its preemptor, if it has one.
  std::uint64_t evicted_for = 0;
  /// It was charged to its LocalQueue's usage history on entry, and has not passed its checks since.
  bool is_penalty_refundable = false;
  /// The last `SchedulingHints::place` that it has had.
  Rare<std::string> place;
  /// What is left out of `charges`, as workloads that it waits for still hold that. See `Engine::set_credit`.
  Charges credit;
  /// When its pods will be gone at the latest.
  Time ends_by = never;
  /// It runs in a window of its own, so other queues do not preempt it.
  bool is_sheltered = false;
  /// It has been named in a `Displace`.
  bool is_displaced = false;
};

/// The room that is kept for a waiting workload.
struct Hold {
  /// A workload as it was when it held that reservation. Records are used again.
  struct Ref {
    Workload* workload = nullptr;
    std::uint64_t holding = 0;
  };
  struct Candidate : Ref {
    std::uint32_t group = 0;
    std::int64_t weight = 0;
    std::int64_t loss = 0;
  };

  HoldKind kind = HoldKind::none;
  /// For `against_all`: who may be evicted, as in `Prospects`.
  std::vector<Candidate> candidates;
  std::vector<std::int64_t> allowances;
  std::vector<FlavorId> closed_flavors;

  /// Null while there is no room that could be kept. The seats point into it.
  std::shared_ptr<const Shape> shape;
  /// Of its queue, when the flavors were chosen.
  std::uint64_t revision = 0;
  /// By search, and by pod set.
  std::vector<std::uint32_t> flavors;
  std::vector<std::int32_t> counts;
  /// Nodes are kept where it is placed on nodes, and otherwise quota.
  Seats seats;
  Charges charges;
  std::vector<Ref> victims;

  // For a planned hold. Its `charges` are what must stay free now, for `wanted` to be free at the start.
  PlanTerms terms;
  /// This engine's backfill has made it, and ends it.
  bool is_own = false;
  /// An earlier run of the process had planned it, and it has had no settlement since.
  bool was_promised = false;
  Charges wanted;
  /// What will be left then beside each of `wanted`, or if negative be missing. Empty if the start is `never`.
  Charges spare;
  Time own_start = never;
  Time start = never;
  std::int64_t awaited = 0;
  /// When its start was last searched for, by `Plans`' count of changes. Zero if its own terms have changed since.
  std::uint64_t searched_in = 0;
  /// Absent while the clusters that could run it have yet to answer.
  std::optional<Settlement> settlement;
};

/// Where a workload's flavor searches go on at its next try.
struct Resumption {
  /// A flavor for each search of the plan. Empty if all start from the first.
  std::vector<std::uint32_t> from;
  // Its queue's figures at the time.
  std::uint64_t revision = 0;
  std::uint64_t generation = 0;
  std::uint64_t turn = 0;
  /// It lost a flavor that it could have had to another entry of that cycle.
  bool follows_skip = false;
};

struct Workload {
  std::int32_t priority = 0;
  std::uint32_t heap_index = 0;
  Time created{};
  /// Its place in the order of its queue: `created`, or under backfill a time that follows from that.
  Time turn{};
  /// Breaks ties of both.
  std::uint64_t sequence = 0;
  WorkloadId id{};
  State state = State::waiting;
  bool is_active = true;
  /// It goes first in each cycle, because its victims are leaving or have left.
  bool has_claim = false;
  /// Scratch space: an entry of the current cycle counts on its leaving.
  bool is_spoken_for = false;
  /// Scratch space: the search for victims must take it.
  bool is_required = false;
  /// It is parked alone, at `heap_index` in its queue's `release`.
  bool is_set_aside = false;
  /// Only a minimum run time has kept it from preempting, which earns it a plan.
  bool is_put_off = false;
  std::uint32_t member_index = 0;
  /// How often it has been preempted in that era of its tree.
  std::uint32_t evictions = 0;
  std::uint64_t eviction_era = 0;

  std::shared_ptr<const Shape> shape;
  LocalQueue* local_queue = nullptr;
  /// Where it waits, in a lane or released.
  Queue* queue = nullptr;
  Lane* lane = nullptr;
  /// Its lane's `parkings` when it joined.
  std::uint64_t lane_parkings = 0;
  std::unique_ptr<Holding> holding;
  std::unique_ptr<Resumption> resumption;
  std::unique_ptr<Hold> hold;
  /// A fingerprint of the victims that it last asked for.
  std::uint64_t asked_cost = 0;
  std::vector<FlavorId> excluded;
  SchedulingHints hints;
  std::string name;

  [[nodiscard]] bool is_pending() const { return is_active && holding == nullptr; }
  [[nodiscard]] bool is_planned() const { return hold != nullptr && hold->kind == HoldKind::planned; }
  [[nodiscard]] bool has_own_plan() const { return is_planned() && hold->is_own; }
  /// Evicting it would lose no work.
  [[nodiscard]] bool is_free_to_evict() const {
    return state == State::evicting || hints.eviction_cost != EvictionCost::running;
  }
};

[[nodiscard]] inline bool is_older(const Workload& a, const Workload& b) {
  return std::tie(a.turn, a.sequence) < std::tie(b.turn, b.sequence);
}

[[nodiscard]] inline bool goes_before(const Workload& a, const Workload& b) {
  return a.priority != b.priority ? a.priority > b.priority : is_older(a, b);
}

struct LaneKey {
  const Shape* shape = nullptr;
  std::int32_t priority = 0;
  /// Set only where LocalQueues take turns by their usage, or own a window.
  const LocalQueue* local_queue = nullptr;
  std::vector<FlavorId> excluded;
  /// The `sequence` of a workload with a hold, which is tried by itself.
  std::uint64_t loner = 0;
  /// Run limits that are within a fifth of each other count as alike, which bounds the number of lanes.
  std::int32_t limit_class = 0;
  bool yields = false;
  bool is_entitled = false;
  std::vector<std::string> shunned_places;
  std::uint64_t user = 0;
  auto operator<=>(const LaneKey&) const = default;
};

/// The first of a lane, in the order in which those of its queue would get plans.
struct Claimant {
  /// The negated priority, and whether it has several pods.
  using Class = std::pair<std::int64_t, bool>;

  Class class_;
  /// Each is `never` if it has none.
  Time promised;
  Time due;
  std::uint64_t sequence = 0;
  Workload* workload = nullptr;

  bool operator<(const Claimant& other) const {
    return std::tie(class_, promised, due, sequence) <
           std::tie(other.class_, other.promised, other.due, other.sequence);
  }
};

/// A queue's waiting workloads that any try would treat alike. They are parked and unparked as one, in constant time.
struct Lane {
  const LaneKey* key = nullptr;
  std::shared_ptr<const Shape> shape;
  Heap<Workload> waiting;
  /// Its LocalQueue's score, where that counts.
  double score = 0;
  /// As `user_score_of` gives it.
  double user_score = 0;
  std::uint32_t heap_index = 0;
  bool is_parked = false;
  /// It is in its queue's `parked` list, though perhaps no longer parked.
  bool is_listed = false;
  std::uint64_t parkings = 0;
  /// Where it is on its queue's shelves, if it is. It then counts as parked, though it may be due.
  struct {
    Shelf* shelf = nullptr;
    Family* family = nullptr;
    Row* row = nullptr;
  } shelving;
  /// In its queue's `claimants`. Null while it is empty.
  const Claimant* claimant = nullptr;
  Plan plan;
};

[[nodiscard]] inline bool goes_before(const Lane& a, const Lane& b) {
  if (a.score != b.score) return a.score < b.score;
  if (a.user_score != b.user_score && a.key->priority == b.key->priority) return a.user_score < b.user_score;
  return goes_before(a.waiting.top(), b.waiting.top());
}

/// What one user has of a ClusterQueue.
struct User {
  std::map<ResourceId, Amount> held;
  /// The largest part that this is of what the queue can have of a resource.
  double share = 0;
  /// The same as a moving average, up to that time.
  double past_share = 0;
  Time past_until;
};

/// A ClusterQueue.
struct Queue : Node {
  explicit Queue(std::string name) : Node(std::move(name), true) {}

  api::ClusterQueueSpec spec;
  std::vector<Group> groups;
  bool is_blocked = false;
  bool is_placement_delayed = false;
  /// It is the queue of the `NodeFit`.
  bool fits_nodes = false;
  /// Their nodes are made after quota is reserved, so pods are placed on them later.
  std::vector<const Flavor*> provisioned_flavors;
  bool has_topologies = false;
  bool has_only_topologies = false;
  bool ignores_uncovered = false;
  /// Admission fair sharing is on.
  bool orders_by_usage = false;
  /// Changes with anything that a plan depends on. Never the same for two queues.
  std::uint64_t revision = 0;
  /// Changes when it admits or releases a workload, or a quota in its tree changes.
  std::uint64_t generation = 0;
  /// How many heads it has offered.
  std::uint64_t turns = 0;

  std::vector<LocalQueue*> local_queues;
  std::map<LaneKey, Lane> lanes;
  std::set<Claimant> claimants;
  /// The lanes that are neither parked nor empty.
  Heap<Lane> ready;
  bool are_scores_stale = false;
  /// Those that have been parked since the latest retry, and the earlier ones if they are many.
  std::vector<Lane*> parked;
  std::shared_ptr<Shelves> shelves;
  std::vector<Workload*> release;
  /// The last to have preempted, while it waits.
  Workload* favourite = nullptr;
  /// The head of its latest turn, while that waits.
  Workload* last_head = nullptr;

  /// Highest priority first, then earliest reservation, so victims come from the back.
  std::vector<Workload*> holders;
  std::int32_t admitted = 0;
  std::int32_t provisional = 0;
  bool is_changed = false;

  /// Its waiting workloads have changed since `Plans` looked at them.
  bool has_new_waiters = false;
  /// It has had backfill, or a workload that `is_put_off`.
  bool may_plan = false;
  /// By `SchedulingHints::user`, and `spec.per_user.max_resources` by resource.
  std::map<std::uint64_t, User> users;
  std::map<ResourceId, Amount> user_caps;
  /// The clusters that its jobs run on, if its placement is delayed.
  std::vector<std::string> places;

  // Scratch space of a cycle.
  std::size_t entry = 0;

  // Scratch space of the search for fair victims that has the number `gathered_in`.
  std::uint64_t gathered_in = 0;
  std::size_t next_candidate = 0;
  std::size_t end_candidate = 0;
  /// The first whose going the first strategy found unfair.
  std::optional<std::size_t> rejected;

  [[nodiscard]] bool is_strict() const { return spec.queueing_strategy == api::QueueingStrategy::strict_fifo; }
  [[nodiscard]] bool is_open() const { return is_active && !is_in_cycle; }
  [[nodiscard]] bool delays_placement(const Flavor* flavor) const {
    return is_placement_delayed || std::ranges::find(provisioned_flavors, flavor) != provisioned_flavors.end();
  }
};

/// It exists as long as the object does or a workload names it.
struct LocalQueue {
  struct Usage {
    Slot slot;
    Amount reserved = 0;
    Amount admitted = 0;
  };

  std::string namespace_;
  std::string name;
  bool exists = false;
  bool is_stopped = false;
  /// Its ClusterQueue accepts its namespace.
  bool is_welcome = false;
  bool owns_a_window = false;
  bool is_changed = false;
  /// Null unless it exists.
  Queue* queue = nullptr;
  std::vector<Workload*> members;

  std::int32_t pending = 0;
  std::map<std::uint64_t, std::int32_t> pending_by_user;
  std::int32_t reserving = 0;
  std::int32_t admitted = 0;
  std::vector<Usage> usage;

  double weight = 1;
  /// Decayed usage by resource, in whole units: cores, not millicores.
  std::map<ResourceId, double> consumed;
  Time sampled_at{};
  /// `consumed`, weighted and summed, over `weight`.
  double score = 0;

  [[nodiscard]] bool feeds_queue() const { return queue != nullptr && !is_stopped; }
};

[[nodiscard]] inline std::string full_name(const Workload& workload) {
  return workload.local_queue->namespace_ + '/' + workload.name;
}

/// Null unless it waits in a queue that admits.
[[nodiscard]] inline Queue* queue_awaited_by(const Workload& workload) {
  Queue* queue = workload.local_queue->queue;
  return workload.is_pending() && workload.local_queue->feeds_queue() && queue->is_open() ? queue : nullptr;
}

/// One that was parked alone still says `asking` after a retry, until its turn comes. That may be never.
[[nodiscard]] inline State shown_state(const Workload& workload) {
  const bool is_overtaken = workload.lane != nullptr && workload.queue->last_head != &workload;
  const bool is_shut_out = workload.queue != nullptr && !workload.queue->is_open();
  return is_overtaken || is_shut_out ? State::waiting : workload.state;
}

[[nodiscard]] inline bool is_current(const Hold::Ref& ref) {
  return ref.workload->holding != nullptr && ref.workload->holding->sequence == ref.holding;
}

[[nodiscard]] inline Time start_of(const Workload& holder) {
  return holder.hints.timing->started_at != Time{} ? holder.hints.timing->started_at : holder.holding->reserved_at;
}

inline void take_up(const Holding& holding) {
  charge(holding.charges);
  occupy(holding.seats);
}

inline void give_back(const Holding& holding) {
  refund(holding.charges);
  vacate(holding.seats);
}

}  // namespace berth::admission
