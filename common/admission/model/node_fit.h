#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/admission/model/decisions.h"
#include "common/api/pod.h"

/// What the engine is told and asked where nodes decide, beyond Kueue's topologies.
namespace berth::admission {

/// The flavor of the nodes that have none of the flavor labels.
inline constexpr std::string_view plain_flavor = "default";

/// Nodes that an autoscaler would add.
struct Growth {
  api::Node shape;
  std::int32_t nodes = 0;
  bool operator==(const Growth&) const = default;
};

struct NodeFit {
  /// It admits a workload only if each of its pods has a node, though its flavors have no Topology. Empty for none.
  std::string cluster_queue;
  /// Above the hostname, the widest first.
  std::vector<std::string> levels;
  /// Each node belongs to one of that queue's flavors: see `flavor_label_of`.
  std::vector<std::string> flavor_labels;
  std::vector<Growth> growth;
  /// The nodes of other flavors are laid out too, for `Engine::fits_nodes`.
  bool covers_all_flavors = false;
  bool operator==(const NodeFit&) const = default;
};

/// The first of those labels that the node has, or else for a node with accelerators its instance type. Empty for none.
[[nodiscard]] std::string flavor_label_of(const api::Node& node, std::span<const std::string> flavor_labels);
/// Named after the value of that label: `NVIDIA-A100_80GB` gives `nvidia-a100-80gb`.
[[nodiscard]] std::string flavor_of(const api::Node& node, std::span<const std::string> flavor_labels);

/// A workload that may be evicted. Those of a group may be taken while the weights of the earlier ones sum to less than
/// the group's allowance, as a queue may be reclaimed from while it borrows.
struct Candidate {
  WorkloadId workload{};
  std::uint32_t group = 0;
  /// What it holds of the resource that matters most to the preemptor.
  std::int64_t weight = 0;
  /// Under backfill: that weight times the seconds of work that it would lose.
  std::int64_t loss = 0;
  bool operator==(const Candidate&) const = default;
};

/// Whom a workload may evict, the least dear first.
struct Prospects {
  std::vector<Candidate> candidates;
  /// By group.
  std::vector<std::int64_t> allowances;
  /// Flavors on which it could not have quota, whoever went.
  std::vector<std::string> closed_flavors;
  bool operator==(const Prospects&) const = default;
};

/// Against whom the room that a waiting workload needs is kept for it as that comes free.
enum class HoldKind : std::uint8_t {
  none,
  /// Workloads of a lower priority.
  against_lower,
  /// Later ones of its own priority too.
  against_later,
  /// All, since others are evicted to make that room.
  against_all,
  /// As its `PlanTerms` say.
  planned,
};

/// The workloads that must go for another to be admitted.
struct Clearing {
  /// Some may be evicting already.
  std::vector<WorkloadId> victims;
  /// Only the flavors and counts.
  api::Admission admission;
};

/// The same as a queue's policies have it.
struct Ruling {
  std::vector<Preempt> evictions;
  /// Their weights, without those that are evicting already, and their losses as a `Candidate` has them.
  std::int64_t weight = 0;
  std::int64_t loss = 0;
  /// The alternatives to the flavor on which they make room.
  std::vector<std::string> other_flavors;
};

/// One node, for people to look at. Amounts are by resource.
struct NodeUse {
  std::string name;
  std::string flavor;
  bool is_usable = false;
  api::ResourceList allocatable;
  api::ResourceList free;
  /// With how many pods each has there.
  std::vector<std::pair<WorkloadId, std::int64_t>> workloads;
  /// Those of no workload, apart from DaemonSets'.
  std::int64_t other_pods = 0;
  std::vector<WorkloadId> held_for;
};

}  // namespace berth::admission
