#include "common/control/model/elasticity.h"

#include <algorithm>

#include "common/api/names.h"

namespace berth::control {

std::int32_t count_in(const PodCounts& counts, const std::string& pod_set) {
  const auto it = counts.find(pod_set);
  return it == counts.end() ? 0 : it->second;
}

bool is_elastic(const std::vector<api::PodSet>& pod_sets) {
  return !pod_sets.empty() && std::ranges::all_of(pod_sets, [](const api::PodSet& pod_set) {
    return std::ranges::count(pod_set.template_.spec.scheduling_gates, api::scheduling_gates::elastic_job,
                              &api::PodSchedulingGate::name) > 0;
  });
}

PodCounts counts_of(const std::vector<api::PodSet>& pod_sets) {
  PodCounts counts;
  for (const api::PodSet& pod_set : pod_sets) counts[pod_set.name] = pod_set.count;
  return counts;
}

PodCounts counts_of(const api::Admission& admission) {
  PodCounts counts;
  for (const api::PodSetAssignment& assignment : admission.pod_set_assignments)
    counts[assignment.name] = assignment.count.value_or(0);
  return counts;
}

PodCounts at_most(PodCounts counts, const PodCounts& limits) {
  for (auto& [pod_set, count] : counts) count = std::min(count, count_in(limits, pod_set));
  return counts;
}

std::vector<api::PodSet> with_counts(std::vector<api::PodSet> pod_sets, const PodCounts& counts) {
  for (api::PodSet& pod_set : pod_sets) pod_set.count = count_in(counts, pod_set.name);
  return pod_sets;
}

}  // namespace berth::control
