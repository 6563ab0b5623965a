#pragma once

#include "common/control/model/cluster_model.h"
#include "common/json/field_error.h"

/// A job that runs on a worker is a copy there. These refuse each edit to its spec that the copy would never get.
namespace berth::control {

void validate_edit(const ClusterModel& model, const jobs::Adapter& adapter, const Json& job, const Json& old,
                   api::FieldErrors& errors);
void validate_pod_edit(const ClusterModel& model, const Json& pod, const Json& old, api::FieldErrors& errors);

}  // namespace berth::control
