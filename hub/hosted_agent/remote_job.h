#pragma once

#include <optional>
#include <string>

#include "common/control/census/pod_census.h"
#include "common/control/model/cluster_model.h"
#include "common/copies/copy.h"

namespace berth::agent {

struct HostedAgentSettings {
  ClusterName cluster;
  /// The program's version, and a word that is new for each hosted agent.
  std::string release;
  std::string instance;
  /// Set if the cluster is the manager itself: the LocalQueue in which copies wait. They then have names of their own.
  std::string local_queue;

  [[nodiscard]] bool is_on_manager() const { return !local_queue.empty(); }
};

/// A job of the hub's, as a hosted agent knows it: an offer, a copy, or while an old copy is being removed, both.
struct RemoteJob {
  protocol::JobRef job;
  /// Null for a kind that a hosted agent cannot run.
  const jobs::Adapter* adapter = nullptr;
  /// On the worker.
  api::ObjectKey workload_key;
  api::ObjectKey job_key;
  std::optional<StandingOffer> offer;
  /// What the Workload there was made for. Absent if it has none, or is to lose the one that it has.
  std::optional<protocol::Demand> queued;
  /// The worker has chosen this flavor against the offer's terms, and would again.
  std::string futile_flavor;
  std::optional<Copy> copy;
  /// Of the copy's pods.
  control::PodsId pods_id;
  /// When the copy was first seen waiting for its cluster to start it.
  std::optional<Time> unstarted_since;
};

/// Keeps a worker's queues from preempting until the hub has granted that, where they know of such gates.
inline constexpr std::string_view preemption_gate = "kueue.x-k8s.io/multikueue";

[[nodiscard]] bool is_remote_job_kind(const jobs::Adapter* adapter);
/// Sets the remote job's keys, from the name of the job's Workload on the manager.
void choose_names(RemoteJob& remote_job, const std::string& workload_name, const HostedAgentSettings& settings);

/// The Workload to make for the remote job's offer: the manager's, on the offer's terms. Null if the job has changed
/// since.
[[nodiscard]] Json workload_copy(const control::ClusterModel& manager, const RemoteJob& remote_job,
                                 const HostedAgentSettings& settings);
/// The job to make on that Workload, suspended. For a view it has the pods to make in `pods`.
[[nodiscard]] Json job_copy(const RemoteJob& remote_job, const protocol::Start& start,
                            const HostedAgentSettings& settings);

}  // namespace berth::agent
