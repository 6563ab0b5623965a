#pragma once

#include <string>

#include "common/control/model/cluster_model.h"

namespace berth::hub {

/// On an embedded hub, a job's submitter is whoever first wrote it with a queue. No write can name another, or nobody.
/// `old` is null on a create.
void keep_submitter(const control::ClusterModel& model, const api::Kind& kind, Json& object, const Json* old,
                    const std::string& user);

}  // namespace berth::hub
