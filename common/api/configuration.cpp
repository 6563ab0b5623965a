#include "common/api/configuration.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"

namespace berth::api {
namespace {

constexpr std::string_view frameworks[] = {
    "batch/job",
    "deployment",
    "jobset.x-k8s.io/jobset",
    "kubeflow.org/jaxjob",
    "kubeflow.org/mpijob",
    "kubeflow.org/mxjob",
    "kubeflow.org/paddlejob",
    "kubeflow.org/pytorchjob",
    "kubeflow.org/tfjob",
    "kubeflow.org/xgboostjob",
    "leaderworkerset.x-k8s.io/leaderworkerset",
    "pod",
    "ray.io/raycluster",
    "ray.io/rayjob",
    "ray.io/rayservice",
    "sparkoperator.k8s.io/sparkapplication",
    "statefulset",
    "trainer.kubeflow.org/trainjob",
    "workload.codeflare.dev/appwrapper",
};

}  // namespace

std::span<const std::string_view> built_in_frameworks() { return frameworks; }

std::string framework_of(const KindDescription& description) {
  return description.api_version.substr(0, description.api_version.find('/')) + "/" + lower_case(description.kind);
}

LabelSelector managed_namespaces(const Configuration& configuration) {
  if (configuration.managed_jobs_namespace_selector) return *configuration.managed_jobs_namespace_selector;
  SelectorRequirement requirement{std::string(labels::namespace_name), SelectorOperator::not_in, {"kube-system"}};
  if (!configuration.namespace_.empty()) requirement.values.push_back(configuration.namespace_);
  return {.match_expressions = {std::move(requirement)}};
}

bool is_enabled(const Configuration& configuration, std::string_view gate) {
  return is_gate_on(configuration.feature_gates, gate);
}

}  // namespace berth::api
