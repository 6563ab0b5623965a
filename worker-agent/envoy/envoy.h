#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "worker-agent/envoy/errand.h"
#include "worker-agent/envoy/remote_pods.h"
#include "worker-agent/envoy/remote_queues.h"
#include "worker-agent/offers/agent.h"
#include "worker-agent/offers/errand_marks.h"

namespace berth::agent {

/// The state machine of an agent that the hub hosts. It says to the hub what berth-agent would, but has no engine:
/// an offer becomes a Workload in the worker's own queues, and a job is created on that Workload once it is admitted.
/// On jobs it needs no right but to watch, create and delete them, which is all that MultiKueue's kubeconfigs give.
///
/// It lasts for one link, and stores nothing. Does no I/O and reads no clock. Feed it events, then call `step`.
class Envoy {
 public:
  /// The manager's site is only read, between its own steps. It must have begun, and must outlive the envoy.
  Envoy(control::Site& manager, EnvoySettings settings);

  [[nodiscard]] const std::vector<control::Watch>& watches() const { return watches_; }
  void on(const control::Change& change) { mirror_.on(change); }
  void on(const control::Listed& listed);
  void on(const control::WriteResult& result, Time now) { mirror_.on(result, now); }
  void received(std::string_view frame, Time now);

  /// The first frames come when the first lists are complete. A closing says why the cluster cannot be served.
  [[nodiscard]] Effects step(Time now);

  /// Null unless that job has a copy there. Lasts until the next step.
  [[nodiscard]] const Errand* holder_of(const std::string& uid) const;
  /// What the copy's pods have in their label `berth.dev/job-uid`.
  [[nodiscard]] std::string pod_label_of(const Errand& errand) const;
  void take_evidence(const std::string& uid, const protocol::Attempt& attempt, Json evidence);

 private:
  // envoy.cpp
  void begin(const std::vector<api::ObjectKey>& objects);
  void notice(const api::ObjectKey& key);
  void mark(const api::ObjectKey& key);
  void obey(protocol::ToAgent message);
  Errand& errand_for(const protocol::JobRef& job);
  void file(Errand& errand);
  [[nodiscard]] std::optional<ErrandMarks> marks_of(const api::ObjectKey& key, const Json& job,
                                                    const api::ObjectKey& workload_key);
  void take_up_copy(const api::ObjectKey& key);
  void drive(Errand& errand);
  void tidy(const api::ObjectKey& workload);
  [[nodiscard]] bool can_list(const api::Kind& kind) const {
    return !missing_.contains(is_view(kind) ? &api::kinds::pod : &kind);
  }
  [[nodiscard]] bool is_ours(const control::Document& object) const;
  void remember_failure(const Errand& errand, std::string reason);
  void wake(const Errand& errand, Time time) { alarms_.set(errand.job.uid, time); }

  // envoy_offers.cpp
  void drive_offer(Errand& errand);
  [[nodiscard]] std::optional<std::string> objection(const Errand& errand);
  [[nodiscard]] protocol::Answer queue(Errand& errand);
  [[nodiscard]] protocol::Answer follow_workload(Errand& errand, const control::Document& object);

  // envoy_copies.cpp
  void start(Errand& errand, const protocol::Start& order);
  void drive_copy(Errand& errand);
  void create(Errand& errand);
  void notice_stop(Errand& errand, const Json& job, const Json& workload);
  [[nodiscard]] bool are_pods_gone(Errand& errand, const Json& job, const Json& workload, bool has_pods);
  void watch_over(Errand& errand, const Json& job, const Json& workload);
  void advance(Errand& errand, const control::Document& job, const control::Document* workload);
  void end(Errand& errand, protocol::Stage stage);

  // envoy_pods.cpp
  void make_pods(Errand& errand);
  void remove_pods(Errand& errand, bool spares_listed);
  [[nodiscard]] Json status_with_pods(const Errand& errand, const Json& job) const;

  control::Site& manager_;
  EnvoySettings settings_;
  std::vector<control::Watch> watches_;
  std::set<const api::Kind*> unlisted_;
  /// Not installed there, or not to be listed with these credentials.
  std::set<const api::Kind*> missing_;
  control::Mirror mirror_{"berth-hub"};
  Uplink uplink_;
  RemoteQueues queues_{settings_};
  RemotePods pods_{mirror_, manager_};
  control::Lookups lookups_;
  bool has_begun_ = false;
  Time now_;

  /// By the UID of the job on the manager.
  std::map<std::string, Errand> errands_;
  /// The keys of Workloads and jobs there, each with the UID of an errand that has that name for its own.
  std::set<std::pair<api::ObjectKey, std::string>> names_;
  std::set<std::string> dirty_;
  std::set<api::ObjectKey> untidy_;
  control::Alarms<std::string> alarms_;
  /// By UID: until when its offers are answered with Never, and why.
  std::map<std::string, std::pair<Time, std::string>> failures_;
  std::vector<protocol::ToAgent> inbox_;
  Effects effects_;
};

}  // namespace berth::agent
