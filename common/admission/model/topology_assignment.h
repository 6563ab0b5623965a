#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/api/workload.h"

namespace berth::admission {

/// So many pods go to the domain with these label values, one for each of the assignment's levels.
struct DomainCount {
  std::vector<std::string> values;
  std::int32_t count = 0;
  auto operator<=>(const DomainCount&) const = default;
};

/// Whether its domains are single nodes.
[[nodiscard]] bool names_hosts(const api::TopologyAssignment& assignment);
/// Spells out the API's compact form. Domains that a malformed slice does not fully describe are left out.
[[nodiscard]] std::vector<DomainCount> expand(const api::TopologyAssignment& assignment);
[[nodiscard]] api::TopologyAssignment compact(std::vector<std::string> levels, std::span<const DomainCount> domains);

}  // namespace berth::admission
