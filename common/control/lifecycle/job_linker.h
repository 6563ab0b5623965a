#pragma once

#include <map>

#include "common/control/model/cluster_model.h"

namespace berth::control {

/// Decides which jobs get an entry and where they are to run, and ties each entry to its job and its Workload.
class JobLinker {
 public:
  /// Begins the watches of the kinds of job. The model must outlive the linker.
  explicit JobLinker(ClusterModel& model);

  /// A Workload has changed, or may be written again.
  void take_in_workload(const api::ObjectKey& key);
  /// The same for a job.
  void take_in_job(const jobs::Adapter& adapter, const api::ObjectKey& key, bool has_asked_for_owner = false);
  /// The same for any object: finds the jobs that it owns or that depend on it.
  void follow_relations(const api::ObjectKey& key);

  /// Finds the entry's objects. That may be what ties the entry to its job.
  [[nodiscard]] WorkloadSnapshot snapshot_of(WorkloadEntry& entry);
  /// The same without reading an object: `job` is a pattern, and `outline` stands in for what `object` says.
  [[nodiscard]] WorkloadSnapshot snapshot_of(WorkloadEntry& entry, const Document& job, const Document& object,
                                             const Outline& outline);
  /// When an entry's Workload is read for the first time: takes over what its status shows.
  void restore(const WorkloadSnapshot& snapshot);
  /// The entry's Workload is gone, and its quota has been given back.
  void forget_workload(WorkloadEntry& entry);

  /// For an entry whose Workload is being created: lets it go on once the Workload is there and it is its turn.
  void follow_arrival(WorkloadEntry& entry);
  void end_arrival(WorkloadEntry& entry);

 private:
  void link_to_owner(const WorkloadSnapshot& snapshot);
  void choose_role(const WorkloadSnapshot& snapshot);

  ClusterModel& model_;
  bool boosts_priorities_;
  /// By kind, the adapters whose pod sets depend on objects of that kind.
  std::multimap<const api::Kind*, const jobs::Adapter*> dependents_;
  /// Jobs by their owner, while the home is being asked whether the owner exists.
  std::multimap<api::ObjectKey, api::ObjectKey> orphans_;
};

}  // namespace berth::control
