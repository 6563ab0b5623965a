#pragma once

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "common/admission/engine.h"
#include "common/control/catalog/budget_alerts.h"
#include "common/control/model/hub_workloads.h"
#include "common/control/model/reporter.h"
#include "common/control/model/status_throttle.h"
#include "common/control/model/summaries.h"
#include "common/control/model/workload_snapshot.h"
#include "common/control/model/workload_table.h"

namespace berth::control {

/// Why a reservation may be booked that the engine did not decide.
enum class Grounds : std::uint8_t {
  /// The engine has just said that there is room. The ledger asks it again.
  has_room,
  /// The quota was handed out earlier, by this or an earlier run of the process, and pods may be using it. It is
  /// charged even past a limit, since nothing else is then admitted until the usage is back under that limit.
  already_given,
};

/// The only writer of who holds quota, both in the entries and in the engine. The catalog tells the engine of limits
/// and nodes, and everybody else gets the engine read-only.
///
/// Quota that one workload holds is never handed to another, for three reasons that are all in this class:
///
/// 1. New quota comes only from free room. In `schedule` the engine hands out what it finds free, and `book` asks it
///    whether there is room. The only exception is `Grounds::already_given`, which hands nothing out: it records pods
///    that may be running already, so that nothing else is admitted in their place.
/// 2. An admission never grows. `amend` checks that, and `merge` only moves quota between two slices of one job. What a
///    job uses beyond it, or needs again after giving it back, is charged at once, since it is in use; and the job is
///    evicted unless there was room.
/// 3. A reservation ends only in `give_back`, which checks that the workload is not occupying. After an eviction the
///    Workload's status must show that too, so that a restart never finds the same quota promised twice.
///
/// The ledger does not watch pods. Whoever runs a workload says whether pods may exist (`set_occupying`,
/// `remove_hub_job`), which of them are no longer needed (`set_reclaimable`, `amend`), and what they ask for
/// (`note_pods`, `set_surplus`).
///
/// A failed check aborts. The phases follow each other like this:
///
///     unqueued -follow_spec, queue_hub_job-> waiting -schedule-> reserved -admit-> admitted
///     unqueued, waiting -book, restore-> reserved
///     reserved, admitted -evict-> evicting -release_if_vacated-> waiting
///     any phase -finish-> finishing -release_if_vacated-> finished
///     any phase -remove_hub_job-> unqueued, and so for a slice at its `merge`
///
/// Each transition marks the entry, so that its pods and its status follow.
class QuotaLedger {
 public:
  /// All must outlive the ledger.
  struct Context {
    const Time& now;
    const api::Configuration& configuration;
    admission::Engine& engine;
    const Catalog& catalog;
    const BudgetAlerts& budgets;
    const ObjectCache& cache;
    WorkloadTable& workloads;
    HubWorkloads& hub_workloads;
    WorkQueue& work;
    StatusThrottle& throttle;
    Summaries& summaries;
    Reporter& reporter;
    Role runner_role = Role::on_worker;
  };

  explicit QuotaLedger(const Context& context);

  [[nodiscard]] const admission::Engine& engine() const { return context_.engine; }
  [[nodiscard]] WorkloadEntry& entry_of(admission::WorkloadId id) { return *by_id_.at(std::to_underlying(id)); }
  [[nodiscard]] const WorkloadEntry& entry_of(admission::WorkloadId id) const {
    return *by_id_.at(std::to_underlying(id));
  }
  [[nodiscard]] admission::ChangedQueues take_changed_queues() { return context_.engine.take_changed_queues(); }

  // Joining and leaving a queue.

  /// The entry has a Workload that it did not have before.
  void note_new_workload(WorkloadEntry& entry);
  /// Nothing is left of the entry's Workload, so a namesake starts afresh.
  void note_workload_gone(WorkloadEntry& entry);
  /// Tells the engine of the snapshot's spec, or takes the workload out of the engine if it neither waits nor holds
  /// quota. Says whether the workload is in the engine, in which case `tell_hints` is to follow.
  [[nodiscard]] bool follow_spec(const WorkloadSnapshot& snapshot);
  void tell_hints(const WorkloadSnapshot& snapshot, bool is_held_back);
  /// Before `follow_spec`: whether it is to run last, as its budget is spent.
  static void set_expendable(WorkloadEntry& entry, bool is_expendable) { entry.is_expendable_ = is_expendable; }
  /// It is held back for more than a moment, so its wait in the queue begins only afterwards.
  static void note_kept_out(WorkloadEntry& entry) { entry.held_back_until_ = never; }
  /// What the workload's pods request may have changed. Until `follow_spec` it gets no quota and evicts nobody.
  void note_repriced(WorkloadEntry& entry);
  /// Queues a hub's job on a worker, or changes its spec.
  void queue_hub_job(WorkloadEntry& entry, api::Workload workload);
  /// For such a job that has only just been queued, and is asked about before it is reconciled.
  void tell_timing(WorkloadEntry& entry, const admission::Timing& timing) {
    context_.engine.set_hints(*entry.id_, {.is_held_back = true, .timing = timing});
  }
  /// Takes such a job out of its queue, and frees its quota at once. The caller vouches that no pod of it is left.
  void remove_hub_job(WorkloadEntry& entry);

  /// For the entry's runner. The engine learns of both at the next `tell_hints`.
  [[nodiscard]] admission::SchedulingHints& edit_hints(WorkloadEntry& entry);
  void hold_back(WorkloadEntry& entry, std::optional<Reason> why);

  // Getting quota.

  /// Has the engine decide all that it can, and records its reservations and its preemptions.
  void schedule();
  /// Carries out what `Engine::ruling` has just said.
  void preempt(const admission::Ruling& ruling);
  /// As `Engine::set_hold`, for an entry that is in the engine.
  void set_hold(const WorkloadEntry& entry, admission::HoldKind kind, const admission::Prospects& prospects = {},
                const admission::PlanTerms& terms = {}) {
    context_.engine.set_hold(*entry.id_, kind, prospects, terms);
  }
  // As the engine's.
  void advance() { context_.engine.advance(context_.now); }
  void restore(std::span<const admission::RecentUse> uses) { context_.engine.restore(uses); }
  void settle_plan(const WorkloadEntry& entry, std::optional<admission::Settlement> settlement) {
    context_.engine.settle_plan(*entry.id_, std::move(settlement));
  }
  void refuse(const WorkloadEntry& entry, std::span<const std::string> places) {
    context_.engine.refuse(*entry.id_, places);
  }
  /// As `Engine::set_credit`. The entry must not be admitted before a credit has ended, which takes room like new
  /// quota.
  [[nodiscard]] bool set_credit(const WorkloadEntry& entry, const std::string& place,
                                const api::ResourceList& free_there = {}) {
    return !entry.id_ || context_.engine.set_credit(*entry.id_, place, free_there);
  }
  void repay(const WorkloadEntry& entry) { context_.engine.repay(*entry.id_); }
  /// While paused, `schedule` does nothing.
  void pause_admission(bool is_paused) { is_paused_ = is_paused; }
  [[nodiscard]] bool is_paused() const { return is_paused_; }
  /// Whether `blockAdmission` keeps everything waiting for some workload's pods.
  [[nodiscard]] bool awaits_pods() const { return !unready_.empty(); }
  [[nodiscard]] std::optional<Time> next_wake() const;

  /// Charges `admission` in place of anything that the entry held.
  void book(WorkloadEntry& entry, api::Admission admission, Time reserved_at, Grounds grounds);
  /// Charges what the stored status of a Workload shows, for an entry that is not in the engine yet.
  void restore(WorkloadEntry& entry, const api::Workload& workload);
  /// The pods of a workload that holds quota may start, as of that time.
  void admit(WorkloadEntry& entry, Time admitted_at);
  /// An outage kept its job from being started, so its admission begins only now. Does nothing once it is confirmed.
  void readmit(WorkloadEntry& entry);

  // Holding quota.

  /// For whoever runs the pods: whether any may exist.
  void set_occupying(WorkloadEntry& entry, bool is_occupying) { entry.is_occupying_ = is_occupying; }
  /// `are_ready` is absent while that cannot be told.
  void note_readiness(WorkloadEntry& entry, std::optional<bool> are_ready);
  /// `pods` is absent while nobody can tell.
  void note_pods(WorkloadEntry& entry, std::optional<protocol::PodState> pods);
  /// For a workload that holds quota, as its `Reservation` has them.
  static void note_metering(WorkloadEntry& entry, bool is_metered_elsewhere, api::StringMap worker_flavors) {
    entry.reservation_->is_metered_elsewhere = is_metered_elsewhere;
    entry.reservation_->worker_flavors = std::move(worker_flavors);
  }
  /// Charges `all` beside the admission. `staying` is the part of it that is not terminating, which must find room.
  void set_surplus(WorkloadEntry& entry, std::vector<api::PodSetAssignment> all,
                   std::vector<api::PodSetAssignment> staying);
  /// A preemptor no longer counts on this workload's going. The engine learns of it at the next `tell_hints`.
  void set_overdue(WorkloadEntry& entry, bool is_overdue) { entry.reservation_->is_overdue = is_overdue; }
  /// The pods of a copy that was found running may have been ready long ago, so they get the time for a recovery.
  void note_found_running(WorkloadEntry& entry) { entry.reservation_->readiness = Readiness::recovering; }
  /// The pods that the job will not need again. The next `follow_spec` changes the charge accordingly.
  void set_reclaimable(WorkloadEntry& entry, std::vector<api::ReclaimablePod> pods);
  void set_unhealthy_nodes(WorkloadEntry& entry, std::vector<api::UnhealthyNode> nodes) {
    entry.set(&Seldom::unhealthy_nodes, std::move(nodes));
  }
  /// Changes a reservation's nodes or makes it smaller, and keeps its times and any eviction.
  void amend(WorkloadEntry& entry, api::Admission admission);

  // The slices of an elastic job.

  /// The entry is the next slice of a job, and is queued for these pods alone.
  void set_increment(WorkloadEntry& entry, PodCounts increment);
  /// It is queued for all its pods again.
  void clear_increment(WorkloadEntry& entry);
  /// The job takes over the quota of its next slice, and then holds `total`.
  void merge(WorkloadEntry& job, WorkloadEntry& slice, api::Admission total);
  /// A later slice has the entry's quota, so the entry is never queued again.
  void supersede(WorkloadEntry& entry);
  /// As `WorkloadTable::swap_workloads`. Each entry keeps its quota.
  void swap_workloads(WorkloadEntry& one, WorkloadEntry& other);

  // Giving quota back.

  /// Does nothing unless the entry holds quota and is to keep it.
  void evict(WorkloadEntry& entry, Eviction eviction);
  /// The Workload's spec shows the deactivation that an eviction asked for.
  void note_deactivated(WorkloadEntry& entry);
  /// Does nothing if the workload has finished already. `ended_at` is for an end that was not seen as it happened.
  void finish(WorkloadEntry& entry, Reason why, std::optional<Time> ended_at = std::nullopt);
  /// Its pods were gone by then, though nobody saw that. Void as soon as `note_pods` shows a live one.
  void note_late_end(WorkloadEntry& entry, Time ended_at);
  /// Frees the quota of an evicted or finished workload, once it is safe to. Says whether a Workload that is gone may
  /// now be forgotten: the entry holds no quota, and has not just finished.
  [[nodiscard]] bool release_if_vacated(const WorkloadSnapshot& snapshot);

 private:
  using Seldom = QuotaState::Seldom;

  void share_hints(WorkloadEntry& entry);
  void reserve(WorkloadEntry& entry, api::Admission admission);
  void preempt(const admission::Preempt& decision);
  void displace(const admission::Displace& decision);
  void replace_admission(WorkloadEntry& entry, api::Admission admission);
  /// Tells the engine of the reservation as it now stands.
  void charge(const WorkloadEntry& entry);
  void begin_leaving(WorkloadEntry& entry);
  void evict_unless_it_fits(WorkloadEntry& entry);
  void give_back(WorkloadEntry& entry);
  void enter_engine(WorkloadEntry& entry, const api::Workload& workload);
  void leave_engine(WorkloadEntry& entry);
  [[nodiscard]] bool may_admit() const { return !is_paused_ && unready_.empty(); }

  Context context_;
  bool blocks_admission_;
  bool is_paused_ = false;
  std::vector<WorkloadEntry*> by_id_;
  /// The latest few that waiting workloads have had.
  std::vector<std::shared_ptr<admission::SchedulingHints>> shared_hints_;
  /// With `blockAdmission`: the entries that hold quota without their pods being ready.
  std::set<const WorkloadEntry*> unready_;
};

}  // namespace berth::control
