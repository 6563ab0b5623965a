#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <queue>
#include <vector>

#include "common/admission/fit/assigner.h"
#include "common/admission/history.h"
#include "common/admission/quota_objects.h"

namespace berth::admission {

/// What the workloads that run at that place will free for the cell's queue as they end.
[[nodiscard]] Amount held_at(const std::string& place, const Cell& cell);

/// The workloads, and every change to what they hold. `Engine` states the contracts.
class WorkloadSet {
 public:
  WorkloadSet(QuotaObjects& quota_objects, Shapes& shapes, History& history)
      : quota_objects_(quota_objects), shapes_(shapes), history_(history) {}

  [[nodiscard]] Workload& at(WorkloadId id);
  Workload& add(const api::Workload& object, const SchedulingHints& hints);
  void update(Workload& workload, const api::Workload& object);
  void set_hints(Workload& workload, const SchedulingHints& hints);
  void remove(Workload& workload);

  /// Makes a fitting assignment real.
  [[nodiscard]] api::Admission admit(Workload& workload, const Assignment& assignment, Time now);
  void book(Workload& workload, const api::Admission& admission, Time reserved_at);
  [[nodiscard]] bool has_room(Workload& workload, const api::Admission& admission);
  void release(Workload& workload);
  /// Whether it would be within its queue's nominal quota with that admission in place of what it holds.
  [[nodiscard]] bool is_within_nominal(Workload& workload, const api::Admission& admission);
  [[nodiscard]] bool set_credit(Workload& holder, const std::string& place, const api::ResourceList& free_there);
  void repay(Workload& holder);

 private:
  [[nodiscard]] std::unique_ptr<Holding> read(const Workload& workload, const api::Admission& admission);
  [[nodiscard]] api::Admission describe(const Workload& workload, const Assignment& assignment) const;
  [[nodiscard]] Workload& slot(WorkloadId id);
  [[nodiscard]] std::unique_ptr<Holding> new_holding(Queue& queue, const Workload& workload);
  void adopt(Workload& workload, const SchedulingHints& hints);
  void join(Workload& workload, const api::Workload& object);
  void leave(Workload& workload);
  /// Adds the workload to every total that it counts in, or with -1 takes it out.
  void tally(Workload& workload, int sign);
  void hold(Workload& workload, std::unique_ptr<Holding> holding, Time reserved_at);
  void let_go(Workload& workload);
  void retry_after(const Workload& workload);
  void recharge(Workload& holder, Charges credit);
  /// Gives what a holder at that place has just freed to the workload that has credit on it.
  void pass_on(const std::string& place, const Charges& before, const Charges& after);

  QuotaObjects& quota_objects_;
  Shapes& shapes_;
  History& history_;
  static constexpr std::size_t page_size = 64;
  /// By id. One without a LocalQueue is free.
  std::vector<std::unique_ptr<std::array<Workload, page_size>>> pages_;
  /// The lowest is used first, so that workloads that arrive together lie together.
  std::priority_queue<WorkloadId, std::vector<WorkloadId>, std::greater<>> free_ids_;
  /// Kept for their memory.
  std::vector<std::unique_ptr<Holding>> spare_holdings_;
  std::uint64_t sequence_ = 0;
  /// By the place that they wait for.
  std::map<std::string, Workload*> debtors_;
};

}  // namespace berth::admission
