#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/system/tether.h"
#include "worker-agent/process/containers.h"

namespace berth::process {

struct PodPolicy {
  /// A container that fails is started again in place, after a delay.
  bool restarts_on_failure = false;
  Duration first_delay{};
  /// From SIGTERM to SIGKILL.
  Duration grace_period{};
};

/// `first`, doubled for each failure after the first, up to six minutes.
[[nodiscard]] Duration delay_after(std::int64_t failures, Duration first);

/// The processes of one pod. Destroying it kills them. Times are by `system::uptime`.
class Pod {
 public:
  /// Each container's output goes to `POD.CONTAINER.log` in the pod's folder. Its exit code goes to `.exit`
  /// beside that, or to `.stopped` if the pod had been terminated.
  Pod(PodIdentity identity, std::vector<Container> containers, PodPolicy policy);

  /// Notes the processes that have ended, and starts or kills those whose time has come. Call it after each SIGCHLD,
  /// and at the time that it returns.
  [[nodiscard]] std::optional<Duration> advance(const system::Tether& tether, Duration now);
  /// Asks the processes to end. The pod then counts neither as a success nor as a failure.
  void terminate(Duration now);

  [[nodiscard]] const PodIdentity& identity() const { return identity_; }
  [[nodiscard]] bool is_terminating() const { return is_terminating_; }
  /// All of its main containers run.
  [[nodiscard]] bool is_ready() const;
  /// No process is left, and none will be started.
  [[nodiscard]] bool is_over() const;
  /// Once it is over.
  [[nodiscard]] bool has_succeeded() const;
  /// The latest failure of a container, in words.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  /// The failures that were answered by a restart in place.
  [[nodiscard]] std::int64_t restarts() const { return restarts_; }

 private:
  enum class Phase { waiting, running, succeeded, failed };
  struct Slot {
    Container container;
    Phase phase = Phase::waiting;
    Duration not_before{};
    std::optional<system::Child> child;
  };

  void launch(Slot& slot, const system::Tether& tether, Duration now);
  void note_failure(Slot& slot, const std::string& what, Duration now);
  void wind_down(Duration now);
  [[nodiscard]] bool has_work_left() const;
  [[nodiscard]] std::string log_path(const Slot& slot) const;

  PodIdentity identity_;
  PodPolicy policy_;
  std::vector<Slot> slots_;
  bool is_terminating_ = false;
  /// Set once the processes have been asked to end.
  std::optional<Duration> kill_at_;
  std::string failure_;
  std::int64_t restarts_ = 0;
};

}  // namespace berth::process
