#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "common/admission/model/timing.h"
#include "common/api/workload.h"
#include "common/base/rare.h"

namespace berth::admission {

/// Small and dense. An id is used again after its workload is removed.
enum class WorkloadId : std::uint32_t {};

/// What a waiting workload does when it could get in by evicting others.
enum class Preempting : std::uint8_t {
  freely,
  /// Evicts nobody and reports `NeedsPreemption`. Keeps its turn, and the room that a preemptor would keep.
  asks_and_waits,
  /// Evicts nobody and reports `NeedsPreemption`. Is parked like a workload without victims, but alone.
  asks_and_yields,
};

/// What evicting a workload that holds quota would mean.
enum class EvictionCost : std::uint8_t {
  running,
  /// Nothing has started. Among the candidates of one rank (own queue or others), these go before any that run.
  idle,
  /// The quota is held on the chance that it is wanted. Before a preemptor evicts anything else, the provisional
  /// holders of what it is short of, in its cohort tree, are evicted whatever the policies, and it tries again.
  provisional,
  /// It cannot be stopped now, so it is no candidate.
  unreachable,
};

/// What the engine's user knows of a workload beyond its object. The defaults give Kueue's behaviour.
struct SchedulingHints {
  /// Keeps it out of its queue. It still counts as pending.
  bool is_held_back = false;
  Preempting preempting = Preempting::freely;
  /// Breaks ties between victims of one rank and priority: those whose `place` is this go first.
  Rare<std::string> preferred_place;
  /// Flavors that it may not be given.
  Rare<std::vector<std::string>> excluded_flavors;

  /// Other clusters whose openings are of no use to it.
  Rare<std::vector<std::string>> shunned_places;
  Rare<Timing> timing;
  EvictionCost eviction_cost = EvictionCost::running;
  /// Where it runs, such as a worker cluster's name.
  Rare<std::string> place;
  /// The label `berth.dev/job-uid` of its pods, by which those are known that the engine did not place.
  Rare<std::string> job;
  /// Whether its admission checks have passed. Only status figures and admission fair sharing tell the difference.
  bool is_admitted = true;
  /// It evicts nobody, and the others of its queue may evict it whatever the queue's policy and protections.
  bool is_expendable = false;
  /// Tells its submitter from others, if its queue has rules for users. Else zero.
  std::uint64_t user = 0;

  bool operator==(const SchedulingHints&) const = default;
};

enum class State : std::uint8_t {
  waiting,
  /// Its latest try ended in `NeedsPreemption`.
  asking,
  /// Its latest try found victims, and they have been told to go.
  preempting,
  holding,
  /// Holds quota until `release`. It is chosen first as a victim, and never named in a second `Preempt`.
  evicting,
};

/// The workload now holds this quota.
struct Reserve {
  WorkloadId workload{};
  api::Admission admission;
};

/// The victim is now `evicting`.
struct Preempt {
  WorkloadId victim{};
  WorkloadId preemptor{};
  /// Kueue's name for the rule, such as InClusterQueue, or Provisional.
  std::string_view rule;
};

/// The workload is now `asking`. Repeated only when its cost changes.
struct NeedsPreemption {
  WorkloadId workload{};
};

/// The workload has been given a plan, or has lost it, or its planned start has moved.
struct Replan {
  WorkloadId workload{};
};

/// The holder is in the way of a window that has begun. It is for the caller to evict it.
struct Displace {
  WorkloadId victim{};
  std::string window;
  bool is_for_maintenance = false;
};

using Decision = std::variant<Reserve, Preempt, NeedsPreemption, Replan, Displace>;

/// What a waiting workload waits for.
struct Outlook {
  /// Absent if it would have no room whoever ended, or if too many go first to tell.
  std::optional<Foresight> foresight;
  /// With these gone, and those `before` it, it would have room. None of them can be spared.
  std::vector<WorkloadId> blockers;
  /// The waiting workloads that go first, or that have a hold against it.
  std::vector<WorkloadId> before;
  /// The windows that keep it from starting now.
  std::vector<std::string> windows;
};

struct Victim {
  WorkloadId workload{};
  std::int32_t priority = 0;
  std::int64_t pods = 0;
  /// It is evicting already, or nothing of it runs, so no work would be lost.
  bool is_free = false;
};

/// One resource on the usable nodes of a flavor.
struct NodeRoom {
  /// How many nodes have it, and on how many of those all of it is free.
  std::int64_t nodes = 0;
  std::int64_t whole_nodes = 0;
  std::int64_t free = 0;
  /// The most on one node: now, and if it ran only its DaemonSets. The second counts nodes that could be added too.
  std::int64_t largest_free = 0;
  std::int64_t largest = 0;
  bool operator==(const NodeRoom&) const = default;
};

/// How much of one flavor's resource a ClusterQueue could hand out. CPU is in millicores, all else in whole units.
struct Room {
  std::string flavor;
  std::string resource;
  /// Now, with borrowing and without preemption.
  std::int64_t free = 0;
  /// If its whole cohort tree were idle.
  std::int64_t most = 0;
  /// In the queue of the `NodeFit`.
  std::optional<NodeRoom> on_nodes;
};

/// What `FairOrder` remembers of one user of a queue.
struct RecentUse {
  std::string cluster_queue;
  std::uint64_t user = 0;
  /// The part of the queue that the user has had on average, as of that time.
  double share = 0;
  Time time;
};

/// Queues whose status figures or room may have changed.
struct ChangedQueues {
  std::vector<std::string> cluster_queues;
  /// As (namespace, name).
  std::vector<std::pair<std::string, std::string>> local_queues;
  std::vector<std::string> cohorts;
};

}  // namespace berth::admission
