#pragma once

#include "common/control/model/cluster_model.h"

namespace berth::hub {

/// Tells on a new job or pod that will run on a worker, where kubectl cannot follow it, which commands can.
void note_commands(const control::ClusterModel& model, const api::Kind& kind, Json& object);

}  // namespace berth::hub
