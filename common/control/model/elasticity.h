#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/workload.h"

namespace berth::control {

/// By pod set.
using PodCounts = std::map<std::string, std::int32_t>;

/// What is known of a job that may change its size while it runs. It grows by slices: a further Workload waits for the
/// extra pods' quota, and then takes the place of the present one.
struct Elasticity {
  /// The name of its first Workload, by which its pods are known.
  std::string origin;
  /// The number of the present slice. The first is 0.
  std::int64_t slice = 0;
  /// The size that the job asks for now. Empty while it is not running.
  PodCounts wanted;
  /// For a remote workload: what the worker has admitted. Empty while that is not known.
  PodCounts on_worker;

  /// The Workloads of the next slice, and of the one before until that is finished. Empty if there is none.
  std::string successor;
  std::string predecessor;
  /// The flavors on which a pod set that is empty now could never run a pod.
  std::vector<std::string> unfit_flavors;
  /// The time that earlier attempts ran, by the earlier slice's status.
  std::optional<std::int32_t> past_seconds;
};

/// On every slice but the first: its number.
inline constexpr std::string_view slice_annotation = "berth.dev/slice";
/// Whether all their pods wait at the elastic job's gate.
[[nodiscard]] bool is_elastic(const std::vector<api::PodSet>& pod_sets);
[[nodiscard]] PodCounts counts_of(const std::vector<api::PodSet>& pod_sets);
[[nodiscard]] PodCounts counts_of(const api::Admission& admission);
/// For each pod set of the first, the smaller count.
[[nodiscard]] PodCounts at_most(PodCounts counts, const PodCounts& limits);
[[nodiscard]] std::vector<api::PodSet> with_counts(std::vector<api::PodSet> pod_sets, const PodCounts& counts);
/// Zero for a pod set that is not named.
[[nodiscard]] std::int32_t count_in(const PodCounts& counts, const std::string& pod_set);

}  // namespace berth::control
