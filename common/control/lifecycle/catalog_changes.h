#pragma once

#include <vector>

#include "common/control/model/cluster_model.h"

namespace berth::control {

/// Marks the entries that must follow a change to queues, namespaces, priority classes or the defaults of pods. Where
/// that is a large backlog, most are left to the background.
void mark_affected(ClusterModel& model, const CatalogChanges& changes);

/// The jobs that a change to their namespaces' labels may have brought under management.
[[nodiscard]] std::vector<api::ObjectKey> newly_managed_jobs(const ClusterModel& model, const CatalogChanges& changes);

}  // namespace berth::control
