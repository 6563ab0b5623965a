#pragma once

#include <optional>

#include "common/control/model/cluster_model.h"
#include "common/copies/claims.h"
#include "common/copies/uplink.h"
#include "worker-agent/offers/hub_job.h"
#include "worker-agent/offers/offers.h"

namespace berth::agent {

/// Runs the jobs that this cluster has won: creates each copy, reports on it, stops it, and deletes it once the hub
/// has recorded its end.
class Copies {
 public:
  Copies(control::ClusterModel& model, Uplink& uplink, Offers& offers, Dependencies& dependencies, const Claims& claims,
         bool keeps_evidence)
      : model_(model),
        uplink_(uplink),
        offers_(offers),
        dependencies_(dependencies),
        claims_(claims),
        keeps_evidence_(keeps_evidence) {}

  /// An answer of Admitted was no promise, so this checks again and may refuse.
  void start(HubJob& hub_job, protocol::Start start);
  /// Takes up a copy that was found on the cluster, and charges its quota.
  void adopt(HubJob& hub_job, Placement placement, const control::Document& object);

  /// The same for the pods of a copy that has gone.
  void adopt_strays(HubJob& hub_job, const CopyNote& note);
  /// `heard_at` is the latest time at which the hub is known to have heard this agent.
  void reconcile(HubJob& hub_job, control::WorkloadSnapshot& snapshot, Time heard_at);

  /// The UIDs of the copies whose evidence is to be collected now.
  [[nodiscard]] std::vector<JobUid> take_evidence_requests() { return std::exchange(evidence_requests_, {}); }

 private:
  [[nodiscard]] Result<Copy> prepare(HubJob& hub_job, protocol::Start& start);
  /// The hub has named the pods that a group is to have now.
  void replan(HubJob& hub_job, const protocol::Start& start);
  void create(HubJob& hub_job);
  void follow_absent(HubJob& hub_job, const control::WorkloadSnapshot& snapshot);
  /// Reports how the pods stand, and frees the quota once the copy has ended and they have too.
  void follow_pods(HubJob& hub_job, const control::WorkloadSnapshot& snapshot, bool are_ready);
  /// Says whether the copy and its pods must stay a little longer, for the sake of its evidence.
  [[nodiscard]] bool awaits_evidence(HubJob& hub_job);
  void remove_pods(HubJob& hub_job, const control::Document& object);
  void note_obstacle(HubJob& hub_job);
  [[nodiscard]] bool are_pods_gone(HubJob& hub_job, const control::Document& object, const jobs::Progress& progress);
  [[nodiscard]] std::optional<Reason> find_reason_to_stop(HubJob& hub_job, const Json& job);
  void watch_over(HubJob& hub_job, const control::WorkloadSnapshot& snapshot, const control::Document& object);
  void advance(HubJob& hub_job, const control::Document& object);
  void end(HubJob& hub_job, protocol::Stage stage);
  void report(HubJob& hub_job);

  control::ClusterModel& model_;
  Uplink& uplink_;
  Offers& offers_;
  Dependencies& dependencies_;
  const Claims& claims_;
  bool keeps_evidence_;
  std::vector<JobUid> evidence_requests_;
};

}  // namespace berth::agent
