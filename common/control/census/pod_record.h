#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/json/json.h"
#include "common/protocol/pod_state.h"

namespace berth::control {

/// All that is kept of a pod of a started job.
struct PodRecord {
  enum class Stage : std::uint8_t { gated, unscheduled, starting, running, succeeded, failed };

  std::string uid;
  std::string node;
  std::string pod_set;
  /// Shared with the job's other pods that ask for the same.
  std::shared_ptr<const api::ResourceList> requests;
  /// Null if nothing is known to be wrong.
  std::shared_ptr<const protocol::Trouble> trouble;
  /// Once it is being deleted: the end of its grace period.
  std::optional<Time> due_at;
  /// Of the spec that `requests` were read from.
  std::int64_t generation = 0;
  Stage stage = Stage::unscheduled;
  /// It was deleted without a grace period, so only finalizers keep its object.
  bool is_void = false;
  bool has_owner = false;
  bool has_failure = false;

  [[nodiscard]] bool has_ended() const { return stage >= Stage::succeeded || is_void; }
};

/// Without its requests, which cost more to read and seldom change.
[[nodiscard]] PodRecord read_pod(const Json& pod);
[[nodiscard]] api::ResourceList requests_of(const Json& pod);
/// Absent unless the pod or one of its containers has failed, for another reason than that it was told to stop.
[[nodiscard]] std::optional<protocol::PodFailure> failure_of(const Json& pod);
/// The same for pods that run the same program.
[[nodiscard]] std::string program_of(const Json& pod);

[[nodiscard]] protocol::Trouble make_trouble(ReasonCode cause, std::string reason, std::string message,
                                             std::string node = "");

}  // namespace berth::control
