#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <span>
#include <string>

#include "common/control/model/cluster_model.h"
#include "common/observe/meter.h"
#include "common/observe/workload_tally.h"

namespace berth::observe {

/// For durations from a millisecond to some seconds.
inline constexpr double short_buckets[] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};

[[nodiscard]] double seconds_of(Duration duration);

/// The metrics of a controller's queues and workloads, under Kueue's names and labels.
class QueueMetrics {
 public:
  /// The meter must outlive this.
  explicit QueueMetrics(Meter& meter) : meter_(meter) {}

  /// After each step of the controller, which took that long.
  void note_step(const control::ClusterModel& model, std::span<const control::Milestone> milestones, Duration took);
  /// Sets the gauges for one scrape, and drops the series of queues that are gone.
  void measure(const control::ClusterModel& model, const WorkloadTally& tally, const std::string& release);

 private:
  void note(const control::ClusterModel& model, const control::Milestone& milestone);
  void forget_the_gone(const control::ClusterModel& model);
  void measure_quota(const control::ClusterModel& model);
  void measure_local_queues(const control::ClusterModel& model);
  void measure_workloads(const control::ClusterModel& model, const WorkloadTally& tally);
  void measure_idle(const control::ClusterModel& model);

  Meter& meter_;
  /// The UIDs of those that have counters. A cohort without an object has an empty one.
  boost::unordered_flat_map<std::string, std::string> cluster_queues_;
  boost::unordered_flat_map<std::string, std::string> cohorts_;
  boost::unordered_flat_map<control::LocalQueueName, std::string> local_queues_;
};

}  // namespace berth::observe
