#pragma once

#include "common/control/model/cluster_model.h"
#include "worker-agent/offers/hub_job.h"

/// The writes that bring a copy which exists to the point where it runs. The copy's object must not be busy.
namespace berth::agent {

/// Gives a copy that was created suspended its seed, and then resumes it.
void plant_seed(control::ClusterModel& model, HubJob& hub_job, const Json& job);

/// Makes a copy that was kept for its volumes the copy of the new attempt, and resumes it.
void resume_kept(control::ClusterModel& model, HubJob& hub_job, const Json& job);

}  // namespace berth::agent
