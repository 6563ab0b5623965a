#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "common/control/model/cluster_model.h"

namespace berth::agent {

/// Knows which of a worker's pods are those of a copy whose pods are queued as such: a pod, a group or a StatefulSet.
/// The first two get a view in the cache, as `common/jobs/pods.h` describes, which never has an outcome: the manager
/// works that out from the statuses that its own pods are given.
class RemotePods {
 public:
  RemotePods(control::ObjectCache& cache, const control::ClusterModel& manager) : cache_(cache), manager_(manager) {}

  void notice(const api::ObjectKey& pod);
  /// Brings the views up to date, and names every job whose pods have changed.
  [[nodiscard]] std::vector<api::ObjectKey> refresh();

  [[nodiscard]] const std::set<api::ObjectKey>& members(const api::ObjectKey& job) const;
  /// `active`, `ready`, and in `pods` what each one's namesake on the manager is to show.
  [[nodiscard]] Json status_of(const api::ObjectKey& job) const;
  /// The UID of the pod on the manager that this is a copy of.
  [[nodiscard]] std::string origin_of(const Json& pod) const;

 private:
  [[nodiscard]] std::optional<api::ObjectKey> job_of(const Json& pod) const;
  [[nodiscard]] Json view_of(const api::ObjectKey& job) const;

  control::ObjectCache& cache_;
  const control::ClusterModel& manager_;
  std::map<api::ObjectKey, api::ObjectKey> jobs_;
  std::map<api::ObjectKey, std::set<api::ObjectKey>> members_;
  std::set<api::ObjectKey> dirty_;
};

[[nodiscard]] bool has_ended(const Json& pod);

}  // namespace berth::agent
