#pragma once

#include <string>
#include <vector>

#include "common/admission/fit/assigner.h"

/// What the engine can tell people of its nodes. Nothing here changes a decision.
namespace berth::admission {

[[nodiscard]] NodeRoom node_room(Flavor& flavor, ResourceId resource, Hosts& hosts);
/// By name. `holders` are all that there are.
[[nodiscard]] std::vector<NodeUse> node_uses(std::span<const Workload* const> holders, Assigner& assigner,
                                             Names& names);

/// Why the nodes of a pool do not take a workload.
struct NodeLack {
  /// Empty if some flavor's nodes have room for each of its pod sets.
  std::string text;
  /// They would not if they ran nothing but their DaemonSets.
  bool is_for_good = false;
  bool needs_excluded = false;
};
/// The caller has no `KeptRoom` in place.
[[nodiscard]] NodeLack node_lack(const Workload& workload, const Plan& plan, Assigner& assigner, const Names& names);

}  // namespace berth::admission
