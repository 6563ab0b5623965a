#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/jobs/pod_set_reader.h"

/// The list of replicated jobs that a JobSet has, and that a TrainJob comes to. `statuses` is the list of their counts.
namespace berth::jobs::replicated {

[[nodiscard]] std::int32_t pods_of(const Json& replicated);
/// Says which labels number the pods and the Jobs.
void index(PodSetSource& source, const Json& replicated);
[[nodiscard]] std::vector<api::ReclaimablePod> pods_of_finished_jobs(const Json& replicated_jobs, const Json& statuses);
/// Leaves out the jobs of a later stage, which the operator has yet to make.
[[nodiscard]] bool are_ready(const Json& replicated_jobs, const Json& statuses);

}  // namespace berth::jobs::replicated
