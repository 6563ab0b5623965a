#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "common/objects/home.h"
#include "common/system/event_loop.h"
#include "worker-agent/process/job_run.h"

namespace berth::process {

/// Plays Job controller and kubelet on an embedded home: it runs the containers of its Jobs as local processes, with
/// this process's own rights, and writes the Jobs' status. The processes end with it. The home must outlive it.
class Runner {
 public:
  Runner(system::EventLoop& loop, control::Home& home, system::Tether tether, RunnerSettings settings);

  /// Terminates every pod, and calls `done` when they are gone. The next runner starts them again.
  void stop(system::Task done);

 private:
  struct Tracked {
    Tracked(system::EventLoop& loop, const RunnerSettings& settings, const control::Change& change);

    api::ObjectKey key;
    JobRun run;
    Json written;
    bool is_removed = false;
    system::Timer timer;
  };

  void notice(const control::Change& change);
  void advance_those_with_pods();
  void advance(const std::string& uid);
  void write_status(const std::string& uid, Tracked& job);

  system::EventLoop& loop_;
  control::Home& home_;
  system::Tether tether_;
  RunnerSettings settings_;
  /// By the Job's UID.
  std::map<std::string, Tracked> jobs_;
  std::set<std::string> with_pods_;
  bool is_stopping_ = false;
  system::Task on_stopped_;
  system::Lifetime lifetime_;
};

}  // namespace berth::process
