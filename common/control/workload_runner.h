#pragma once

#include "common/control/catalog/catalog.h"
#include "common/control/model/workload_snapshot.h"

namespace berth::control {

/// What a hub or an agent adds to its cluster controller: it runs the workloads that are not local jobs. It is called
/// only from inside `ClusterController::step`.
class WorkloadRunner {
 public:
  virtual ~WorkloadRunner() = default;

  /// An object has changed, or may be written again. For the first lists this comes before `begin`.
  virtual void notice(const api::ObjectKey& /*key*/) {}
  virtual void notice(const CatalogChanges& /*changes*/) {}
  /// The first lists are complete, and are about to be read. False puts that off until a later step.
  [[nodiscard]] virtual bool may_begin() { return true; }
  /// Every stored reservation is booked, and nothing has been admitted yet.
  virtual void begin() {}
  /// Brings the workload's pods in line with its quota, and tells the ledger whether any may exist.
  virtual void reconcile(WorkloadSnapshot& /*snapshot*/) {}
  /// The engine is about to decide.
  virtual void before_scheduling() {}
  /// The engine has decided all it can for now. May mark entries for another round.
  virtual void after_scheduling() {}
};

}  // namespace berth::control
