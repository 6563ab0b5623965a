#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/copies/copy.h"
#include "common/objects/lookups.h"

namespace berth::agent {

/// How old the knowledge of an object may be, and so how often an offer that lacks one is to be looked at.
inline constexpr Duration needs_interval = std::chrono::seconds(5);

/// Whether the ConfigMaps and Secrets that a job carries reach a cluster. That is `needless` on the manager, which has
/// the originals.
enum class Carrying : std::uint8_t { allowed, refused, needless };

/// The answer to an offer while an object that its pods need is missing from the namespace of `asker`, or is being
/// looked for.
[[nodiscard]] std::optional<protocol::Answer> judge_needs(StandingOffer& offer, const api::ObjectKey& asker,
                                                          control::Lookups& lookups, Carrying carrying, Time now);

/// Absent for what the hub has no business asking about.
[[nodiscard]] std::optional<api::ObjectKey> key_of(const std::string& namespace_, const protocol::Need& need);
[[nodiscard]] std::string absence_of(const api::ObjectKey& key);
/// Whether the cluster has such an object of its own; absent while that is being found out.
[[nodiscard]] std::optional<bool> has_own(control::Lookups& lookups, const api::ObjectKey& key, Time since,
                                          const api::ObjectKey& asker);

}  // namespace berth::agent
