#pragma once

#include <span>

#include "common/control/model/cluster_model.h"
#include "common/control/model/workload_snapshot.h"

/// An attempt that goes wrong is recorded in its Workload's `status.setbacks`, by cluster, flavor and node, so that the
/// next goes elsewhere, and so that a fault of the job's own comes to an end.
namespace berth::control {

/// How long pods must have been in one trouble, without ever having all run, before their start has failed.
inline constexpr Duration time_to_fail = std::chrono::seconds(90);

/// A record of the present attempt.
[[nodiscard]] api::Setback setback_of(const ClusterModel& model, const WorkloadSnapshot& snapshot, std::string cause,
                                      std::string message);
/// Adds it to the status's, of which only the latest are kept, and every retry.
void add_setback(std::vector<api::Setback>& setbacks, api::Setback setback);
/// Whether the next attempt had better not have the same cluster and flavors. A retry only avoids its nodes.
[[nodiscard]] bool is_against_place(const api::Setback& setback);
/// The nodes of that cluster, or without a name of this one, on which attempts have failed.
[[nodiscard]] std::vector<std::string> failed_nodes(std::span<const api::Setback> setbacks, std::string_view cluster);

/// The trouble that has made the start fail, or null. It has the entry woken when that may change.
[[nodiscard]] const protocol::Trouble* find_failed_start(ClusterModel& model, const WorkloadSnapshot& snapshot);
/// Whether waiting cannot mend it, as with a bad image, a policy's refusal or a choice of node that the scheduler
/// rejects, unlike a ResourceQuota that is full.
[[nodiscard]] bool is_lasting(const protocol::Trouble& trouble);
/// The workload keeps its place in its queue, and waits only if it has failed in the same place before.
[[nodiscard]] Eviction failed_start_eviction(const ClusterModel& model, const WorkloadSnapshot& snapshot);
[[nodiscard]] Eviction over_quota_eviction(const ClusterModel& model, const WorkloadSnapshot& snapshot,
                                           std::string message);
/// For an eviction with a setback: the deactivation to have in its place, if the fault has proved to be the job's own.
[[nodiscard]] std::optional<Eviction> final_eviction(const ClusterModel& model, const WorkloadSnapshot& snapshot,
                                                     const api::Setback& setback);
/// Doubles with each earlier requeue.
[[nodiscard]] Duration backoff(const api::RequeuingStrategy& strategy, std::int64_t earlier_requeues);

/// For a local job that has just come back to its queue: gives its queue's other flavors the first chance.
void shun_failed_flavors(ClusterModel& model, const WorkloadSnapshot& snapshot);

}  // namespace berth::control
