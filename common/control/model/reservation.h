#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/api/reasons.h"
#include "common/api/workload.h"
#include "common/jobs/adapter.h"

namespace berth::control {

struct Eviction {
  Reason why;
  /// Kueue's finer reason: the preemption rule, or why the workload was deactivated.
  std::string cause;
  /// Nothing had started, so the quota goes back without an Evicted condition.
  bool is_quiet = false;
  /// The Workload is also to be set inactive.
  bool deactivates = false;
  std::optional<Time> requeue_at;
  /// It counts towards the limit of requeues for pods that do not get ready.
  bool is_counted = false;
  /// The preemptor's ClusterQueue.
  std::string preempting_queue;
};

/// In the order of the PodsReady condition's reasons.
enum class Readiness : std::uint8_t { starting, started, recovering, recovered };

/// Quota that a workload holds. It goes back to the engine only when the pods are gone and the Workload's status no
/// longer shows it, so that a restart never finds the same quota promised twice.
struct Reservation {
  api::Admission admission;
  Time reserved_at;
  /// Set once its checks have passed, or for a remote workload once it is placed.
  std::optional<Time> admitted_at;
  std::optional<Eviction> eviction;

  Readiness readiness = Readiness::starting;
  /// When the wait for its pods began. Absent while nobody can tell how they are, which is never held against it.
  std::optional<Time> readiness_since;

  [[nodiscard]] bool are_pods_ready() const {
    return readiness == Readiness::started || readiness == Readiness::recovered;
  }
};

/// The reason of the PodsReady condition.
[[nodiscard]] std::string_view name_of(Readiness readiness);

/// The quota that a stored status says the workload holds.
[[nodiscard]] std::optional<Reservation> stored_reservation(const api::WorkloadStatus& status);

/// The Finished condition for a job that has a result.
[[nodiscard]] Reason ending_of(const jobs::Progress& progress);

}  // namespace berth::control
