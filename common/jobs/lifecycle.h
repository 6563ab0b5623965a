#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/jobs/adapter.h"

/// What is done to a job of any kind: naming its Workload, starting it, putting it back, copying it.
namespace berth::jobs {

/// Annotations that only Berth may write.
namespace marks {
/// On a started job: the merge patch that takes back what was added to start it. Under `$items` it can reach into a
/// list.
inline constexpr std::string_view undo = "berth.dev/undo-start";
/// On a worker's copy: the attempt, and all that the agent must know of it after a restart.
inline constexpr std::string_view attempt = "berth.dev/attempt";
inline constexpr std::string_view placement = "berth.dev/placement";
/// In place of those two, on a copy that is left to its cluster's own queues: a JSON object that holds both.
inline constexpr std::string_view remote_job = "berth.dev/errand";
/// On a Job's copy on the manager: the status that it is given before it starts.
inline constexpr std::string_view seed = "berth.dev/finished-work";
inline constexpr std::string_view all[] = {undo, attempt, placement, remote_job, seed};
}  // namespace marks

/// Keeps a worker's copy, and so its result, until the hub has recorded it.
inline constexpr std::string_view copy_finalizer = "berth.dev/result";

[[nodiscard]] bool is_copy(const Json& job);

/// The same name as Kueue gives, such as job-train-3f2a1.
[[nodiscard]] std::string workload_name(const api::Kind& kind, std::string_view job_name, std::string_view job_uid);

/// What one pod set gets when its job starts.
struct PodSetInfo {
  std::int32_t count = 0;
  /// Applied in order. Their names are not read.
  std::vector<api::PodSetUpdate> updates;
  /// Scheduling gates.
  std::vector<std::string> gates;
  /// Annotations that take the place of any that the template has.
  api::StringMap marks;
  /// Only `started` keeps the pods off these.
  std::vector<std::string> avoided_nodes;
};

/// What the grant has that such pods lack. Fails if an update contradicts them or another update.
[[nodiscard]] Result<Additions> additions_for(const api::PodTemplate& pods, const PodSetInfo& info);

/// The job as it is to run, from the job as submitted and one grant per pod set. Fails if an update contradicts the
/// job or another update.
[[nodiscard]] Result<Json> started(const Adapter& adapter, const Json& job, const std::vector<PodSetInfo>& infos);
[[nodiscard]] bool has_undo(const Json& job);
/// Records on a running job how to get back to the submitted one, if they differ.
void note_undo(Json& running, const Json& submitted);
/// The job without what `started` added. Whether it is suspended stays as it is.
[[nodiscard]] Json as_submitted(const Json& job);

/// The job as another cluster can take it: no identity, owners, status or time to live, and nobody else to manage it.
[[nodiscard]] Json portable_copy(const Adapter& adapter, Json job);

[[nodiscard]] std::vector<api::PodSet> pod_sets_of(std::vector<PodSetSource> sources);
/// Whether both have the same pod sets, counts and requests.
[[nodiscard]] bool cost_the_same(const std::vector<api::PodSet>& one, const std::vector<api::PodSet>& other);

}  // namespace berth::jobs
