#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "common/control/census/pod_census.h"
#include "common/copies/copy.h"
#include "common/copies/offer_state.h"
#include "common/copies/uplink.h"
#include "common/jobs/adapter.h"
#include "common/objects/object_cache.h"

/// The state machine of a job's copy on a worker. An agent on the worker and an agent that the hub hosts both follow
/// it. They differ in the reasons that they find for stopping a copy, in how they stop it, and in how they tell that
/// its pods are gone.
namespace berth::agent {

/// A copy that the hub has just ordered. `object` is what is to be created.
[[nodiscard]] Copy ordered_copy(const protocol::JobRef& job, Placement placement, Json object);
/// A copy that was found on the cluster, whose object has that UID.
[[nodiscard]] Copy found_copy(const protocol::JobRef& job, Placement placement, std::string uid, protocol::Stage stage);
/// Tells the hub that its Start is not followed.
void refuse_start(Uplink& uplink, const protocol::Start& start, std::string why);

/// The first reason for stopping a copy is the one that is reported.
void stop_copy(Copy& copy, Reason why);
/// Each takes the job's copy, or null, and says whether that is the copy which the hub means. If it is not, the hub is
/// told that its copy is gone.
bool handle(const protocol::Stop& order, Copy* copy, Uplink& uplink);
bool handle(const protocol::Release& order, Copy* copy, Uplink& uplink);
/// Says whether `copy`, which may be null, is the copy that the evidence is of.
bool accept_evidence(Copy* copy, const protocol::Attempt& attempt, Json evidence);

enum class Creation : std::uint8_t {
  /// The create is to be sent now.
  due,
  /// An earlier write is in doubt, so the copy may be running.
  in_doubt,
  /// The copy will never exist, and its `stop` says why.
  given_up,
};
/// For a copy that is one object, called `key`, and has not been seen yet. A failure that would happen again is
/// remembered.
[[nodiscard]] Creation next_creation(Copy& copy, const control::ObjectCache& cache, const api::ObjectKey& key,
                                     RecentFailures& failures, Time now);

/// What an agent sees of a copy that exists.
struct CopyObservation {
  const jobs::Adapter& adapter;
  const Json& job;
  /// The job's status, with what only other objects can tell.
  const Json& status;
  /// False while the copy waits for its cluster's own queues to start it.
  bool has_started = true;
  bool has_live_pods = false;
  /// A pod has failed by itself, and none has been killed.
  bool has_failed_unaided = false;
  /// Why a copy that has no result and is not being deleted must stop, if it must.
  std::function<std::optional<Reason>()> find_reason_to_stop;
  /// For a copy that is being stopped.
  std::function<bool()> are_pods_gone;
};

/// Moves the copy to its next stage, and brings its report up to date. The stages follow each other like this:
///
///     starting -> started -> finished
///     starting, started -> stopping -> stopped, finished
void observe(Copy& copy, const CopyObservation& seen);

/// Whether the copy's result is not to be observed yet. The watch of pods may be behind that of jobs, and by the first
/// word of a result the hub frees the quota and decides on a retry.
[[nodiscard]] bool awaits_pods(const Copy& copy, const jobs::Adapter& adapter, const Json& status,
                               control::PodCensus& census, const control::PodsId& pods);

/// The copy's object has gone. Says whether the copy is now over: its pods outlive it, and so does a result that the
/// hub has yet to take.
[[nodiscard]] bool observe_absence(Copy& copy, bool has_live_pods);

/// A batch Job's status with the result that its controller holds back for the sake of a pod that has been written off.
/// Absent if there is none.
[[nodiscard]] std::optional<Json> overdue_result(const jobs::Adapter& adapter, const Json& job,
                                                 control::PodCensus& census, const control::PodsId& pods);
/// The longest that the copy's pods may take to stop.
[[nodiscard]] Duration grace_period_of(const jobs::Adapter& adapter, const Json& job);

}  // namespace berth::agent
