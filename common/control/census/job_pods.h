#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/control/census/node_roster.h"
#include "common/control/census/pod_record.h"

namespace berth::control {

/// What a job's own status and admission say, against which its pods are held.
struct Expectation {
  /// How many pods it should have now.
  std::int64_t pods = 0;
  /// Its status says that all are ready.
  bool are_ready = false;
};

/// The pods of one job on one cluster, and what is remembered of its present attempt.
class JobPods {
 public:
  /// A pod on a lost node counts as gone this long after its grace period.
  static constexpr Duration write_off = std::chrono::minutes(1);
  /// Any pod is overdue this long after it.
  static constexpr Duration overdue = std::chrono::seconds(10);

  /// What a change to a pod means for its node.
  struct News {
    std::optional<protocol::PodFailure> failure;
    bool has_succeeded = false;
  };

  News put(const std::string& name, const Json& pod);
  void erase(const std::string& name);
  /// A warning Event about one of the pods. Says whether it tells of a new fault of the pod's node.
  bool note_warning(const std::string& pod, const std::string& reason, const std::string& message);
  /// A warning Event that a pod could not be made.
  void note_refusal(protocol::Trouble refusal) { attempt_.refusal = std::move(refusal); }
  void begin_attempt(Time since);
  void end_attempt() { attempt_ = {}; }

  [[nodiscard]] bool is_empty() const { return open_.empty() && ended_.empty(); }
  [[nodiscard]] bool has_pod_on(const std::string& node) const;
  [[nodiscard]] bool has_live(const NodeRoster& nodes, Time now) const;
  /// A pod has failed by itself, and none has been deleted before its end.
  [[nodiscard]] bool has_failed_unaided() const { return !attempt_.failures.empty() && !attempt_.has_killed; }

  // These set `look_again` to the time at which their answer may change by itself, if that is earlier.
  [[nodiscard]] protocol::PodState state(const Expectation& expected, const NodeRoster& nodes, Time now,
                                         Time& look_again);
  /// The job is being stopped, so its operator may have made pods until a moment ago.
  void note_stop(Time now) { attempt_.stopped_at = attempt_.stopped_at.value_or(now); }
  /// For a job that is to have no pods. `is_claimed` if its status says that it has some, which is believed for a time.
  [[nodiscard]] bool is_vacant(bool is_claimed, Duration grace, const NodeRoster& nodes, Time now, Time& look_again);
  /// For a job that has a result: it began a moment ago, and the watch of pods has yet to bring any.
  [[nodiscard]] bool may_have_unseen(const NodeRoster& nodes, Time now, Time& look_again) const;
  /// For a job that has just failed: its pods seem to run on, and none is known to have failed.
  [[nodiscard]] bool awaits_failure(Time now, Time& look_again);
  /// For a job that is to have no pods: those that nobody has deleted within `patience`, or that have no owner to.
  [[nodiscard]] std::vector<std::string> stragglers(Duration patience, Time now, Time& look_again);

 private:
  struct Attempt {
    Time since;
    bool has_had_pods = false;
    bool has_run = false;
    bool has_killed = false;
    std::vector<protocol::PodFailure> failures;
    std::optional<protocol::Trouble> refusal;
    std::optional<Time> troubled_since;
    std::optional<Time> doubted_since;
    std::optional<Time> unwanted_since;
    std::optional<Time> stopped_at;
    std::optional<Time> failed_at;
    Time saved_at;
  };

  [[nodiscard]] std::optional<protocol::Trouble> find_fault(bool lacks_pods, const NodeRoster& nodes) const;
  [[nodiscard]] protocol::Trouble describe_delay(std::int64_t present, std::int64_t expected) const;

  /// By name: those that have not ended, and of the others whether they succeeded.
  std::map<std::string, PodRecord> open_;
  std::map<std::string, bool> ended_;
  std::int64_t succeeded_ = 0;
  Attempt attempt_;
};

}  // namespace berth::control
