#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/control/elastic/context.h"
#include "common/control/model/feature_controller.h"
#include "common/control/model/workload_entry.h"
#include "common/jobs/lifecycle.h"

/// Jobs that change their size while they run. Their pods wait at a scheduling gate, and as many are let through as
/// the job holds quota for.
///
/// To grow, a job gets a further Workload, the next slice. That is queued for the extra pods alone, on the flavors
/// that the job has. When it has their quota, the job's entry takes over both the quota and the Workload in one step,
/// and the earlier Workload is finished. To shrink, a job gives quota back as its pods go.
namespace berth::control {

/// Whether the workload holds quota that can follow its job's size. Another is evicted when its size changes.
[[nodiscard]] bool can_resize(const api::Configuration& configuration, const WorkloadSnapshot& snapshot);

/// For an elastic job's entry: the size that the job asks for now, and the size that its worker has admitted. Each says
/// whether that is a change.
bool set_wanted_size(WorkloadEntry& entry, PodCounts counts);
bool set_worker_size(WorkloadEntry& entry, PodCounts counts);

/// Has an elastic job's pods say whose they are.
void mark_pods(const WorkloadEntry& entry, std::vector<jobs::PodSetInfo>& infos);

/// At the start: gives each job the slice that is its present one, and ends those that were replaced.
void restore_slices(const ElasticContext& context, std::span<WorkloadEntry* const> entries);

[[nodiscard]] std::unique_ptr<FeatureController> make_slice_controller(const ElasticContext& context);
/// Does the same for the slices that another controller makes, for a job that it runs itself.
[[nodiscard]] std::unique_ptr<FeatureController> make_outside_slices(const ElasticContext& context);

}  // namespace berth::control
