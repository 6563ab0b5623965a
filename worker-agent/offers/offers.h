#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/control/model/cluster_model.h"
#include "common/copies/offer_state.h"
#include "common/copies/uplink.h"
#include "worker-agent/offers/dependencies.h"
#include "worker-agent/offers/hub_job.h"
#include "worker-agent/offers/settings.h"
#include "worker-agent/offers/volume_sites.h"

namespace berth::agent {

/// Queues the hub's offers among this cluster's own jobs, and tells the hub how each one fares.
class Offers {
 public:
  Offers(control::ClusterModel& model, Uplink& uplink, Dependencies& dependencies, const VolumeSites& volume_sites,
         const std::map<JobUid, HubJob>& hub_jobs, const Settings& settings)
      : model_(model),
        uplink_(uplink),
        dependencies_(dependencies),
        volume_sites_(volume_sites),
        hub_jobs_(hub_jobs),
        settings_(settings) {}

  void receive(HubJob& hub_job, protocol::Offer offer, Time now);
  /// Puts the offer in its queue, or takes it out if it cannot run here as things stand.
  void reconcile(HubJob& hub_job, control::WorkloadSnapshot& snapshot);
  /// Once the engine is at rest. Sends nothing if the answer is the same as the last.
  void answer(HubJob& hub_job);

  /// Why the job cannot run here, whatever the quota. One that is only asked about has no entry.
  [[nodiscard]] std::optional<std::string> objection(const HubJob& hub_job);
  [[nodiscard]] api::Workload workload_for(const protocol::JobRef& job, protocol::Demand demand) const;
  /// Whether an offer has waited, since the last call, for some write to show that the cluster takes writes again.
  [[nodiscard]] bool take_needs_probe() { return std::exchange(needs_probe_, false); }
  [[nodiscard]] RecentFailures& failures() { return failures_; }
  void remember_failure(const JobUid& uid, std::string reason) {
    failures_.remember(uid, std::move(reason), model_.now);
  }

 private:
  [[nodiscard]] std::optional<protocol::Answer> verdict_from_outside(HubJob& hub_job);
  [[nodiscard]] protocol::Answer answer_from_engine(HubJob& hub_job);
  [[nodiscard]] admission::Prospects prospects_of(const protocol::Offer& terms) const;
  void add_room(const HubJob& hub_job, protocol::Answer& answer) const;
  [[nodiscard]] bool lacks_nodes(const control::WorkloadEntry& entry);

  control::ClusterModel& model_;
  Uplink& uplink_;
  Dependencies& dependencies_;
  const VolumeSites& volume_sites_;
  const std::map<JobUid, HubJob>& hub_jobs_;
  const Settings& settings_;
  RecentFailures failures_;
  bool needs_probe_ = false;
};

}  // namespace berth::agent
