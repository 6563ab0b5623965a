// JobSet, and Kubeflow's TrainJob, which runs as one.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/schema/codec.h"
#include "common/base/text.h"
#include "common/jobs/built_in.h"
#include "common/jobs/fields.h"
#include "common/jobs/pod_set_reader.h"
#include "common/json/patch.h"

namespace berth::jobs {
namespace {

constexpr std::string_view trainer_group = "trainer.kubeflow.org";
constexpr std::string_view ancestor_label = "trainer.kubeflow.org/trainjob-ancestor-step";
/// The name that Trainer's own tools know the queue's patch by.
constexpr std::string_view patch_manager = "kueue.x-k8s.io/manager";

std::int32_t replicas_of(const Json& replicated) { return count_at(replicated, {"replicas"}, 1); }
std::int32_t pods_per_job(const Json& replicated) { return pods_of_job(at(replicated, {"template", "spec"})); }
std::int32_t pods_of(const Json& replicated) { return times(replicas_of(replicated), pods_per_job(replicated)); }

void index(PodSetSource& source, const Json& replicated) {
  index_pods(source.pod_set, completion_index_label);
  index_groups(source.pod_set, job_index_label, replicas_of(replicated));
}

/// Null if the list has none of that name.
template <class List>
List* named(List& list, const std::string& name, std::string_view field = "name") {
  if (!list.is_array()) return nullptr;
  const auto it = std::ranges::find_if(list, [&](const Json& item) { return string_at(item, {field}) == name; });
  return it == list.end() ? nullptr : &*it;
}

std::vector<api::ReclaimablePod> pods_of_finished_jobs(const Json& replicated_jobs, const Json& statuses) {
  std::vector<api::ReclaimablePod> pods;
  for (const Json& replicated : replicated_jobs) {
    const std::string& name = string_at(replicated, {"name"});
    const Json* status = named(statuses, name);
    const std::int32_t succeeded = status != nullptr ? count_at(*status, {"succeeded"}, 0) : 0;
    if (succeeded > 0 && succeeded <= replicas_of(replicated))
      pods.push_back({lower_case(name), times(succeeded, pods_per_job(replicated))});
  }
  return pods;
}

bool are_jobs_ready(const Json& replicated_jobs, const Json& statuses) {
  std::int64_t missing = 0;
  for (const Json& replicated : replicated_jobs) missing += replicas_of(replicated);
  for (const Json& status : statuses)
    missing -= std::int64_t{count_at(status, {"ready"}, 0)} + count_at(status, {"succeeded"}, 0);
  return missing <= 0;
}

class JobSet final : public Described {
 public:
  using Described::Described;

  PodSetSources pod_sets(const Json& job) const override {
    PodSetReader reader(job);
    for (std::size_t i = 0; const Json& replicated : jobs_of(job)) {
      api::Steps place = {"spec", "replicatedJobs", std::to_string(i++), "template", "spec", "template"};
      index(reader.read(string_at(replicated, {"name"}), pods_of(replicated), std::move(place)), replicated);
    }
    return reader.finish();
  }

  std::vector<api::ReclaimablePod> reclaimable(const Json& job, const Json& status) const override {
    return pods_of_finished_jobs(jobs_of(job), array_at(status, {"replicatedJobsStatus"}));
  }

  bool are_pods_ready(const Json& job) const override {
    return are_jobs_ready(jobs_of(job), array_at(job, {"status", "replicatedJobsStatus"}));
  }

 private:
  static const Json& jobs_of(const Json& job) { return array_at(job, {"spec", "replicatedJobs"}); }
};

/// Kubernetes' strategic merge, as far as a runtime patch can reach: lists of named things merge by name.
void merge(Json& target, const Json& patch) {
  if (patch.is_object()) {
    for (const auto& [key, value] : patch.get_ref<const Json::object_t&>()) {
      if (!value.is_null()) merge(make_at(target, {key}), value);
    }
  } else if (patch.is_array() && target.is_array() && !patch.empty() && !string_at(patch[0], {"name"}).empty()) {
    for (const Json& item : patch) {
      if (Json* present = named(target, string_at(item, {"name"}))) {
        merge(*present, item);
      } else {
        target.push_back(item);
      }
    }
  } else {
    target = patch;
  }
}

/// Does to one of a runtime's jobs what Trainer does with the TrainJob's `trainer`.
void size_job(Json& replicated, const Json& policy, const Json& trainer) {
  const std::string ancestor = label(at(replicated, {"template"}), ancestor_label);
  const bool is_trainer = ancestor == "trainer";
  const bool is_mpi = at(policy, {"mpi"}).is_object();
  const bool is_mpi_node = is_mpi && string_at(replicated, {"name"}) == "node";
  const bool is_launcher_a_node = bool_at(policy, {"mpi", "runLauncherAsNode"}) == true;

  std::int32_t count = is_trainer && policy.is_object() ? count_at(policy, {"numNodes"}, 1)
                                                        : count_at(replicated, {"template", "spec", "parallelism"}, 1);
  if (int_at(trainer, {"numNodes"}) && (is_mpi ? is_mpi_node : is_trainer)) {
    count = count_at(trainer, {"numNodes"}, 1);
    if (is_launcher_a_node) count = std::max(count - 1, 1);
  }
  if (!ancestor.empty()) make_at(replicated, {"replicas"}) = 1;
  Json& spec = make_at(replicated, {"template", "spec"});
  make_at(spec, {"parallelism"}) = count;
  make_at(spec, {"completions"}) = count;

  const Json& resources = at(trainer, {"resourcesPerNode"});
  if (!is_trainer && !(is_mpi_node && is_launcher_a_node)) return;
  Json* container = named(make_at(spec, {"template", "spec", "containers"}), "node");
  if (container == nullptr) return;
  if (resources.contains("requests") || resources.contains("limits")) (*container)["resources"] = resources;
  if (is_trainer && at(trainer, {"image"}).is_string()) (*container)["image"] = at(trainer, {"image"});
}

class TrainJob final : public Described {
 public:
  TrainJob(api::KindDescription description, const Context& context)
      : Described(std::move(description)), context_(context) {}

  std::vector<const api::Kind*> related_kinds() const override { return {&cluster_runtime_, &runtime_}; }

  PodSetSources pod_sets(const Json& job) const override {
    PodSetReader reader(job);
    const Result<Json> replicated_jobs = jobs_of(job);
    if (!replicated_jobs) reader.refuse(api::FieldPath("spec.runtimeRef"), replicated_jobs.error().message);
    for (const Json& replicated : replicated_jobs.value_or(Json::array())) {
      const std::string& name = string_at(replicated, {"name"});
      index(reader.read(name, pods_of(replicated), {"spec", "runtimePatches", name},
                        at(replicated, {"template", "spec", "template"})),
            replicated);
    }
    return reader.finish();
  }

  std::vector<api::ReclaimablePod> reclaimable(const Json& job, const Json& status) const override {
    const Json& statuses = array_at(status, {"jobsStatus"});
    if (statuses.empty()) return {};
    return pods_of_finished_jobs(jobs_of(job).value_or(Json::array()), statuses);
  }

  bool are_pods_ready(const Json& job) const override {
    const Result<Json> replicated_jobs = jobs_of(job);
    return replicated_jobs && are_jobs_ready(*replicated_jobs, array_at(job, {"status", "jobsStatus"}));
  }

  void add_to_pods(Json& job, const PodSetSource& source, const Additions& additions) const override {
    Json& patches = make_at(job, {"spec", "runtimePatches"});
    if (!patches.is_array()) patches = Json::array();
    // The last patch wins, so a user's must not come after this one.
    Json own = {{"manager", patch_manager}};
    if (const Json* present = named(patches, std::string(patch_manager), "manager")) {
      own = *present;
      std::erase(patches.get_ref<Json::array_t&>(), own);
    }
    Json pod = Json::object();
    // A patch replaces the tolerations, where it adds to everything else.
    if (!additions.tolerations.empty())
      make_at(pod, {"spec", "tolerations"}) = array_at(source.whole_template(job), {"spec", "tolerations"});
    additions.apply_to(pod);
    Json replicated = {{"name", source.place.back()}};
    make_at(replicated, {"template", "spec", "template"}) = std::move(pod);
    merge(make_at(own, {"trainingRuntimeSpec", "template", "spec", "replicatedJobs"}),
          Json::array({std::move(replicated)}));
    patches.push_back(std::move(own));
  }

  bool starts_in_two_steps() const override { return true; }

 private:
  /// The replicated jobs of the JobSet that Trainer makes.
  Result<Json> jobs_of(const Json& job) const {
    const Json& reference = at(job, {"spec", "runtimeRef"});
    const std::string& group = string_at(reference, {"apiGroup"});
    const std::string& kind = string_at(reference, {"kind"});
    const bool is_namespaced = kind == runtime_.name;
    if ((!group.empty() && group != trainer_group) ||
        (!kind.empty() && !is_namespaced && kind != cluster_runtime_.name)) {
      return fail(fmt::format("must name a {} or a {} of {}", cluster_runtime_.name, runtime_.name, trainer_group));
    }
    const api::ObjectKey key{is_namespaced ? &runtime_ : &cluster_runtime_, is_namespaced ? namespace_of(job) : "",
                             string_at(reference, {"name"})};
    const Json* runtime = context_.find(key);
    if (runtime == nullptr) return fail(describe(key) + " does not exist");

    Json replicated_jobs = array_at(*runtime, {"spec", "template", "spec", "replicatedJobs"});
    for (const Json& patch : array_at(job, {"spec", "runtimePatches"})) {
      for (const Json& change : array_at(patch, {"trainingRuntimeSpec", "template", "spec", "replicatedJobs"})) {
        if (Json* replicated = named(replicated_jobs, string_at(change, {"name"}))) merge(*replicated, change);
      }
    }
    for (Json& replicated : replicated_jobs)
      size_job(replicated, at(*runtime, {"spec", "mlPolicy"}), at(job, {"spec", "trainer"}));
    return replicated_jobs;
  }

  const Context& context_;
  const api::Kind& cluster_runtime_ = api::declare_kind({trainer_group, "v1alpha1", "ClusterTrainingRuntime"});
  const api::Kind& runtime_ = api::declare_kind({trainer_group, "v1alpha1", "TrainingRuntime", "", true});
};

}  // namespace

std::unique_ptr<const Adapter> make_job_set(api::KindDescription description) {
  return std::make_unique<JobSet>(std::move(description));
}

std::unique_ptr<const Adapter> make_train_job(api::KindDescription description, const Context& context) {
  return std::make_unique<TrainJob>(std::move(description), context);
}

}  // namespace berth::jobs
