#pragma once

#include <optional>

#include "common/control/model/cluster_model.h"
#include "worker-agent/offers/hub_job.h"
#include "worker-agent/offers/settings.h"

namespace berth::agent {

/// A new object with the label that marks what the agent has made. The agent changes only objects with that label.
[[nodiscard]] Json marked_object(const api::ObjectKey& key);

/// With `Settings::team_queue`: makes the namespace and the LocalQueue that an offer lacks. Gives the answer for
/// meanwhile, or nothing if there is nothing that it would make.
[[nodiscard]] std::optional<protocol::Answer> ensure_team_queue(control::ClusterModel& model, const Settings& settings,
                                                                const HubJob& hub_job);

[[nodiscard]] bool makes_team_queue(const Settings& settings, const std::string& namespace_);

}  // namespace berth::agent
