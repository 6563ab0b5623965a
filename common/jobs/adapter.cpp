#include "common/jobs/adapter.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/codec.h"
#include "common/jobs/batch_job.h"
#include "common/jobs/built_in.h"
#include "common/jobs/external.h"
#include "common/jobs/fields.h"
#include "common/jobs/pods.h"

namespace berth::jobs {
namespace {

void add_to_metadata(const Additions& additions, Json& metadata) {
  for (const auto& [key, value] : additions.labels) make_at(metadata, {"labels", key}) = value;
  for (const auto& [key, value] : additions.annotations) make_at(metadata, {"annotations", key}) = value;
}

void add_to_spec(const Additions& additions, Json& spec) {
  for (const auto& [key, value] : additions.node_selector) make_at(spec, {"nodeSelector", key}) = value;
  for (const api::Toleration& toleration : additions.tolerations) {
    Json& list = make_at(spec, {"tolerations"});
    if (!list.is_array()) list = Json::array();
    list.push_back(api::encode(toleration));
  }
  for (const std::string& gate : additions.gates) add_gate(spec, gate);
}

std::unique_ptr<const Adapter> make_adapter(const std::string& framework, const Context& context) {
  if (framework == "batch/job") return make_batch_job();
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

const Json& PodSetSource::whole_template(const Json& job) const {
  return derived ? *derived : api::find_at(job, place);
}

api::FieldPath PodSetSource::annotations_path() const {
  if (!derived || lower_case(place.back()).ends_with("template"))
    return api::field_path(place) / "metadata" / "annotations";
  // A TrainJob's come from its runtime and any of its patches, so they go by the name of their job, as in Kueue.
  if (std::ranges::count(place, "runtimePatches") > 0) return api::FieldPath("job").key(place.back()) / "annotations";
  return api::field_path(place) / "annotations";
}

void Additions::apply_to(Json& pod) const {
  if (!labels.empty() || !annotations.empty()) add_to_metadata(*this, make_at(pod, {"metadata"}));
  if (!node_selector.empty() || !tolerations.empty() || !gates.empty()) add_to_spec(*this, make_at(pod, {"spec"}));
}

void Additions::apply_to_members(Json& fields) const {
  add_to_metadata(*this, fields);
  add_to_spec(*this, fields);
}

void Adapter::add_to_pods(Json& job, const PodSetSource& source, const Additions& additions) const {
  additions.apply_to(api::reach(job, source.place));
}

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
