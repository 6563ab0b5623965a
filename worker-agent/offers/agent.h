#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/control/cluster_controller.h"
#include "common/copies/effects.h"
#include "common/copies/uplink.h"
#include "worker-agent/offers/copies.h"
#include "worker-agent/offers/node_quota.h"
#include "worker-agent/offers/offers.h"
#include "worker-agent/offers/room_reports.h"
#include "worker-agent/offers/settings.h"
#include "worker-agent/offers/takeover.h"
#include "worker-agent/offers/volume_sites.h"

namespace berth::agent {

/// The Lease, in the agent's namespace, that says when the hub last heard it. Kept up only while a fenced job runs.
/// It is also written to find out whether a failing API server takes writes again.
inline constexpr std::string_view heartbeat_lease = "berth-agent-heartbeat";

/// The agent's state machine: the worker's controller, and the hub's offers and jobs among its own. It stores nothing:
/// after a restart it finds its copies on the cluster. Does no I/O and reads no clock. Feed it events, then call
/// `step`; several events may share one step. `now` must not go backwards. Not thread-safe.
class Agent final : control::WorkloadRunner {
 public:
  explicit Agent(Settings settings);

  [[nodiscard]] const std::vector<control::Watch>& watches() const { return model_.watches.all(); }
  void request_dump() { controller_.request_dump(); }
  void on(const control::Change& change);
  void on(const control::Listed& listed) { controller_.on(listed); }
  void on(const control::WriteResult& result, Time now) { controller_.on(result, now); }

  /// Only once its controller has begun, so that the hello tells all that the cluster holds, and with no link open.
  void connected(Time now);
  void received(std::string_view frame, Time now);
  void disconnected();
  /// The hub has accepted the current link.
  [[nodiscard]] bool is_welcome() const { return uplink_.is_welcome(); }

  /// Null unless that job has a copy here. Lasts until the next step.
  [[nodiscard]] const HubJob* job_with_copy(const JobUid& uid) const;
  [[nodiscard]] bool keeps_evidence_of(const Json& pod) const;
  void take_evidence(const JobUid& uid, const protocol::Attempt& attempt, Json evidence);

  [[nodiscard]] Effects step(Time now);

  /// For admission reviews, and for how far the start has come.
  [[nodiscard]] const control::ClusterModel& model() const { return model_; }
  [[nodiscard]] control::ClusterModel& model() { return model_; }

 private:
  void notice(const api::ObjectKey& key) override;
  void notice(const control::CatalogChanges& changes) override;
  bool may_begin() override;
  void begin() override;
  void reconcile(control::WorkloadSnapshot& snapshot) override;
  void after_scheduling() override;

  void handle(protocol::ToAgent message);
  HubJob& hub_job_for(const protocol::JobRef& job);
  /// Null unless that job has a copy here.
  [[nodiscard]] Copy* copy_of(const JobUid& uid);
  void mark(const JobUid& uid) { model_.work.mark(*hub_jobs_.at(uid).entry); }
  void take_up_copy(const api::ObjectKey& key);
  void drop_offers();
  /// Offers that no node could hold are judged again after nodes or volumes have changed.
  void review_soon();
  void review_offers();
  void renew_lease();
  void write_lease(JsonPath field, Time time);
  void adopt_strays();
  [[nodiscard]] api::ObjectKey lease_key() const;

  Settings settings_;
  control::ClusterModel model_;
  control::ClusterController controller_;
  Takeover takeover_;
  Uplink uplink_;
  Dependencies dependencies_{model_, settings_};
  Claims claims_;
  VolumeSites volume_sites_;
  /// By the UID of the job on the manager.
  std::map<JobUid, HubJob> hub_jobs_;
  Offers offers_;
  Copies copies_;
  NodeQuota node_quota_{model_, settings_};

  RoomReports room_reports_{model_, uplink_, node_quota_, settings_};

  std::map<const control::WorkloadEntry*, HubJob*> by_entry_;
  /// By the name that their copies have or would have.
  std::multimap<api::ObjectKey, HubJob*> by_job_;
  std::vector<protocol::ToAgent> inbox_;
  std::vector<protocol::Tail> tails_;
  std::vector<protocol::Reach> reaches_;
  std::vector<api::ObjectKey> jobs_found_at_start_;
  std::set<JobUid> unanswered_;
  std::set<JobUid> fenced_;
  bool has_offers_ = false;
  /// From the Lease, as an earlier run left it.
  Time lease_heard_at_;

  std::optional<Time> review_due_;
};

}  // namespace berth::agent
