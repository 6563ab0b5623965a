#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "common/control/chains/chain_graph.h"

namespace berth::control {

/// A file of jobs is taken to be all there once its namespace has had no new job for this long, or at the latest this
/// long after the job in question came.
inline constexpr Duration submission_pause = std::chrono::seconds(10);
inline constexpr Duration longest_submission = std::chrono::minutes(5);
/// A Job cannot be edited much, so it is often deleted only to be submitted again.
inline constexpr Duration time_to_resubmit = std::chrono::seconds(30);
/// How long a job waits for a parent that does not exist.
inline constexpr std::chrono::hours longest_absence(24);

/// How one dependency of a job stands.
struct Verdict {
  enum class State : std::uint8_t {
    met,
    /// Its parents have not ended, or not started.
    open,
    /// Not all its parents exist.
    absent,
    /// It would be met or never be, but parents may be about to be submitted.
    settling,
    never,
  };

  State state = State::open;
  /// When time alone may change it.
  Time due = never;
  /// For `never`: why, as a sentence.
  std::string why;
};

struct VerdictTimes {
  Time now;
  /// When the job began to wait.
  Time since;
  /// When its namespace last got a job.
  Time last_submission;
};

[[nodiscard]] Verdict judge(const ChainNode& job, const ParentSet& parents, const VerdictTimes& times);
/// The parent whose cluster the job is to run on. Null if none has run.
[[nodiscard]] const JobFacts* host_among(const ChainNode& job, const ParentSet& parents);

[[nodiscard]] std::string_view verb_of(Need need);
/// Such as `train to succeed`.
[[nodiscard]] std::string awaited_text(const Dependency& dependency);
/// For what `ChainGraph::find_cycle` has found: `a waits for b, which waits for a`.
[[nodiscard]] std::string cycle_text(const std::string& job, std::span<const Dependency> cycle);

}  // namespace berth::control
