#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/control/entry.h"
#include "common/control/keeper.h"
#include "common/jobs/lifecycle.h"

/// Jobs that change their size while they run. Their pods wait at a scheduling gate, and as many are let through as
/// the job holds quota for.
///
/// To grow, a job gets a further Workload, the next slice. That is queued for the extra pods alone, on the flavors
/// that the job has. When it has their quota, the job's entry takes over both the quota and the Workload in one step,
/// and the earlier Workload is finished. To shrink, a job gives quota back as its pods go.
namespace berth::control {

/// On every slice but the first: its number.
inline constexpr std::string_view slice_annotation = "berth.dev/slice";

/// Whether all their pods wait at the elastic job's gate.
[[nodiscard]] bool is_elastic(const std::vector<api::PodSet>& pod_sets);
/// Whether the workload holds quota that can follow its job's size. Another is evicted when its size changes.
[[nodiscard]] bool can_resize(const Site& site, const Subject& subject);

[[nodiscard]] PodCounts counts_of(const std::vector<api::PodSet>& pod_sets);
[[nodiscard]] PodCounts counts_of(const api::Admission& admission);
/// For each pod set of the first, the smaller count.
[[nodiscard]] PodCounts at_most(PodCounts counts, const PodCounts& limits);
[[nodiscard]] std::vector<api::PodSet> with_counts(std::vector<api::PodSet> pod_sets, const PodCounts& counts);

/// Has an elastic job's pods say whose they are.
void mark_pods(const Entry& entry, std::vector<jobs::PodSetGrant>& grants);

/// At the start: gives each job the slice that is its present one, and ends those that were replaced.
void restore_slices(Site& site, std::span<Entry* const> entries);

[[nodiscard]] std::unique_ptr<Keeper> make_slice_keeper(Site& site);

}  // namespace berth::control
