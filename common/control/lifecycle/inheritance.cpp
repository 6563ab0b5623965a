#include "common/control/lifecycle/inheritance.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/model/cluster_model.h"
#include "common/jobs/lifecycle.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

void restore_template(Json& pods, const Json& submitted) {
  for (const char* field : {"nodeSelector", "tolerations", "schedulingGates"}) {
    if (const Json& value = at(submitted, {"spec", field}); !value.empty()) {
      make_at(pods, {"spec", field}) = value;
    } else if (!at(pods, {"spec", field}).empty()) {
      erase_at(pods, {"spec", field});
    }
  }
  // A Workload lacks other labels too, such as those that the job's selector needs.
  for (const char* map : {"labels", "annotations"}) {
    if (!at(pods, {"metadata", map}).is_object()) continue;
    auto& members = pods["metadata"][map].get_ref<Json::object_t&>();
    for (auto it = members.begin(); it != members.end();) {
      const bool is_added =
          (it->first.starts_with("kueue.x-k8s.io/") || it->first.starts_with("autoscaling.x-k8s.io/")) &&
          at(submitted, {"metadata", map, it->first}).is_null();
      it = is_added ? members.erase(it) : std::next(it);
    }
  }
}

Json as_in_workload(const jobs::Adapter& adapter, const Json& job, const Json& workload) {
  Json submitted = job;
  for (const jobs::PodSetSource& source : adapter.pod_sets(job).value_or(std::vector<jobs::PodSetSource>{})) {
    for (const Json& pod_set : array_at(workload, {"spec", "podSets"})) {
      if (string_at(pod_set, {"name"}) != source.pod_set.name) continue;
      if (!at(api::find_at(job, source.place), {"spec", "containers"}).is_null())
        restore_template(api::reach(submitted, source.place), at(pod_set, {"template"}));
      if (const auto count = int_at(pod_set, {"count"}); int_at(pod_set, {"minCount"}) && count > source.pod_set.count)
        adapter.set_count(submitted, source.pod_set.name, static_cast<std::int32_t>(*count));
    }
  }
  return submitted;
}

}  // namespace

std::string inherited_attempt(std::string_view cluster) {
  constexpr std::size_t longest = 48;
  return fmt::format("1@kueue-{}", cluster.substr(cluster.size() - std::min(cluster.size(), longest)));
}

std::optional<PlacementStatus> stored_placement(const api::WorkloadStatus& status) {
  if (!status.attempt.empty())
    return PlacementStatus{.attempt = status.attempt, .cluster = ClusterName(status.last_cluster_name)};
  if (status.cluster_name.empty() || !is_true(status.conditions, api::conditions::admitted)) return std::nullopt;
  return PlacementStatus{.attempt = inherited_attempt(status.cluster_name),
                         .cluster = ClusterName(status.cluster_name)};
}

bool inherit_running_job(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  const jobs::Adapter& adapter = *entry.adapter();
  const Json& job = snapshot.job->json();
  if (!entry.predates_start() || entry.role() != Role::local || !entry.reservation() || snapshot.object == nullptr ||
      adapter.restraint() != jobs::Restraint::suspension || adapter.is_suspended(job) || jobs::has_undo(job)) {
    return false;
  }
  Json marked = job;
  jobs::note_undo(marked, as_in_workload(adapter, job, snapshot.object->json()));
  std::optional<Write> write = next_write(entry.job_key(), job, marked);
  if (!write) return false;
  if (!model.cache.is_busy(entry.job_key())) model.cache.send(std::move(*write));
  return true;
}

}  // namespace berth::control
