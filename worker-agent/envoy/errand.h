#pragma once

#include <optional>
#include <string>

#include "common/control/site.h"
#include "worker-agent/offers/guest.h"

namespace berth::agent {

struct EnvoySettings {
  std::string cluster;
  /// The program's version, and a word that is new for each envoy.
  std::string release;
  std::string instance;
  /// Set if the cluster is the manager itself: the LocalQueue in which copies wait. They then have names of their own.
  std::string local_queue;

  [[nodiscard]] bool is_on_manager() const { return !local_queue.empty(); }
};

/// A job of the hub's, as an envoy knows it: an offer, a copy, or while an old copy is being removed, both.
struct Errand {
  protocol::JobRef job;
  /// Null for a kind that an envoy cannot run.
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
  /// When the copy was first seen waiting for its cluster to start it.
  std::optional<Time> unstarted_since;
};

/// Keeps a worker's queues from preempting until the hub has granted that, where they know of such gates.
inline constexpr std::string_view preemption_gate = "kueue.x-k8s.io/multikueue";

[[nodiscard]] bool is_errand_kind(const jobs::Adapter* adapter);
/// Sets the errand's keys, from the name of the job's Workload on the manager.
void choose_names(Errand& errand, const std::string& workload_name, const EnvoySettings& settings);

/// The Workload to make for the errand's offer: the manager's, on the offer's terms. Null if the job has changed since.
[[nodiscard]] Json workload_copy(control::Site& manager, const Errand& errand, const EnvoySettings& settings);
/// The job to make on that Workload, suspended. For a view it has the pods to make in `pods`.
[[nodiscard]] Json job_copy(const Errand& errand, const protocol::Start& start, const EnvoySettings& settings);

}  // namespace berth::agent
