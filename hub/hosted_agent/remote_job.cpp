#include "hub/hosted_agent/remote_job.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/copies/remote_job_marks.h"
#include "common/jobs/avoidance.h"
#include "common/jobs/external.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"

namespace berth::agent {
namespace {

/// The hub may have quota for fewer pods than a job that can do with fewer asks for. Kueue takes a minimum only if it
/// is below the count.
bool is_at_its_least(const api::PodSet& pod_set) { return pod_set.min_count >= pod_set.count; }

void put_on_terms(Json& pod_set, const api::PodSet& offered) {
  pod_set["count"] = offered.count;
  if (is_at_its_least(offered)) pod_set.erase("minCount");
  // The manager's own admission checks may have added to these.
  const Json typed = api::encode(offered);
  for (const char* field : {"nodeSelector", "tolerations"}) {
    if (const Json& value = at(typed, {"template", "spec", field}); !value.empty())
      make_at(pod_set, {"template", "spec", field}) = value;
  }
}

void name_workload(Json& job, const std::string& workload) {
  make_at(job, {"metadata", "annotations", api::annotations::prebuilt_workload_name}) = workload;
  // Older controllers know only the label.
  erase_at(job, {"metadata", "labels", api::labels::prebuilt_workload_name});
  if (api::is_label_value(workload))
    make_at(job, {"metadata", "labels", api::labels::prebuilt_workload_name}) = workload;
}

}  // namespace

bool is_remote_job_kind(const jobs::Adapter* adapter) {
  // Kueue has a Workload for each group of a LeaderWorkerSet, where a hub has one for all.
  return adapter != nullptr && adapter->framework() != jobs::parents::leader_worker_set &&
         &adapter->kind() != &api::kinds::deployment;
}

void choose_names(RemoteJob& remote_job, const std::string& workload_name, const HostedAgentSettings& settings) {
  const protocol::JobRef& job = remote_job.job;
  remote_job.workload_key = {&api::kinds::workload, job.namespace_, workload_name};
  remote_job.job_key = {&remote_job.adapter->kind(), job.namespace_, job.name};
  if (!settings.is_on_manager()) return;
  // Operators make labels of a job's name, so the copy's is no longer than a label's value.
  constexpr std::size_t longest_stem = 57;
  std::string stem = job.name.substr(0, longest_stem);
  stem.erase(stem.find_last_not_of(".-") + 1);
  remote_job.job_key.name = fmt::format("{}-{:.5}", stem, job.uid);
  remote_job.workload_key.name = fmt::format("copy-{}-{}", stem, job.uid);
}

Json workload_copy(const control::ClusterModel& manager, const RemoteJob& remote_job,
                   const HostedAgentSettings& settings) {
  const protocol::JobRef& job = remote_job.job;
  const protocol::Demand& demand = remote_job.offer->terms.demand;
  const control::WorkloadEntry* entry =
      manager.workloads.find_job({&remote_job.adapter->kind(), job.namespace_, job.name}, job.uid);
  const control::Document* original = entry != nullptr ? manager.cache.find(entry->key()) : nullptr;
  const control::Document* submitted = entry != nullptr ? manager.cache.find(entry->job_key()) : nullptr;
  if (original == nullptr || submitted == nullptr) return nullptr;

  Json spec = at(original->json(), {"spec"});
  if (array_at(spec, {"podSets"}).size() != demand.pod_sets.size()) return nullptr;
  // A Workload does not follow the edits to its job that leave the charge as it is, and Kueue compares all.
  const auto sources = remote_job.adapter->pod_sets(submitted->json()).value_or(std::vector<jobs::PodSetSource>{});
  for (std::size_t i = 0; i < demand.pod_sets.size(); ++i) {
    if (sources.size() == demand.pod_sets.size())
      make_at(spec["podSets"][i], {"template", "spec"}) =
          remote_job.adapter->pod_spec_in_workload(sources[i], submitted->json());
    put_on_terms(spec["podSets"][i], demand.pod_sets[i]);
  }
  spec["queueName"] = settings.is_on_manager() ? settings.local_queue : demand.queue;
  spec["priority"] = demand.priority;
  spec["preemptionGates"] = Json::array({{{"name", preemption_gate}}});

  Json metadata = {{"namespace", job.namespace_}, {"name", remote_job.workload_key.name}};
  metadata["labels"] = at(original->json(), {"metadata", "labels"});
  erase_at(metadata, {"labels", api::labels::job_uid});
  make_at(metadata, {"labels", api::labels::multikueue_origin}) = manager.configuration.multi_kueue.origin;
  metadata["labels"][remote_job_label] = "true";
  if (settings.is_on_manager()) metadata["labels"][api::labels::copy_of] = job.uid;
  if (!demand.annotations.empty()) metadata["annotations"] = demand.annotations;
  if (remote_job.adapter->restraint() == jobs::Restraint::gates && remote_job.job_key.kind != &api::views::single_pod)
    make_at(metadata, {"annotations", jobs::pod_notes::is_group_workload}) = "true";
  return {{"apiVersion", api::kinds::workload.api_version()},
          {"kind", api::kinds::workload.name},
          {"metadata", std::move(metadata)},
          {"spec", std::move(spec)}};
}

Json job_copy(const RemoteJob& remote_job, const protocol::Start& start, const HostedAgentSettings& settings) {
  const jobs::Adapter& adapter = *remote_job.adapter;
  const std::string& origin = jobs::label(start.object, api::labels::multikueue_origin);
  // By these, logs, evidence and the hosted agent's own watch find its pods.
  const api::StringMap pod_labels = {{std::string(api::labels::job), remote_job.job.uid},
                                     {std::string(api::labels::multikueue_origin), origin}};
  const bool has_topology =
      std::ranges::any_of(start.admission.pod_set_assignments,
                          [](const api::PodSetAssignment& one) { return one.topology_assignment.has_value(); });
  if (is_view(adapter.kind())) {
    Json pods = array_at(start.object, {"spec", "pods"});
    for (Json& pod : pods) {
      for (const auto& [key, value] : pod_labels) make_at(pod, {"metadata", "labels", key}) = value;
      name_workload(pod, remote_job.workload_key.name);
    }
    return {{"pods", std::move(pods)}};
  }

  Json copy = start.object;
  if (adapter.restraint() == jobs::Restraint::gates) {
    // Kueue finds a StatefulSet's Workload by this.
    make_at(copy, {"metadata", "annotations", api::annotations::multikueue_origin_uid}) = remote_job.job.uid;
  } else {
    adapter.set_suspended(copy, true);
  }
  for (const jobs::PodSetSource& source : adapter.pod_sets(copy).value_or(std::vector<jobs::PodSetSource>{})) {
    adapter.add_to_pods(
        copy, source,
        {.labels = pod_labels,
         .affinity =
             has_topology ? Json() : jobs::affinity_avoiding(source.whole_template(copy), start.demand.avoided_nodes)});
    const auto& queued = remote_job.queued->pod_sets;
    const auto offered = std::ranges::find(queued, source.pod_set.name, &api::PodSet::name);
    if (offered == queued.end() || offered->count >= source.pod_set.count) continue;
    adapter.set_count(copy, offered->name, offered->count);
    if (is_at_its_least(*offered)) erase_at(copy, {"metadata", "annotations", api::annotations::job_min_parallelism});
  }

  Json& metadata = make_at(copy, {"metadata"});
  metadata["name"] = remote_job.job_key.name;
  erase_at(metadata, {"annotations", jobs::pod_sets_annotation});
  name_workload(copy, remote_job.workload_key.name);
  if (settings.is_on_manager()) {
    make_at(metadata, {"labels", api::labels::queue_name}) = settings.local_queue;
    make_at(metadata, {"labels", api::labels::copy_of}) = remote_job.job.uid;
    if (!start.progress.is_null()) make_at(metadata, {"annotations", jobs::marks::seed}) = dump(start.progress);
  }
  return copy;
}

}  // namespace berth::agent
