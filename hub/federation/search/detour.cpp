#include "hub/federation/search/detour.h"

#include <algorithm>

#include "common/control/lifecycle/setbacks.h"
#include "hub/federation/dispatch/projection.h"

namespace berth::hub {

std::vector<std::string> replaceable_flavors(const Worker& worker, const control::LocalQueueName& queue,
                                             std::span<const std::string> flavors) {
  std::vector<std::string> replaceable;
  const protocol::Capacity* capacity = worker.capacity_behind(queue);
  if (capacity == nullptr) return replaceable;
  for (const protocol::FreeQuota& quota : capacity->quota) {
    const auto is_other = [&](const protocol::FreeQuota& other) {
      return other.resource == quota.resource && other.most > 0 && std::ranges::count(flavors, other.flavor) == 0;
    };
    if (std::ranges::count(flavors, quota.flavor) > 0 && std::ranges::count(replaceable, quota.flavor) == 0 &&
        std::ranges::any_of(capacity->quota, is_other))
      replaceable.push_back(quota.flavor);
  }
  return replaceable;
}

Detour find_detour(const Dispatch& dispatch, const control::WorkloadSnapshot& snapshot,
                   std::span<Worker* const> allowed, std::size_t forgiven) {
  Detour detour{.workers = {allowed.begin(), allowed.end()}};
  if (!dispatch.negotiation.may_redo_work && has_finished_work(dispatch, snapshot)) {
    const auto would_redo = [](const Worker* worker) {
      const auto& source = worker->spec.cluster_source;
      return worker->is_connected() ? !worker->resumes : !source.agent && !source.manager;
    };
    if (!std::ranges::all_of(detour.workers, would_redo))
      detour.is_sparing_work = std::erase_if(detour.workers, would_redo) > 0;
  }
  std::map<std::string_view, std::vector<std::string>> failed_flavors;
  std::set<std::string_view> failed_anyway;
  for (const api::Setback& setback : snapshot.workload->status.setbacks) {
    if (!control::is_against_place(setback)) continue;
    if (forgiven > 0) {
      --forgiven;
      continue;
    }
    std::ranges::copy(setback.flavors, std::back_inserter(failed_flavors[setback.cluster]));
    // A flavor stands for nodes, and these faults are the whole cluster's.
    constexpr ReasonCode clusters_faults[] = {ReasonCode::container_fault, ReasonCode::pods_refused,
                                              ReasonCode::over_quota};
    if (std::ranges::count(clusters_faults, reason_code(setback.cause)) > 0) failed_anyway.insert(setback.cluster);
  }
  const control::LocalQueueName queue(snapshot.entry.key().namespace_, snapshot.entry.queue_name());
  std::erase_if(detour.workers, [&](const Worker* worker) {
    const auto failed = failed_flavors.find(worker->name);
    if (failed == failed_flavors.end()) return false;
    detour.is_shunning = true;
    std::vector<std::string> flavors = replaceable_flavors(*worker, queue, failed->second);
    if (flavors.empty() || failed_anyway.contains(worker->name)) return true;
    detour.shunned_flavors[worker] = std::move(flavors);
    return false;
  });
  return detour;
}

}  // namespace berth::hub
