#pragma once

#include <optional>
#include <string>

#include "common/control/model/cluster_model.h"

/// What the rest of the life cycle asks about a job's place in its chain.
namespace berth::control {

/// Why its dependencies keep the workload out of its queue, as of its latest reconciling.
[[nodiscard]] std::optional<Reason> unmet_dependency(const ClusterModel& model, const WorkloadEntry& entry);
/// As `Chains::holds_result`.
[[nodiscard]] bool has_unsaved_result(const ClusterModel& model, const WorkloadEntry& entry);
/// The worker on which the job must run, as another has. Empty for any.
[[nodiscard]] std::string required_cluster(const ClusterModel& model, const WorkloadEntry& entry);

}  // namespace berth::control
