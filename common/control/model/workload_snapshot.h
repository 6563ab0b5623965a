#pragma once

#include <memory>

#include "common/control/catalog/catalog.h"
#include "common/control/model/placements.h"
#include "common/control/model/workload_entry.h"
#include "common/objects/document.h"

namespace berth::control {

/// An entry with its objects as they are now. Lasts for one reconciling of the entry.
struct WorkloadSnapshot {
  WorkloadEntry& entry;
  const Placements& placements;
  /// Null if there is none.
  const Document* job = nullptr;
  const Document* object = nullptr;
  /// The object decoded. For a hub's job on a worker it is the hub's spec with the object's status. Null if there is
  /// neither an object nor such a spec.
  std::shared_ptr<const api::Workload> workload;

  /// Whether the Workload's status, which survives this process, says that the pods may start.
  [[nodiscard]] bool may_start() const;
  /// It has been readmitted, which its Workload has yet to show.
  [[nodiscard]] bool shows_earlier_admission() const;
  /// Whether the pods must go. An eviction is recorded before it is carried out, so that a restart finishes it.
  [[nodiscard]] bool must_stop() const;
  /// For a workload that is being evicted: whether its status shows both the eviction and that it holds no quota.
  [[nodiscard]] bool shows_vacated() const;
  /// For a workload that holds quota: whether its queue's checks, but for MultiKueue's, have passed for that quota.
  [[nodiscard]] bool has_passed_checks(const Catalog& catalog) const;
};

}  // namespace berth::control
