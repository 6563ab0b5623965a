#include "common/control/lifecycle/reclaim.h"

#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {

void reclaim(ClusterModel& model, WorkloadEntry& entry, const jobs::Adapter& adapter, const Json& job,
             const Json& status) {
  // Its completions become the number of pods that it is admitted with. Queued for only those that are left, it would
  // end without running its last indexes.
  if (!entry.reservation() &&
      jobs::parse_bool(jobs::annotation(job, api::annotations::job_completions_equal_parallelism)) == true)
    return model.ledger.set_reclaimable(entry, {});
  const bool may_shrink = !jobs::annotation(job, api::annotations::job_min_parallelism).empty();
  if (!entry.reservation() || !may_shrink) {
    // Starting any other Job changes only its pod template, which does not count here.
    const bool is_changed = (may_shrink || &adapter.kind() != &api::kinds::job) && jobs::has_undo(job);
    return model.ledger.set_reclaimable(
        entry, is_changed ? adapter.reclaimable(jobs::as_submitted(job), status) : adapter.reclaimable(job, status));
  }
  // A job that was admitted in part may have less to do. What it gives back is still counted from its full size.
  Json sized = jobs::as_submitted(job);
  const std::vector<api::PodSet> full =
      jobs::pod_sets_of(adapter.pod_sets(sized).value_or(std::vector<jobs::PodSetSource>{}));
  std::map<std::string, std::int32_t> left_out;
  for (const api::PodSetAssignment& assignment : entry.reservation()->admission.pod_set_assignments) {
    const auto pod_set = std::ranges::find(full, assignment.name, &api::PodSet::name);

    if (pod_set == full.end() || assignment.count.value_or(pod_set->count) >= pod_set->count) continue;
    const std::int32_t count = std::max(*assignment.count, pod_set->min_count.value_or(pod_set->count));
    adapter.set_count(sized, assignment.name, count);
    left_out[assignment.name] = pod_set->count - count;
  }
  std::vector<api::ReclaimablePod> pods = adapter.reclaimable(sized, status);
  for (api::ReclaimablePod& pod : pods) pod.count += left_out[pod.name];
  // The count never falls while it holds quota.
  for (const api::ReclaimablePod& earlier : entry.reclaimable()) {
    const auto now = std::ranges::find(pods, earlier.name, &api::ReclaimablePod::name);
    if (now == pods.end()) {
      pods.push_back(earlier);
    } else {
      now->count = std::max(now->count, earlier.count);
    }
  }
  model.ledger.set_reclaimable(entry, std::move(pods));
}

}  // namespace berth::control
