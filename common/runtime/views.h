#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/kube/serving/access_reviews.h"
#include "common/net/http_server.h"
#include "common/observe/queue_metrics.h"

namespace berth::runtime {

/// What hub and agent both show of their own cluster: Kueue's visibility API, and metrics.
class Views {
 public:
  /// Runs the task if the caller has that right, and otherwise answers the call.
  using Guard = std::function<void(const kube::Access&, system::Task)>;

  /// The controller must outlive this. `measure_more` sets the program's own gauges before each scrape.
  Views(const control::ClusterModel& model, std::function<void(observe::Meter&)> measure_more)
      : model_(model), measure_more_(std::move(measure_more)) {}

  [[nodiscard]] observe::Meter& meter() { return meter_; }
  /// After each step of the state machine, which began at that uptime.
  void note_step(const control::ControllerEffects& effects, Duration began);

  /// False if nothing is served at that path.
  bool serve(const std::shared_ptr<net::Exchange>& call, const std::string& path, const Guard& guard);
  void serve_metrics(const std::shared_ptr<net::Exchange>& call);

 private:
  void count_workloads(const std::shared_ptr<net::Exchange>& call, observe::WorkloadTally tally);

  const control::ClusterModel& model_;
  std::function<void(observe::Meter&)> measure_more_;
  observe::Meter meter_;
  observe::QueueMetrics queue_metrics_{meter_};
  system::Lifetime lifetime_;
};

}  // namespace berth::runtime
