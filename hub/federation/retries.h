#pragma once

#include <optional>
#include <set>
#include <string_view>

#include "common/control/model/cluster_model.h"
#include "common/control/model/workload_snapshot.h"
#include "common/json/field_error.h"
#include "common/protocol/messages.h"

/// Running a failed job again, for the causes that it or its ClusterQueue names in annotations. The hub decides before
/// the manager's job shows the failure, since no job can be taken back from that.
namespace berth::hub {

inline constexpr std::int32_t most_retries = 20;

/// The faults in the annotations `berth.dev/retries` and `berth.dev/retry-on` of a job or a ClusterQueue.
[[nodiscard]] api::FieldErrors validate_retries(const Json& object);

/// For the report of an attempt that has failed: the eviction that runs the job again. Absent if the failure stands.
[[nodiscard]] std::optional<control::Eviction> retry_of(const control::ClusterModel& model,
                                                        const control::WorkloadSnapshot& snapshot,
                                                        const ClusterName& cluster, const protocol::Report& report);

}  // namespace berth::hub
