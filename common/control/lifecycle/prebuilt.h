#pragma once

#include <string>

#include "common/control/model/cluster_model.h"

namespace berth::control {

/// The Workload that was made for the job beforehand; empty if Berth is to make one.
[[nodiscard]] const std::string& prebuilt_name(const Json& job);
/// The same, if the feature gates let the job name it in that way.
[[nodiscard]] const std::string& prebuilt_name(const Json& job, const api::Configuration& configuration);

/// For a job that names a prebuilt Workload: waits for that, makes the job its owner, and ends it if it does not
/// describe the job's pods. The job stays suspended until all is well, and this says whether it is.
[[nodiscard]] bool sync_prebuilt(ClusterModel& model, WorkloadSnapshot& snapshot,
                                 const std::vector<api::PodSet>& pod_sets);

}  // namespace berth::control
