#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "common/control/model/cluster_model.h"
#include "hub/workers/preferences.h"
#include "hub/workers/registry.h"

namespace berth::hub {

/// What follows from a queue's clusters and a job's annotations, and is the same for very many jobs.
struct Choice {
  Preferences preferences;
  std::vector<Worker*> allowed;
  Rank best_rank;
  /// Why none is allowed, although the queue has clusters.
  std::string exclusion;
};

/// Works out which clusters a job may go to.
class Choices {
 public:
  Choices(const control::ClusterModel& model, const Registry& registry) : model_(model), registry_(registry) {}

  /// The reference lasts until the next call.
  [[nodiscard]] const Choice& of(const api::ClusterQueue& queue, const control::WorkloadEntry& entry, const Json& job);
  /// The names of the queue's other clusters, if the job itself rules any out.
  [[nodiscard]] std::vector<std::string> barred(const api::ClusterQueue& queue, const control::WorkloadEntry& entry,
                                                const Json& job);
  void forget() { kept_.clear(); }

 private:
  const control::ClusterModel& model_;
  const Registry& registry_;
  std::map<std::tuple<const std::vector<Worker*>*, std::string, std::string, std::string>, Choice> kept_;
};

}  // namespace berth::hub
