#pragma once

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

namespace berth::simulate {

/// Annotations on a Workload or Job, with durations such as `90s` as values.
inline constexpr std::string_view arrival_annotation = "berth.dev/simulate-arrival";
inline constexpr std::string_view run_time_annotation = "berth.dev/simulate-run-time";

/// Its value is the JSON of a Workload's `status.admission`, with which it starts whether or not there is room.
inline constexpr std::string_view admission_annotation = "berth.dev/simulate-admission";

struct Submission {
  api::Workload workload;
  /// From the start of the simulation.
  std::optional<Duration> arrival;
  std::optional<Duration> run_time;
  /// Null unless it runs already.
  std::shared_ptr<const api::Admission> admission;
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
  /// It is one `Apply` of plain manifests, some of which give times.
  bool is_timed = false;
  /// About manifests that were passed over.
  std::vector<std::string> warnings;
};

using Source = system::Input;

/// Reads one scenario, or plain manifests as one step. Checks them as the API server would. A `configuration` is used
/// in place of any that the sources have.
[[nodiscard]] Result<Scenario> read_scenario(const std::vector<Source>& sources,
                                             const std::optional<api::Configuration>& configuration);

}  // namespace berth::simulate
