#pragma once

#include <map>

#include "hub/federation/search/round.h"

namespace berth::hub {

/// For each worker, the jobs that hold global quota and wait for room there, in the hub's order. The worker keeps room
/// for the first few as it comes free. A job stands in one line, and may still win any other worker meanwhile. It only
/// sets the offers' `room`.
class HoldLines {
 public:
  explicit HoldLines(control::ClusterModel& model) : model_(model) {}

  /// For a job that holds global quota: puts it in a line, or in a better one.
  void keep(const Round& round);
  void leave(Dispatch& dispatch);
  /// Takes back what it can of the quota that the job has lent. False if the job cannot be booked in full now, so that
  /// only the worker whose jobs will give it the rest is of use.
  [[nodiscard]] bool has_whole_quota(const Round& round);

 private:
  using Line = std::map<Turn, api::ObjectKey>;

  /// Counts no further than to the first that gets no hold.
  [[nodiscard]] std::size_t count_ahead(const Worker& worker, const Turn& turn) const;
  /// Roughly, for how many such jobs' room it would wait there.
  [[nodiscard]] double distance(const Round& round, const Worker& worker, const Turn& turn) const;
  void wake_front(const Line& line);
  void lend(const Round& round, bool may_lend);

  control::ClusterModel& model_;
  std::map<const Worker*, Line> lines_;
};

}  // namespace berth::hub
