#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "common/control/catalog/catalog.h"
#include "common/control/model/workload_entry.h"

namespace berth::overview {

/// How long a job may be expected to run.
struct Expectation {
  Duration run_time{};
  /// It goes by earlier jobs, rather than by the job's own limit.
  bool is_from_history = false;
};

/// How long the latest jobs of each LocalQueue ran.
class RunTimes {
 public:
  void note(const control::LocalQueueName& queue, Duration run_time);
  /// The median of the earlier run times that are longer than `elapsed`, but no more than the job's limit. Absent if
  /// there are too few and it has no limit.
  [[nodiscard]] std::optional<Expectation> expect(const control::WorkloadEntry& entry, Duration elapsed) const;

 private:
  std::map<control::LocalQueueName, std::deque<Duration>> latest_;
};

/// A job that holds or wants some of one resource.
struct Contender {
  double amount = 0;
  /// For a holder, what is left of it. Absent if nobody can tell.
  std::optional<Expectation> expected;
};

/// How long until `needed` is free, if holders end as expected and those `ahead` start first. Absent if that depends
/// on a job whose end nobody can tell.
[[nodiscard]] std::optional<Expectation> wait_for(double needed, double free, const std::vector<Contender>& holders,
                                                  const std::vector<Contender>& ahead);

}  // namespace berth::overview
