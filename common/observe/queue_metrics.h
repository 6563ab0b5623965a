#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include <span>
#include <string>

#include "common/control/site.h"
#include "common/observe/meter.h"

namespace berth::observe {

/// For durations from a millisecond to some seconds.
inline constexpr double short_buckets[] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};

[[nodiscard]] double seconds_of(Duration duration);

/// The metrics of a site's queues and workloads, under Kueue's names and labels.
class QueueMetrics {
 public:
  /// The meter must outlive this.
  explicit QueueMetrics(Meter& meter) : meter_(meter) {}

  /// After each step of the site, which took that long.
  void note_step(const control::Site& site, std::span<const control::Milestone> milestones, Duration took);
  /// Sets the gauges for one scrape, and drops the series of queues that are gone.
  void measure(control::Site& site, const std::string& release);

 private:
  void note(const control::Site& site, const control::Milestone& milestone);
  void measure_quota(control::Site& site);
  void measure_local_queues(control::Site& site);
  void measure_workloads(control::Site& site);

  Meter& meter_;
  /// Those that have counters.
  boost::unordered_flat_set<std::string> cluster_queues_;
  boost::unordered_flat_set<control::LocalQueueName> local_queues_;
};

}  // namespace berth::observe
