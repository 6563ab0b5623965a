#pragma once

#include "common/control/model/cluster_model.h"
#include "common/control/webhooks/findings.h"
#include "common/jobs/adapter.h"

/// The part of `review.h` that is about jobs and pods.
namespace berth::control {

void mutate_job(const ClusterModel& model, const jobs::Adapter& adapter, Json& job, const Json* old);
[[nodiscard]] Findings validate_job(const ClusterModel& model, const jobs::Adapter& adapter, const Json& job,
                                    const Json* old);

void mutate_new_pod(const ClusterModel& model, Json& pod);
[[nodiscard]] Findings validate_pod(const ClusterModel& model, const Json& pod, const Json* old);

/// A misspelt policy must not quietly mean the default, which can run a job twice.
void validate_lost_policy(const Json& object, api::FieldErrors& errors);

}  // namespace berth::control
