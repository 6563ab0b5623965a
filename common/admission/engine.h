#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/admission/model/decisions.h"
#include "common/admission/model/node_fit.h"
#include "common/admission/model/reasons.h"
#include "common/api/configuration.h"
#include "common/api/flavors.h"
#include "common/api/kinds.h"
#include "common/api/pod.h"
#include "common/api/queues.h"
#include "common/api/workload.h"
#include "common/base/error.h"

namespace berth::admission {

/// Decides which waiting workloads get quota and which must give theirs up. Does no I/O and reads no clock, so the
/// same calls always give the same decisions. Objects may come in any order and may name others that do not exist.
/// Not thread-safe.
class Engine {
 public:
  /// A retry tries each of a queue's parked lanes, unless it has more than `most_unshelved`. See `Sieve`.
  explicit Engine(const api::Configuration& configuration, std::size_t most_unshelved = 8);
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

  /// Its flavor labels must be given before any node, and stay the same.
  void set_node_fit(NodeFit fit);

  /// Reads the name, `creationTimestamp` (ties go to the one added first), the spec and `status.reclaimablePods`.
  /// One that is inactive, or whose queue is stopped, is not admitted; evicting it is the caller's business.
  [[nodiscard]] WorkloadId add(const api::Workload& workload, const SchedulingHints& hints = {});
  /// One that holds quota keeps it, less what its reclaimable pods give back.
  void update(WorkloadId id, const api::Workload& workload);
  void set_hints(WorkloadId id, const SchedulingHints& hints);
  /// Frees its quota and forgets it.
  void remove(WorkloadId id);

  /// Charges `admission` (its `resourceUsage`, whatever the workload's spec says) in place of anything that the
  /// workload held, whether or not there is room. For a reservation that was decided earlier or elsewhere.
  void book(WorkloadId id, const api::Admission& admission, Time reserved_at);
  /// Whether that `book` would pass no limit. What the workload holds now counts as free, and is always allowed.
  [[nodiscard]] bool has_room(WorkloadId id, const api::Admission& admission) const;
  /// For an eviction that the caller has decided.
  void mark_evicting(WorkloadId id);
  /// Frees its quota and puts it back in its queue.
  void release(WorkloadId id);
  /// Marks the victim as evicting for that preemptor, which then has a claim as if `schedule` had decided it.
  void mark_preempted(WorkloadId victim, WorkloadId preemptor);

  /// Keeps room for a waiting workload as it comes free: the nodes or else the quota that it is nearest to having. A
  /// hold `against_all` is on the room that the cheapest of the candidates would make, and stays there. Of other holds'
  /// prospects only the closed flavors are read. A `planned` one is on the room that will be free first, by the run
  /// limits. `none` does not end a plan that the engine has made itself.
  void set_hold(WorkloadId id, HoldKind kind, const Prospects& prospects, const PlanTerms& terms = {});
  /// For a workload that holds quota and waits for room at that place, where `free_there` is free. It cannot start
  /// before holders there have gone, so it is not charged for what it lacks there, and takes their quota over as they
  /// go. One workload can have credit on a place. An empty place ends the credit. Fails, and changes nothing, if the
  /// credit is to end or move and there is no room for that. Quota that a preemptor counts on is no room.
  [[nodiscard]] bool set_credit(WorkloadId id, const std::string& place, const api::ResourceList& free_there);
  /// For one that could start now: charges it as much of its credit as there is free quota for.
  void repay(WorkloadId id);

  /// The present, for the questions. `schedule` sets it too. It must not go backwards.
  void advance(Time now);
  /// Replaces all. Of two that want the same room, the earlier in the list has it.
  void set_windows(std::vector<Window> windows);

  // For ClusterQueues whose placement is delayed. See `Places`.
  void set_places(const std::string& cluster_queue, std::vector<std::string> places);
  /// Empty for a cluster that takes no jobs now.
  void set_openings(const std::string& place, std::vector<Openings> openings);
  /// The workload gives up the opening that it took, as these clusters have no room for it.
  void refuse(WorkloadId id, std::span<const std::string> places);
  /// For a workload with a plan of this engine's. While it has no settlement, none that it binds finds an opening.
  void settle_plan(WorkloadId id, std::optional<Settlement> settlement);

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
  [[nodiscard]] Explanation explain(WorkloadId id, Detail detail = Detail::full) const;
  /// Whom it would evict if it were its turn and `preferred_place` were as given. Empty if it needs nobody gone,
  /// or if nobody's going would do.
  [[nodiscard]] std::vector<Victim> victims(WorkloadId id, const std::string& preferred_place) const;
  [[nodiscard]] std::vector<Room> room(const std::string& cluster_queue) const;
  /// Whether it would borrow nothing with that admission in place of what it holds.
  [[nodiscard]] bool is_within_nominal(WorkloadId id, const api::Admission& admission) const;

  /// Whom its queue's policies let it evict, if it lacked room on nodes that this engine cannot see. It may hold quota.
  [[nodiscard]] Prospects prospects(WorkloadId id) const;
  /// The evictions that give it quota on the flavors that another cluster has `taken`, and include all the `required`.
  /// Absent if the policies do not allow that.
  [[nodiscard]] std::optional<Ruling> ruling(WorkloadId id, const api::Admission& taken,
                                             std::span<const WorkloadId> required) const;
  /// The cheapest of another engine's candidates whose going makes room here, on nodes and in quota.
  [[nodiscard]] std::optional<Clearing> survey(WorkloadId id, const Prospects& prospects) const;
  /// Who is in the way of its hold. Absent if it has none, or if no room could be kept for it.
  [[nodiscard]] std::optional<Clearing> held_room(WorkloadId id) const;
  /// Absent unless the engine's own backfill has given it one. As of the latest `schedule`.
  [[nodiscard]] std::optional<PlannedHold> plan_of(WorkloadId id) const;
  [[nodiscard]] std::vector<WorkloadId> planned() const;
  /// The start that it has planned, or that a plan would give it. Absent if it would have no room whoever ended.
  [[nodiscard]] std::optional<Foresight> foresee(WorkloadId id) const;
  /// Costs a search for each workload that goes first.
  [[nodiscard]] Outlook outlook(WorkloadId id) const;
  /// The same and `explain`, for a workload that is not added, if it were in that ClusterQueue.
  [[nodiscard]] std::pair<Explanation, Outlook> try_out(const api::Workload& workload, const SchedulingHints& hints,
                                                        const std::string& cluster_queue) const;
  [[nodiscard]] std::vector<WindowState> windows() const;
  [[nodiscard]] std::vector<Openings> openings(const std::string& cluster_queue) const;
  /// The cluster whose opening it has taken; else empty.
  [[nodiscard]] std::string opening_of(WorkloadId id) const;
  /// The clusters that have an opening for it, on any flavor but these.
  [[nodiscard]] std::set<std::string> open_places(WorkloadId id, std::span<const std::string> excluded_flavors) const;
  /// Changes with anything that the answer to a question about a waiting workload depends on.
  [[nodiscard]] std::uint64_t version() const;
  /// For an admission by quota alone: whether the nodes of its flavors have room for its pods now.
  [[nodiscard]] bool fits_nodes(WorkloadId id, const api::Admission& admission) const;
  [[nodiscard]] std::vector<NodeUse> nodes() const;
  /// Null if there is no such node.
  [[nodiscard]] const api::StringMap* labels_of_node(const std::string& name) const;

  /// The admission that it holds, with nodes for the pod sets whose `delayedTopologyRequest` is pending, or why there
  /// are none now. `updates` are those of its admission checks. Nobody is preempted, and nothing is taken until `book`.
  [[nodiscard]] Result<api::Admission> place_delayed(WorkloadId id, const api::Admission& admission,
                                                     std::span<const api::PodSetUpdate> updates) const;
  /// Likewise, with other nodes for the pods on the one with that hostname label. All other pods stay where they are,
  /// and required domains and slices stay whole.
  [[nodiscard]] Result<api::Admission> replace_host(WorkloadId id, const api::Admission& admission,
                                                    std::span<const api::PodSetUpdate> updates,
                                                    const std::string& hostname) const;
  /// The workloads that count as pending there, parked or not, in the order of their turns.
  [[nodiscard]] std::vector<WorkloadId> queue_order(const std::string& cluster_queue) const;

  /// How many workloads of that `SchedulingHints::user` are pending there.
  [[nodiscard]] std::int64_t pending_of(const std::string& cluster_queue, std::uint64_t user) const;
  /// For storing, and for `restore` in a later run. That passes over queues which do not exist.
  [[nodiscard]] std::vector<RecentUse> recent_use() const;
  void restore(std::span<const RecentUse> uses);

  /// Those that hold quota there.
  [[nodiscard]] std::vector<WorkloadId> holders(const std::string& cluster_queue) const;
  /// Sets the counts, reservation, usage and fair sharing figures, and leaves the conditions alone.
  void fill(const std::string& name, api::ClusterQueueStatus& status) const;
  void fill(const std::string& namespace_, const std::string& name, api::LocalQueueStatus& status) const;
  void fill(const std::string& name, api::CohortStatus& status) const;
  /// The share that a status shows rounded up. Absent without fair sharing.
  [[nodiscard]] std::optional<double> exact_share(const std::string& name, bool is_cohort) const;
  [[nodiscard]] ChangedQueues take_changed_queues();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::admission
