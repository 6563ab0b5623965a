#include "common/jobs/built_in.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/base/text.h"
#include "common/jobs/fields.h"
#include "common/manifest/yaml.h"

namespace berth::jobs {
namespace {

/// In the form of `integrations.customKinds`. A kind without pod sets here computes them.
constexpr std::string_view descriptions = R"(
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
suspend: spec.suspend
managedBy: spec.managedBy
ownController: jobset.sigs.k8s.io/jobset-controller
localFields: [spec.ttlSecondsAfterFinished]
status:
  succeeded: [{condition: Completed}]
  failed: [{condition: Failed}]
  # A suspended Job still counts as ready if as many pods have succeeded as it runs at once.
  active: [{positive: replicatedJobsStatus.*.active}]
  ready: [{positive: replicatedJobsStatus.*.ready}]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
suspend: spec.suspend
managedBy: spec.managedBy
ownController: trainer.kubeflow.org/trainjob-controller
status:
  succeeded: [{condition: Complete}]
  failed: [{condition: Failed}]
  active: [{positive: jobsStatus.*.active}]
  ready: [{positive: jobsStatus.*.ready}]
---
apiVersion: ray.io/v1
kind: RayCluster
suspend: spec.suspend
managedBy: spec.managedBy
ownController: ray.io/kuberay-operator
status:
  active: [{fields: {state: [ready]}}, {condition: RayClusterSuspending}]
  ready: [{fields: {state: [ready]}}]
  suspended: [{condition: RayClusterSuspended}]
---
apiVersion: ray.io/v1
kind: RayJob
suspend: spec.suspend
managedBy: spec.managedBy
ownController: ray.io/kuberay-operator
liveFields: [spec.jobId, spec.activeDeadlineSeconds]
status:
  succeeded: [{fields: {jobDeploymentStatus: [Complete, Failed], jobStatus: [SUCCEEDED]}}]
  failed: [{fields: {jobDeploymentStatus: [Complete, Failed, ValidationFailed]}}]
  active: [{fields: {jobDeploymentStatus: [Initializing, Running, Waiting, Retrying, Suspending]}}]
  ready: [{fields: {rayClusterStatus.state: [ready]}}, {fields: {jobDeploymentStatus: [Waiting]}}]
  suspended: [{fields: {jobDeploymentStatus: [Suspended]}}]
  message: message
---
apiVersion: ray.io/v1
kind: RayService
suspend: spec.rayClusterConfig.suspend
managedBy: spec.managedBy
ownController: ray.io/kuberay-operator
liveFields: [spec.serveConfigV2]
status:
  active: [{condition: Ready}, {condition: Suspending}]
  ready: [{condition: Ready}]
  suspended: [{condition: Suspended}]
---
apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
suspend: spec.suspend
managedBy: spec.managedBy
ownController: workload.codeflare.dev/appwrapper-controller
status:
  succeeded: [{fields: {phase: [Succeeded]}}]
  failed: [{fields: {phase: [Failed]}, unlessCondition: ResourcesDeployed}]
  active: [{condition: QuotaReserved}, {condition: ResourcesDeployed}]
  ready: [{condition: PodsReady}]
  suspended: [{fields: {phase: [Suspended]}}]
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
suspend: spec.suspend
localFields: [spec.timeToLiveSeconds]
status:
  succeeded: [{fields: {applicationState.state: [COMPLETED]}}]
  failed: [{fields: {applicationState.state: [FAILED]}}]
  active:
    - {fields: {applicationState.state: [SUBMITTED, RUNNING, UNKNOWN, SUCCEEDING, FAILING, SUSPENDING, INVALIDATING]}}
    # From these the operator may submit it again.
    - {fields: {applicationState.state: [SUBMISSION_FAILED, PENDING_RERUN, RESUMING]}}
  suspended: [{fields: {applicationState.state: [SUSPENDED]}}]
  message: applicationState.errorMessage
)";

/// Kubeflow's jobs differ only in this.
struct KubeflowKind {
  std::string_view kind;
  std::string_view version;
  std::string_view specs;
  std::vector<std::string> roles;
  /// Empty if the kind has no `managedBy`.
  std::string_view controller = "kubeflow.org/training-operator";
};

api::KindDescription describe_kubeflow(const KubeflowKind& kubeflow) {
  api::KindDescription description{.api_version = fmt::format("kubeflow.org/{}", kubeflow.version),
                                   .kind = std::string(kubeflow.kind),
                                   .suspend = "spec.runPolicy.suspend",
                                   .managed_by = kubeflow.controller.empty() ? "" : "spec.runPolicy.managedBy",
                                   .own_controller = std::string(kubeflow.controller),
                                   .priority_class = "spec.runPolicy.schedulingPolicy.priorityClass",
                                   .status = {.succeeded = {{.condition = "Succeeded"}},
                                              .failed = {{.condition = "Failed"}},
                                              .active = {{.positive = "replicaStatuses.*.active"}},
                                              .ready = {{.condition = "Running"}}},
                                   .local_fields = {"spec.runPolicy.ttlSecondsAfterFinished"}};
  for (const std::string& role : kubeflow.roles) {
    description.pod_sets.push_back({.name = lower_case(role),
                                    .template_ = fmt::format("spec.{}.{}.template", kubeflow.specs, role),
                                    .count = {fmt::format("spec.{}.{}.replicas", kubeflow.specs, role)},
                                    .pod_index_label = std::string(replica_index_label)});
  }
  return description;
}

std::vector<api::KindDescription> describe_all() {
  const KubeflowKind kubeflow[] = {
      {"MPIJob", "v2beta1", "mpiReplicaSpecs", {"Launcher", "Worker"}, "kubeflow.org/mpi-operator"},
      {"PyTorchJob", "v1", "pytorchReplicaSpecs", {"Master", "Worker"}},
      {"TFJob", "v1", "tfReplicaSpecs", {"Chief", "Master", "PS", "Worker", "Evaluator"}},
      {"XGBoostJob", "v1", "xgbReplicaSpecs", {"Master", "Worker"}},
      {"PaddleJob", "v1", "paddleReplicaSpecs", {"Master", "Worker"}},
      {"JAXJob", "v1", "jaxReplicaSpecs", {"Worker"}},
      {"MXJob", "v1", "mxReplicaSpecs", {"Scheduler", "Server", "Worker", "TunerTracker", "TunerServer", "Tuner"}, ""}};
  std::vector<api::KindDescription> all;
  std::ranges::transform(kubeflow, std::back_inserter(all), describe_kubeflow);
  const auto documents = api::parse_documents(descriptions, "built-in kinds");
  require(documents.has_value(), "the built-in descriptions are YAML");
  for (const api::Document& document : *documents) {
    auto description = api::decode<api::KindDescription>(document.value, api::Strictness::strict);
    require(description.has_value(), "the built-in descriptions are well formed");
    all.push_back(std::move(*description));
  }
  return all;
}

class KubeflowJob final : public Described {
 public:
  KubeflowJob(const api::KindDescription& description, const Context& context)
      : Described(description), context_(context) {
    for (const api::PodSetDescription& pod_set : description.pod_sets) {
      const api::Steps place = api::steps_of(pod_set.template_);
      specs_ = {place[0], place[1]};
      roles_.push_back(place[2]);
    }
  }

  /// The training operator takes a role in any letter case, and would run those pods uncharged.
  api::FieldErrors validate(const Json& job, const Json* old) const override {
    api::FieldErrors errors = Described::validate(job, old);
    const Json& specs = api::find_at(job, specs_);
    if (!specs.is_object()) return errors;
    for (const auto& [name, spec] : specs.get_ref<const Json::object_t&>()) {
      const auto role = std::ranges::find(roles_, lower_case(name), lower_case);
      if (role != roles_.end() && *role != name)
        errors.push_back({api::field_path(specs_) / name, fmt::format("must be spelled {}", *role)});
    }
    return errors;
  }

  void apply_defaults(Json& job) const override {
    // The operators' own default leaves workers and parameter servers running until the job is deleted.
    if (Json& policy = make_at(job, {"spec", "runPolicy", "cleanPodPolicy"}); policy.is_null()) policy = "Running";
    // An MPIJob's launcher that is also a worker has the index 0, so those of the workers start at 1.
    const Json& launcher = at(job, {"spec", "mpiReplicaSpecs", "Launcher", "template"});
    if (bool_at(job, {"spec", "runLauncherAsWorker"}) != true || launcher.is_null() ||
        at(job, {"spec", "mpiReplicaSpecs", "Worker"}).is_null() ||
        !annotation(launcher, api::annotations::podset_group_name).empty() ||
        !is_enabled(context_.configuration, "TopologyAwareScheduling")) {
      return;
    }
    make_at(job, {"spec", "mpiReplicaSpecs", "Worker", "template", "metadata", "annotations",
                  api::annotations::pod_index_offset}) = "1";
  }

 private:
  const Context& context_;
  api::Steps specs_;
  std::vector<std::string> roles_;
};

}  // namespace

api::KindDescription built_in_description(std::string_view framework) {
  static const std::vector<api::KindDescription> all = describe_all();
  const auto it = std::ranges::find(all, framework, api::framework_of);
  require(it != all.end(), "every framework that the configuration takes has an adapter");
  return *it;
}

std::unique_ptr<const Adapter> make_kubeflow_job(const api::KindDescription& description, const Context& context) {
  return std::make_unique<KubeflowJob>(description, context);
}

}  // namespace berth::jobs
