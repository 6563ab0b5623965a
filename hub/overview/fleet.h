#pragma once

#include <deque>
#include <vector>

#include "hub/federation/hub.h"
#include "hub/overview/listing.h"

namespace berth::overview {

[[nodiscard]] Json clusters(hub::Hub& hub);
/// With a scope: only the ClusterQueues that its LocalQueues lead to, and the cohorts above them.
[[nodiscard]] Json queues(const control::ClusterModel& model, const Scope& namespaces);
/// The fleet's backlog, use and waiting time over the last day. It is kept in memory, so it begins with the process.
class Trends {
 public:
  static constexpr Duration interval = std::chrono::seconds(2);

  void note_wait(Duration wait) { waits_.push_back(wait); }
  /// Call it once per interval.
  void sample(const control::ClusterModel& model, Time now);
  [[nodiscard]] Json since(Time start) const;

 private:
  struct Sample {
    Time at;
    std::int64_t pending = 0;
    std::int64_t running = 0;
    /// The mean, in seconds, of those that started since the sample before, and their number.
    double wait = 0;
    std::size_t starts = 0;
    /// By resource: the share of the nominal quota that is held.
    std::map<std::string, double> use;
  };

  std::vector<Duration> waits_;
  /// The latest minutes in full, and the time before them thinned out.
  std::deque<Sample> recent_;
  std::deque<Sample> earlier_;
};

}  // namespace berth::overview
