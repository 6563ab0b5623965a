#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/control/model/cluster_model.h"
#include "common/control/webhooks/findings.h"

/// What depends on who writes a job: a queue's `perUser`, and budgets.
namespace berth::control {

struct Writer {
  std::string user;
  std::vector<std::string> groups;
  bool is_dry_run = false;
};

/// Absent if they may give any.
[[nodiscard]] std::optional<std::int32_t> highest_priority_for(const Writer& writer, const api::ClusterQueue& queue);

/// Counts a job that is about to wait in the queue towards its user's `maxWaiting`, or says why it may not wait. The
/// controller must have begun.
[[nodiscard]] Result<> let_wait(const ClusterModel& model, const api::ClusterQueue& queue, const api::ObjectKey& job,
                                const std::string& user, bool is_dry_run = false);

/// For a job or a pod that has passed all other checks. `old` is null on a create.
void review_for_user(const ClusterModel& model, const api::Kind& kind, const Json& job, const Json* old,
                     const Writer& writer, Findings& findings);

}  // namespace berth::control
