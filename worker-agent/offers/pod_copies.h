#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/control/model/cluster_model.h"
#include "common/jobs/lifecycle.h"
#include "worker-agent/offers/hub_job.h"

/// What `Copies` does differently for a view, whose copy is a number of pods. Each has the copy's annotations and
/// finalizer.
namespace berth::agent::pod_copies {

/// What `Copy::object` is for the hub's order: the pods as they are to run. Fails if they are not those that were
/// admitted.
[[nodiscard]] Result<Json> plan(const api::Configuration& configuration, const HubJob& hub_job, const Json& job,
                                const std::vector<api::PodSet>& pod_sets, const std::vector<jobs::PodSetInfo>& infos);

/// Whether a pod may exist that has not been seen.
[[nodiscard]] bool is_in_doubt(const control::ClusterModel& model, const HubJob& hub_job);
/// Why some pod cannot be made, if that is so.
[[nodiscard]] std::optional<Reason> obstacle(const control::ClusterModel& model, const HubJob& hub_job);
/// Creates the pods that are missing, as far as their roles have room.
void create(control::ClusterModel& model, HubJob& hub_job);
/// Makes the next writes to the pods that exist.
void advance(control::ClusterModel& model, HubJob& hub_job);

}  // namespace berth::agent::pod_copies
