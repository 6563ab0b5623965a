#pragma once

#include <map>
#include <optional>
#include <set>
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

  /// Ends the plans that have served, and if it `may_give`, gives plans to those that are due for one.
  void choose(bool may_give);
  /// Finds each plan's start again, and what must be kept for it. Beside very many holders the starts take turns, and
  /// one that waits for its turn stays where it is.
  void refresh(bool has_anything_changed);
  /// Appends a `Replan` for each plan that has changed since the last call.
  void announce(std::vector<Decision>& decisions);
  [[nodiscard]] bool has_news() const { return !changed_.empty(); }
  /// The workload is about to be removed.
  void forget(const Workload& workload) {
    std::erase(changed_, workload.id);
    has_lost_plan_ |= workload.is_planned();
  }
  [[nodiscard]] Time next_due() const { return has_stale_starts_ ? std::min(next_due_, next_search_) : next_due_; }

  void settle(Workload& workload, std::optional<Settlement> settlement);
  [[nodiscard]] PlannedHold describe(const Workload& workload) const;

 private:
  /// Who gets a plan first. Lower is earlier.
  using Claim = std::tuple<std::int64_t, bool, Time, Time, std::uint64_t>;

  /// The priority, and whether it is due. A plan must make way for a higher one.
  using Standing = std::pair<std::int32_t, bool>;
  /// By root.
  using Forecasts = std::map<const Node*, Forecast>;

  struct Watch {
    /// When the next of its workloads will be due.
    Time next_due = never;
    /// Of those that wait for a plan: the gangs' under true, and the others' under false.
    std::map<bool, Standing> best;
  };

  [[nodiscard]] Time due_time(const Workload& workload) const;
  [[nodiscard]] Claim claim_of(const Workload& workload) const;
  [[nodiscard]] bool may_keep_plan(const Workload& workload) const;
  [[nodiscard]] bool could_run(const Workload& workload);
  [[nodiscard]] Standing standing_of(const Workload& workload) const;
  /// Absent if such a workload can have no plan. Else the plan that must end for it, or null.
  [[nodiscard]] std::optional<Workload*> vacancy_for(const Queue& queue, bool is_gang, Standing standing) const;
  /// A plan would let them pass the jobs of whoever has used less.
  void drop_heavier_users(const Queue& queue, std::vector<std::pair<Claim, Workload*>>& claims);
  /// Those of the queue's claims among which is the one that gets the next plan, if any does. It renews the watch.
  [[nodiscard]] std::vector<std::pair<Claim, Workload*>> best_claims(const Queue& queue, Watch& watch);
  void choose_in(Queue& queue, Watch& watch);
  void give(Workload& workload);
  void end(Workload& workload);
  void find_start(Workload& workload, Forecast& forecast);
  [[nodiscard]] Forecast& forecast_for(const Workload& workload, Forecasts& forecasts);
  /// The plans whose starts are searched for in this refresh.
  [[nodiscard]] std::set<const Workload*> choose_searches(std::vector<Workload*> planned, Forecasts& forecasts);
  /// For a plan whose start is `never`, and for the others.
  void keep_quota_for_good(Workload& workload);
  void keep_quota_until_starts(std::vector<Workload*> planned, Forecasts& forecasts);

  QuotaObjects& quota_objects_;
  Calendar& calendar_;
  Assigner& assigner_;
  Holds& holds_;
  /// By ClusterQueue.
  std::map<std::string, Watch> watches_;
  /// Of all workloads that hold quota, or wait under backfill.
  std::int32_t lowest_priority_ = 0;
  Time next_due_ = never;
  /// A plan has ended since plans were last given.
  bool has_lost_plan_ = false;
  std::int64_t last_number_ = 0;
  std::uint64_t changes_ = 1;
  bool has_stale_starts_ = false;
  Time next_search_;
  std::vector<WorkloadId> changed_;
};

}  // namespace berth::admission
