#include "common/control/grants.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"

namespace berth::control {

Result<std::vector<jobs::PodSetGrant>> grants_for(const Catalog& catalog, const api::Workload& workload,
                                                  const api::Admission& admission) {
  std::vector<jobs::PodSetGrant> grants;
  for (const api::PodSet& pod_set : workload.spec.pod_sets) {
    const auto assignment =
        std::ranges::find(admission.pod_set_assignments, pod_set.name, &api::PodSetAssignment::name);
    if (assignment == admission.pod_set_assignments.end())
      return fail(fmt::format("pod set {} was not admitted", pod_set.name));
    jobs::PodSetGrant& grant = grants.emplace_back(assignment->count.value_or(pod_set.count));
    api::PodSetUpdate own;
    own.labels[std::string(api::labels::podset)] = pod_set.name;
    for (const auto& [key, value] : {std::pair(api::labels::local_queue_name, &workload.spec.queue_name),
                                     std::pair(api::labels::cluster_queue_name, &admission.cluster_queue)}) {
      if (api::is_label_value(*value)) own.labels[std::string(key)] = *value;
    }
    // A template copied from an earlier run may have these labels already; they are only informative.
    std::erase_if(own.labels,
                  [&](const auto& label) { return pod_set.template_.metadata.labels.contains(label.first); });
    for (const auto& [resource, name] : assignment->flavors) {
      const api::ResourceFlavor* flavor = catalog.flavor(name);
      if (flavor == nullptr) return fail(fmt::format("ResourceFlavor \"{}\" no longer exists", name));
      own.node_selector.insert(flavor->spec.node_labels.begin(), flavor->spec.node_labels.end());
      std::ranges::copy(flavor->spec.tolerations, std::back_inserter(own.tolerations));
    }
    grant.updates.push_back(std::move(own));
    for (const api::AdmissionCheckState& check : workload.status.admission_checks) {
      std::ranges::copy_if(check.pod_set_updates, std::back_inserter(grant.updates),
                           [&](const api::PodSetUpdate& update) { return update.name == pod_set.name; });
    }
  }
  return grants;
}

}  // namespace berth::control
