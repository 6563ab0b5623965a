#pragma once

#include <experimental/propagate_const>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/admission/engine.h"
#include "common/api/kinds.h"
#include "common/base/strong_name.h"
#include "common/base/uuid.h"
#include "common/control/model/elasticity.h"
#include "common/control/model/reservation.h"
#include "common/control/model/workload_summary.h"

namespace berth::control {

/// Owns a `T` that may be absent, and is read-only wherever its owner is.
template <class T>
using Box = std::experimental::propagate_const<std::unique_ptr<T>>;

/// Who runs a workload's pods.
enum class Role : std::uint8_t {
  /// This cluster: its job is started and stopped here.
  local,
  /// A worker: its job is managed by MultiKueue, and the hub's federation runs it.
  on_worker,
  /// This cluster, for a hub: it is an offer or a copy, which the agent runs.
  for_hub,
};

/// Where a workload stands with its quota. `QuotaLedger` has the transitions.
enum class Phase : std::uint8_t {
  /// The engine does not know it, mostly because it has no Workload yet.
  unqueued,
  waiting,
  /// It holds quota, and waits for its admission checks or for a worker.
  reserved,
  /// It holds quota, and its pods may run.
  admitted,
  /// It is to lose its quota, and holds it until its pods are gone.
  evicting,
  /// It has ended for good, and holds its quota until its pods are gone.
  finishing,
  finished,
};

/// Which objects an entry stands for. Only `WorkloadTable` changes this.
class WorkloadIdentity {
 public:
  /// Of the Workload, which need not exist.
  [[nodiscard]] const api::ObjectKey& key() const { return key_; }
  /// Empty until the Workload has been read.
  [[nodiscard]] std::string workload_uid() const { return workload_uid_.str(); }
  [[nodiscard]] const QueueName& queue_name() const { return *queue_name_; }
  [[nodiscard]] Role role() const { return role_; }
  /// Orders entries by their making.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

  /// Null for a Workload that no job of a known kind owns, and for a hub's job on a worker.
  [[nodiscard]] const jobs::Adapter* adapter() const { return adapter_; }
  [[nodiscard]] const std::string& job_name() const { return job_name_; }
  [[nodiscard]] const JobUid& job_uid() const { return job_uid_; }
  /// The entry must have an adapter.
  [[nodiscard]] api::ObjectKey job_key() const { return {&adapter_->kind(), key_.namespace_, job_name_}; }

  /// The job has been seen or asked for, so its absence is not a matter of a lagging watch.
  [[nodiscard]] bool is_job_known() const { return is_job_known_; }
  /// Someone else made the Workload, and the job names it.
  [[nodiscard]] bool is_prebuilt() const { return is_prebuilt_; }
  /// The hub or the agent needs the entry even when its objects are gone.
  [[nodiscard]] bool is_pinned() const { return is_pinned_; }
  /// It was in the first lists, so an earlier run of this process may have known it.
  [[nodiscard]] bool predates_start() const { return predates_start_; }

 private:
  friend class WorkloadTable;

  static inline const QueueName no_queue;

  api::ObjectKey key_;
  PackedUid workload_uid_;
  /// The table keeps each name once.
  const QueueName* queue_name_ = &no_queue;
  const jobs::Adapter* adapter_ = nullptr;
  std::string job_name_;
  JobUid job_uid_;
  std::uint64_t serial_ = 0;
  /// In the table's list of all entries.
  std::uint32_t index_ = 0;
  Role role_ = Role::local;
  bool is_job_known_ : 1 = false;
  bool is_prebuilt_ : 1 = false;
  bool is_pinned_ : 1 = false;
  bool predates_start_ : 1 = false;
};

/// What a workload holds, and what the engine knows of it. Only `QuotaLedger` changes this. Once it has been loaded
/// from the Workload's status, this is the truth and the status follows it.
class QuotaState {
 public:
  [[nodiscard]] Phase phase() const {
    if (ending_) return reservation_ ? Phase::finishing : Phase::finished;
    if (!reservation_) return id_ ? Phase::waiting : Phase::unqueued;
    if (reservation_->eviction) return Phase::evicting;
    return reservation_->admitted_at ? Phase::admitted : Phase::reserved;
  }
  /// It holds quota, and is to keep it.
  [[nodiscard]] bool keeps_quota() const { return phase() == Phase::reserved || phase() == Phase::admitted; }
  /// Its reservation has an eviction, which stays there if the workload then finishes.
  [[nodiscard]] bool is_evicting() const { return reservation_ && reservation_->eviction; }

  [[nodiscard]] const Box<Reservation>& reservation() const { return reservation_; }
  /// Why it has finished for good, if it has.
  [[nodiscard]] const Box<Reason>& ending() const { return ending_; }
  /// Pods may exist, so the quota cannot be given back.
  [[nodiscard]] bool is_occupying() const { return is_occupying_; }
  [[nodiscard]] const std::vector<api::ReclaimablePod>& reclaimable() const { return seldom().reclaimable; }
  /// The nodes of its topology assignment that have failed, and are yet to be replaced.
  [[nodiscard]] const std::vector<api::UnhealthyNode>& unhealthy_nodes() const { return seldom().unhealthy_nodes; }

  /// Absent while the engine does not know the workload.
  [[nodiscard]] const std::optional<admission::WorkloadId>& id() const { return id_; }
  /// It goes after all others, and is the first to be evicted.
  [[nodiscard]] bool is_expendable() const { return is_expendable_; }
  /// That of its Workload, unless it is expendable.
  [[nodiscard]] std::int32_t priority_with(const api::Workload& workload) const {
    return is_expendable_ ? std::numeric_limits<std::int32_t>::min() : workload.spec.priority.value_or(0);
  }
  /// The priority with which the engine has it.
  [[nodiscard]] std::int32_t told_priority() const { return told_priority_; }
  [[nodiscard]] const admission::SchedulingHints& hints() const {
    static const admission::SchedulingHints none;
    return hints_ ? *hints_ : none;
  }
  /// Why its runner keeps it out of its queue.
  [[nodiscard]] const Box<Reason>& held_back() const { return seldom().held_back; }
  /// Why its pods could not be made or be given their devices, which keeps it out of its queue too.
  [[nodiscard]] const Box<Reason>& why_invalid() const { return seldom().why_invalid; }
  /// When it last began to wait: for quota, for a worker, or for its job to show its ending.
  [[nodiscard]] Time waiting_since() const { return waiting_since_; }

  /// For the next slice of an elastic job: the pods that it adds, which are all that it is queued for.
  [[nodiscard]] const Box<PodCounts>& increment() const { return seldom().increment; }
  /// A later slice has taken over its quota. Its status stays as it is until the later slice's status shows that quota.
  [[nodiscard]] bool is_superseded() const { return is_superseded_; }

 private:
  friend class QuotaLedger;

  /// What most workloads never have.
  struct Seldom {
    Box<Reason> held_back;
    Box<Reason> why_invalid;
    Box<PodCounts> increment;
    std::vector<api::ReclaimablePod> reclaimable;
    std::vector<api::UnhealthyNode> unhealthy_nodes;
  };

  [[nodiscard]] const Seldom& seldom() const {
    static const Seldom none;
    return seldom_ ? *seldom_ : none;
  }
  template <class Value>
  void set(Value Seldom::* member, std::type_identity_t<Value> value) {
    if (!seldom_ && value == Value()) return;
    if (!seldom_) seldom_ = std::make_unique<Seldom>();
    (*seldom_).*member = std::move(value);
  }

  Box<Reservation> reservation_;
  Box<Reason> ending_;
  Box<Seldom> seldom_;
  /// Waiting workloads whose hints are equal share them.
  std::shared_ptr<admission::SchedulingHints> hints_;
  Time waiting_since_;
  /// The Workload's generation as the engine knows it; zero if the engine must be told again.
  std::int64_t told_generation_ = 0;
  std::optional<admission::WorkloadId> id_;
  std::int32_t told_priority_ = 0;
  bool told_held_back_ = true;
  /// `never` while it is kept out of its queue, and the epoch if it has not been.
  Time held_back_until_;
  bool is_occupying_ = false;
  bool is_superseded_ = false;
  bool is_expendable_ = false;
  /// Pods that were reclaimable no longer are, and the engine has yet to be told.
  bool needs_pods_again_ = false;
};

/// An entry's places in the `WorkQueue`.
class WorkState {
 public:
  /// It is to be reconciled next.
  [[nodiscard]] bool is_dirty() const { return is_dirty_; }
  /// It is to be reconciled in the background.
  [[nodiscard]] bool is_stale() const { return is_stale_; }

 private:
  friend class WorkQueue;

  Time alarm_ = never;
  bool is_dirty_ = false;
  bool is_stale_ = false;
  bool is_touched_ = false;
};

/// An entry's place in the `StatusThrottle`.
class ThrottleState {
 public:
  /// Its change of status has been put off for long enough.
  [[nodiscard]] bool has_turn() const { return has_turn_; }

 private:
  friend class StatusThrottle;

  Time status_due_ = never;
  bool has_turn_ = false;
};

/// How a job and its Workload agree.
struct SyncState {
  /// A digest of the job's version and the Workload's spec when they were last found to match; else zero.
  std::size_t matched = 0;
  /// The Workload's spec has yet to follow a change to the job.
  bool is_out_of_sync = false;
  /// The API server has forbidden the creation of its Workload.
  bool was_forbidden = false;
};

/// What is remembered of a local job's pods, whose status may lag behind a suspension.
struct LocalRunState {
  /// The job's status cannot be trusted to show its pods before this.
  Time settled_at;
  bool has_shown_running = false;
};

// Each of these is defined only in the source file that may change the part which asks for it.
struct JobSyncKey;
struct LocalRunnerKey;
struct ElasticKey;

/// One workload: its job, its Workload object and its quota, any of which may be missing. Everybody may read an entry,
/// and each part of it has one writer.
class WorkloadEntry : public WorkloadIdentity, public QuotaState, public WorkState, public ThrottleState {
 public:
  [[nodiscard]] bool is_out_of_sync() const { return sync_.is_out_of_sync; }
  [[nodiscard]] SyncState& sync(const JobSyncKey& /*key*/) { return sync_; }
  [[nodiscard]] LocalRunState& local_run(const LocalRunnerKey& /*key*/) {
    if (!local_run_) local_run_ = std::make_unique<LocalRunState>();
    return *local_run_;
  }
  /// Absent unless the job may change its size while it runs.
  [[nodiscard]] const Box<Elasticity>& elastic() const { return elastic_; }
  [[nodiscard]] Box<Elasticity>& elastic(const ElasticKey& /*key*/) { return elastic_; }

  [[nodiscard]] const WorkloadSummary& summary() const { return summary_; }
  /// The latest warning about its job.
  [[nodiscard]] const Box<std::string>& warning() const { return warning_; }
  /// Its Workload is being created, or waits for earlier Workloads that are, and is not read yet.
  [[nodiscard]] bool is_arriving() const { return is_arriving_; }

 private:
  // They write `summary_`, `warning_` and `is_arriving_`, in that order.
  friend class Summaries;
  friend class Reporter;
  friend class Arrivals;

  bool is_arriving_ = false;
  WorkloadSummary summary_;
  Box<std::string> warning_;
  Box<Elasticity> elastic_;
  SyncState sync_;
  Box<LocalRunState> local_run_;
};
// With its node in the table, it then just fills one of the allocator's sizes. There may be millions.
static_assert(sizeof(WorkloadEntry) <= 472);

/// The name and the UID by which users know a workload: its job's, or else its Workload's.
[[nodiscard]] inline const std::string& public_name(const WorkloadEntry& entry) {
  return entry.adapter() != nullptr ? entry.job_name() : entry.key().name;
}
[[nodiscard]] inline std::string public_uid(const WorkloadEntry& entry) {
  if (entry.job_uid().empty()) return entry.workload_uid();
  return entry.job_uid();
}

}  // namespace berth::control
