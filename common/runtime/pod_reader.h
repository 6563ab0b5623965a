#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/json/json.h"
#include "common/kube/client.h"
#include "common/net/valve.h"

namespace berth::runtime {

/// Names the pods of one attempt at a job.
struct PodsOf {
  std::string namespace_;
  std::string job;
  /// Of the job as it was submitted.
  std::string uid;
  Time since;
};

struct LogQuery {
  PodsOf pods;
  /// Empty for all.
  std::string pod;
  std::string container;
  /// Of each container. Negative for all.
  std::int64_t last_lines = -1;
  bool follows = false;
};

struct LogSink {
  /// Takes whole lines. Where a job has several containers or pods, each begins with `[POD/CONTAINER] `.
  std::function<void(std::string_view)> write;
  std::shared_ptr<net::Valve> valve;
  /// Whether the attempt will start no more pods.
  std::function<bool()> is_over;
  /// Called once, and may drop the subscription.
  std::function<void(const Result<>&)> done;
};

/// What is kept of each container when an attempt ends, and of how many.
inline constexpr std::size_t kept_lines = 200;
inline constexpr std::size_t kept_bytes = std::size_t{32} << 10;
inline constexpr std::size_t most_kept_logs = 8;
inline constexpr std::size_t most_kept_pods = 32;

/// Reads what a job's pods say and how they ended. Callbacks never run inside the call.
class PodReader {
 public:
  virtual ~PodReader() = default;

  [[nodiscard]] virtual system::Subscription read_logs(LogQuery query, LogSink sink) = 0;
  /// A pod has failed or is being deleted, so what it has said is to be kept for its attempt's evidence.
  virtual void note_ending(const Json& /*pod*/) {}
  /// Gives `pods`, `events` and `podsLeftOut`, as the REST API shows evidence. What cannot be read is left out.
  virtual void collect_evidence(const PodsOf& pods, bool has_succeeded, std::function<void(Json)> done) = 0;
};

/// The end of a log, within `kept_lines` and `kept_bytes`.
[[nodiscard]] std::string kept_part_of(std::string_view log);

}  // namespace berth::runtime
