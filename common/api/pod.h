#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/api/meta.h"
#include "common/api/quantity.h"
#include "common/api/selectors.h"

namespace berth::api {

// Views of Kubernetes' own types: only the fields that scheduling needs. Encoding one gives those fields alone, so
// change a stored object by a patch, never by writing a view back.

struct ResourceRequirements {
  ResourceList requests;
  ResourceList limits;
  bool operator==(const ResourceRequirements&) const = default;
};

struct Container {
  std::string name;
  ResourceRequirements resources;
  std::string restart_policy;  ///< `Always` makes an init container a sidecar.
  bool operator==(const Container&) const = default;
};

struct NodeAffinity {
  std::optional<NodeSelector> required;  ///< `requiredDuringSchedulingIgnoredDuringExecution`
  bool operator==(const NodeAffinity&) const = default;
};

struct Affinity {
  NodeAffinity node_affinity;
  bool operator==(const Affinity&) const = default;
};

struct PodSchedulingGate {
  std::string name;
  bool operator==(const PodSchedulingGate&) const = default;
};

struct PodResourceClaim {
  std::string name;
  std::string resource_claim_name;
  std::string resource_claim_template_name;
  bool operator==(const PodResourceClaim&) const = default;
};

struct PodSpec {
  std::vector<Container> containers;
  std::vector<Container> init_containers;
  ResourceList overhead;
  ResourceRequirements resources;  ///< For the pod as a whole.
  StringMap node_selector;
  Affinity affinity;
  std::vector<Toleration> tolerations;
  std::string priority_class_name;
  std::string runtime_class_name;
  std::vector<PodSchedulingGate> scheduling_gates;
  std::string node_name;
  std::optional<std::int64_t> termination_grace_period_seconds;
  std::vector<PodResourceClaim> resource_claims;
  bool operator==(const PodSpec&) const = default;
};

struct PodTemplateMeta {
  StringMap labels;
  StringMap annotations;
  bool operator==(const PodTemplateMeta&) const = default;
};

struct PodTemplate {
  PodTemplateMeta metadata;
  PodSpec spec;
  bool operator==(const PodTemplate&) const = default;
};

/// What one pod takes from a node: the most that its containers, sidecars and init containers need at one time, or the
/// pod's own request where that is more, plus the overhead. A limit stands in for a missing request.
[[nodiscard]] ResourceList pod_requests(const PodSpec& spec);

/// Whether the resource is one that a device plugin adds, which has a domain in its name.
[[nodiscard]] inline bool is_device(std::string_view resource) { return resource.contains('/'); }
/// Whether it is a GPU or the like, rather than a network interface or some other device.
[[nodiscard]] bool is_accelerator(std::string_view resource);

/// The condition of a Pod or Node, whose reason and time may be missing.
struct CoreCondition {
  std::string type;
  std::string status;
  std::string reason;
  std::string message;
  Time last_transition_time{};
  bool operator==(const CoreCondition&) const = default;
};

struct PodStatus {
  std::string phase;
  std::vector<CoreCondition> conditions;
  bool operator==(const PodStatus&) const = default;
};

struct Pod {
  ObjectMeta metadata;
  PodSpec spec;
  PodStatus status;
  bool operator==(const Pod&) const = default;
};

struct Namespace {
  ObjectMeta metadata;
  bool operator==(const Namespace&) const = default;
};

struct NodeSpec {
  bool unschedulable = false;
  std::vector<Taint> taints;
  bool operator==(const NodeSpec&) const = default;
};

struct NodeStatus {
  ResourceList capacity;
  ResourceList allocatable;
  std::vector<CoreCondition> conditions;
  bool operator==(const NodeStatus&) const = default;
};

struct Node {
  ObjectMeta metadata;
  NodeSpec spec;
  NodeStatus status;
  bool operator==(const Node&) const = default;
};

[[nodiscard]] bool is_ready(const Node& node);

struct PriorityClass {
  ObjectMeta metadata;
  std::int32_t value = 0;
  bool global_default = false;
  std::string preemption_policy;
  bool operator==(const PriorityClass&) const = default;
};

}  // namespace berth::api
