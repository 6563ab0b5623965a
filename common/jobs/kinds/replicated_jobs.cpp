#include "common/jobs/kinds/replicated_jobs.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/base/text.h"
#include "common/jobs/built_in.h"

namespace berth::jobs::replicated {
namespace {

std::int32_t replicas_of(const Json& replicated) { return count_at(replicated, {"replicas"}, 1); }
std::int32_t pods_per_job(const Json& replicated) { return pods_of_job(at(replicated, {"template", "spec"})); }

/// The item of the list that has the same name as `other`, or null.
const Json& namesake(const Json& list, const Json& other) {
  static const Json null;
  const auto it = std::ranges::find_if(
      list, [&](const Json& item) { return string_at(item, {"name"}) == string_at(other, {"name"}); });
  return it == list.end() ? null : *it;
}

std::int64_t count(const Json& status, std::string_view state) { return count_at(status, {state}, 0); }

/// To JobSet's operator, a Job that has ended in either way has been ready.
bool is_met(const Json& dependency, const Json& replicated_jobs, const Json& statuses) {
  const Json& status = namesake(statuses, dependency);
  std::int64_t reached = count(status, "succeeded");
  if (string_at(dependency, {"status"}) != "Complete") reached += count(status, "ready") + count(status, "failed");
  return reached >= replicas_of(namesake(replicated_jobs, dependency));
}

}  // namespace

std::int32_t pods_of(const Json& replicated) { return times(replicas_of(replicated), pods_per_job(replicated)); }

void index(PodSetSource& source, const Json& replicated) {
  index_pods(source.pod_set, completion_index_label);
  index_groups(source.pod_set, job_index_label, replicas_of(replicated));
}

std::vector<api::ReclaimablePod> pods_of_finished_jobs(const Json& replicated_jobs, const Json& statuses) {
  std::vector<api::ReclaimablePod> pods;
  for (const Json& replicated : replicated_jobs) {
    const std::int32_t succeeded = count_at(namesake(statuses, replicated), {"succeeded"}, 0);
    if (succeeded > 0 && succeeded <= replicas_of(replicated))
      pods.push_back({lower_case(string_at(replicated, {"name"})), times(succeeded, pods_per_job(replicated))});
  }
  return pods;
}

bool are_ready(const Json& replicated_jobs, const Json& statuses) {
  return std::ranges::all_of(replicated_jobs, [&](const Json& replicated) {
    const Json& status = namesake(statuses, replicated);
    return count(status, "ready") + count(status, "succeeded") >= replicas_of(replicated) ||
           !std::ranges::all_of(array_at(replicated, {"dependsOn"}),
                                [&](const Json& dependency) { return is_met(dependency, replicated_jobs, statuses); });
  });
}

}  // namespace berth::jobs::replicated
