#pragma once

#include <string>
#include <string_view>

#include "common/control/elastic/context.h"
#include "common/control/model/workload_snapshot.h"

/// How a job's next slice gets its quota, whoever has made the slice.
namespace berth::control {

/// The reason with which a slice is finished.
inline constexpr std::string_view slice_replaced = "WorkloadSliceReplaced";
[[nodiscard]] Reason replacement_by(const std::string& name);

/// The pods to add. A waiting workload can be kept off flavors only as a whole, so pod sets that are on other flavors
/// than the first to grow wait for a later slice.
[[nodiscard]] PodCounts increment_for(const api::Admission& held, const PodCounts& wanted);
[[nodiscard]] api::Admission shrunk(api::Admission admission, const PodCounts& counts);
[[nodiscard]] api::Admission sum_of(api::Admission admission, const api::Admission& more);
/// Whether its pods have, or are to have, places in a topology.
[[nodiscard]] bool is_placed(const api::Admission& admission);

/// Has a slice wait for its increment, on the flavors of the slice `base`. Says whether it is admitted for that.
[[nodiscard]] bool seek_increment(const ElasticContext& context, WorkloadSnapshot& snapshot, const WorkloadEntry& base);

}  // namespace berth::control
