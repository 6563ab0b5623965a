#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/api/quantity.h"
#include "common/api/reasons.h"
#include "common/base/time.h"

/// What a cluster has seen of a job's pods. The same words serve for a job of its own and in a report to the hub.
namespace berth::protocol {

/// Why a pod does not run.
struct Trouble {
  /// The kind of trouble, as a word of `ReasonCode`. It decides what is done.
  std::string cause;
  /// Kubernetes' own word, such as ImagePullBackOff.
  std::string reason;
  std::string message;
  /// Empty unless the pod has one.
  std::string node;
  bool operator==(const Trouble&) const = default;

  [[nodiscard]] ReasonCode code() const { return reason_code(cause); }
};

/// Live pods of one pod set that ask for the same.
struct PodLoad {
  std::string pod_set;
  std::int32_t count = 0;
  /// How many of them are terminating.
  std::int32_t leaving = 0;
  api::ResourceList requests;
  bool operator==(const PodLoad&) const = default;
};

/// A pod or container that failed without having been told to stop.
struct PodFailure {
  std::string node;
  std::optional<std::int32_t> exit_code;
  /// The node was lost or shut down, or would not run the pod.
  bool is_nodes_fault = false;
  bool operator==(const PodFailure&) const = default;
};

struct PodState {
  /// All the pods that the job needs now run.
  bool all_run = false;
  bool any_runs = false;
  /// All the pods that it needs now have nodes.
  bool are_scheduled = false;
  /// A pod has succeeded.
  bool has_worked = false;
  /// A pod has neither ended nor been written off, so it uses quota or is about to.
  bool has_live = false;
  /// A pod is well past its grace period.
  bool is_overdue = false;
  std::optional<Trouble> trouble;
  std::vector<PodLoad> loads;
  /// The first few of this attempt that differ, the earliest first.
  std::vector<PodFailure> failures;
  /// The latest checkpoint that a pod has reported, by its cluster's clock; else the epoch.
  Time saved_at;
  bool operator==(const PodState&) const = default;
};

/// A node that has failed several jobs, and gets no more for a time.
struct AvoidedNode {
  std::string name;
  Time until;
  std::string why;
  bool operator==(const AvoidedNode&) const = default;
};

}  // namespace berth::protocol
