#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "common/control/model/elasticity.h"
#include "common/objects/object_cache.h"

namespace berth::control {

/// The live pods of elastic jobs, and which of them are past the gate.
class GatedPods {
 public:
  /// A namespace, and the name of a job's first Workload.
  using Origin = std::pair<std::string, std::string>;

  explicit GatedPods(ObjectCache& cache) : cache_(cache) {}

  /// A Pod has changed. Gives its job, if that is elastic.
  std::optional<Origin> notice(const api::ObjectKey& key);
  /// Those that are past the gate or may be, terminating ones too.
  [[nodiscard]] PodCounts in_use(const Origin& origin) const;
  /// Lets pods through, oldest first, until that many are in use. Each is tied to the request that `checks` have for
  /// it.
  void let_through(const Origin& origin, const PodCounts& allowed, const std::vector<api::AdmissionCheckState>& checks);

 private:
  struct Pod {
    std::string pod_set;
    std::string created;
    bool is_gated = false;
    bool is_deleting = false;
  };

  [[nodiscard]] bool may_run(const api::ObjectKey& key, const Pod& pod) const;

  ObjectCache& cache_;
  std::map<Origin, std::map<api::ObjectKey, Pod>> pods_;
  std::map<api::ObjectKey, Origin> origins_;
};

}  // namespace berth::control
