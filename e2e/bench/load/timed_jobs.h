#pragma once

#include <functional>
#include <map>

#include "common/objects/home.h"
#include "common/system/event_loop.h"
#include "e2e/bench/load/ledger.h"

namespace berth::bench {

/// Plays the Job controller, the scheduler and the kubelets for Jobs that have a run time. A pod runs on the node that
/// it was steered to as soon as it has no gate, and stops at once when it is deleted.
class TimedJobs {
 public:
  TimedJobs(system::EventLoop& loop, Ledger& ledger, std::function<void(control::Write)> write)
      : loop_(loop), ledger_(ledger), write_(std::move(write)) {}

  /// For every change to a Job that has a run time, and to a Pod.
  void notice(const control::Change& change);

 private:
  struct Run {
    std::size_t number = 0;
    /// Tells it from earlier runs of the same Job.
    std::int64_t serial = 0;
    Duration run_time{};
    std::int64_t pods = 0;
    std::int64_t gpus = 0;
    std::int64_t bound = 0;
    bool has_ended = false;
  };

  void follow_job(const api::ObjectKey& key, const Json& job, bool is_removal);
  void start(const api::ObjectKey& key, const Json& job);
  void bind(const api::ObjectKey& key, const Json& pod);
  void end(const api::ObjectKey& key, Run& run);
  void patch(const api::ObjectKey& key, const Json& patch);

  system::EventLoop& loop_;
  Ledger& ledger_;
  std::function<void(control::Write)> write_;
  std::map<api::ObjectKey, Run> runs_;
  /// Pods that have no node yet, with their Jobs.
  std::map<api::ObjectKey, api::ObjectKey> unbound_;
  std::int64_t serials_ = 0;
};

}  // namespace berth::bench
