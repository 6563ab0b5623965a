#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "e2e/simulator/api_server.h"

namespace berth::simulator {

/// Whether the job is a worker's copy, under an agent or a hosted agent.
[[nodiscard]] bool is_hubs(const Json& job);

/// Annotations that tell the model how a Job's pods behave.
namespace script {
/// Without it, the pods run until `JobController::finish`.
inline constexpr std::string_view run_time = "simulator/run-time";
inline constexpr std::string_view stop_time = "simulator/stop-time";
inline constexpr std::string_view fails = "simulator/fails";
/// One pod fails and is replaced, and another succeeds, halfway through.
inline constexpr std::string_view is_uneven = "simulator/uneven";
/// `PodJobs` runs it, with real Pod objects. The run time is then each pod's.
inline constexpr std::string_view has_pods = "simulator/has-pods";
/// Its status leaves terminating pods out, as most operators' do.
inline constexpr std::string_view hides_terminating = "simulator/hides-terminating";
}  // namespace script

/// What really happened: one Job's pods on one cluster, from their start until the last is gone.
struct Run {
  std::string cluster;
  std::string namespace_;
  std::string job;
  bool is_copy = false;
  /// Of its pods that are left, terminating ones too.
  int pods = 0;
  std::int64_t millicores_per_pod = 0;
  Time start;
  std::optional<Time> told_to_stop;
  std::optional<Time> end;
  /// Whether it succeeded, if it ran to its end.
  std::optional<bool> result;
  /// Of an Indexed Job with pods: those that it has started, and those that its status has counted as done.
  std::set<std::int64_t> started_indexes;
  std::set<std::int64_t> finished_indexes;
};

/// A cluster's Job controller and kubelets, for Jobs whose pods have no objects. Like the real one, it acts a little
/// late, and writes status later still.
class JobController {
 public:
  /// Runs are added to `runs`. The callbacks come after a run has started, and when it is told to stop.
  JobController(World& world, ApiServer& server, std::list<Run>& runs, std::function<void(const Run&)> on_start,
                std::function<void(const Run&)> on_stop);

  /// Ends the pods of the running Job of that name, if there is one.
  void finish(const std::string& job, bool succeeds);
  /// Lets one of them succeed.
  void finish_one_pod(const std::string& job);
  /// Whether the pods of Jobs of that name, present and future, are ready. They are unless told otherwise.
  void set_ready(const std::string& job, bool is_ready);

 private:
  struct Pods {
    api::ObjectKey key;
    Run* run = nullptr;
    int succeeded = 0;
    int failed = 0;
    std::optional<bool> result;
    bool is_due = false;
  };

  void notice(const control::Change& change);
  void schedule(const std::string& uid);
  void sync(const std::string& uid);
  void start(const std::string& uid, Pods& pods, const Json& job);
  void write_status(const std::string& uid, const Pods& pods, const Json& job);
  /// After `delay`, if that run is still the Job's and has not been told to stop.
  void while_running(const std::string& uid, const Run* run, Duration delay, std::function<void(Pods&)> action);
  void end(Pods& pods, std::optional<bool> result);

  World& world_;
  ApiServer& server_;
  std::list<Run>& runs_;
  std::function<void(const Run&)> on_start_;
  std::function<void(const Run&)> on_stop_;
  /// By the Job's UID.
  std::map<std::string, Pods> jobs_;
  std::set<std::string> unready_;
};

}  // namespace berth::simulator
