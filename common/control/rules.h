#pragma once

#include <optional>

#include "common/control/entry.h"

namespace berth::control {

class Site;

/// What keeps a workload that holds no quota out of its queue, apart from what the engine sees for itself.
[[nodiscard]] std::optional<Why> obstacle(Site& site, const Subject& subject);

/// Why the workload's job and its queue disagree on where it is to run, if they do. `managedBy` cannot be changed,
/// so only submitting the job again mends this.
[[nodiscard]] std::optional<Why> misrouting(const Site& site, const Subject& subject);

/// For a workload that is inactive, or that a DeactivationTarget condition is about to make so.
[[nodiscard]] Eviction deactivation_of(const Subject& subject);

/// For a workload that holds quota: admits it when its checks have passed, and evicts it when it is deleted or
/// deactivated, its queue drains, a check fails or its time is up.
void enforce_rules(Site& site, Subject& subject);

}  // namespace berth::control
