#include "common/control/lifecycle/chain_standing.h"

#include "common/control/chains/chains.h"

namespace berth::control {
namespace {

const Dependent* dependent_of(const ClusterModel& model, const WorkloadEntry& entry) {
  if (model.chains->dependents.empty() || entry.adapter() == nullptr) return nullptr;
  return model.chains->dependent(entry.job_key(), entry.job_uid());
}

}  // namespace

std::optional<Reason> unmet_dependency(const ClusterModel& model, const WorkloadEntry& entry) {
  const Dependent* dependent = dependent_of(model, entry);
  return dependent != nullptr ? dependent->obstacle : std::nullopt;
}

bool has_unsaved_result(const ClusterModel& model, const WorkloadEntry& entry) {
  return entry.ending() && entry.adapter() != nullptr && !model.chains->namespaces.empty() &&
         model.chains->holds_result(entry.job_key(), entry.job_uid());
}

std::string required_cluster(const ClusterModel& model, const WorkloadEntry& entry) {
  const Dependent* dependent = dependent_of(model, entry);
  return dependent != nullptr ? dependent->progress.cluster.value_or("") : "";
}

}  // namespace berth::control
