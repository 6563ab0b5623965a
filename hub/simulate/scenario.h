#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/api/configuration.h"
#include "common/api/flavors.h"
#include "common/api/kinds.h"
#include "common/api/pod.h"
#include "common/api/queues.h"
#include "common/api/workload.h"
#include "common/base/error.h"
#include "common/system/inputs.h"
#include "hub/inspect/simulation_marks.h"

namespace berth::simulate {

namespace marks = inspection::marks;

struct Submission {
  api::Workload workload;
  /// From the start of the simulation.
  std::optional<Duration> arrival;
  std::optional<Duration> run_time;
  /// Null unless it runs already.
  std::shared_ptr<const api::Admission> admission;
  /// How long it runs from one checkpoint to the next.
  std::optional<Duration> checkpoint_interval;
};

using Object = std::variant<Submission, api::ResourceFlavor, api::Cohort, api::ClusterQueue, api::LocalQueue,
                            api::Topology, api::Namespace, api::Node, api::Pod>;

// The steps. Workloads are named `namespace/name`.

struct Apply {
  std::vector<Object> objects;
};
struct Finish {
  std::vector<std::string> workloads;
};
struct Delete {
  std::vector<api::ObjectKey> objects;
};
struct Reclaim {
  std::string workload;
  std::vector<api::ReclaimablePod> pods;
};
struct Drain {};

using Step = std::variant<Apply, Finish, Delete, Reclaim, Drain>;

struct Scenario {
  api::Configuration configuration;
  std::vector<Step> steps;
  /// It was given as steps, not as plain manifests.
  bool is_scripted = false;
  /// It is one `Apply` of plain manifests, and some give times, clusters or reservations.
  bool is_timed = false;
  /// The plain manifests that are no workloads, by the cluster that has them. The manager's name is empty.
  std::map<std::string, std::vector<Json>> manifests;
  /// About manifests that were passed over.
  std::vector<std::string> warnings;
};

using Source = system::Input;

/// Reads one scenario, or plain manifests as one step. Checks them as the API server would. A `configuration` is used
/// in place of any that the sources have.
[[nodiscard]] Result<Scenario> read_scenario(const std::vector<Source>& sources,
                                             const std::optional<api::Configuration>& configuration);

}  // namespace berth::simulate
