#pragma once

#include "common/control/model/cluster_model.h"

namespace berth::overview {

/// Adds to the doctor's list what the statuses of NotificationDestinations and NotificationRules say.
void examine_notifications(const control::ClusterModel& model, Json& findings);

}  // namespace berth::overview
