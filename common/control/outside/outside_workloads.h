#pragma once

#include <memory>

#include "common/control/model/cluster_model.h"
#include "common/control/model/feature_controller.h"

/// Workloads that another controller has made, or Kueue before a takeover.
namespace berth::control {

/// Deletes a Workload whose controlling owner is a job that has another.
[[nodiscard]] std::unique_ptr<FeatureController> make_extra_workloads(ClusterModel& model);

/// Gives such Workloads the new value of their WorkloadPriorityClass.
[[nodiscard]] std::unique_ptr<FeatureController> make_class_values(ClusterModel& model);

}  // namespace berth::control
