#include "common/control/lifecycle/retention.h"

#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/control/model/cluster_model.h"
#include "common/control/pods/pod_runner.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

/// A deactivation by a user has no finer cause.
bool is_deactivated_by_berth(const api::Condition& evicted) {
  return reason_code(evicted.reason) == ReasonCode::deactivated && evicted.reason != word_for(ReasonCode::deactivated);
}

void delete_when_due(ClusterModel& model, WorkloadEntry& entry, const api::ObjectKey& key, const Document& object,
                     Time due, std::string message) {
  if (model.now < due) return model.work.wake(entry, due);
  if (is_view(*key.kind)) return remove_pods(PodContext(model), key, message);
  if (object.is_deleting() || model.cache.is_busy(key)) return;
  model.cache.send(remove_write(key, object.json()), {{key, object.uid(), "Deleted", std::move(message)}});
}

}  // namespace

void enforce_retention(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  const api::WorkloadRetentionPolicy& policy = model.configuration.object_retention_policies.workloads;
  const api::Conditions& conditions = snapshot.workload->status.conditions;
  if (entry.reservation() || entry.is_occupying() || entry.role() == Role::for_hub) return;

  if (is_true(conditions, api::conditions::finished)) {
    // While the finalizer is on, the Workload may be all that keeps its job from running again.
    if (!policy.after_finished || has_finalizer(snapshot.object->json(), api::finalizers::resource_in_use)) return;
    const Time since = find_condition(conditions, api::conditions::finished)->last_transition_time;
    return delete_when_due(model, entry, entry.key(), *snapshot.object, since + *policy.after_finished,
                           "Deleted, as finished Workloads are kept for " + format_duration(*policy.after_finished));
  }
  const api::Condition* evicted = find_condition(conditions, api::conditions::evicted);
  if (!policy.after_deactivated_by_kueue || snapshot.job == nullptr || snapshot.workload->spec.active ||
      !is_true(conditions, api::conditions::evicted) || !is_deactivated_by_berth(*evicted)) {
    return;
  }
  delete_when_due(model, entry, entry.job_key(), *snapshot.job,
                  evicted->last_transition_time + *policy.after_deactivated_by_kueue,
                  "Deleted, as jobs that Berth has deactivated are kept for " +
                      format_duration(*policy.after_deactivated_by_kueue));
}

}  // namespace berth::control
