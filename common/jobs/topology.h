#pragma once

#include <optional>
#include <vector>

#include "common/api/configuration.h"
#include "common/jobs/adapter.h"

/// The annotations with which a pod template asks for a place in a topology.
namespace berth::jobs {

/// Leaves out whatever `validate_topology` would refuse as unreadable.
[[nodiscard]] std::optional<api::PodSetTopologyRequest> topology_request_of(const api::StringMap& annotations);

/// What can be told of one pod alone.
[[nodiscard]] api::FieldErrors validate_topology(const api::StringMap& annotations, const api::FieldPath& path,
                                                 const api::Configuration& configuration);
/// Also holds slices against the pod counts, and the pod sets of a group against each other.
[[nodiscard]] api::FieldErrors validate_topology(const std::vector<PodSetSource>& sources,
                                                 const api::Configuration& configuration);

}  // namespace berth::jobs
