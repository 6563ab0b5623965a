#include "common/control/pod_sets/pod_set_info.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/admission/model/topology_assignment.h"
#include "common/api/names.h"
#include "common/control/model/elasticity.h"
#include "common/control/model/hub_workloads.h"

namespace berth::control {
namespace {

/// Its pods wait at the gate until each is given its domain, and must be known by their Workload and pod set.
void add_topology(jobs::PodSetInfo& info, api::PodSetUpdate& own, const api::Workload& workload,
                  const api::PodSet& pod_set, const api::TopologyAssignment* pinned) {
  own.labels[std::string(api::labels::podset)] = pod_set.name;
  const std::vector<admission::DomainCount> domains =
      pinned != nullptr ? admission::expand(*pinned) : std::vector<admission::DomainCount>{};
  if (domains.empty() || domains.front().values.empty()) {
    info.gates.emplace_back(api::scheduling_gates::topology);
  } else {
    own.node_selector[std::string(api::labels::hostname)] = domains.front().values.back();
  }
  info.marks[std::string(api::annotations::workload)] = workload.metadata.name;
  // An annotation that asks for a topology is what tells the engine that it has counted the pod already.
  const api::PodSetTopologyRequest request = pod_set.topology_request.value_or(api::PodSetTopologyRequest{});
  if (!request.required && !request.preferred)
    info.marks[std::string(api::annotations::podset_unconstrained_topology)] = "true";
}

/// Clouds taint a node with the name of its device, and not every API server adds the toleration.
void tolerate_devices(const api::PodSet& pod_set, std::vector<api::Toleration>& added) {
  for (const auto& [resource, quantity] : api::pod_requests(pod_set.template_.spec)) {
    const auto names_it = [&](const api::Toleration& one) { return one.key == resource && one.operator_ == "Exists"; };
    if (api::is_device(resource) && !quantity.is_zero() &&
        std::ranges::none_of(pod_set.template_.spec.tolerations, names_it))
      added.push_back({.key = resource, .operator_ = "Exists", .effect = "NoSchedule"});
  }
}

}  // namespace

bool is_pinned(const Catalog& catalog, const api::Admission& admission) {
  const std::vector<api::PodSetAssignment>& given = admission.pod_set_assignments;
  return catalog.fits_nodes(admission.cluster_queue) && given.size() == 1 && given[0].count == 1 &&
         given[0].topology_assignment && admission::names_hosts(*given[0].topology_assignment);
}

Result<std::vector<jobs::PodSetInfo>> pod_set_infos(const api::Configuration& configuration, const Catalog& catalog,
                                                    const api::Workload& workload, const api::Admission& admission,
                                                    const std::string& job_uid) {
  const bool names_queues = api::is_enabled(configuration, "AssignQueueLabelsForPods");
  std::vector<jobs::PodSetInfo> infos;
  for (const api::PodSet& pod_set : workload.spec.pod_sets) {
    const auto assignment =
        std::ranges::find(admission.pod_set_assignments, pod_set.name, &api::PodSetAssignment::name);
    if (assignment == admission.pod_set_assignments.end())
      return fail(fmt::format("pod set {} was not admitted", pod_set.name));
    jobs::PodSetInfo& info = infos.emplace_back(assignment->count.value_or(pod_set.count));
    api::PodSetUpdate own;
    own.labels[std::string(api::labels::podset)] = pod_set.name;
    for (const auto& [key, value] : {std::pair(api::labels::local_queue_name, &workload.spec.queue_name),
                                     std::pair(api::labels::cluster_queue_name, &admission.cluster_queue)}) {
      if (names_queues && api::is_label_value(*value)) own.labels[std::string(key)] = *value;
    }
    if (api::is_label_value(job_uid)) own.labels[std::string(api::labels::job)] = job_uid;
    if (workload.metadata.labels.contains(std::string(hub_job_label)))
      own.labels[std::string(api::labels::multikueue_worker_workload_pod)] = "true";
    // A template copied from an earlier run may have these labels already; they are only informative.
    std::erase_if(own.labels, [&](const auto& label) {
      return label.first != api::labels::job && pod_set.template_.metadata.labels.contains(label.first);
    });
    if (assignment->topology_assignment)
      add_topology(info, own, workload, pod_set,
                   is_pinned(catalog, admission) ? &*assignment->topology_assignment : nullptr);
    if (catalog.fits_nodes(admission.cluster_queue)) tolerate_devices(pod_set, own.tolerations);
    for (const auto& [resource, name] : assignment->flavors) {
      const api::ResourceFlavor* flavor = catalog.flavor(name);
      if (flavor == nullptr) return fail(fmt::format("ResourceFlavor \"{}\" no longer exists", name));
      own.node_selector.insert(flavor->spec.node_labels.begin(), flavor->spec.node_labels.end());
      std::ranges::copy(flavor->spec.tolerations, std::back_inserter(own.tolerations));
    }
    info.updates.push_back(std::move(own));
    for (const api::AdmissionCheckState& check : workload.status.admission_checks) {
      std::ranges::copy_if(
          check.pod_set_updates, std::back_inserter(info.updates), [&](const api::PodSetUpdate& update) {
            return update.name == pod_set.name && !(names_a_request(update) && is_elastic(workload.spec.pod_sets));
          });
    }
  }
  return infos;
}

std::vector<api::PodSet> as_started(std::vector<api::PodSet> pod_sets, const std::vector<jobs::PodSetInfo>& infos) {
  for (std::size_t i = 0; i < std::min(pod_sets.size(), infos.size()); ++i) {
    pod_sets[i].count = infos[i].count;
    api::PodSpec& spec = pod_sets[i].template_.spec;
    for (const api::PodSetUpdate& update : infos[i].updates) {
      spec.node_selector.insert(update.node_selector.begin(), update.node_selector.end());
      std::ranges::copy(update.tolerations, std::back_inserter(spec.tolerations));
    }
  }
  return pod_sets;
}

void keep_off(const std::vector<std::string>& nodes, std::vector<jobs::PodSetInfo>& infos) {
  for (jobs::PodSetInfo& info : infos) {
    if (!info.marks.contains(std::string(api::annotations::workload))) info.avoided_nodes = nodes;
  }
}

std::vector<api::Toleration> tolerations_of(const Catalog& catalog, const api::Workload& workload,
                                            const api::Admission& admission, const api::PodSetAssignment& assignment) {
  std::vector<api::Toleration> all;
  const auto add = [&](const std::vector<api::Toleration>& more) { all.insert(all.end(), more.begin(), more.end()); };
  for (const api::PodSet& pod_set : workload.spec.pod_sets) {
    if (pod_set.name != assignment.name) continue;
    add(pod_set.template_.spec.tolerations);
    if (catalog.fits_nodes(admission.cluster_queue)) tolerate_devices(pod_set, all);
  }
  for (const auto& [resource, name] : assignment.flavors) {
    if (const api::ResourceFlavor* flavor = catalog.flavor(name)) add(flavor->spec.tolerations);
  }
  for (const api::AdmissionCheckState& check : workload.status.admission_checks) {
    for (const api::PodSetUpdate& update : check.pod_set_updates) {
      if (update.name == assignment.name) add(update.tolerations);
    }
  }
  return all;
}

bool names_a_request(const api::PodSetUpdate& update) {
  return update.annotations.contains(std::string(consume_annotation));
}

}  // namespace berth::control
