#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/control/catalog.h"
#include "common/control/entry.h"

namespace berth::control {

class Site;

/// A part of the life cycle that has objects of its own to watch and write. It is level-triggered like its site, and
/// is called only from inside `Site::step`.
class Keeper {
 public:
  virtual ~Keeper() = default;

  /// An object of any kind has changed, or may be written again. The catalog already has it.
  virtual void notice(const api::ObjectKey& /*key*/) {}
  virtual void notice(const CatalogChanges& /*changes*/) {}
  /// Part of every look at an entry: after the rules of admission and eviction, before its pods are driven.
  virtual void tend(Subject& /*subject*/) {}
  /// The engine has decided all it can for now. May mark entries for another round.
  virtual void step() {}
  /// When `step` has work that only time brings about.
  [[nodiscard]] virtual std::optional<Time> next_wake() const { return std::nullopt; }
};

/// Those that the site's configuration calls for. Their constructors may begin watches, and do nothing else to it.
[[nodiscard]] std::vector<std::unique_ptr<Keeper>> make_keepers(Site& site);

}  // namespace berth::control
