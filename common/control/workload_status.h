#pragma once

#include <optional>
#include <vector>

#include "common/control/entry.h"
#include "common/control/mirror.h"

namespace berth::control {

class Site;

struct StatusChange {
  /// Absent if the status is as it should be, or is put off.
  std::optional<Write> write;
  std::vector<Notice> notices;
  /// Zero if something waits for the write, or the entry has its turn. Otherwise how long to put it off, as it may soon
  /// be overtaken.
  Duration delay{};
};

/// The write that makes the Workload's status show the entry. Others' conditions and check states stay as they are.
[[nodiscard]] StatusChange next_status(Site& site, const Subject& subject);

/// The quota that a stored status says the workload holds.
[[nodiscard]] std::optional<Hold> stored_hold(const api::WorkloadStatus& status);

/// While a gate of its spec is not open in its status, it may evict nobody.
[[nodiscard]] bool has_closed_preemption_gate(const api::Workload& workload);

/// Whether the status of a workload that is being evicted shows both the eviction and that the quota is given back.
[[nodiscard]] bool shows_vacated(const Subject& subject);

}  // namespace berth::control
