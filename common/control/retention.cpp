#include "common/control/retention.h"

#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/control/next_write.h"
#include "common/control/pod_runner.h"
#include "common/control/site.h"

namespace berth::control {
namespace {

void delete_when_due(Site& site, const Entry& entry, const api::ObjectKey& key, const Document& object, Time due,
                     std::string message) {
  if (site.now() < due) return site.wake(entry, due);
  if (is_view(*key.kind)) return remove_pods(site, key, message);
  if (object.is_deleting() || site.mirror().is_busy(key)) return;
  site.mirror().send(remove_write(key, object.json()), {{key, object.uid(), "Deleted", std::move(message)}});
}

}  // namespace

void enforce_retention(Site& site, const Subject& subject) {
  const Entry& entry = subject.entry;
  const api::WorkloadRetentionPolicy& policy = site.configuration().object_retention_policies.workloads;
  const api::Conditions& conditions = subject.workload->status.conditions;
  if (entry.hold || entry.is_occupying || entry.role == Role::guest) return;

  if (is_true(conditions, api::conditions::finished)) {
    // While the finalizer is on, the Workload may be all that keeps its job from running again.
    if (!policy.after_finished || has_finalizer(subject.object->json(), api::finalizers::resource_in_use)) return;
    const Time since = find_condition(conditions, api::conditions::finished)->last_transition_time;
    return delete_when_due(site, entry, entry.key, *subject.object, since + *policy.after_finished,
                           "Deleted, as finished Workloads are kept for " + format_duration(*policy.after_finished));
  }
  const api::Condition* evicted = find_condition(conditions, api::conditions::evicted);
  if (!policy.after_deactivated_by_kueue || subject.job == nullptr || subject.workload->spec.active ||
      !is_true(conditions, api::conditions::evicted) || !evicted->reason.starts_with("DeactivatedDueTo")) {
    return;
  }
  delete_when_due(site, entry, entry.job_key(), *subject.job,
                  evicted->last_transition_time + *policy.after_deactivated_by_kueue,
                  "Deleted, as jobs that Berth has deactivated are kept for " +
                      format_duration(*policy.after_deactivated_by_kueue));
}

}  // namespace berth::control
