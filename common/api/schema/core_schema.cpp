#include <algorithm>

#include "common/api/pod.h"
#include "common/api/schema/schema.h"

namespace berth::api::schema {
namespace {

bool is_effect(std::string_view effect) {
  return effect == effects::no_schedule || effect == effects::prefer_no_schedule || effect == effects::no_execute;
}

bool is_reason(std::string_view text) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return !text.empty() && is_letter(text[0]) && !text.ends_with(',') && !text.ends_with(':') &&
         std::ranges::all_of(text,
                             [&](char c) { return is_letter(c) || std::string_view("0123456789_,:").contains(c); });
}

constexpr Pattern reason_pattern{"^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$", is_reason, "one word in CamelCase"};

}  // namespace

template <>
Type define<OwnerReference>() {
  using T = OwnerReference;
  return view({
      field(&T::api_version, "apiVersion"),
      field(&T::kind, "kind"),
      field(&T::name, "name"),
      field(&T::uid, "uid"),
      field(&T::controller, "controller").omit_zero(),
      field(&T::block_owner_deletion, "blockOwnerDeletion").omit_zero(),
  });
}

template <>
Type define<ObjectMeta>() {
  using T = ObjectMeta;
  return view({
      field(&T::name, "name"),
      field(&T::generate_name, "generateName"),
      field(&T::namespace_, "namespace"),
      field(&T::uid, "uid"),
      field(&T::resource_version, "resourceVersion"),
      field(&T::generation, "generation").omit_zero(),
      field(&T::creation_timestamp, "creationTimestamp"),
      field(&T::deletion_timestamp, "deletionTimestamp"),
      field(&T::deletion_grace_period_seconds, "deletionGracePeriodSeconds"),
      field(&T::labels, "labels"),
      field(&T::annotations, "annotations"),
      field(&T::owner_references, "ownerReferences"),
      field(&T::finalizers, "finalizers"),
  });
}

template <>
Type define<ConditionStatus>() {
  return enumeration({"Unknown", "True", "False"});
}

template <>
Type define<SelectorOperator>() {
  return enumeration({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"});
}

template <>
Type define<Condition>() {
  using T = Condition;
  return core_object({
      field(&T::type, "type", "What the condition is about.").required().text({0, 316, &label_key_pattern}),
      field(&T::status, "status", "Whether it holds.").required(),
      field(&T::reason, "reason", "Why, as one word for programs.").required().text({1, 1024, &reason_pattern}),
      field(&T::message, "message", "Why, for people.").required().text({0, 32768}),
      field(&T::last_transition_time, "lastTransitionTime", "When the status last changed.").required(),
      field(&T::observed_generation, "observedGeneration", "The object's metadata.generation when this was judged.")
          .omit_zero()
          .at_least(0),
  });
}

template <>
Type define<SelectorRequirement>() {
  using T = SelectorRequirement;
  return object({
      field(&T::key, "key", "The label to look at.").required(),
      field(&T::operator_, "operator", "In, NotIn, Exists or DoesNotExist.").required(),
      field(&T::values, "values", "At least one for In and NotIn, and none for the others."),
  });
}

template <>
Type define<LabelSelector>() {
  using T = LabelSelector;
  return object({
      field(&T::match_labels, "matchLabels", "Labels that must all be present with these values."),
      field(&T::match_expressions, "matchExpressions", "Tests on labels that must all pass."),
  });
}

template <>
Type define<NodeSelectorTerm>() {
  using T = NodeSelectorTerm;
  return view({
      field(&T::match_expressions, "matchExpressions"),
      field(&T::match_fields, "matchFields"),
  });
}

template <>
Type define<NodeSelector>() {
  using T = NodeSelector;
  return view({
      field(&T::node_selector_terms, "nodeSelectorTerms").required(),
  });
}

template <>
Type define<Taint>() {
  using T = Taint;
  return core_object(
      {
          field(&T::key, "key", "The taint's name.").required(),
          field(&T::value, "value", "The value that a toleration must match."),
          field(&T::effect, "effect", "NoSchedule, PreferNoSchedule or NoExecute.").required(),
          field(&T::time_added, "timeAdded", "When it was put on the node."),
      },
      {
          {"effect", "self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']",
           "must be NoSchedule, PreferNoSchedule or NoExecute",
           [](const Json& self, const Json&) { return is_effect(string_at(self, {"effect"})); }},
      });
}

template <>
Type define<Toleration>() {
  using T = Toleration;
  return core_object(
      {
          field(&T::key, "key", "The taint to tolerate. Leave it out, with the operator Exists, to tolerate all."),
          field(&T::operator_, "operator", "Equal (the default) compares the value; Exists accepts any."),
          field(&T::value, "value", "The taint's value, for Equal."),
          field(&T::effect, "effect", "The one effect to tolerate. Leave it out for all."),
          field(&T::toleration_seconds, "tolerationSeconds",
                "How long a pod may stay after a NoExecute taint appears."),
      },
      {
          {"operator", "!has(self.operator) || self.operator in ['Equal', 'Exists']", "must be Equal or Exists",
           [](const Json& self, const Json&) {
             return !has(self, "operator") || string_at(self, {"operator"}) == "Equal" ||
                    string_at(self, {"operator"}) == "Exists";
           }},
          {"operator", "has(self.key) || (has(self.operator) && self.operator == 'Exists')",
           "must be Exists when there is no key",
           [](const Json& self, const Json&) { return has(self, "key") || string_at(self, {"operator"}) == "Exists"; }},
          {"value", "!has(self.value) || !has(self.operator) || self.operator != 'Exists'",
           "must be left out when the operator is Exists",
           [](const Json& self, const Json&) {
             return !has(self, "value") || string_at(self, {"operator"}) != "Exists";
           }},
          {"effect", "!has(self.effect) || self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']",
           "must be NoSchedule, PreferNoSchedule or NoExecute",
           [](const Json& self, const Json&) {
             return !has(self, "effect") || is_effect(string_at(self, {"effect"}));
           }},
          {"effect", "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')",
           "must be NoExecute when tolerationSeconds is set",
           [](const Json& self, const Json&) {
             return !has(self, "tolerationSeconds") || string_at(self, {"effect"}) == effects::no_execute;
           }},
      });
}

template <>
Type define<ResourceRequirements>() {
  using T = ResourceRequirements;
  return view({
      field(&T::requests, "requests"),
      field(&T::limits, "limits"),
  });
}

template <>
Type define<Container>() {
  using T = Container;
  return view({
      field(&T::name, "name"),
      field(&T::resources, "resources"),
      field(&T::restart_policy, "restartPolicy"),
  });
}

template <>
Type define<NodeAffinity>() {
  using T = NodeAffinity;
  return view({
      field(&T::required, "requiredDuringSchedulingIgnoredDuringExecution"),
  });
}

template <>
Type define<Affinity>() {
  using T = Affinity;
  return view({
      field(&T::node_affinity, "nodeAffinity"),
  });
}

template <>
Type define<PodSchedulingGate>() {
  using T = PodSchedulingGate;
  return view({
      field(&T::name, "name"),
  });
}

template <>
Type define<PodResourceClaim>() {
  using T = PodResourceClaim;
  return view({
      field(&T::name, "name"),
      field(&T::resource_claim_name, "resourceClaimName"),
      field(&T::resource_claim_template_name, "resourceClaimTemplateName"),
  });
}

template <>
Type define<PodSpec>() {
  using T = PodSpec;
  return view({
      field(&T::containers, "containers").required(),
      field(&T::init_containers, "initContainers"),
      field(&T::overhead, "overhead"),
      field(&T::resources, "resources"),
      field(&T::node_selector, "nodeSelector"),
      field(&T::affinity, "affinity"),
      field(&T::tolerations, "tolerations"),
      field(&T::priority_class_name, "priorityClassName"),
      field(&T::runtime_class_name, "runtimeClassName"),
      field(&T::scheduling_gates, "schedulingGates"),
      field(&T::node_name, "nodeName"),
      field(&T::termination_grace_period_seconds, "terminationGracePeriodSeconds"),
      field(&T::resource_claims, "resourceClaims"),
  });
}

template <>
Type define<PodTemplateMeta>() {
  using T = PodTemplateMeta;
  return view({
      field(&T::labels, "labels"),
      field(&T::annotations, "annotations"),
  });
}

template <>
Type define<PodTemplate>() {
  using T = PodTemplate;
  return view({
      metadata_field<T>(),
      field(&T::spec, "spec"),
  });
}

template <>
Type define<CoreCondition>() {
  using T = CoreCondition;
  return view({
      field(&T::type, "type"),
      field(&T::status, "status"),
      field(&T::reason, "reason"),
      field(&T::message, "message"),
      field(&T::last_transition_time, "lastTransitionTime"),
  });
}

template <>
Type define<PodStatus>() {
  using T = PodStatus;
  return view({
      field(&T::phase, "phase"),
      field(&T::conditions, "conditions"),
  });
}

template <>
Type define<Pod>() {
  using T = Pod;
  return top_level("v1", "Pod", "",
                   view({
                       metadata_field<T>(),
                       field(&T::spec, "spec"),
                       field(&T::status, "status"),
                   }));
}

template <>
Type define<Namespace>() {
  using T = Namespace;
  return top_level("v1", "Namespace", "",
                   view({
                       metadata_field<T>(),
                   }));
}

template <>
Type define<NodeSpec>() {
  using T = NodeSpec;
  return view({
      field(&T::unschedulable, "unschedulable").omit_zero(),
      field(&T::taints, "taints"),
  });
}

template <>
Type define<NodeStatus>() {
  using T = NodeStatus;
  return view({
      field(&T::capacity, "capacity"),
      field(&T::allocatable, "allocatable"),
      field(&T::conditions, "conditions"),
  });
}

template <>
Type define<Node>() {
  using T = Node;
  return top_level("v1", "Node", "",
                   view({
                       metadata_field<T>(),
                       field(&T::spec, "spec"),
                       field(&T::status, "status"),
                   }));
}

template <>
Type define<PriorityClass>() {
  using T = PriorityClass;
  return top_level("scheduling.k8s.io/v1", "PriorityClass", "",
                   view({
                       metadata_field<T>(),
                       field(&T::value, "value"),
                       field(&T::global_default, "globalDefault").omit_zero(),
                       field(&T::preemption_policy, "preemptionPolicy"),
                   }));
}

}  // namespace berth::api::schema

namespace berth::api {

BERTH_CODEC(ObjectMeta);
BERTH_CODEC(OwnerReference);
BERTH_CODEC(Condition);
BERTH_CODEC(Conditions);
BERTH_CODEC(StringMap);
BERTH_CODEC(ResourceList);
BERTH_CODEC(LabelSelector);
BERTH_CODEC(NodeSelector);
BERTH_CODEC(Taint);
BERTH_CODEC(Toleration);
BERTH_CODEC(std::vector<Toleration>);
BERTH_CODEC(PodSpec);
BERTH_CODEC(PodTemplate);
BERTH_CODEC(Pod);
BERTH_CODEC(Namespace);
BERTH_CODEC(Node);
BERTH_CODEC(PriorityClass);

template std::string_view name_of(ConditionStatus);
template std::string_view name_of(SelectorOperator);

}  // namespace berth::api
