#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/control/entry.h"

/// `waitForPodsReady`: a workload whose pods do not all get ready in time gives its quota back, and waits a while.
namespace berth::control {

class Site;

inline constexpr std::string_view pods_ready_timeout = "PodsReadyTimeout";

[[nodiscard]] bool waits_for_pods(const api::Configuration& configuration);
/// The reason of the PodsReady condition.
[[nodiscard]] std::string_view name_of(Readiness readiness);

/// For whoever runs the entry's pods. `are_ready` is absent while that cannot be told.
void note_readiness(const Site& site, Entry& entry, std::optional<bool> are_ready);
/// Takes up the wait that a stored status shows.
void restore_readiness(Hold& hold, const api::WorkloadStatus& status);

/// Evicts the workload if its pods are overdue. Call it after `note_readiness`, so that it goes by the latest news.
void enforce_readiness(Site& site, const Subject& subject);
/// The eviction of a workload whose pods were overdue: with the next backoff, or for good after too many.
[[nodiscard]] Eviction timeout_eviction(const Site& site, const Subject& subject, std::string message);

/// The workload's place in time in its queue: its creation, or the eviction after which it starts again at the back.
[[nodiscard]] Time queued_at(const api::Configuration& configuration, const api::Workload& workload);

}  // namespace berth::control
