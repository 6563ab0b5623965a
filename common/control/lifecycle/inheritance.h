#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/control/model/cluster_model.h"

/// Carrying on with what Kueue has started.
namespace berth::control {

/// The attempt that a job which MultiKueue has placed on that cluster is taken to be in.
[[nodiscard]] std::string inherited_attempt(std::string_view cluster);

/// Where a stored status says that a federated job runs, or last ran. Absent if it has never been placed.
[[nodiscard]] std::optional<PlacementStatus> stored_placement(const api::WorkloadStatus& status);

/// Kueue keeps a job's form as submitted in its Workload, and Berth on the job. For a running job that Kueue has
/// changed, this moves it there, and is true until that is stored.
[[nodiscard]] bool inherit_running_job(ClusterModel& model, const WorkloadSnapshot& snapshot);

}  // namespace berth::control
