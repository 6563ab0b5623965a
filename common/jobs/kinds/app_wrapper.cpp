// AppWrapper. Its controller matches `podSetInfos` to pod sets by position, so they are found just as it finds them.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/jobs/built_in.h"
#include "common/jobs/fields.h"
#include "common/jobs/pod_set_reader.h"

namespace berth::jobs {
namespace {

using api::Steps;
using api::operator+;

constexpr std::string_view pod_index_note = "workload.codeflare.dev.appwrapper/tas-pod-index-label";
constexpr std::string_view group_index_note = "workload.codeflare.dev.appwrapper/tas-sub-group-index-label";
constexpr std::string_view group_count_note = "workload.codeflare.dev.appwrapper/tas-sub-group-count";

/// Some pods of a wrapped object.
struct Part {
  /// Of their template, in the wrapped object.
  Steps place;
  std::int32_t count = 1;
  std::string_view pod_index_label;
  std::string_view group_index_label;
  std::int32_t groups = 1;
};

std::vector<Part> parts_of_ray(const Json& object, const Steps& cluster) {
  std::vector<Part> parts = {{cluster + Steps{"headGroupSpec", "template"}}};
  for (std::size_t i = 0; const Json& group : array_at(api::find_at(object, cluster), {"workerGroupSpecs"})) {
    parts.push_back({cluster + Steps{"workerGroupSpecs", std::to_string(i++), "template"},
                     times(count_at(group, {"replicas"}, 1), std::max(1, count_at(group, {"numOfHosts"}, 1)))});
  }
  return parts;
}

std::vector<Part> inferred_parts(const Json& object) {
  const std::string type = string_at(object, {"apiVersion"}) + " " + string_at(object, {"kind"});
  const Json& spec = at(object, {"spec"});
  if (type == "v1 Pod") return {Part{}};
  if (type == "apps/v1 Deployment" || type == "apps/v1 StatefulSet")
    return {{{"spec", "template"}, count_at(spec, {"replicas"}, 1)}};
  if (type == "batch/v1 Job") return {{{"spec", "template"}, pods_of_job(spec), completion_index_label}};
  if (type == "ray.io/v1 RayCluster") return parts_of_ray(object, {"spec"});
  if (type == "ray.io/v1 RayJob") return parts_of_ray(object, {"spec", "rayClusterSpec"});
  std::vector<Part> parts;
  if (type == "jobset.x-k8s.io/v1alpha2 JobSet") {
    for (std::size_t i = 0; const Json& replicated : array_at(spec, {"replicatedJobs"})) {
      const std::int32_t jobs = count_at(replicated, {"replicas"}, 1);
      parts.push_back({{"spec", "replicatedJobs", std::to_string(i++), "template", "spec", "template"},
                       times(jobs, pods_of_job(at(replicated, {"template", "spec"}))),
                       completion_index_label,
                       job_index_label,
                       jobs});
    }
  } else if (type == "kubeflow.org/v1 PyTorchJob") {
    for (const char* role : {"Master", "Worker"}) {
      const Json& replicas = at(spec, {"pytorchReplicaSpecs", role});
      if (at(replicas, {"template"}).is_null()) continue;
      parts.push_back({{"spec", "pytorchReplicaSpecs", role, "template"},
                       count_at(replicas, {"replicas"}, 1),
                       replica_index_label});
    }
  }
  return parts;
}

std::vector<Part> declared_parts(const Json& component, const api::FieldPath& path, PodSetReader& reader) {
  std::vector<Part> parts;
  for (std::size_t i = 0; const Json& declared : array_at(component, {"podSets"})) {
    Steps place = api::steps_of(string_at(declared, {"path"}));
    if (place.empty() || place.front() != "template" || !at(api::find_at(component, place), {"spec"}).is_object()) {
      reader.refuse((path / "podSets")[i] / "path", "must lead to a pod template, such as template.spec.template");
    } else {
      place.erase(place.begin());
      const Json& notes = at(declared, {"annotations"});
      parts.push_back({std::move(place), count_at(declared, {"replicas"}, 1), string_at(notes, {pod_index_note}),
                       string_at(notes, {group_index_note}),
                       parse_int32(string_at(notes, {group_count_note})).value_or(1)});
    }
    ++i;
  }
  return parts;
}

/// As an API server defaults it.
std::string_view pull_policy_of(std::string_view image) {
  const std::string_view named = image.substr(0, image.find('@'));
  const bool has_tag = named.substr(named.rfind('/') + 1).contains(':');
  const bool is_latest = has_tag ? named.ends_with(":latest") : !image.empty() && !image.contains('@');
  return is_latest ? "Always" : "IfNotPresent";
}

/// The fields that AppWrapper's library hands to Kueue. That loses a sidecar's `restartPolicy`, which decides what the
/// pod is charged, and so stays here.
Json reduced(const Json& container) {
  Json kept = {{"terminationMessagePath", "/dev/termination-log"},
               {"terminationMessagePolicy", "File"},
               {"imagePullPolicy", pull_policy_of(string_at(container, {"image"}))}};
  for (const char* field : {"name", "image", "command", "args", "resources", "securityContext", "restartPolicy",
                            "terminationMessagePath", "terminationMessagePolicy", "imagePullPolicy"}) {
    if (const Json& value = at(container, {field}); !value.is_null() && value != "") kept[field] = value;
  }
  erase_at(kept, {"resources", "claims"});
  return kept;
}

class AppWrapper final : public Described {
 public:
  using Described::Described;

  PodSetSources pod_sets(const Json& job) const override {
    PodSetReader reader(job);
    const Json& components = array_at(job, {"spec", "components"});
    for (std::size_t i = 0, number = 0; i < components.size(); ++i) {
      const Steps place = {"spec", "components", std::to_string(i)};
      const bool is_declared = !array_at(components[i], {"podSets"}).empty();
      for (const Part& part : is_declared ? declared_parts(components[i], api::field_path(place), reader)
                                          : inferred_parts(at(components[i], {"template"}))) {
        api::PodSet& pod_set =
            reader.read(pod_set_name(job, number++), part.count, place + Steps{"template"} + part.place).pod_set;
        index_pods(pod_set, part.pod_index_label);
        index_groups(pod_set, part.group_index_label, part.groups);
      }
    }
    return reader.finish();
  }

  Json pod_spec_in_workload(const PodSetSource& source, const Json& job) const override {
    Json spec = Described::pod_spec_in_workload(source, job);
    for (const char* list : {"initContainers", "containers"}) {
      if (array_at(spec, {list}).empty()) continue;
      for (Json& container : spec[list]) container = reduced(container);
    }
    return spec;
  }

  void add_to_pods(Json& job, const PodSetSource& source, const Additions& additions) const override {
    const Json& component = api::find_at(job, Steps(source.place.begin(), source.place.begin() + 3));
    const std::size_t parts = array_at(component, {"podSets"}).empty()
                                  ? inferred_parts(at(component, {"template"})).size()
                                  : array_at(component, {"podSets"}).size();
    Json& infos = api::reach(job, {"spec", "components", source.place[2], "podSetInfos"});
    // A full list at this point is left from a manifest of an earlier run.
    if (!infos.is_array() || infos.size() >= parts) infos = Json::array();
    infos.push_back(Json::object());
    additions.apply_to_members(infos.back());
  }

  void apply_defaults(Json& job) const override {
    for (std::size_t i = 0; i < array_at(job, {"spec", "components"}).size(); ++i)
      api::remove_at(job, {"spec", "components", std::to_string(i), "podSetInfos"});
  }

 private:
  /// An object's name may be longer than a pod set's, and have dots.
  static std::string pod_set_name(const Json& job, std::size_t number) {
    const std::string suffix = fmt::format("-{}", number);
    std::string name = name_of(job).empty() ? "pods" : name_of(job).substr(0, 63 - suffix.size());
    std::ranges::replace(name, '.', '-');
    return name + suffix;
  }
};

}  // namespace

std::unique_ptr<const Adapter> make_app_wrapper(api::KindDescription description) {
  return std::make_unique<AppWrapper>(std::move(description));
}

}  // namespace berth::jobs
