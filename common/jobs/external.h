#pragma once

#include <string>
#include <string_view>

#include "common/jobs/adapter.h"

/// Kinds whose own controller makes their Workloads, and starts and stops them: Kueue's `externalFrameworks`. Berth
/// knows nothing of their fields, but for `spec.managedBy`.
namespace berth::jobs {

/// On a worker's copy: the pod sets of the job's Workload on the manager.
inline constexpr std::string_view pod_sets_annotation = "berth.dev/pod-sets";

/// The status that a copy is reported with, once its Workload on the worker has finished.
[[nodiscard]] Json with_result(Json status, const api::Condition& finished);

void add_external_adapters(const api::Configuration& configuration, Adapters& adapters);

}  // namespace berth::jobs
