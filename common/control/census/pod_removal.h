#pragma once

#include "common/control/census/pod_census.h"
#include "common/objects/object_cache.h"

namespace berth::control {

/// How long a job's controller is given to delete the pods of a job that has been stopped.
inline constexpr Duration time_to_obey = std::chrono::seconds(30);

/// Deletes the pods of a followed job that is to have none, unless somebody else does within `patience`.
void remove_stragglers(PodCensus& census, ObjectCache& cache, const PodsId& id, Duration patience);

/// The same for a worker's copy that is being deleted or is gone, whose UID is `copy_uid`. A deletion that orphans may
/// have left objects behind that would make the pods again, and these are deleted too.
void remove_orphans(PodCensus& census, ObjectCache& cache, const PodsId& id, const std::string& copy_uid);

}  // namespace berth::control
