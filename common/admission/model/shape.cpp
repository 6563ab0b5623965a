#include "common/admission/model/shape.h"

#include <algorithm>
#include <array>
#include <bit>

#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/base/stable_hash.h"

namespace berth::admission {
namespace {

/// Spells values so that unequal ones never look alike.
class KeyWriter {
 public:
  explicit KeyWriter(std::string& key) : key_(key) {}

  template <class... Values>
  void all(const Values&... values) {
    (put(values), ...);
  }

 private:
  void put(std::int64_t number) {
    // Most numbers are small counts.
    if (number >= 0 && number < 127) return key_.push_back(static_cast<char>(number));
    const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
    key_.push_back(127);
    key_.append(bytes.data(), bytes.size());
  }
  void put(const std::string& text) {
    put(std::ssize(text));
    key_ += text;
  }
  void put(const api::Quantity& value) { all(value.milli(), value.whole()); }
  void put(const Request& value) { put(value.resource); }
  void put(const api::ResourceRequirements& value) { all(value.requests, value.limits); }
  void put(const api::Container& value) { all(value.resources, value.restart_policy); }
  void put(const api::Toleration& value) { all(value.key, value.operator_, value.value, value.effect); }
  void put(const api::SelectorRequirement& value) { all(value.key, static_cast<int>(value.operator_), value.values); }
  void put(const api::NodeSelectorTerm& value) { all(value.match_expressions, value.match_fields); }
  void put(const api::NodeSelector& value) { put(value.node_selector_terms); }
  void put(const api::PodsetSliceRequiredTopologyConstraint& value) { all(value.topology, value.size); }
  void put(const api::PodSetTopologyRequest& value) {
    all(value.required, value.preferred, value.unconstrained, value.pod_set_group_name,
        value.pod_set_slice_required_topology, value.pod_set_slice_size,
        value.podset_slice_required_topology_constraints);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& values) {
    put(std::ssize(values));
    for (const T& value : values) put(value);
  }
  template <class T>
  void put(const std::map<std::string, T>& values) {
    put(std::ssize(values));
    for (const auto& [name, value] : values) all(name, value);
  }

  std::string& key_;
};

bool is_elastic(const api::PodSpec& pod) {
  return std::ranges::count(pod.scheduling_gates, api::scheduling_gates::elastic_job, &api::PodSchedulingGate::name) >
         0;
}

ResourceId main_resource_of(const Shape& shape, const Names& names) {
  ResourceId main = pods_resource;
  int highest = 0;
  for (const PodSetShape& pod_set : shape.pod_sets) {
    for (const auto& [resource, amount] : pod_set.quota) {
      const std::string& name = names.resources.name(resource);
      const int rank = amount == 0 || pod_set.count == 0 ? 0
                       : api::is_accelerator(name)       ? 4
                       : api::is_device(name)            ? 3
                       : name == "cpu"                   ? 2
                                                         : 1;
      if (rank > highest) std::tie(main, highest) = std::pair(resource, rank);
    }
  }
  return main;
}

std::uint64_t form_of(const Shape& shape) {
  std::string key;
  KeyWriter writer(key);
  writer.all(shape.main_resource);
  for (const PodSetShape& pod_set : shape.pod_sets) {
    const TopologyWish& wish = pod_set.topology;
    writer.all(pod_set.count == 0, pod_set.quota, pod_set.on_node, pod_set.node_selector, pod_set.affinity,
               pod_set.tolerations, pod_set.devices, static_cast<int>(wish.kind), wish.level, wish.slices, wish.group,
               pod_set.is_elastic);
  }
  return stable_hash(key);
}

/// In the order of `Shape::amounts`.
void for_each_amount(Shape& shape, const auto& visit) {
  for (PodSetShape& pod_set : shape.pod_sets) {
    for (std::int32_t* count : {&pod_set.full_count, &pod_set.min_count, &pod_set.count}) visit(*count);
    for (Requests* requests : {&pod_set.quota, &pod_set.on_node}) {
      for (Request& request : *requests) visit(request.amount);
    }
  }
}

TopologyWish wish_of(const api::PodSetTopologyRequest& request) {
  TopologyWish wish{.slices = request.podset_slice_required_topology_constraints,
                    .group = request.pod_set_group_name.value_or("")};
  if (wish.slices.empty() && request.pod_set_slice_required_topology) {
    wish.slices.push_back({*request.pod_set_slice_required_topology, request.pod_set_slice_size.value_or(1)});
  }
  for (auto& slice : wish.slices) slice.size = std::max(1, slice.size);
  if (request.required || request.preferred) {
    wish.kind = request.required ? TopologyWish::Kind::required : TopologyWish::Kind::preferred;
    wish.level = request.required ? *request.required : *request.preferred;
  } else if (request.unconstrained.value_or(false) || !wish.slices.empty()) {
    wish.kind = TopologyWish::Kind::unconstrained;
  }
  return wish;
}

}  // namespace

Shapes::Shapes(const api::Configuration& configuration, Names& names)
    : rules_(configuration.resources),
      allows_partial_admission_(api::is_enabled(configuration, "PartialAdmission")),
      allows_reclaiming_(api::is_enabled(configuration, "ReclaimablePods")),
      allows_topology_(api::is_enabled(configuration, "TopologyAwareScheduling")),
      fills_gaps_first_(api::is_enabled(configuration, "TASProfileMixed")),
      judges_each_node_(api::is_enabled(configuration, "TASNodeFeasibilityForAllLevels")),
      judges_leaders_(api::is_enabled(configuration, "TASLeaderPodSetFeasibility")),
      balances_(api::is_enabled(configuration, "TASBalancedPlacement")),
      names_(names) {}

std::shared_ptr<const Shape> Shapes::of(const api::Workload& workload) {
  const auto reclaimed = [&](const api::PodSet& pod_set) {
    const auto& pods = workload.status.reclaimable_pods;
    const auto it = std::ranges::find(pods, pod_set.name, &api::ReclaimablePod::name);
    return it == pods.end() || !allows_reclaiming_ ? 0 : std::max(0, it->count);
  };
  key_.clear();
  for (const api::PodSet& pod_set : workload.spec.pod_sets) {
    const api::PodSpec& pod = pod_set.template_.spec;
    KeyWriter(key_).all(pod_set.name, pod_set.count, pod_set.min_count, reclaimed(pod_set), pod_set.topology_request,
                        pod.containers, pod.init_containers, pod.overhead, pod.resources, pod.node_selector,
                        pod.affinity.node_affinity.required, pod.tolerations, pod_set.devices.charged,
                        pod_set.devices.replaced, is_elastic(pod));
  }
  if (const auto it = known_.find(key_); it != known_.end()) return it->second.lock();

  auto made = std::make_unique<Shape>();
  made->key = key_;
  for (const api::PodSet& pod_set : workload.spec.pod_sets) {
    const PodSetShape& described = made->pod_sets.emplace_back(describe(pod_set, reclaimed(pod_set)));
    made->optional_pods += described.full_count - described.min_count;
  }
  made->main_resource = main_resource_of(*made, names_);
  made->form = form_of(*made);
  for_each_amount(*made, [&](std::int64_t amount) { made->amounts.push_back(amount); });
  std::shared_ptr<const Shape> shape(made.release(), [this](const Shape* unused) {
    known_.erase(unused->key);
    delete unused;
  });
  known_.emplace(shape->key, shape);
  return shape;
}

PodSetShape Shapes::describe(const api::PodSet& pod_set, std::int32_t reclaimed) {
  const api::PodSpec& pod = pod_set.template_.spec;

  api::ResourceList requests = api::pod_requests(pod);
  // Nodes do not list the devices that DRA hands out.
  for (const auto& [name, quantity] : pod_set.devices.replaced) requests.erase(name);
  const std::int32_t count = std::max(0, pod_set.count);
  PodSetShape shape{
      .name = pod_set.name,
      .full_count = count,
      .min_count = allows_partial_admission_ ? std::clamp(pod_set.min_count.value_or(count), 0, count) : count,
      .count = std::max(0, count - reclaimed),
      .on_node = node_requests(requests, names_),
      .node_selector = pod.node_selector,
      .affinity = pod.affinity.node_affinity.required,
      .tolerations = pod.tolerations};
  if (pod_set.topology_request && allows_topology_) shape.topology = wish_of(*pod_set.topology_request);
  shape.topology.judges_each_node = judges_each_node_;
  shape.topology.leads_by_own_rules = judges_leaders_;
  shape.topology.is_balanced = balances_ && shape.topology.kind == TopologyWish::Kind::preferred;
  shape.is_elastic = is_elastic(pod);
  for (const auto& [name, quantity] : requests) {
    if (api::is_device(name) && !quantity.is_zero()) shape.devices.push_back(name);
  }
  shape.topology.fills_gaps_first = fills_gaps_first_;
  for (const auto& [name, quantity] : api::quota_requests(rules_, pod_set)) {
    shape.quota.push_back({names_.resources.id(name), std::max<std::int64_t>(0, api::amount_of(name, quantity))});
  }
  return shape;
}

Shape with_amounts(const Shape& shape, const std::vector<std::int64_t>& amounts) {
  Shape made{.pod_sets = shape.pod_sets, .main_resource = shape.main_resource, .form = shape.form, .amounts = amounts};
  auto next = amounts.begin();
  for_each_amount(made, [&]<class Number>(Number& amount) { amount = static_cast<Number>(*next++); });
  for (const PodSetShape& pod_set : made.pod_sets) made.optional_pods += pod_set.full_count - pod_set.min_count;
  return made;
}

Requests node_requests(const api::ResourceList& requests, Names& names) {
  Requests result = {{pods_resource, 1}};
  for (const auto& [name, quantity] : requests) {
    const Request request{names.resources.id(name), api::amount_of(name, quantity)};
    if (request.amount > 0 && request.resource != pods_resource) result.push_back(request);
  }
  return result;
}

}  // namespace berth::admission
