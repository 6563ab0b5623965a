#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/api/reasons.h"
#include "common/api/workload.h"
#include "common/jobs/adapter.h"
#include "common/protocol/pod_state.h"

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
  /// What the next attempt is to know of this one.
  std::optional<api::Setback> setback;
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
  /// Absent while nobody can tell how they are.
  std::optional<protocol::PodState> pods;
  /// When all its pods first ran, and since when their trouble has had its present cause.
  std::optional<Time> running_since;
  Time troubled_since;
  /// What its live pods ask for beyond `admission`. It is charged too, but no status shows it.
  std::vector<api::PodSetAssignment> surplus;
  /// Since when there has been no room for the part of the surplus that is not terminating.
  std::optional<Time> crowded_since;
  /// When it was evicted or ended, and whether its pods have since taken so long that nobody is to wait for them.
  Time leaving_since;
  bool is_overdue = false;
  /// It was found at a start, and nothing has shown since that its job has been started and still has pods.
  bool is_unconfirmed = false;
  /// When its pods really ended, if that was seen late.
  std::optional<Time> ended_at;
  /// Its worker reports what it holds there. If not, that worker's flavors, by resource.
  bool is_metered_elsewhere = false;
  api::StringMap worker_flavors;

  /// Null if there is none.
  [[nodiscard]] const protocol::Trouble* trouble() const { return pods && pods->trouble ? &*pods->trouble : nullptr; }
  [[nodiscard]] bool is_running() const { return running_since && (trouble() == nullptr || pods->any_runs); }

  /// By the whole seconds that a status has.
  [[nodiscard]] bool is_admitted_after(Time time) const {
    return admitted_at && std::chrono::floor<std::chrono::seconds>(*admitted_at) > time;
  }
  [[nodiscard]] bool are_pods_ready() const {
    return readiness == Readiness::started || readiness == Readiness::recovered;
  }
};

/// The reason of the PodsReady condition.
[[nodiscard]] std::string_view name_of(Readiness readiness);

/// The quota that a stored status says the workload holds.
[[nodiscard]] std::optional<Reservation> stored_reservation(const api::WorkloadStatus& status);

/// Each name once.
[[nodiscard]] std::vector<std::string> flavors_of(const api::Admission& admission);
/// The Finished condition for a job that has a result.
[[nodiscard]] Reason ending_of(const jobs::Progress& progress);

}  // namespace berth::control
