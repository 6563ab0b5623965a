#pragma once

#include <string>
#include <vector>

#include "common/control/model/cluster_model.h"
#include "hub/federation/dispatch/dispatch.h"
#include "hub/federation/metering.h"
#include "hub/federation/search/winner.h"
#include "hub/federation/starts.h"
#include "hub/workers/registry.h"
#include "storage/model/queue_rows.h"

namespace berth::hub {

/// Takes a job through its attempts: starts and stops the copy, follows its reports, gives up on a lost worker,
/// takes the result, and clears away other copies.
///
/// A Start leaves only when both the database and the Workload's status show the placement, and a copy is released
/// only when the job on the manager shows its result. So either record alone is enough to run no job twice.
class Attempts {
 public:
  Attempts(control::ClusterModel& model, Workers& workers, Registry& registry, control::Lookups& lookups,
           billing::Books& books, std::string epoch)
      : model_(model),
        workers_(workers),
        registry_(registry),
        starts_(model, workers, lookups),
        metering_(model, workers, books),
        epoch_(std::move(epoch)) {}

  /// At the hub's start: squares the stored record, which may be old or missing, with the Workload's status.
  void restore(Dispatch& dispatch);
  /// Fails for a report that this worker has no right to make.
  [[nodiscard]] Result<> receive(Dispatch& dispatch, Worker& worker, protocol::Report report, bool is_recovering);

  /// While `is_recovering`, not every worker has said what it holds, so nothing is started or cleared away.
  void follow(Dispatch& dispatch, control::WorkloadSnapshot& snapshot, bool is_recovering);
  void place(Dispatch& dispatch, control::WorkloadSnapshot& snapshot, Winner winner);
  /// Sets what the Workload's status and the engine are to be told of the attempt.
  void publish(const Dispatch& dispatch, control::PlacementStatus& placement);

  [[nodiscard]] std::vector<storage::HistoryRow> take_history() { return std::exchange(history_, {}); }
  /// Whether a copy was adopted that no record knew, since the last call.
  [[nodiscard]] bool take_found_unrecorded() { return std::exchange(has_found_unrecorded_, false); }

 private:
  // An attempt's usual way: `place`, `Starts::send`, `follow_report` up to `take_result`, and `release`.
  void follow_current(Dispatch& dispatch, control::WorkloadSnapshot& snapshot, bool is_recovering);
  void follow_report(Dispatch& dispatch, control::WorkloadSnapshot& snapshot, const protocol::Report& report);
  /// Has a running copy stopped, or brings it in line with a change to its job.
  void steer(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot, const Worker& worker);
  /// For a copy whose attempt is over: has it stopped, and then deleted once the manager has no more need of it.
  void release(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot, ReportedCopy& reported);

  // What can come in between.
  void follow_drain(control::WorkloadEntry& entry, const Worker& worker);
  /// The worker has said all that it holds, the attempt's copy is not among it, and no Start is due.
  void follow_missing_copy(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot);
  /// While no attempt is under way, takes the result of a copy that turns up, or adopts it. True if the copy is to
  /// stay.
  [[nodiscard]] bool salvage(Dispatch& dispatch, control::WorkloadSnapshot& snapshot, const ReportedCopy& reported);
  [[nodiscard]] bool adopt(Dispatch& dispatch, control::WorkloadSnapshot& snapshot, const ReportedCopy& reported);

  void begin_attempt(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot, protocol::Attempt attempt,
                     const ClusterName& cluster);
  void end_attempt(Dispatch& dispatch, control::Eviction eviction);
  [[nodiscard]] bool take_result(Dispatch& dispatch, const SharedJson& status);
  /// Ends an attempt that has failed so that the job runs again, if that is asked for. Says whether it is.
  [[nodiscard]] bool retry(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot, const ClusterName& cluster,
                           const protocol::Report& report);
  /// Keeps the record's `has_pods_left` and `volumes` up to date. `latest` is of the latest attempt, and may be null.
  void follow_remains(Dispatch& dispatch, const protocol::Report* latest);
  void book(Dispatch& dispatch, api::Admission booking, control::Grounds grounds);

  [[nodiscard]] bool is_reachable(const Record& record);
  void note(const Dispatch& dispatch, std::string event, std::string detail = {});
  void note_end(Dispatch& dispatch, const std::string& event, std::string detail);

  control::ClusterModel& model_;
  Workers& workers_;
  Registry& registry_;
  Starts starts_;
  Metering metering_;
  std::string epoch_;
  std::vector<storage::HistoryRow> history_;
  bool has_found_unrecorded_ = false;
};

}  // namespace berth::hub
