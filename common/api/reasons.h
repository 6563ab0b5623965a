#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace berth {

/// The reasons that Berth decides on. In conditions, annotations and messages a reason is a word, and this is the one
/// place where such a word is read. Any other word is `other`, and is only passed on.
enum class ReasonCode : std::uint8_t {
  other,

  // Why a workload has finished.
  succeeded,
  failed,
  owner_not_found,
  dependency_never_satisfied,

  // Why it waits.
  pending,
  waiting,
  inadmissible,
  misconfigured,
  admission_gated,
  restored,
  dependency,
  over_budget,

  // Why it is evicted.
  preempted,
  deactivated,
  admission_check,
  pods_ready_timeout,
  maximum_execution_time_exceeded,
  failed_start,
  over_quota,
  retry,
  // Why its pods do not run.
  unscheduled,
  pods_refused,
  container_fault,
  node_fault,
  /// Nothing is known to be wrong.
  starting,

  // Why a worker stops its copy. Workers have further reasons, which the hub only passes on.
  deleted,
  fenced,
  create_refused,
  out_of_sync,

  // Why a queue or a worker is not active.
  terminating,
  stopped,
  admission_check_inactive,
  disconnected,
};

[[nodiscard]] std::string word_for(ReasonCode code);
[[nodiscard]] ReasonCode reason_code(std::string_view word);

/// A reason in one word and in one sentence, as a condition has it.
struct Reason {
  Reason() = default;
  Reason(std::string word, std::string sentence) : reason(std::move(word)), message(std::move(sentence)) {}
  Reason(ReasonCode code, std::string sentence) : Reason(word_for(code), std::move(sentence)) {}

  [[nodiscard]] ReasonCode code() const { return reason_code(reason); }
  bool operator==(const Reason&) const = default;

  std::string reason;
  std::string message;
};

}  // namespace berth
