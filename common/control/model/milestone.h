#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/control/model/workload_summary.h"
#include "common/objects/effects.h"

namespace berth::control {

/// Something that has happened to a workload, for metrics, history and usage. No decision about it depends on that.
struct Milestone {
  enum class Kind : std::uint8_t {
    /// Its job got a Workload.
    queued,
    reserved,
    admitted,
    ready,
    evicted,
    /// The pods of an attempt that no worker meters are gone. No status shows that yet.
    vacated,
    /// An attempt is over, and its quota is free.
    released,
    finished,
    /// A further slice of an elastic job has taken over.
    grown,
  };

  Kind kind = Kind::queued;
  Time at;
  std::string uid;
  std::string namespace_;
  std::string name;
  std::string_view job_kind;
  /// The name of its Workload.
  std::string workload;
  /// Its pods run on a worker.
  bool is_remote = false;
  /// As in its summary.
  bool is_copy = false;
  Label queue;
  Label cluster_queue;
  Label cluster;
  Label user;
  Label priority_class;

  /// When it was submitted, or last came back to its queue.
  Time queued_at;
  /// As far as the attempt has come.
  Time reserved_at;
  std::optional<Time> admitted_at;
  std::optional<Time> ready_at;
  std::optional<Time> evicted_at;

  /// For `evicted`, `released` and `finished`.
  std::string reason;
  std::string message;
  /// For `evicted`: the finer reason, the preemptor's ClusterQueue, and whether that reason is new to the workload.
  std::string cause;
  std::string preempting_queue;
  bool is_first = false;
  /// For `vacated`.
  protocol::Usage intervals;
};

/// What a state machine that has a cluster controller wants done, and what has happened to its workloads.
struct ControllerEffects : Effects {
  std::vector<Milestone> milestones;
  /// As `PodCensus::take_ending_pods`.
  std::vector<std::shared_ptr<const Json>> ending_pods;
};

}  // namespace berth::control
