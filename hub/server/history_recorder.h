#pragma once

#include <string>

#include "common/runtime/pod_reader.h"
#include "common/runtime/views.h"
#include "hub/overview/fleet.h"
#include "hub/overview/trends.h"
#include "hub/server/history_limits.h"
#include "storage/history_pruner.h"
#include "storage/queue_store.h"

namespace berth::hub {

/// Follows what the hub does, for those who ask later: history in the database, run times for estimates,
/// trends and metrics. No decision depends on it.
class HistoryRecorder {
 public:
  /// The hub and the committer must outlive it.
  HistoryRecorder(system::EventLoop& loop, Hub& hub, storage::Committer& committer, HistoryLimits limits);

  /// Before `start`.
  void load_trends(const overview::Trends::Values& values) { trends_.load(values); }
  void start();
  /// For the jobs that run on the manager itself. May be null.
  void keep_evidence_with(runtime::PodReader* pods) { pods_ = pods; }
  /// It sets further gauges before each scrape.
  void also_measure(std::function<void()> measure) { measure_more_ = std::move(measure); }
  /// Times are uptimes. Adds to the step's commit, if it has one.
  void note_step(Effects& effects, Duration began);
  void note_commit(Duration began);
  void note_link(const std::string& cluster);

  [[nodiscard]] const overview::Trends& trends() const { return trends_; }
  [[nodiscard]] runtime::Views& views() { return views_; }
  [[nodiscard]] storage::UsageStore& usage() { return usage_; }

 private:
  void keep_evidence(const Effects& effects);
  void measure(observe::Meter& meter);
  void sample();
  void prune();
  void prune_if_grown();

  Hub& hub_;
  storage::Committer& committer_;
  storage::QueueStore store_{committer_};
  storage::UsageStore usage_{committer_};
  storage::HistoryPruner pruner_{committer_, usage_};
  HistoryLimits limits_;
  /// Since the latest pruning began.
  std::int64_t bytes_added_ = 0;
  std::int64_t rows_counted_ = 0;

  overview::Trends trends_;
  runtime::Views views_;
  system::Timer sample_timer_;
  system::Timer prune_timer_;
  runtime::PodReader* pods_ = nullptr;
  std::function<void()> measure_more_;
  system::Lifetime lifetime_;
};

}  // namespace berth::hub
