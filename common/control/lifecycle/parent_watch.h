#pragma once

#include <set>
#include <string>

#include "common/control/chains/chains.h"
#include "common/control/model/cluster_model.h"

namespace berth::control {

/// For each removal that a watch reports. A short time to live may remove a job before its result has been looked at.
void note_last_state(ClusterModel& model, const Change& removal);

/// Keeps the model's chains told of what becomes of every job that may be a parent, and marks the jobs that wait.
class ParentWatch {
 public:
  /// One step reads at most this many jobs and results into a graph.
  static constexpr std::size_t reads_per_step = 256;

  explicit ParentWatch(ClusterModel& model) : model_(model), chains_(*model.chains) {}

  /// From now on the namespace has a graph, into which the next steps read its jobs.
  ChainedNamespace& follow(const std::string& namespace_);
  /// `job` is null if the entry's job is not there.
  void observe(const WorkloadEntry& entry, const Json* job);
  /// Nothing more will be heard of the entry's job.
  void forget(const WorkloadEntry& entry);
  /// Whoever gets the name of a deleted namespace next has nothing to do with its jobs.
  void forget_results_in(const std::string& namespace_);
  /// Does what follows from the changes to a graph.
  void propagate(ChainedNamespace& chained);

  void step();
  [[nodiscard]] std::optional<Time> next_wake() const;

 private:
  [[nodiscard]] JobFacts facts_of(const WorkloadEntry& entry, const Json* job, const JobFacts* known) const;
  void keep_if_it_expires(const WorkloadEntry& entry, const Json& job);
  void take_last_state(const api::ObjectKey& key, const Json& job);
  /// Says whether the namespace has been read to its end.
  bool read_some(const std::string& namespace_, std::size_t& budget);
  void drop_result(const api::ObjectKey& job, bool may_keep);

  ClusterModel& model_;
  Chains& chains_;
  std::set<std::string> unread_;
  /// The namespaces whose graphs may have become empty.
  std::set<std::string> shrunk_;
};

}  // namespace berth::control
