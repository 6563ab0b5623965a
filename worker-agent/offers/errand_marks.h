#pragma once

#include <optional>
#include <span>
#include <string>

#include "common/control/site.h"
#include "worker-agent/offers/guest.h"

/// A hosted agent leaves admission to its cluster's own queues, so its copies are that cluster's own jobs, each with a
/// prebuilt Workload. One annotation says whose they are: on the job, or on the Workload if MultiKueue made the job.
namespace berth::agent {

/// On every Workload that a hosted agent makes.
inline constexpr std::string_view errand_label = "berth.dev/errand";

struct ErrandMarks {
  /// Of the job on the manager.
  std::string job_name;
  Placement placement;
};

void write_errand_marks(const ErrandMarks& marks, Json& object);
[[nodiscard]] std::optional<ErrandMarks> read_errand_marks(const Json& object);

/// For an agent that starts where a hosted one has left such jobs: makes each a copy of its own, and removes their
/// Workloads and those of its offers. `objects` are the first lists. True once nothing is left to do.
[[nodiscard]] bool take_over_errands(control::Site& site, std::span<const api::ObjectKey> objects);

}  // namespace berth::agent
