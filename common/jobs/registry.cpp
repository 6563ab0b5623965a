#include "common/jobs/registry.h"

#include <algorithm>

#include "common/jobs/batch_job.h"
#include "common/jobs/built_in.h"
#include "common/jobs/external.h"
#include "common/jobs/pods.h"
#include "common/jobs/stand_in.h"

namespace berth::jobs {
namespace {

std::unique_ptr<const Adapter> make_adapter(const std::string& framework, const Context& context) {
  if (framework == "batch/job") return make_batch_job();
  if (framework == stand_in::framework) return stand_in::make_adapter();
  if (framework == "deployment") return make_deployment();
  if (framework == "statefulset") return make_stateful_set();
  if (framework == "leaderworkerset.x-k8s.io/leaderworkerset") return make_leader_worker_set(context);
  api::KindDescription description = built_in_description(framework);
  const std::string kind = description.kind;
  if (kind == "JobSet") return make_job_set(std::move(description));
  if (kind == "TrainJob") return make_train_job(std::move(description), context);
  if (framework.starts_with("kubeflow.org/")) return make_kubeflow_job(description, context);
  if (kind == "AppWrapper") return make_app_wrapper(std::move(description));
  if (kind == "SparkApplication") return make_spark_application(std::move(description));
  if (kind.starts_with("Ray")) return make_ray(std::move(description), context);
  return std::make_unique<Described>(std::move(description));
}

}  // namespace

Adapters make_adapters(const Context& context) {
  const api::Integrations& integrations = context.configuration.integrations;
  Adapters adapters;
  for (const std::string& framework : integrations.frameworks) {
    if (framework != "pod") adapters.push_back(make_adapter(framework, context));
  }
  for (const api::KindDescription& description : integrations.custom_kinds)
    adapters.push_back(std::make_unique<Described>(description));
  if (queues_pods(context.configuration)) add_view_adapters(adapters);
  add_external_adapters(context.configuration, adapters);
  return adapters;
}

std::vector<std::string> framework_names(const api::Configuration& configuration) {
  std::vector<std::string> names(api::built_in_frameworks().begin(), api::built_in_frameworks().end());
  std::ranges::transform(configuration.integrations.custom_kinds, std::back_inserter(names), api::framework_of);
  std::ranges::copy(configuration.integrations.external_frameworks, std::back_inserter(names));
  return names;
}

}  // namespace berth::jobs
