#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/control/intake.h"
#include "common/control/model/cluster_model.h"
#include "common/control/model/feature_controller.h"
#include "common/control/pods/pod_views.h"
#include "common/control/restorer.h"
#include "common/control/status/queue_status.h"
#include "common/control/workload_runner.h"

namespace berth::control {

/// What every cluster runs, manager or worker: it gives each job a Workload, queues that in the engine, takes it
/// through admission, eviction and its end, and keeps the status of Workloads and queues. This class has only the order
/// of the work. The state is in its model, and the work is done in the folders beside this file.
///
/// Does no I/O and reads no clock: feed it with `on`, then call `step`. It keeps no list of things to do. Whatever
/// happens to a workload, its entry is reconciled afresh, and the next write follows from what is found.
class ClusterController {
 public:
  /// One step reconciles at most this many entries, and leaves the rest for the next step.
  static constexpr std::size_t entries_per_step = 512;

  /// The runner runs the entries of the model's `runner_role`, and may be null. Both must outlive the controller.
  explicit ClusterController(ClusterModel& model, WorkloadRunner* runner = nullptr,
                             const std::vector<Watch>& more_watches = {});

  void on(const Change& change);
  void on(const Listed& listed);
  void on(const WriteResult& result, Time now) { model_.cache.on(result, now); }

  /// Does what follows from the events so far, as far as the budgets go. `now` must not go backwards.
  void step(Time now);
  /// Whether a budget has left work that the next step will do at once.
  [[nodiscard]] bool has_work_left() const;
  /// Moves what is to be done into `effects`.
  void drain(ControllerEffects& effects);

  [[nodiscard]] WorkloadSnapshot snapshot_of(WorkloadEntry& entry) { return linker_.snapshot_of(entry); }
  /// Has the next step log every queue with its usage and its workloads.
  void request_dump() { is_dump_due_ = true; }
  /// The ClusterQueues whose room may have changed since the last call.
  [[nodiscard]] std::set<std::string> take_changed_room() { return queue_status_.take_changed_room(); }
  /// Whether a node has begun or ceased to be avoided since the last call.
  [[nodiscard]] bool take_avoidance_changed() { return std::exchange(has_avoidance_changed_, false); }
  /// How many objects have been taken in and how many entries have been reconciled so far.
  [[nodiscard]] std::uint64_t work_done() const { return work_done_; }

 private:
  [[nodiscard]] bool takes_charge(std::vector<api::ObjectKey>& changed);
  [[nodiscard]] bool is_catalogued(const api::ObjectKey& key) const;
  [[nodiscard]] bool may_wait(const api::ObjectKey& key) const;
  void take_in_changes(std::vector<api::ObjectKey> changed);
  void take_in_soon(api::ObjectKey key);
  void take_in_waiting(const api::ObjectKey& key);
  void take_in(const api::ObjectKey& key);
  void follow_catalog();
  void take_in_pods();
  void advance_start();
  void mark_due();
  void follow_census();
  void work_off();
  void reconcile(WorkloadEntry& entry);
  void conclude(WorkloadEntry& entry);
  void erase(WorkloadEntry& entry);

  ClusterModel& model_;
  WorkloadRunner no_runner_;
  WorkloadRunner& runner_;
  std::vector<const api::Kind*> catalogued_ = model_.catalog.kinds();
  Intake intake_;
  JobLinker linker_;
  Restorer restorer_{model_, linker_};
  PodViews pod_views_{PodContext(model_)};
  QueueStatus queue_status_{model_.catalog, model_.ledger, model_.cache};
  std::vector<std::unique_ptr<FeatureController>> features_;
  /// Pods that were read although no watch covers them, and when they are to be forgotten.
  Alarms<api::ObjectKey> unwatched_pods_;
  /// While it catches up: how many of the entries that it found at its start have yet to be reconciled.
  std::size_t unreconciled_ = 0;
  std::uint64_t work_done_ = 0;
  /// Of the engine.
  std::uint64_t seen_version_ = 0;
  /// An earlier step has taken in jobs or Workloads, so there may be entries that went by an earlier catalog.
  bool has_read_any_ = false;
  bool is_dump_due_ = false;
  bool has_avoidance_changed_ = false;
};

}  // namespace berth::control
