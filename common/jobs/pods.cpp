#include "common/jobs/pods.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/jobs/built_in.h"
#include "common/jobs/fields.h"
#include "common/jobs/pod_set_reader.h"
#include "common/jobs/roles/pod_role.h"
#include "common/jobs/topology.h"

namespace berth::jobs {
namespace {

using api::annotations::pod_group_total_count;
using api::labels::pod_group_name;

/// Equal amounts get equal spellings, and a limit stands in for a missing request.
Json requests_of(const Json& resources) {
  Json requests = Json::object();
  for (const std::string_view part : {"limits", "requests"}) {
    for (const auto& [name, amount] :
         api::decode<api::ResourceList>(at(resources, {part})).value_or(api::ResourceList{}))
      requests[name] = {amount.milli(), amount.whole()};
  }
  return requests;
}

class View final : public Adapter {
 public:
  View(const api::Kind& kind, std::string_view framework) : kind_(kind), framework_(framework) {}

  const api::Kind& kind() const override { return kind_; }
  std::string_view framework() const override { return framework_; }
  Restraint restraint() const override { return Restraint::gates; }

  bool needs_workload(const Json& job) const override { return bool_at(job, {"spec", "isSpare"}) != true; }

  PodSetSources pod_sets(const Json& job) const override {
    PodSetReader reader(job);
    if (const std::string& problem = string_at(job, {"spec", "problem"}); !problem.empty()) reader.refuse({}, problem);
    for (std::size_t i = 0; const Json& role : array_at(job, {"spec", "roles"})) {
      PodSetSource& source = reader.read(string_at(role, {"name"}), count_at(role, {"count"}, 1),
                                         {"spec", "roles", std::to_string(i++), "template"});
      index_pods(source.pod_set, string_at(role, {"podIndexLabel"}));
    }
    return reader.finish();
  }

  std::vector<api::ReclaimablePod> reclaimable(const Json& job, const Json& status) const override {
    // A worker's copy has only the pods that were still to run, so on the manager its own count is the whole one.
    const Json& own = at(job, {"status", "succeeded"});
    const Json& succeeded = own.is_object() ? own : at(status, {"succeeded"});
    std::vector<api::ReclaimablePod> pods;
    if (&kind_ != &api::views::pod_group || !succeeded.is_object()) return pods;
    for (const auto& [role, count] : succeeded.get_ref<const Json::object_t&>())
      pods.push_back({role, count_at(count, {}, 0)});
    return pods;
  }

  Progress progress(const Json& status) const override {
    const std::string& outcome = string_at(status, {"outcome"});
    return {.outcome = outcome == "Succeeded" ? Outcome::succeeded
                       : outcome == "Failed"  ? Outcome::failed
                                              : Outcome::none,
            .message = string_at(status, {"message"}),
            .is_active = bool_at(status, {"active"}) == true,
            .is_halted = true};
  }

  bool are_pods_ready(const Json& job) const override { return bool_at(job, {"status", "ready"}) == true; }
  api::FieldErrors validate(const Json& /*job*/, const Json* /*old*/) const override { return {}; }

  bool is_suspended(const Json& job) const override { return bool_at(job, {"spec", "suspend"}) == true; }
  void set_suspended(Json& job, bool is_suspended) const override { make_at(job, {"spec", "suspend"}) = is_suspended; }
  bool has_managed_by() const override { return false; }
  std::string managed_by(const Json& /*job*/) const override { return {}; }
  void set_managed_by(Json& /*job*/, std::string_view /*controller*/) const override {}

  void make_portable(Json& job) const override { job["spec"] = Json::object(); }
  Json project(const Json& job, const Projection& /*projection*/) const override { return at(job, {"status"}); }
  Json carry(const Json& /*job*/, const Json& /*carried*/, const Json& /*last*/) const override { return nullptr; }

 private:
  const api::Kind& kind_;
  std::string_view framework_;
};

bool is_named_by_annotation(const Json& pod, const api::Configuration& configuration) {
  return !annotation(pod, pod_group_name).empty() && is_enabled(configuration, "WorkloadIdentifierAnnotations");
}

void validate_group(const Json& pod, const api::FieldPath& name_path, const std::string& group,
                    api::FieldErrors& errors) {
  const Json& total = at(pod, {"metadata", "annotations", pod_group_total_count});
  if (group.empty()) {
    if (!total.is_null()) errors.push_back({name_path, fmt::format("is required with {}", pod_group_total_count)});
    return;
  }
  if (!api::is_dns_subdomain(group)) {
    errors.push_back(
        {name_path, fmt::format("\"{}\" must be lower-case letters, digits, and inner dashes and dots", group)});
  }
  if (parse_int32(string_at(total, {})).value_or(0) < 1) {
    errors.push_back(
        {annotation_path(pod_group_total_count), "must give the number of pods in the group, which is at least 1"});
  }
  for (const auto& [prebuilt, path] :
       {std::pair(label(pod, api::labels::prebuilt_workload_name), label_path(api::labels::prebuilt_workload_name)),
        std::pair(annotation(pod, api::annotations::prebuilt_workload_name),
                  annotation_path(api::annotations::prebuilt_workload_name))}) {
    if (!prebuilt.empty() && prebuilt != group) errors.push_back({path, "must be the name of the pod's group"});
  }
  if (const std::string& role = annotation(pod, pod_notes::role); !role.empty() && !api::is_dns_label(role))
    errors.push_back({annotation_path(pod_notes::role), "must be lower-case letters, digits and inner dashes"});
}

}  // namespace

Json scheduling_shape(const Json& pod_spec) {
  Json shape = Json::object();
  for (const char* field : {"nodeSelector", "affinity", "tolerations", "runtimeClassName", "priorityClassName",
                            "topologySpreadConstraints", "overhead", "resourceClaims"}) {
    if (const Json& value = at(pod_spec, {field}); !value.empty() && value != "") shape[field] = value;
  }
  if (Json requests = requests_of(at(pod_spec, {"resources"})); !requests.empty())
    shape["resources"] = std::move(requests);
  for (const char* field : {"initContainers", "containers"}) {
    for (const Json& container : array_at(pod_spec, {field})) {
      shape[field].push_back({{"resources", requests_of(at(container, {"resources"}))},
                              {"ports", array_at(container, {"ports"})},
                              {"restartPolicy", string_at(container, {"restartPolicy"})}});
    }
  }
  return shape;
}

bool queues_pods(const api::Configuration& configuration) {
  return std::ranges::any_of(configuration.integrations.frameworks, [](const std::string& name) {
    return name == "pod" || name == parents::deployment || name == parents::stateful_set ||
           name == parents::leader_worker_set;
  });
}

void add_view_adapters(Adapters& adapters) {
  adapters.push_back(std::make_unique<View>(api::views::single_pod, "pod"));
  adapters.push_back(std::make_unique<View>(api::views::pod_group, "pod"));
  adapters.push_back(std::make_unique<View>(api::views::leader_worker_group, parents::leader_worker_set));
}

const std::string& group_of(const Json& pod, const api::Configuration& configuration) {
  return is_named_by_annotation(pod, configuration) ? annotation(pod, pod_group_name) : label(pod, pod_group_name);
}

std::string role_of(const Json& pod) {
  const std::string& given = annotation(pod, pod_notes::role);
  return given.empty() ? role_hash(at(pod, {"spec"})) : given;
}

void take_role_from(const Json& workload, Json& pod) {
  if (!annotation(pod, pod_notes::role).empty() || annotation(workload, pod_notes::is_group_workload) != "true") return;
  const Json& pod_sets = array_at(workload, {"spec", "podSets"});
  const std::string own = role_of(pod);
  if (std::ranges::any_of(pod_sets, [&](const Json& pod_set) { return string_at(pod_set, {"name"}) == own; })) return;
  const Json shape = scheduling_shape(at(pod, {"spec"}));
  const auto like = std::ranges::find_if(
      pod_sets, [&](const Json& pod_set) { return scheduling_shape(at(pod_set, {"template", "spec"})) == shape; });
  if (like != pod_sets.end()) make_at(pod, {"metadata", "annotations", pod_notes::role}) = at(*like, {"name"});
}

bool fits_role(const api::PodSpec& pod, const api::PodSpec& admitted) {
  api::ResourceList most = api::pod_requests(admitted);
  return std::ranges::all_of(api::pod_requests(pod), [&](const auto& need) { return need.second <= most[need.first]; });
}

Json role_like(const Json& pod, const std::string& name, std::int32_t count) {
  Json role = {{"name", name}, {"count", count}, {"podIndexLabel", api::labels::pod_group_pod_index}};
  Json& spec = make_at(role, {"template", "spec"}) = at(pod, {"spec"});
  remove_gate(spec, api::scheduling_gates::admission);
  remove_gate(spec, api::scheduling_gates::topology);
  erase_at(spec, {"nodeName"});
  if (const Json& notes = at(pod, {"metadata", "annotations"}); notes.is_object()) {
    for (const auto& [key, value] : notes.get_ref<const Json::object_t&>()) {
      if (key.starts_with("kueue.x-k8s.io/podset-") || key == api::annotations::pod_index_offset)
        make_at(role, {"template", "metadata", "annotations", key}) = value;
    }
  }
  return role;
}

std::string foreign_gate(const Json& pod) {
  for (const Json& gate : array_at(pod, {"spec", "schedulingGates"})) {
    const std::string& name = string_at(gate, {"name"});
    if (name != api::scheduling_gates::admission && name != api::scheduling_gates::topology) return name;
  }
  return {};
}

void gate_pod(Json& pod, const api::Configuration& configuration) {
  const std::string parent = annotation(pod, pod_notes::parent);
  if (at(pod, {"metadata", "labels", api::labels::managed}).is_null())
    make_at(pod, {"metadata", "labels", api::labels::managed}) = "true";
  // A server's pods have no result to wait for, and a finalizer would hold up their replacements.
  if (Json finalizers = array_at(pod, {"metadata", "finalizers"});
      parent.empty() && std::ranges::count(finalizers, Json(api::finalizers::managed)) == 0) {
    finalizers.push_back(api::finalizers::managed);
    make_at(pod, {"metadata", "finalizers"}) = std::move(finalizers);
  }
  add_gate(make_at(pod, {"spec"}), api::scheduling_gates::admission);
  // Whether its flavor has a topology is not known yet, and a gate cannot be added later.
  if (is_enabled(configuration, "TopologyAwareScheduling")) {
    add_gate(make_at(pod, {"spec"}), api::scheduling_gates::topology);
    if (const std::string& key = annotation(pod, api::annotations::pod_group_pod_index_label); !key.empty()) {
      const std::string index = label(pod, key);
      make_at(pod, {"metadata", "labels", api::labels::pod_group_pod_index}) = index;
    }
  }
  // Its shape changes when it gets its flavor's selectors.
  const std::string role = role_of(pod);
  make_at(pod, {"metadata", "annotations", pod_notes::role}) = role;
}

api::FieldErrors validate_pod(const Json& pod, const Json* old, const api::Configuration& configuration) {
  const auto annotations = api::decode<api::StringMap>(at(pod, {"metadata", "annotations"}));
  api::FieldErrors errors =
      validate_topology(annotations.value_or(api::StringMap{}), api::FieldPath("metadata.annotations"), configuration);
  if (const Json& managed = at(pod, {"metadata", "labels", api::labels::managed});
      managed != "true" && (!managed.is_null() || (old != nullptr && label(*old, api::labels::managed) == "true"))) {
    errors.push_back({label_path(api::labels::managed), "must be \"true\" on a pod that is queued"});
  }
  const std::string& group = group_of(pod, configuration);
  const api::FieldPath name_path =
      is_named_by_annotation(pod, configuration) ? annotation_path(pod_group_name) : label_path(pod_group_name);
  validate_group(pod, name_path, group, errors);
  if (old == nullptr) return errors;
  if (group != group_of(*old, configuration)) errors.push_back({name_path, "cannot change"});
  for (const std::string_view key : {pod_notes::role, pod_notes::parent}) {
    if (annotation(pod, key) != annotation(*old, key)) errors.push_back({annotation_path(key), "cannot change"});
  }
  if (!group.empty() && annotation(*old, pod_notes::retriable) == "false" &&
      annotation(pod, pod_notes::retriable) != "false") {
    errors.push_back({annotation_path(pod_notes::retriable), "cannot be taken back"});
  }
  return errors;
}

Json ungated(Json pod, Additions additions) {
  Json& spec = make_at(pod, {"spec"});
  remove_gate(spec, api::scheduling_gates::admission);
  if (std::ranges::count(additions.gates, api::scheduling_gates::topology) == 0)
    remove_gate(spec, api::scheduling_gates::topology);
  additions.gates.clear();
  additions.apply_to(pod);
  return pod;
}

Json portable_pod(const Json& pod) {
  Json copy = {{"apiVersion", "v1"}, {"kind", "Pod"}, {"spec", at(pod, {"spec"})}};
  for (const char* kept : {"name", "namespace", "labels", "annotations"}) {
    if (const Json& value = at(pod, {"metadata", kept}); !value.is_null()) make_at(copy, {"metadata", kept}) = value;
  }
  erase_at(copy, {"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"});
  drop_dependencies(copy);
  if (annotation(pod, default_container).starts_with(no_container))
    erase_at(copy, {"metadata", "annotations", default_container});
  make_at(copy, {"metadata", "annotations", api::annotations::multikueue_origin_uid}) = at(pod, {"metadata", "uid"});
  // The other cluster's API server works these out for itself, and refuses other values.
  for (const char* field : {"priority", "preemptionPolicy", "overhead", "ephemeralContainers"})
    erase_at(copy, {"spec", field});
  remove_gate(copy["spec"], api::scheduling_gates::admission);
  remove_gate(copy["spec"], api::scheduling_gates::topology);
  return copy;
}

Json portable_pod_status(const Json& pod) {
  Json status = Json::object();
  for (const char* field : {"phase", "reason", "message", "startTime", "containerStatuses", "initContainerStatuses"}) {
    if (const Json& value = at(pod, {"status", field}); !value.is_null()) status[field] = value;
  }
  for (Json condition : array_at(pod, {"status", "conditions"})) {
    // The manager's scheduler keeps that one, for a pod that stays at its gate.
    if (string_at(condition, {"type"}) == "PodScheduled") continue;
    erase_at(condition, {"observedGeneration"});
    status["conditions"].push_back(std::move(condition));
  }
  return status;
}

}  // namespace berth::jobs
