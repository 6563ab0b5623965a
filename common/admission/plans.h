#pragma once

#include <map>
#include <optional>
#include <vector>

#include "common/admission/forecast.h"
#include "common/admission/holds.h"

namespace berth::admission {

/// The holds that have a planned start: which waiting workloads get one, and where and when each is. A start moves only
/// forward in time, unless something of a higher priority has taken its room or the room has gone.
class Plans {
 public:
  Plans(QuotaObjects& quota_objects, Assigner& assigner, Holds& holds)
      : quota_objects_(quota_objects), calendar_(quota_objects.calendar), assigner_(assigner), holds_(holds) {}

  /// Gives plans to those that are due for one, and ends those that have served.
  void choose();
  /// Finds each plan's start again.
  void refresh();
  /// Appends a `Replan` for each plan that has changed since the last call.
  void announce(std::vector<Decision>& decisions);
  /// The workload is about to be removed.
  void forget(const Workload& workload) {
    std::erase(changed_, workload.id);
    has_lost_plan_ |= workload.is_planned();
  }
  [[nodiscard]] Time next_due() const { return next_due_; }

  void settle(Workload& workload, std::optional<Settlement> settlement);
  [[nodiscard]] PlannedHold describe(const Workload& workload) const;

 private:
  /// Who gets a plan first. Lower is earlier.
  using Claim = std::tuple<std::int64_t, bool, Time, Time, std::uint64_t>;

  struct Watch {
    /// The lowest priority that waits there, and when the next of its workloads will be due.
    std::optional<std::int32_t> lowest;
    Time next_due = never;
  };

  [[nodiscard]] Time due_time(const Workload& workload) const;
  [[nodiscard]] Claim claim_of(const Workload& workload) const;
  [[nodiscard]] bool may_keep_plan(const Workload& workload) const;
  [[nodiscard]] bool could_run(const Workload& workload);
  [[nodiscard]] bool makes_way_for(const Workload& workload);
  /// A plan would let them pass the jobs of whoever has used less.
  void drop_heavier_users(const Queue& queue, std::vector<std::pair<Claim, Workload*>>& claims);
  void choose_in(Queue& queue);
  void give(Workload& workload);
  void end(Workload& workload);
  void find_start(Workload& workload, Forecast& forecast);
  void find_kept_quota(Workload& workload, Forecast& forecast);

  QuotaObjects& quota_objects_;
  Calendar& calendar_;
  Assigner& assigner_;
  Holds& holds_;
  /// By ClusterQueue.
  std::map<std::string, Watch> watches_;
  /// Of all workloads that hold quota, or wait under backfill.
  std::int32_t lowest_priority_ = 0;
  Time next_due_ = never;
  /// A workload with a plan has been removed.
  bool has_lost_plan_ = false;
  std::int64_t last_number_ = 0;
  std::vector<WorkloadId> changed_;
};

}  // namespace berth::admission
