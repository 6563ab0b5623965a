#pragma once

#include <optional>

#include "common/control/catalog/catalog.h"
#include "common/control/model/workload_snapshot.h"

namespace berth::control {

/// A part of the life cycle that has objects of its own to watch and write. It is level-triggered like the cluster
/// controller, and is called only from inside `ClusterController::step`.
class FeatureController {
 public:
  virtual ~FeatureController() = default;

  /// An object of any kind has changed, or may be written again. The catalog already has it.
  virtual void notice(const api::ObjectKey& /*key*/) {}
  virtual void notice(const CatalogChanges& /*changes*/) {}
  /// Part of every reconciling of an entry: after the rules of admission and eviction, before its pods are started or
  /// stopped.
  virtual void reconcile(WorkloadSnapshot& /*snapshot*/) {}
  /// The end of every reconciling of an entry, when its runner has had its turn.
  virtual void conclude(const WorkloadSnapshot& /*snapshot*/) {}
  /// The entry is about to be erased.
  virtual void forget(const WorkloadEntry& /*entry*/) {}
  /// The engine has decided all it can for now. May mark entries for another round.
  virtual void step() {}
  /// When `step` has work that only time brings about.
  [[nodiscard]] virtual std::optional<Time> next_wake() const { return std::nullopt; }
};

}  // namespace berth::control
