#pragma once

#include <vector>

#include "hub/federation/search/round.h"

namespace berth::hub {

/// For a job to which the engine has given a plan: finds the worker where it can start first, has that hold room, and
/// tells the engine. The plan moves only to a worker that promises an earlier start. It only sets the offers' `room`.
class PlanSearches {
 public:
  explicit PlanSearches(control::ClusterModel& model) : model_(model) {}

  /// Begins, pauses or ends the search, and gives the workers that must have an offer for it.
  [[nodiscard]] std::vector<Worker*> nominate(const Round& round);
  /// Adds the plan's part to what a worker is asked.
  static void set_terms(const Round& round, const Worker& worker, RoomTerms& room);
  /// Once those workers have their offers.
  void follow(const Round& round);

 private:
  [[nodiscard]] static std::vector<Worker*> candidates(const Round& round);
  void compare(const Round& round);
  void follow_hold(const Round& round);
  void await_quota(const Round& round);

  control::ClusterModel& model_;
};

}  // namespace berth::hub
