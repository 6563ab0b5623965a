#include "common/control/provisioning/provisioning_request.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/pod_sets/pod_set_info.h"

namespace berth::control {
namespace {

constexpr std::string_view parameter_prefix = "provreq.kueue.x-k8s.io/";
constexpr std::string_view class_annotation = "autoscaling.x-k8s.io/provisioning-class-name";
/// On a request: the flavors that it was made for. A later reservation on others has the same name for its request.
constexpr std::string_view flavors_annotation = "berth.dev/flavors";
/// A hub's offer names no images, and a PodTemplate must. Nothing ever runs from one.
constexpr std::string_view stand_in_image = "pause";

std::string shortened(std::string name) {
  constexpr std::size_t longest = 247;
  if (name.size() <= longest) return name;
  std::uint32_t hash = 0x811c9dc5;
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 0x01000193;
  name.resize(name.find_last_not_of('.', longest - 1) + 1);
  return fmt::format("{}-{:05x}", name, hash >> 12U);
}

bool uses_any(const api::PodSpec& pod, const std::vector<std::string>& resources) {
  const auto is_named_in = [&](const api::ResourceRequirements& given) {
    return std::ranges::any_of(resources, [&](const std::string& name) {
      return given.requests.contains(name) || given.limits.contains(name);
    });
  };
  return resources.empty() || is_named_in(pod.resources) ||
         std::ranges::any_of(pod.containers, is_named_in, &api::Container::resources) ||
         std::ranges::any_of(pod.init_containers, is_named_in, &api::Container::resources);
}

/// Kubernetes lets a limit stand for a missing request in a Pod, but not in a PodTemplate.
void complete_containers(Json& spec) {
  for (const char* list : {"initContainers", "containers"}) {
    if (!at(spec, {list}).is_array()) continue;
    for (Json& container : spec[list]) {
      if (string_at(container, {"image"}).empty()) make_at(container, {"image"}) = stand_in_image;
      const Json limits = at(container, {"resources", "limits"});
      for (const auto& limit : limits.items()) {
        Json& request = make_at(container, {"resources", "requests", limit.key()});
        if (request.is_null()) request = limit.value();
      }
    }
  }
}

Result<Json> template_for(const Catalog& catalog, const WorkloadSnapshot& snapshot, const api::PodSet& pod_set,
                          const api::PodSetAssignment& assignment) {
  Json pod_template = api::encode(pod_set.template_);
  for (const Json& stored : array_at(snapshot.object->json(), {"spec", "podSets"})) {
    if (string_at(stored, {"name"}) == pod_set.name) pod_template = at(stored, {"template"});
  }
  Json& spec = make_at(pod_template, {"spec"});
  complete_containers(spec);
  std::vector<api::Toleration> tolerations = pod_set.template_.spec.tolerations;
  for (const auto& [resource, name] : assignment.flavors) {
    const api::ResourceFlavor* flavor = catalog.flavor(name);
    if (flavor == nullptr) return fail(fmt::format("ResourceFlavor \"{}\" no longer exists", name));
    for (const auto& [key, value] : flavor->spec.node_labels) make_at(spec, {"nodeSelector", key}) = value;
    for (const api::Toleration& toleration : flavor->spec.tolerations) {
      if (std::ranges::count(tolerations, toleration) == 0) tolerations.push_back(toleration);
    }
  }
  if (!tolerations.empty()) make_at(spec, {"tolerations"}) = api::encode(tolerations);
  return pod_template;
}

/// Without the empty members, which an API server drops or adds as it pleases.
Json pruned(const Json& value) {
  if (!value.is_structured()) return value == "" ? Json() : value;
  Json kept;
  for (const auto& member : value.items()) {
    Json inner = pruned(member.value());
    if (value.is_array()) {
      kept.push_back(std::move(inner));
    } else if (!inner.is_null()) {
      kept[member.key()] = std::move(inner);
    }
  }
  return kept;
}

/// What decides which nodes can take the pod, in a form that the API server's defaults do not change.
Json needs_of(const Json& pod_template) {
  const Json& spec = at(pod_template, {"spec"});
  Json needs = Json::object();
  for (const char* field : {"nodeSelector", "nodeName", "tolerations", "affinity", "topologySpreadConstraints",
                            "resourceClaims", "runtimeClassName", "priorityClassName"}) {
    needs[field] = at(spec, {field});
  }
  const auto pod = api::decode<api::PodSpec>(spec);
  for (const auto& [resource, quantity] : pod ? api::pod_requests(*pod) : api::ResourceList{}) {
    needs["requests"][resource] = api::amount_of(resource, quantity);
  }
  for (const Json& volume : array_at(spec, {"volumes"})) {
    if (const Json& claim = at(volume, {"persistentVolumeClaim", "claimName"}); !claim.is_null())
      needs["volumeClaims"].push_back(claim);
  }
  for (const Json& container : array_at(spec, {"containers"})) {
    for (const Json& port : array_at(container, {"ports"})) {
      if (int_at(port, {"hostPort"}) > 0) needs["hostPorts"].push_back(at(port, {"hostPort"}));
    }
  }
  return pruned(needs);
}

Json images_of(const Json& pod_template) {
  Json images = Json::array();
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Json& container : array_at(pod_template, {"spec", list})) images.push_back(at(container, {"image"}));
  }
  return images;
}

bool may_merge(const Json& one, const Json& other, const api::ProvisioningRequestConfigSpec& config) {
  if (!config.pod_set_merge_policy) return false;
  return config.pod_set_merge_policy == api::ProvisioningRequestConfigPodSetMergePolicy::identical_pod_templates
             ? pruned(one) == pruned(other)
             : needs_of(one) == needs_of(other);
}

Json managed_object(const api::Kind& kind, const std::string& name, const Json& owner) {
  Json reference = {{"apiVersion", at(owner, {"apiVersion"})},
                    {"kind", at(owner, {"kind"})},
                    {"name", at(owner, {"metadata", "name"})},
                    {"uid", at(owner, {"metadata", "uid"})},
                    {"controller", true}};
  Json object = {{"apiVersion", kind.api_version()}, {"kind", kind.name}};
  object["metadata"] = {{"name", name}, {"namespace", at(owner, {"metadata", "namespace"})}};
  make_at(object, {"metadata", "labels", api::labels::managed}) = "true";
  make_at(object, {"metadata", "ownerReferences"}).push_back(std::move(reference));
  return object;
}

const Json& condition_of(const Json& request, std::string_view type) {
  static const Json none;
  for (const Json& condition : array_at(request, {"status", "conditions"})) {
    if (string_at(condition, {"type"}) == type) return condition;
  }
  return none;
}

bool holds(const Json& request, std::string_view type) {
  return string_at(condition_of(request, type), {"status"}) == "True";
}

const std::string& message_of(const Json& request, std::string_view type) {
  return string_at(condition_of(request, type), {"message"});
}

void retry_or_reject(api::AdmissionCheckState& check, const api::ProvisioningRequestRetryStrategy& strategy,
                     std::string_view after, const std::string& message) {
  const std::int32_t retries = std::max(0, check.retry_count.value_or(0));
  if (retries >= strategy.backoff_limit_count) {
    check.state = api::CheckState::rejected;
    check.message = message;
    return;
  }
  check.state = api::CheckState::retry;
  check.message = fmt::format("Retrying after {}: {}", after, message);
  const std::int64_t pause = std::int64_t{std::max(0, strategy.backoff_base_seconds)} << std::min(retries, 31);
  check.requeue_after_seconds =
      static_cast<std::int32_t>(std::min<std::int64_t>(pause, std::max(0, strategy.backoff_max_seconds)));
}

std::vector<api::PodSetUpdate> updates_from(const Json& request, const api::ProvisioningRequestConfigSpec& config,
                                            const std::vector<RequestedPods>& pods) {
  api::PodSetUpdate update;
  update.annotations[std::string(consume_annotation)] = string_at(request, {"metadata", "name"});
  update.annotations[std::string(class_annotation)] = string_at(request, {"spec", "provisioningClassName"});
  for (const auto& [key, detail] : config.pod_set_updates.node_selector) {
    const Json& value = at(request, {"status", "provisioningClassDetails", detail});
    if (value.is_string()) update.node_selector[key] = string_at(value, {});
  }
  std::vector<api::PodSetUpdate> updates;
  for (const RequestedPods& some : pods) {
    for (const std::string& name : some.pod_sets) updates.emplace_back(update).name = name;
  }
  return updates;
}

}  // namespace

Result<std::vector<RequestedPods>> requested_pods(const Catalog& catalog, const WorkloadSnapshot& snapshot,
                                                  const api::ProvisioningRequestConfigSpec& config) {
  const std::vector<api::PodSetAssignment>& assignments = snapshot.entry.reservation()->admission.pod_set_assignments;
  std::vector<RequestedPods> all;
  for (const api::PodSet& pod_set : snapshot.workload->spec.pod_sets) {
    const auto assignment = std::ranges::find(assignments, pod_set.name, &api::PodSetAssignment::name);
    if (assignment == assignments.end()) return fail(fmt::format("pod set {} was not admitted", pod_set.name));
    const std::int32_t count = assignment->count.value_or(pod_set.count);
    if (count <= 0 || !uses_any(pod_set.template_.spec, config.managed_resources)) continue;
    Result<Json> pod_template = template_for(catalog, snapshot, pod_set, *assignment);
    if (!pod_template) return std::unexpected(pod_template.error());
    auto alike = std::ranges::find_if(
        all, [&](const RequestedPods& other) { return may_merge(*other.pod_template, *pod_template, config); });
    if (alike == all.end())
      alike = all.insert(alike, {.pod_template = std::make_shared<const Json>(std::move(*pod_template))});
    alike->pod_sets.push_back(pod_set.name);
    alike->count += count;
  }
  return all;
}

std::string request_name(const std::string& workload, const api::AdmissionCheckState& check) {
  // The request that the pods consume stays theirs, whatever becomes of the count.
  for (const api::PodSetUpdate& update : check.pod_set_updates) {
    const std::string& consumed = api::value_of(update.annotations, consume_annotation);
    if (check.state == api::CheckState::ready && !consumed.empty()) return consumed;
  }
  return shortened(fmt::format("{}-{}-{}", workload, check.name, std::int64_t{check.retry_count.value_or(0)} + 1));
}

std::string template_name(const std::string& request, const RequestedPods& pods) {
  return shortened(fmt::format("ppt-{}-{}", request, pods.pod_sets.front()));
}

Json make_request(const WorkloadSnapshot& snapshot, const std::string& name,
                  const api::ProvisioningRequestConfigSpec& config, const std::vector<RequestedPods>& pods) {
  Json request = managed_object(api::kinds::provisioning_request, name, snapshot.object->json());
  std::string flavors;
  for (const api::PodSetAssignment& assignment : snapshot.entry.reservation()->admission.pod_set_assignments) {
    for (const auto& [resource, flavor] : assignment.flavors)
      flavors += fmt::format("{}{}:{}={}", flavors.empty() ? "" : ",", assignment.name, resource, flavor);
  }
  make_at(request, {"metadata", "annotations", flavors_annotation}) = flavors;
  Json& spec = request["spec"];
  spec["provisioningClassName"] = config.provisioning_class_name;
  for (const auto& [key, value] : config.parameters) spec["parameters"][key] = value;
  for (const auto& [key, value] : snapshot.workload->metadata.annotations) {
    if (key.starts_with(parameter_prefix)) spec["parameters"][key.substr(parameter_prefix.size())] = value;
  }
  for (const RequestedPods& some : pods) {
    Json pod_set = {{"count", some.count}};
    pod_set["podTemplateRef"]["name"] = template_name(name, some);
    spec["podSets"].push_back(std::move(pod_set));
  }
  return request;
}

Json make_template(const std::string& name, const RequestedPods& pods, const Json& owner) {
  Json object = managed_object(api::kinds::pod_template, name, owner);
  object["template"] = *pods.pod_template;
  return object;
}

bool request_agrees(const Json& stored, const Json& wanted) {
  const auto is_same = [&](JsonPath path) { return at(stored, path) == at(wanted, path); };
  // A provider's webhook may add parameters of its own.
  for (const auto& parameter : at(wanted, {"spec", "parameters"}).items()) {
    if (!is_same({"spec", "parameters", parameter.key()})) return false;
  }
  // One that Kueue made does not say what flavors it is for.
  return is_same({"spec", "provisioningClassName"}) && is_same({"spec", "podSets"}) &&
         (at(stored, {"metadata", "annotations", flavors_annotation}).is_null() ||
          is_same({"metadata", "annotations", flavors_annotation}));
}

bool template_agrees(const Json& stored, const Json& wanted) {
  const Json& one = at(stored, {"template"});
  const Json& other = at(wanted, {"template"});
  return needs_of(one) == needs_of(other) && images_of(one) == images_of(other) &&
         pruned(at(one, {"metadata", "labels"})) == pruned(at(other, {"metadata", "labels"}));
}

const Json& controller_reference(const Json& object) {
  static const Json none;
  for (const Json& owner : array_at(object, {"metadata", "ownerReferences"})) {
    if (bool_at(owner, {"controller"}) == true) return owner;
  }
  return none;
}

bool is_spent(const Json& request) {
  return holds(request, "Failed") || holds(request, "CapacityRevoked") || holds(request, "BookingExpired");
}

api::AdmissionCheckState judge(api::AdmissionCheckState check, const Json& request,
                               const api::ProvisioningRequestConfigSpec& config, const std::vector<RequestedPods>& pods,
                               bool is_admitted) {
  if (holds(request, "Failed")) {
    retry_or_reject(check, config.retry_strategy, "failure", message_of(request, "Failed"));
  } else if (holds(request, "CapacityRevoked")) {
    // Its nodes are gone, so pods that replace the lost ones would wait for ever.
    check.state = api::CheckState::rejected;
    check.message = message_of(request, "CapacityRevoked");
  } else if (holds(request, "BookingExpired")) {
    // Every booking expires in the end. By then an admitted workload's pods hold the nodes themselves.
    if (!is_admitted)
      retry_or_reject(check, config.retry_strategy, "booking expired", message_of(request, "BookingExpired"));
  } else if (check.state != api::CheckState::ready) {
    // Until the nodes are there, this message is the autoscaler's estimate of the wait.
    check.message = message_of(request, "Provisioned");
    if (!holds(request, "Provisioned")) return check;
    check.state = api::CheckState::ready;
    check.pod_set_updates = updates_from(request, config, pods);
  }
  return check;
}

}  // namespace berth::control
