#include "worker-agent/offers/hub_job.h"

#include "common/api/names.h"
#include "common/control/model/hub_workloads.h"
#include "common/jobs/avoidance.h"

namespace berth::agent {

api::Workload workload_of(const protocol::JobRef& job, const protocol::Demand& demand) {
  api::Workload workload{
      .metadata = {.creation_timestamp = demand.queued_at, .annotations = demand.annotations},
      .spec = {.pod_sets = demand.pod_sets, .queue_name = demand.queue, .priority = demand.priority}};
  workload.metadata.labels[std::string(control::hub_job_label)] = job.uid;
  workload.metadata.annotations[std::string(api::annotations::job_owner_name)] = job.name;
  for (api::PodSet& pod_set : workload.spec.pod_sets) jobs::avoid(pod_set.template_.spec, demand.avoided_nodes);
  return workload;
}

}  // namespace berth::agent
