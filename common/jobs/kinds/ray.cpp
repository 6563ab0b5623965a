// RayCluster, and RayJob and RayService, which each hold the spec of one.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/base/text.h"
#include "common/jobs/built_in.h"
#include "common/jobs/crd_fields.h"
#include "common/jobs/fields.h"
#include "common/jobs/pod_set_reader.h"

namespace berth::jobs {
namespace {

using api::Steps;
using api::operator+;

constexpr std::size_t most_worker_groups = 17;
const Steps submitter_place = {"spec", "submitterPodTemplate"};

Json amounts(const char* cpu, const char* memory) { return {{"cpu", cpu}, {"memory", memory}}; }

/// These are KubeRay's defaults.
Json submitter_container(const Json& head) {
  return {{"name", "ray-job-submitter"},
          {"image", string_at(api::find_at(head, {"spec", "containers", "0"}), {"image"})},
          {"resources", {{"requests", amounts("500m", "200Mi")}, {"limits", amounts("1", "1Gi")}}}};
}

Json autoscaler_container(const Json& cluster) {
  Json resources = at(cluster, {"autoscalerOptions", "resources"});
  if (resources.is_null()) resources = {{"requests", amounts("500m", "512Mi")}, {"limits", amounts("500m", "512Mi")}};
  return {{"name", "autoscaler"}, {"resources", std::move(resources)}};
}

/// When a fault-tolerant cluster goes, a pod cleans up Redis, and it does so on the head's quota.
void make_room_for_cleanup(Json& container) {
  const auto read = [&](std::string_view part) {
    return api::decode<api::ResourceList>(at(container, {"resources", part})).value_or(api::ResourceList{});
  };
  api::ResourceList requests = read("requests");
  requests.merge(read("limits"));
  const auto cleanup = api::decode<api::ResourceList>(amounts("200m", "256Mi")).value_or(api::ResourceList{});
  for (const auto& [name, least] : cleanup) {
    if (requests[name] < least) make_at(container, {"resources", "requests", name}) = least.str();
  }
}

/// KubeRay keeps `replicas` between the group's bounds.
std::int32_t pods_of_group(const Json& group) {
  if (bool_at(group, {"suspend"}) == true) return 0;
  const std::int32_t most = count_at(group, {"maxReplicas"}, std::numeric_limits<std::int32_t>::max());
  const std::int32_t replicas =
      std::max(count_at(group, {"minReplicas"}, 0), std::min(count_at(group, {"replicas"}, 0), most));
  return times(replicas, std::max(1, count_at(group, {"numOfHosts"}, 1)));
}

class Ray final : public Described {
 public:
  Ray(api::KindDescription description, const Context& context)
      : Described(std::move(description)), context_(context) {}

  std::vector<const api::Kind*> related_kinds() const override {
    if (&kind() == &cluster_kind_) return {};
    return {&cluster_kind_};
  }

  bool needs_workload(const Json& job) const override { return at(job, {"spec", "clusterSelector"}).empty(); }

  bool is_elastic(const Json& job) const override { return annotation(job, api::annotations::elastic_job) == "true"; }

  bool cleans_up(const Json& job) const override {
    return uses_redis(job) &&
           (!is_service_ || is_enabled(context_.configuration, "DeferRayServiceFinalizationForRedisCleanup"));
  }

  bool is_suspended(const Json& job) const override {
    return Described::is_suspended(job) || bool_at(job, {"spec", "suspend"}) == true;
  }

  /// A RayService's cluster spec suspends only the clusters that are yet to be made. From KubeRay 1.7 on, the service
  /// has a field of its own, which deletes those that it has.
  void set_suspended(Json& job, bool is_suspended) const override {
    Described::set_suspended(job, is_suspended);
    if (!is_service_) return;
    if (!is_suspended) {
      erase_at(job, {"spec", "suspend"});
    } else if (keeps_field(context_.find(crd_summary_key(kind())), "spec.suspend")) {
      make_at(job, {"spec", "suspend"}) = true;
    }
  }

  PodSetSources pod_sets(const Json& job) const override {
    PodSetReader reader(job);
    const Json& cluster = api::find_at(job, place_);
    const Steps head_place = place_ + Steps{"headGroupSpec", "template"};
    Json head = api::find_at(job, head_place);
    if (cluster.is_null()) {
      reader.refuse(api::field_path(place_), "is required");
    } else if (array_at(head, {"spec", "containers"}).empty()) {
      reader.refuse(api::field_path(head_place) / "spec" / "containers", "must have Ray's container");
    } else {
      const std::string& mode = string_at(job, {"spec", "submissionMode"});
      const Json submitter = submitter_container(head);
      Json& containers = head["spec"]["containers"];
      if (uses_redis(job)) make_room_for_cleanup(containers[0]);
      if (autoscales(job)) containers.push_back(autoscaler_container(cluster));
      if (is_job_ && mode == "SidecarMode") containers.push_back(submitter);
      reader.read("head", 1, head_place, std::move(head));
      read_workers(job, reader);
      if (is_job_ && (mode.empty() || mode == "K8sJobMode")) read_submitter(job, submitter, reader);
    }
    return reader.finish();
  }

  /// Every pod of an elastic job waits at a gate, so the submitter needs a template to have one in.
  void apply_defaults(Json& job) const override {
    if (!is_elastic(job)) return;
    for (const PodSetSource& source : pod_sets(job).value_or(std::vector<PodSetSource>{})) add_to_pods(job, source, {});
  }

  api::FieldErrors validate(const Json& job, const Json* old) const override {
    api::FieldErrors errors = Described::validate(job, old);
    const api::FieldPath path = api::field_path(place_);
    const Json& cluster = api::find_at(job, place_);
    if (cluster.is_null()) return errors;
    if (!needs_workload(job))
      errors.push_back({api::FieldPath("spec.clusterSelector"), "cannot go with a cluster of the job's own"});
    if (is_job_ && bool_at(job, {"spec", "shutdownAfterJobFinishes"}) != true) {
      errors.push_back(
          {api::FieldPath("spec.shutdownAfterJobFinishes"), "must be true, or the cluster would outlast its quota"});
    }
    if (autoscales(job) && !(is_elastic(job) && is_enabled(context_.configuration, "ElasticJobsViaWorkloadSlices"))) {
      errors.push_back(
          {path / "enableInTreeAutoscaling",
           fmt::format("needs an elastic job: set the annotation {} to \"true\"", api::annotations::elastic_job)});
    } else if (autoscales(job) && managed_by(job) == api::controllers::multikueue) {
      errors.push_back({path / "enableInTreeAutoscaling",
                        "cannot be used in a federated queue, as the worker would grow past the manager's quota"});
    }
    const Json& groups = array_at(cluster, {"workerGroupSpecs"});
    if (groups.size() > most_worker_groups)
      errors.push_back({path / "workerGroupSpecs", fmt::format("must have at most {} groups", most_worker_groups)});
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (lower_case(string_at(groups[i], {"groupName"})) == "head")
        errors.push_back({(path / "workerGroupSpecs")[i] / "groupName", "\"head\" is the name of the head's pod set"});
    }
    return errors;
  }

  void add_to_pods(Json& job, const PodSetSource& source, const Additions& additions) const override {
    Json& pod_template = api::reach(job, source.place);
    if (pod_template.is_null() && source.derived) pod_template = *source.derived;
    additions.apply_to(pod_template);
  }

  std::span<const Steps> live_fields() const override {
    return is_enabled(context_.configuration, "MultiKueueRemoteSpecSync") ? Described::live_fields()
                                                                          : std::span<const Steps>();
  }

 private:
  bool uses_redis(const Json& job) const {
    const Json& options = at(api::find_at(job, place_), {"gcsFaultToleranceOptions"});
    if (string_at(options, {"backend"}) == "rocksdb") return false;
    return !options.is_null() || lower_case(annotation(job, "ray.io/ft-enabled")) == "true";
  }

  bool autoscales(const Json& job) const {
    return bool_at(api::find_at(job, place_), {"enableInTreeAutoscaling"}) == true;
  }

  /// The autoscaler resizes the RayCluster that runs, and not the spec from which that was made.
  const Json& live_groups(const Json& job) const {
    const std::string& name = is_job_ ? string_at(job, {"status", "rayClusterName"})
                                      : string_at(job, {"status", "activeServiceStatus", "rayClusterName"});
    const Json* cluster = !name.empty() && autoscales(job) && is_elastic(job)
                              ? context_.find({&cluster_kind_, namespace_of(job), name})
                              : nullptr;
    return cluster != nullptr ? array_at(*cluster, {"spec", "workerGroupSpecs"}) : array_at(job, {});
  }

  void read_workers(const Json& job, PodSetReader& reader) const {
    const Json& live = live_groups(job);
    for (std::size_t i = 0; const Json& group : array_at(api::find_at(job, place_), {"workerGroupSpecs"})) {
      const std::string& name = string_at(group, {"groupName"});
      const auto resized =
          std::ranges::find_if(live, [&](const Json& other) { return string_at(other, {"groupName"}) == name; });
      reader.read(name, pods_of_group(resized != live.end() ? *resized : group),
                  place_ + Steps{"workerGroupSpecs", std::to_string(i++), "template"});
    }
  }

  static void read_submitter(const Json& job, const Json& container, PodSetReader& reader) {
    if (!api::find_at(job, submitter_place).is_null()) {
      reader.read("submitter", 1, submitter_place);
      return;
    }
    const Json spec = {{"restartPolicy", "Never"}, {"containers", Json::array({container})}};
    reader.read("submitter", 1, submitter_place, {{"spec", spec}});
  }

  const Context& context_;
  const api::Kind& cluster_kind_ = api::declare_kind({"ray.io", "v1", "RayCluster", "", true, true});
  bool is_job_ = kind().name == "RayJob";
  bool is_service_ = kind().name == "RayService";
  /// Of the cluster's spec.
  Steps place_ =
      &kind() == &cluster_kind_ ? Steps{"spec"} : Steps{"spec", is_job_ ? "rayClusterSpec" : "rayClusterConfig"};
};

}  // namespace

std::unique_ptr<const Adapter> make_ray(api::KindDescription description, const Context& context) {
  return std::make_unique<Ray>(std::move(description), context);
}

}  // namespace berth::jobs
