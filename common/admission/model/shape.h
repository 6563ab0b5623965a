#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/admission/model/units.h"
#include "common/api/configuration.h"
#include "common/api/workload.h"

namespace berth::admission {

struct Request {
  ResourceId resource = 0;
  std::int64_t amount = 0;
};
using Requests = std::vector<Request>;

/// A pod set's wishes about topology, with the API's several spellings brought into one.
struct TopologyWish {
  enum class Kind : std::uint8_t { none, required, preferred, unconstrained };
  Kind kind = Kind::none;
  /// Empty if unconstrained.
  std::string level;
  /// Outermost first.
  std::vector<api::PodsetSliceRequiredTopologyConstraint> slices;
  std::string group;
  /// Applies if it is unconstrained.
  bool fills_gaps_first = true;
  /// Where the last level is not the hostname, a pod must also fit on one node of its domain.
  bool judges_each_node = false;
  /// As a group's leader it goes where its own selectors and tolerations let it, and not where the workers' do.
  bool leads_by_own_rules = false;
  /// Its pods are spread evenly over the domains that they need.
  bool is_balanced = false;
};

struct PodSetShape {
  std::string name;
  /// As in the spec.
  std::int32_t full_count = 0;
  std::int32_t min_count = 0;
  /// Less the reclaimable pods.
  std::int32_t count = 0;
  /// What one pod is charged, after the configuration's exclusions and transformations.
  Requests quota;
  /// What one pod takes from a node, with one `pods`. No amount is zero.
  Requests on_node;
  api::StringMap node_selector;
  std::optional<api::NodeSelector> affinity;
  std::vector<api::Toleration> tolerations;
  /// The devices that it requests. In a pool, it tolerates the taints that are named after them.
  std::vector<std::string> devices;
  TopologyWish topology;

  /// Its count may change while it runs, so only a Topology places it.
  bool is_elastic = false;

  /// Which leaves of a layout its pods may use, by flavor: a cache that belongs to the placement.
  struct AllowedLeaves {
    std::uint64_t layout_version = 0;
    std::vector<bool> leaves;
  };
  mutable std::vector<AllowedLeaves> allowed;
};

/// All that admission reads of a workload's pod sets. Workloads that are alike in this share one.
struct Shape {
  std::vector<PodSetShape> pod_sets;
  /// The sum of `full_count - min_count`.
  std::int64_t optional_pods = 0;
  /// What matters most to it: an accelerator, or else another device, or else CPU.
  ResourceId main_resource = pods_resource;
  std::string key;
  /// A hash of all but the `amounts`. Two shapes of one form have amounts that can be compared one by one.
  std::uint64_t form = 0;
  /// Each pod set's counts and requests, in a row.
  std::vector<std::int64_t> amounts;
};

/// What one pod is charged of the shape's main resource.
[[nodiscard]] inline std::int64_t main_amount_of(const PodSetShape& pod_set, const Shape& shape) {
  const auto it = std::ranges::find(pod_set.quota, shape.main_resource, &Request::resource);
  return it == pod_set.quota.end() ? 0 : it->amount;
}

/// A shape of the same form with those amounts. It has no key.
[[nodiscard]] Shape with_amounts(const Shape& shape, const std::vector<std::int64_t>& amounts);

/// Must outlive the shapes that it hands out.
class Shapes {
 public:
  Shapes(const api::Configuration& configuration, Names& names);

  [[nodiscard]] std::shared_ptr<const Shape> of(const api::Workload& workload);

 private:
  [[nodiscard]] PodSetShape describe(const api::PodSet& pod_set, std::int32_t reclaimed);

  api::Resources rules_;
  bool allows_partial_admission_;
  bool allows_reclaiming_;
  bool allows_topology_;
  bool fills_gaps_first_;
  bool judges_each_node_;
  bool judges_leaders_;
  bool balances_;
  Names& names_;
  std::unordered_map<std::string_view, std::weak_ptr<const Shape>> known_;
  std::string key_;
};

/// What a pod with these requests takes from a node.
[[nodiscard]] Requests node_requests(const api::ResourceList& requests, Names& names);

}  // namespace berth::admission
