#include "worker-agent/offers/copy_writes.h"

#include "common/jobs/lifecycle.h"
#include "common/jobs/resumption.h"
#include "common/json/patch.h"
#include "common/objects/next_write.h"

namespace berth::agent {

void plant_seed(control::ClusterModel& model, HubJob& hub_job, const Json& job) {
  Json wanted = job;
  if (const Json status = jobs::with_seed(at(job, {"status"}), hub_job.copy->seed); status != at(job, {"status"})) {
    wanted["status"] = status;
  } else {
    hub_job.adapter->set_suspended(wanted, false);
  }
  if (auto write = control::next_write(hub_job.job_key(), job, wanted)) model.cache.send(std::move(*write));
}

void resume_kept(control::ClusterModel& model, HubJob& hub_job, const Json& job) {
  Copy& copy = *hub_job.copy;
  // What the operator has defaulted stays, as it may not change.
  Json wanted = jobs::as_submitted(job);
  Json ordered = copy.object;
  erase_at(ordered, {"metadata", "finalizers"});
  api::apply_merge_patch(wanted, ordered);
  if (hub_job.adapter->starts_in_two_steps() &&
      (!copy.kept->is_prepared || model.cache.has_failed(hub_job.job_key()))) {
    Json prepared = job;
    prepared["spec"] = wanted["spec"];
    hub_job.adapter->set_suspended(prepared, true);
    copy.kept->is_prepared = true;
    if (auto write = control::next_write(hub_job.job_key(), job, prepared)) return model.cache.send(std::move(*write));
  }
  if (hub_job.adapter->starts_in_two_steps()) {
    wanted["spec"] = at(job, {"spec"});
    hub_job.adapter->set_suspended(wanted, false);
  }
  if (auto write = control::next_write(hub_job.job_key(), job, wanted)) model.cache.send(std::move(*write));
}

}  // namespace berth::agent
