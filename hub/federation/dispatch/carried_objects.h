#pragma once

#include <optional>
#include <set>
#include <vector>

#include "common/control/webhooks/review.h"
#include "common/objects/lookups.h"
#include "common/protocol/messages.h"

/// What a job needs in its namespace on a worker, and the ConfigMaps and Secrets that go there with it.
namespace berth::hub {

inline constexpr std::size_t most_carried = 64;

[[nodiscard]] std::vector<protocol::Need> needs_of(const control::ClusterModel& model,
                                                   const control::WorkloadSnapshot& snapshot);

/// The carried objects as they have been on the manager since `since`. Nothing while some are being read, and the entry
/// is marked when that is done. One that cannot be had is left out, so that the worker says what is missing.
[[nodiscard]] std::optional<std::vector<Json>> load_carried(control::ClusterModel& model, control::Lookups& lookups,
                                                            control::WorkloadEntry& entry,
                                                            const std::vector<protocol::Need>& needs, Time since);

/// Settles what a new job carries. It must be admitted only if its submitter may read all of `carried_by`.
void note_carried(const control::ClusterModel& model, const api::Kind& kind, Json& job);
[[nodiscard]] std::set<api::ObjectKey> carried_by(const Json& job);
/// `old` is null on a create.
void review_carry(const Json& job, const Json* old, control::Findings& findings);

}  // namespace berth::hub
