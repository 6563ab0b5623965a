#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/admission/reasons.h"
#include "common/api/configuration.h"
#include "common/api/error.h"
#include "common/api/flavors.h"
#include "common/api/kinds.h"
#include "common/api/pod.h"
#include "common/api/queues.h"
#include "common/api/rare.h"
#include "common/api/workload.h"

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
enum class Stake : std::uint8_t {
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
struct Stance {
  /// Keeps it out of its queue. It still counts as pending.
  bool is_held_back = false;
  Preempting preempting = Preempting::freely;
  /// Breaks ties between victims of one rank and priority: those whose `place` is this go first.
  Rare<std::string> preferred_place;
  /// Flavors that it may not be given.
  Rare<std::vector<std::string>> excluded_flavors;

  Stake stake = Stake::running;
  /// Where it runs, such as a worker cluster's name.
  Rare<std::string> place;
  /// Whether its admission checks have passed. Only status figures and admission fair sharing tell the difference.
  bool is_admitted = true;

  bool operator==(const Stance&) const = default;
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

using Decision = std::variant<Reserve, Preempt, NeedsPreemption>;

struct Victim {
  WorkloadId workload{};
  std::int32_t priority = 0;
  std::int64_t pods = 0;
  /// It is evicting already, or nothing of it runs, so no work would be lost.
  bool is_free = false;
};

/// How much of one flavor's resource a ClusterQueue could hand out. CPU is in millicores, all else in whole units.
struct Room {
  std::string flavor;
  std::string resource;
  /// Now, with borrowing and without preemption.
  std::int64_t free = 0;
  /// If its whole cohort tree were idle.
  std::int64_t most = 0;
};

/// Queues whose status figures or room may have changed.
struct ChangedQueues {
  std::vector<std::string> cluster_queues;
  /// As (namespace, name).
  std::vector<std::pair<std::string, std::string>> local_queues;
  std::vector<std::string> cohorts;
};

/// Decides which waiting workloads get quota and which must give theirs up. Does no I/O and reads no clock, so the
/// same calls always give the same decisions. Objects may come in any order and may name others that do not exist.
/// Not thread-safe.
class Engine {
 public:
  explicit Engine(const api::Configuration& configuration);
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// Creates or replaces. An object that is unchanged in what the engine reads costs little and causes no retry.
  void apply(const api::ResourceFlavor& flavor);
  void apply(const api::Cohort& cohort);
  void apply(const api::ClusterQueue& queue);
  void apply(const api::LocalQueue& queue);
  void apply(const api::Topology& topology);
  void apply(const api::Namespace& namespace_);
  void apply(const api::Node& node);
  void apply(const api::Pod& pod);
  /// Removes an object of one of those kinds. Workloads that hold quota in a removed queue keep it.
  void remove(const api::ObjectKey& key);
  /// Makes a ClusterQueue inactive for a reason that the engine cannot see, such as its admission checks.
  void set_blocked(const std::string& cluster_queue, bool is_blocked);
  /// For a ClusterQueue whose pods run on nodes that the engine cannot see. Its admissions carry a pending
  /// `delayedTopologyRequest` in place of a topology assignment.
  void set_placement_delayed(const std::string& cluster_queue, bool is_delayed);
  /// The same for those of its flavors whose nodes are made only once quota is reserved. See `place_delayed`.
  void set_provisioned_flavors(const std::string& cluster_queue, const std::vector<std::string>& flavors);

  /// Reads the name, `creationTimestamp` (ties go to the one added first), the spec and `status.reclaimablePods`.
  /// One that is inactive, or whose queue is stopped, is not admitted; evicting it is the caller's business.
  [[nodiscard]] WorkloadId add(const api::Workload& workload, const Stance& stance = {});
  /// One that holds quota keeps it, less what its reclaimable pods give back.
  void update(WorkloadId id, const api::Workload& workload);
  void set_stance(WorkloadId id, const Stance& stance);
  /// Frees its quota and forgets it.
  void remove(WorkloadId id);

  /// Charges `admission` (its `resourceUsage`, whatever the workload's spec says) in place of anything that the
  /// workload held, whether or not there is room. For a reservation that was decided earlier or elsewhere.
  void book(WorkloadId id, const api::Admission& admission, Time reserved_at);
  /// Whether that `book` would pass no limit. What the workload holds now counts as free, and is always allowed.
  [[nodiscard]] bool has_room(WorkloadId id, const api::Admission& admission);
  /// For an eviction that the caller has decided.
  void mark_evicting(WorkloadId id);
  /// Frees its quota and puts it back in its queue.
  void release(WorkloadId id);

  /// Runs cycles until nothing more can be decided. While victims hold on to their quota, their preemptor keeps
  /// its claim and everything else goes on. Costs next to nothing if nothing has changed.
  [[nodiscard]] std::vector<Decision> schedule(Time now);
  /// Like `schedule`, but stops at the first reservation, for which all queues compete as if they were in one cohort.
  [[nodiscard]] std::vector<Decision> schedule_one(Time now);
  /// One cycle, for a caller whose victims stop at once: it must `release` each before the next call. As in Kueue,
  /// their quota may be given away in this cycle, and nothing is kept for their preemptor. Appends to `decisions`,
  /// and returns false when the engine is at rest.
  [[nodiscard]] bool run_cycle(Time now, std::vector<Decision>& decisions);
  /// When `schedule` has work that only time brings about, such as the decay of usage.
  [[nodiscard]] std::optional<Time> next_wake() const;

  // Questions. They may use scratch space, but change no later decision.

  [[nodiscard]] State state(WorkloadId id) const;
  /// Why a workload that holds no quota waits.
  [[nodiscard]] Explanation explain(WorkloadId id, Detail detail = Detail::full);
  /// Whom it would evict if it were its turn and `preferred_place` were as given. Empty if it needs nobody gone,
  /// or if nobody's going would do.
  [[nodiscard]] std::vector<Victim> victims(WorkloadId id, const std::string& preferred_place);
  [[nodiscard]] std::vector<Room> room(const std::string& cluster_queue);
  /// The admission that it holds, with nodes for the pod sets whose `delayedTopologyRequest` is pending, or why there
  /// are none now. `updates` are those of its admission checks. Nobody is preempted, and nothing is taken until `book`.
  [[nodiscard]] Result<api::Admission> place_delayed(WorkloadId id, const api::Admission& admission,
                                                     std::span<const api::PodSetUpdate> updates);
  /// Likewise, with other nodes for the pods on the one with that hostname label. All other pods stay where they are,
  /// and required domains and slices stay whole.
  [[nodiscard]] Result<api::Admission> replace_host(WorkloadId id, const api::Admission& admission,
                                                    std::span<const api::PodSetUpdate> updates,
                                                    const std::string& hostname);
  /// The workloads that count as pending there, parked or not, in the order of their turns.
  [[nodiscard]] std::vector<WorkloadId> queue_order(const std::string& cluster_queue);

  /// Those that hold quota there.
  [[nodiscard]] std::vector<WorkloadId> holders(const std::string& cluster_queue);
  /// Sets the counts, reservation, usage and fair sharing figures, and leaves the conditions alone.
  void fill(const std::string& name, api::ClusterQueueStatus& status);
  void fill(const std::string& namespace_, const std::string& name, api::LocalQueueStatus& status);
  void fill(const std::string& name, api::CohortStatus& status);
  [[nodiscard]] ChangedQueues take_changed_queues();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::admission
