// Kubeflow's TrainJob, which runs as a JobSet that Trainer makes from the job's runtime.

#include "common/jobs/kinds/train_job.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/jobs/built_in.h"
#include "common/jobs/kinds/replicated_jobs.h"

namespace berth::jobs {
namespace {

constexpr std::string_view trainer_group = "trainer.kubeflow.org";
constexpr std::string_view ancestor_label = "trainer.kubeflow.org/trainjob-ancestor-step";
/// The name that Trainer's own tools know the queue's patch by.
constexpr std::string_view patch_manager = "kueue.x-k8s.io/manager";
/// An object's annotations may take 256 KiB in all.
constexpr std::size_t longest_record = std::size_t{128} << 10;

/// Null if the list has none of that name.
Json* named(Json& list, const std::string& name, std::string_view field = "name") {
  if (!list.is_array()) return nullptr;
  const auto it = std::ranges::find_if(list, [&](const Json& item) { return string_at(item, {field}) == name; });
  return it == list.end() ? nullptr : &*it;
}

/// Kubernetes' strategic merge, as far as a runtime patch can reach: lists of named things merge by name.
void merge(Json& target, const Json& patch) {
  if (patch.is_object()) {
    for (const auto& [key, value] : patch.get_ref<const Json::object_t&>()) {
      // Trainer reads the patch into types that leave out what is empty.
      if (!value.empty()) merge(make_at(target, {key}), value);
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
void size_job(Json& part, const Json& policy, const Json& trainer) {
  const std::string ancestor = label(at(part, {"template"}), ancestor_label);
  const bool is_trainer = ancestor == "trainer";
  const bool is_mpi = at(policy, {"mpi"}).is_object();
  const bool is_mpi_node = is_mpi && string_at(part, {"name"}) == "node";
  const bool is_launcher_a_node = bool_at(policy, {"mpi", "runLauncherAsNode"}) == true;

  std::int32_t count = is_trainer && policy.is_object() ? count_at(policy, {"numNodes"}, 1)
                                                        : count_at(part, {"template", "spec", "parallelism"}, 1);
  if (int_at(trainer, {"numNodes"}) && (is_mpi ? is_mpi_node : is_trainer)) {
    count = count_at(trainer, {"numNodes"}, 1);
    if (is_launcher_a_node) count = std::max(count - 1, 1);
  }
  if (!ancestor.empty()) make_at(part, {"replicas"}) = 1;
  Json& spec = make_at(part, {"template", "spec"});
  make_at(spec, {"parallelism"}) = count;
  make_at(spec, {"completions"}) = count;

  const Json& resources = at(trainer, {"resourcesPerNode"});
  Json* container = named(make_at(spec, {"template", "spec", "containers"}), "node");
  if (container == nullptr) return;
  if ((is_trainer && policy.is_object()) || (is_mpi_node && is_launcher_a_node)) {
    for (const char* field : {"requests", "limits"}) {
      if (!at(resources, {field}).empty()) merge(make_at(*container, {"resources", field}), at(resources, {field}));
    }
  }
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
    for (const Json& part : replicated_jobs.value_or(Json::array())) {
      const std::string& name = string_at(part, {"name"});
      replicated::index(reader.read(name, replicated::pods_of(part), {"spec", "runtimePatches", name},
                                    at(part, {"template", "spec", "template"})),
                        part);
    }
    return reader.finish();
  }

  std::vector<api::ReclaimablePod> reclaimable(const Json& job, const Json& status) const override {
    const Json& statuses = array_at(status, {"jobsStatus"});
    if (statuses.empty()) return {};
    return replicated::pods_of_finished_jobs(jobs_of(job).value_or(Json::array()), statuses);
  }

  bool are_pods_ready(const Json& job) const override {
    const Result<Json> replicated_jobs = jobs_of(job);
    return replicated_jobs && replicated::are_ready(*replicated_jobs, array_at(job, {"status", "jobsStatus"}));
  }

  void add_to_pods(Json& job, const PodSetSource& source, const Additions& additions) const override {
    Json& patches = make_at(job, {"spec", "runtimePatches"});
    if (!patches.is_array()) patches = Json::array();
    // The last patch wins, so a user's must not come after this one.
    Json own = {{"manager", patch_manager}};
    if (const Json* present = named(patches, std::string(patch_manager), "manager")) {
      own = *present;
      std::erase(items_of(patches), own);
    }
    Json pod = Json::object();
    // A patch replaces the tolerations, where it adds to everything else.
    if (!additions.tolerations.empty())
      make_at(pod, {"spec", "tolerations"}) = array_at(source.whole_template(job), {"spec", "tolerations"});
    additions.apply_to(pod);
    Json part = {{"name", source.place.back()}};
    make_at(part, {"template", "spec", "template"}) = std::move(pod);
    merge(make_at(own, {"trainingRuntimeSpec", "template", "spec", "replicatedJobs"}), Json::array({std::move(part)}));
    patches.push_back(std::move(own));
  }

  bool starts_in_two_steps() const override { return true; }

  void apply_defaults(Json& job) const override {
    // Trainer takes its snapshot as soon as it sees the job, suspended or not.
    record_runtime(job);
    // Kueue cannot start a TrainJob that lacks its patch, should it take the job over.
    Json patches = array_at(job, {"spec", "runtimePatches"});
    if (named(patches, std::string(patch_manager), "manager") != nullptr) return;
    Json own = {{"manager", patch_manager}};
    make_at(own, {"trainingRuntimeSpec", "template", "spec"}) = Json::object();
    patches.push_back(std::move(own));
    make_at(job, {"spec", "runtimePatches"}) = std::move(patches);
  }

  void set_suspended(Json& job, bool is_suspended) const override {
    if (!is_suspended && !has_record(job)) record_runtime(job);
    Described::set_suspended(job, is_suspended);
  }

  void make_portable(Json& job) const override {
    Described::make_portable(job);
    erase_at(job, {"metadata", "annotations", runtime_annotation});
  }

 private:
  /// Each attempt at a federated job is a new TrainJob to Trainer, so between attempts the job follows its runtime.
  bool has_record(const Json& job) const {
    return !annotation(job, runtime_annotation).empty() && (managed_by(job).empty() || !is_suspended(job));
  }

  void record_runtime(Json& job) const {
    erase_at(job, {"metadata", "annotations", runtime_annotation});
    const Result<Json> runtime = present_runtime(job);
    if (std::string text = runtime ? dump(*runtime) : ""; !text.empty() && text.size() <= longest_record)
      make_at(job, {"metadata", "annotations", runtime_annotation}) = std::move(text);
  }

  /// Its spec.
  Result<Json> present_runtime(const Json& job) const {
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
    return at(*runtime, {"spec"});
  }

  /// The replicated jobs of the JobSet that Trainer makes.
  Result<Json> jobs_of(const Json& job) const {
    const Result<Json> runtime =
        has_record(job) ? parse_json(annotation(job, runtime_annotation)) : present_runtime(job);
    if (!runtime) return runtime;
    Json replicated_jobs = array_at(*runtime, {"template", "spec", "replicatedJobs"});
    for (const Json& patch : array_at(job, {"spec", "runtimePatches"})) {
      for (const Json& change : array_at(patch, {"trainingRuntimeSpec", "template", "spec", "replicatedJobs"})) {
        if (Json* part = named(replicated_jobs, string_at(change, {"name"}))) merge(*part, change);
      }
    }
    for (Json& part : replicated_jobs) size_job(part, at(*runtime, {"mlPolicy"}), at(job, {"spec", "trainer"}));
    return replicated_jobs;
  }

  const Context& context_;
  const api::Kind& cluster_runtime_ = api::declare_kind({trainer_group, "v1alpha1", "ClusterTrainingRuntime"});
  const api::Kind& runtime_ = api::declare_kind({trainer_group, "v1alpha1", "TrainingRuntime", "", true});
};

}  // namespace

std::unique_ptr<const Adapter> make_train_job(api::KindDescription description, const Context& context) {
  return std::make_unique<TrainJob>(std::move(description), context);
}

}  // namespace berth::jobs
