#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/kube/watcher.h"

namespace berth::kube {

/// The objects, by name, through which the API server calls our webhooks.
struct InjectionTargets {
  std::vector<std::string> mutating_configurations;
  std::vector<std::string> validating_configurations;
  /// Those that convert by webhook get the bundle; others are left alone.
  std::vector<std::string> crds;
};

/// Keeps a CA bundle in the targets: it writes only when theirs differs, and again whenever that is undone.
///
/// Needs `get`, `list`, `watch` and `patch`, which may be limited by `resourceNames`. Watches only metadata, and
/// holds a whole object only while comparing it. A target that does not exist is waited for.
class CaInjector {
 public:
  CaInjector(Client& client, const InjectionTargets& targets, const WatchOptions& options = {});
  ~CaInjector();

  /// Nothing is written before the first call.
  void set_bundle(const std::string& pem);
  /// Which target is not known to have the bundle, and why; empty if all that exist have it.
  [[nodiscard]] std::string trouble() const;

 private:
  class Turns;
  class Target;

  std::unique_ptr<Turns> turns_;
  std::vector<std::unique_ptr<Target>> targets_;
};

}  // namespace berth::kube
