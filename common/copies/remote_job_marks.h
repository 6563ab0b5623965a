#pragma once

#include <optional>
#include <string>

#include "common/copies/copy.h"

/// A hosted agent leaves admission to its cluster's own queues, so its copies are that cluster's own jobs, each with a
/// prebuilt Workload. One annotation says whose they are: on the job, or on the Workload if MultiKueue made the job.
namespace berth::agent {

/// On every Workload that a hosted agent makes. Stored objects have this key, so it cannot be renamed.
inline constexpr std::string_view remote_job_label = "berth.dev/errand";

struct RemoteJobMarks {
  /// Of the job on the manager.
  std::string job_name;
  Placement placement;
};

void write_remote_job_marks(const RemoteJobMarks& marks, Json& object);
[[nodiscard]] std::optional<RemoteJobMarks> read_remote_job_marks(const Json& object);

}  // namespace berth::agent
