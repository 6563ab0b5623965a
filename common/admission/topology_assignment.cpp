#include "common/admission/topology_assignment.h"

#include <algorithm>

namespace berth::admission {
namespace {

constexpr std::size_t most_domains_per_slice = 100'000;

api::TopologyAssignmentSlice slice_of(std::span<const DomainCount> domains) {
  const DomainCount& first = domains.front();
  api::TopologyAssignmentSlice slice{.domain_count = static_cast<std::int32_t>(domains.size())};
  for (std::size_t level = 0; level < first.values.size(); ++level) {
    auto& values = slice.values_per_level.emplace_back();
    if (std::ranges::all_of(domains, [&](const auto& domain) { return domain.values[level] == first.values[level]; })) {
      values.universal = first.values[level];
      continue;
    }
    values.individual.emplace();
    for (const DomainCount& domain : domains) values.individual->roots.push_back(domain.values[level]);
  }
  if (std::ranges::all_of(domains, [&](const DomainCount& domain) { return domain.count == first.count; })) {
    slice.pod_counts.universal = first.count;
  } else {
    for (const DomainCount& domain : domains) slice.pod_counts.individual.push_back(domain.count);
  }
  return slice;
}

}  // namespace

std::vector<DomainCount> expand(const api::TopologyAssignment& assignment) {
  std::vector<DomainCount> domains;
  for (const api::TopologyAssignmentSlice& slice : assignment.slices) {
    std::size_t size = std::min<std::size_t>(std::max(0, slice.domain_count), most_domains_per_slice);
    if (!slice.pod_counts.universal) size = std::min(size, slice.pod_counts.individual.size());
    for (const auto& level : slice.values_per_level) {
      if (!level.universal) size = std::min(size, level.individual ? level.individual->roots.size() : 0);
    }
    for (std::size_t index = 0; index < size; ++index) {
      DomainCount& domain = domains.emplace_back();
      domain.count = slice.pod_counts.universal ? *slice.pod_counts.universal : slice.pod_counts.individual[index];
      for (const auto& [universal, each] : slice.values_per_level) {
        domain.values.push_back(universal ? *universal : each->prefix + each->roots[index] + each->suffix);
      }
    }
  }
  return domains;
}

api::TopologyAssignment compact(std::vector<std::string> levels, std::span<const DomainCount> domains) {
  api::TopologyAssignment assignment{.levels = std::move(levels)};
  while (!domains.empty()) {
    const std::size_t size = std::min(domains.size(), most_domains_per_slice);
    assignment.slices.push_back(slice_of(domains.first(size)));
    domains = domains.subspan(size);
  }
  return assignment;
}

}  // namespace berth::admission
