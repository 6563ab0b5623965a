#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/api/reasons.h"
#include "common/control/chains/chain_graph.h"
#include "common/control/chains/progress.h"
#include "common/control/chains/result_book.h"

namespace berth::control {

/// What is kept of a job that has dependencies.
struct Dependent {
  std::string uid;
  ChainProgress progress;
  /// Why it is kept out of its queue.
  std::optional<Reason> obstacle;
  /// Why its annotations cannot be read.
  std::string fault;
  /// Its labels when it was last found to close no cycle.
  std::optional<api::StringMap> checked_labels;
  /// How often its job has been told that it has failed.
  int failures_shown = 0;
};

/// A namespace in which some job has had dependencies. The others cost nothing.
struct ChainedNamespace {
  ChainGraph graph;
  Time last_submission;
  /// A job had dependencies when the process started, so it may have waited for jobs that are gone by now.
  bool predates_start = false;
  /// How far its results and its Workloads have been read into the graph.
  std::string result_cursor;
  std::string workload_cursor;
};

/// Which jobs wait for which, and the results that they go by. Only the chain keeper changes it, but for the storing of
/// the results.
class Chains {
 public:
  // Each gives null if there is none.
  [[nodiscard]] const ChainedNamespace* find(const std::string& namespace_) const;
  [[nodiscard]] const Dependent* dependent(const api::ObjectKey& job, const std::string& uid) const;
  [[nodiscard]] const ChainNode* node(const api::ObjectKey& job, const std::string& uid) const;

  /// For a job that has ended: whether it must not go yet, as a crash would then lose what others wait for.
  [[nodiscard]] bool holds_result(const api::ObjectKey& job, const std::string& uid) const;

  std::map<std::string, ChainedNamespace> namespaces;
  std::map<api::ObjectKey, Dependent> dependents;
  ResultBook results;
  /// The last states of jobs that were removed before their results had been seen, until the next step.
  std::vector<std::pair<api::ObjectKey, std::shared_ptr<const Json>>> last_states;
};

}  // namespace berth::control
