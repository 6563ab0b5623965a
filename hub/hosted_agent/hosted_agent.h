#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/control/census/pod_census.h"
#include "common/copies/claims.h"
#include "common/copies/copy_state.h"
#include "common/copies/effects.h"
#include "common/copies/needs.h"
#include "common/copies/remote_job_marks.h"
#include "hub/hosted_agent/remote_job.h"
#include "hub/hosted_agent/remote_pods.h"
#include "hub/hosted_agent/remote_queues.h"

namespace berth::agent {

/// The state machine of an agent that the hub hosts. It says to the hub what berth-agent would, but has no engine:
/// an offer becomes a Workload in the worker's own queues, and a job is created on that Workload once it is admitted.
/// On jobs it needs no right but to watch, create and delete them, which is all that MultiKueue's kubeconfigs give.
///
/// It lasts for one link, and stores nothing. Does no I/O and reads no clock. Feed it events, then call `step`.
class HostedAgent {
 public:
  /// The manager's model is only read, between the hub's steps. Its start must be over, and it must outlive the agent.
  HostedAgent(const control::ClusterModel& manager, HostedAgentSettings settings);

  /// Any step may add to the end.
  [[nodiscard]] const std::vector<control::Watch>& watches() const { return watches_; }
  void on(const control::Change& change);
  void on(const control::Listed& listed);
  void on(const control::WriteResult& result, Time now) { cache_.on(result, now); }
  void received(std::string_view frame, Time now);

  /// The first frames come when the first lists are complete. A closing says why the cluster cannot be served.
  [[nodiscard]] Effects step(Time now);

  /// Null unless that job has a copy there. Lasts until the next step.
  [[nodiscard]] const RemoteJob* job_with_copy(const JobUid& uid) const;

  void take_evidence(const JobUid& uid, const protocol::Attempt& attempt, Json evidence);

 private:
  // hosted_agent.cpp
  void begin(const std::vector<api::ObjectKey>& objects);
  void notice(const api::ObjectKey& key);
  void mark(const api::ObjectKey& key);
  void handle(protocol::ToAgent message);
  RemoteJob& remote_job_for(const protocol::JobRef& job);
  void index_names(RemoteJob& remote_job);
  [[nodiscard]] std::optional<RemoteJobMarks> marks_of(const api::ObjectKey& key, const Json& job,
                                                       const api::ObjectKey& workload_key);
  void take_up_copy(const api::ObjectKey& key);
  /// Takes the result of a job that was removed as soon as it had one, as by its time to live.
  void note_last_state(const api::ObjectKey& key, const Json& job);
  [[nodiscard]] std::string pod_label_of(const RemoteJob& remote_job) const;
  void reconcile(RemoteJob& remote_job);
  void delete_if_unused(const api::ObjectKey& workload);
  [[nodiscard]] bool can_list(const api::Kind& kind) const {
    return !missing_.contains(is_view(kind) ? &api::kinds::pod : &kind);
  }
  [[nodiscard]] bool is_ours(const control::Document& object) const;
  void remember_failure(const RemoteJob& remote_job, std::string reason) {
    failures_.remember(remote_job.job.uid, std::move(reason), now_);
  }
  /// Null unless that job has a copy there.
  [[nodiscard]] Copy* copy_of(const JobUid& uid);
  void wake(const RemoteJob& remote_job, Time time) { alarms_.set(remote_job.job.uid, time); }

  // remote_offers.cpp
  void reconcile_offer(RemoteJob& remote_job);
  [[nodiscard]] std::optional<std::string> objection(const RemoteJob& remote_job);
  [[nodiscard]] protocol::Answer queue(RemoteJob& remote_job);
  [[nodiscard]] protocol::Answer follow_workload(RemoteJob& remote_job, const control::Document& object);

  // remote_copies.cpp
  void start(RemoteJob& remote_job, protocol::Start order);
  void reconcile_copy(RemoteJob& remote_job);
  void create(RemoteJob& remote_job);
  [[nodiscard]] std::optional<Reason> find_reason_to_stop(RemoteJob& remote_job, const Json& job, const Json& workload);
  [[nodiscard]] bool are_pods_gone(RemoteJob& remote_job, const Json& job, const Json& workload, bool is_claimed);
  void follow_pods(RemoteJob& remote_job, bool are_ready);
  void follow_absent(RemoteJob& remote_job, const control::Document* workload);
  [[nodiscard]] bool awaits_evidence(RemoteJob& remote_job);
  void watch_over(RemoteJob& remote_job, const Json& job, const Json& workload);
  void advance(RemoteJob& remote_job, const control::Document& job, const control::Document* workload);
  void end(RemoteJob& remote_job, protocol::Stage stage);

  // remote_pod_copies.cpp
  void make_pods(RemoteJob& remote_job);
  void remove_pods(RemoteJob& remote_job, bool spares_listed);
  [[nodiscard]] Json status_with_pods(const RemoteJob& remote_job, const Json& job) const;

  const control::ClusterModel& manager_;
  HostedAgentSettings settings_;
  std::vector<control::Watch> watches_;
  std::set<const api::Kind*> unlisted_;
  /// Not installed there, or not to be listed with these credentials.
  std::set<const api::Kind*> missing_;
  control::ObjectCache cache_{"berth-hub"};
  Uplink uplink_;
  RemoteQueues queues_{settings_};
  RemotePods pods_{cache_, manager_};
  control::Lookups lookups_;
  control::PodCensus census_{[this](control::Watch watch) { watches_.push_back(std::move(watch)); }};
  Claims claims_;
  bool has_begun_ = false;
  Time now_;

  /// By the UID of the job on the manager.
  std::map<JobUid, RemoteJob> remote_jobs_;
  /// The keys of Workloads and jobs there, each with the UID of a remote job that uses the key.
  std::set<std::pair<api::ObjectKey, JobUid>> names_;
  std::set<JobUid> dirty_;
  std::set<api::ObjectKey> maybe_unused_;
  control::Alarms<JobUid> alarms_;
  RecentFailures failures_;
  std::vector<protocol::ToAgent> inbox_;
  Effects effects_;
};

}  // namespace berth::agent
