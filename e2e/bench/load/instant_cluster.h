#pragma once

#include <set>
#include <vector>

#include "common/objects/home.h"
#include "common/runtime/pod_reader.h"
#include "common/system/event_loop.h"
#include "e2e/bench/load/ledger.h"
#include "e2e/bench/load/timed_jobs.h"
#include "storage/model/object_store.h"

namespace berth::bench {

/// A worker's cluster for benchmarks: its objects are in memory, and a Job succeeds as soon as it has been created,
/// unless it has a run time.
class InstantCluster final : public control::Home, public runtime::PodReader {
 public:
  InstantCluster(system::EventLoop& loop, Ledger& ledger);

  /// For setting the cluster up, before anything watches it.
  [[nodiscard]] Result<> create(const Json& object);
  /// While frozen, Jobs run on.
  void set_frozen(bool is_frozen);

  void watch(control::Watch watch, std::function<void(control::Change)> on_change,
             std::function<void(control::Listed)> on_listed) override;
  void write(control::Write write, std::function<void(control::WriteResult)> done) override;
  system::Subscription read_logs(runtime::LogQuery query, runtime::LogSink sink) override;
  void collect_evidence(const runtime::PodsOf& pods, bool has_succeeded, std::function<void(Json)> done) override;

 private:
  struct Watcher {
    const api::Kind* kind = nullptr;
    control::ObjectFilter filter;
    std::function<void(control::Change)> on_change;
  };

  void follow_job(const control::Change& change);
  void end_jobs();

  system::EventLoop& loop_;
  Ledger& ledger_;
  control::ObjectStore store_;
  TimedJobs timed_jobs_;
  std::vector<Watcher> watchers_;
  std::set<api::ObjectKey> running_;
  bool is_frozen_ = false;
};

}  // namespace berth::bench
