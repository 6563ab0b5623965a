#include "common/admission/model/topology_assignment.h"

#include <algorithm>
#include <string_view>

#include "common/api/names.h"

namespace berth::admission {
namespace {

constexpr std::size_t most_domains_per_slice = 100'000;

/// Node names are long and much alike, and the list must fit into a status or an annotation. No root is left empty.
api::TopologyAssignmentSliceLevelIndividualValues roots_of(std::span<const DomainCount> domains, std::size_t level) {
  std::string_view prefix = domains.front().values[level];
  std::string_view suffix = prefix;
  std::size_t shortest = prefix.size();
  for (const DomainCount& domain : domains) {
    const std::string_view value = domain.values[level];
    while (!value.starts_with(prefix)) prefix.remove_suffix(1);
    while (!value.ends_with(suffix)) suffix.remove_prefix(1);
    shortest = std::min(shortest, value.size());
  }
  const std::size_t spare = std::max<std::size_t>(shortest, 1) - 1;
  prefix = prefix.substr(0, spare);
  suffix.remove_prefix(suffix.size() - std::min(suffix.size(), spare - prefix.size()));
  api::TopologyAssignmentSliceLevelIndividualValues values{std::string(prefix), std::string(suffix)};
  for (const DomainCount& domain : domains) {
    const std::string& value = domain.values[level];
    values.roots.push_back(value.substr(prefix.size(), value.size() - prefix.size() - suffix.size()));
  }
  return values;
}

api::TopologyAssignmentSlice slice_of(std::span<const DomainCount> domains) {
  const DomainCount& first = domains.front();
  api::TopologyAssignmentSlice slice{.domain_count = static_cast<std::int32_t>(domains.size())};
  for (std::size_t level = 0; level < first.values.size(); ++level) {
    auto& values = slice.values_per_level.emplace_back();
    if (std::ranges::all_of(domains, [&](const auto& domain) { return domain.values[level] == first.values[level]; })) {
      values.universal = first.values[level];
      continue;
    }
    values.individual = roots_of(domains, level);
  }
  if (std::ranges::all_of(domains, [&](const DomainCount& domain) { return domain.count == first.count; })) {
    slice.pod_counts.universal = first.count;
  } else {
    for (const DomainCount& domain : domains) slice.pod_counts.individual.push_back(domain.count);
  }
  return slice;
}

}  // namespace

bool names_hosts(const api::TopologyAssignment& assignment) {
  return !assignment.levels.empty() && assignment.levels.back() == api::labels::hostname;
}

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
