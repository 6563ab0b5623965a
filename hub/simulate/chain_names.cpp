#include "hub/simulate/chain_names.h"

#include "common/api/names.h"
#include "common/json/json.h"

namespace berth::simulate {

void ChainNames::note(const api::ObjectKey& job, const std::string& played_as) {
  players_[{job.namespace_, job.name}].emplace_back(job.kind, played_as);
}

void ChainNames::translate(api::ObjectMeta& workload) const {
  const auto given = dependencies_of(workload);
  if (!given) return;
  control::Dependencies translated;
  for (const control::Dependency& dependency : *given) {
    const std::size_t before = translated.size();
    if (const auto it = players_.find({workload.namespace_, dependency.name}); it != players_.end()) {
      for (const auto& [kind, name] : it->second) {
        if (dependency.takes(*kind)) translated.push_back({.need = dependency.need, .name = name});
      }
    }
    if (translated.size() == before) translated.push_back(dependency);
  }
  control::write_dependencies(translated, workload.annotations);
}

bool has_dependencies(const api::ObjectMeta& workload) {
  return !workload.annotations.empty() &&
         (workload.annotations.contains(std::string(api::annotations::after)) ||
          workload.annotations.contains(std::string(api::annotations::same_cluster_as)));
}

std::expected<control::Dependencies, api::FieldError> dependencies_of(const api::ObjectMeta& workload) {
  Json job;
  for (const auto& [key, value] : workload.annotations) make_at(job, {"metadata", "annotations", key}) = value;
  return control::read_dependencies(job);
}

}  // namespace berth::simulate
