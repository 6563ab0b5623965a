#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "hub/federation/search/round.h"

namespace berth::hub {

/// Decides preemptions together with the workers. The hub says who may go, a worker which of those are in the way, and
/// nobody is evicted until that worker keeps the room for the preemptor. It only sets the offers' `room`.
class Clearances {
 public:
  /// Gives null for a job that the hub does not know.
  using FindJob = std::function<const control::WorkloadEntry*(const JobUid&)>;

  Clearances(control::ClusterModel& model, FindJob find_job) : model_(model), find_job_(std::move(find_job)) {}

  /// Whether the workers' answers are such that the hub's own preemption is decided here.
  [[nodiscard]] static bool decides_own_preemption(const Round& round);
  /// Surveys the workers, and chooses one to make room on.
  void search(const Round& round);
  /// For a job that has a clearance: evicts the victims once the room is kept, or gives the clearance up.
  void follow(const Round& round);

 private:
  void survey(const Round& round);
  /// By the worker's answer. Absent if that names no room, or the queue's policies do not allow it.
  [[nodiscard]] std::optional<admission::Ruling> ruling_for(const Round& round, const Offered& offered) const;
  void move_quota(const Round& round, const api::Admission& taken);
  void give_up(const Round& round);

  control::ClusterModel& model_;
  FindJob find_job_;
  /// A job that waits for room with all its global quota may lend that in a moment, once a worker holds room for it.
  /// Until then, nobody is evicted for global quota alone.
  Time quota_in_doubt_until_;
};

}  // namespace berth::hub
