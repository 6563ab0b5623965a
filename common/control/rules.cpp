#include "common/control/rules.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/next_write.h"
#include "common/control/site.h"

namespace berth::control {
namespace {

using std::chrono::seconds;

bool awaits_topology(const api::Admission& admission) {
  return std::ranges::any_of(admission.pod_set_assignments, [](const api::PodSetAssignment& assignment) {
    return assignment.delayed_topology_request == api::DelayedTopologyRequestState::pending;
  });
}

std::optional<Eviction> failed_check(const Site& site, const Subject& subject, const api::ClusterQueue& queue) {
  const api::WorkloadStatus& status = subject.workload->status;
  if (!status.admission) return std::nullopt;
  const std::vector<std::string> names = site.catalog().own_checks(queue, &subject.entry.hold->admission);
  std::optional<Eviction> retry;
  for (const api::AdmissionCheckState& check : status.admission_checks) {
    if (std::ranges::count(names, check.name) == 0) continue;
    if (check.state == api::CheckState::rejected) {
      return Eviction{
          .why = {"Deactivated", fmt::format("AdmissionCheck \"{}\" rejected it: {}", check.name, check.message)},
          .cause = "AdmissionCheck",
          .deactivates = true};
    }
    if (check.state != api::CheckState::retry) continue;
    if (!retry)
      retry = {.why = {"AdmissionCheck",
                       fmt::format("AdmissionCheck \"{}\" asked for a retry: {}", check.name, check.message)}};
    if (check.requeue_after_seconds > 0) {
      retry->requeue_at = std::max(retry->requeue_at.value_or(Time{}),
                                   check.last_transition_time + seconds(*check.requeue_after_seconds));
    }
  }
  return retry;
}

std::optional<Eviction> overtime(Site& site, const Subject& subject) {
  const api::Workload& workload = *subject.workload;
  const std::optional<Time>& admitted_at = subject.entry.hold->admitted_at;
  if (!admitted_at || !workload.spec.maximum_execution_time_seconds) return std::nullopt;
  const seconds limit(*workload.spec.maximum_execution_time_seconds);
  const Time deadline =
      *admitted_at + limit - seconds(workload.status.accumulated_past_execution_time_seconds.value_or(0));
  if (site.now() < deadline) {
    site.wake(subject.entry, deadline);
    return std::nullopt;
  }
  return Eviction{.why = {"Deactivated", fmt::format("It has run for its maximum of {}", format_duration(limit))},
                  .cause = "MaximumExecutionTimeExceeded",
                  .deactivates = true};
}

/// Another controller's way of asking for a deactivation.
const api::Condition* deactivation_target(const Subject& subject) {
  const api::Conditions& conditions = subject.workload->status.conditions;
  return is_true(conditions, api::conditions::deactivation_target)
             ? find_condition(conditions, api::conditions::deactivation_target)
             : nullptr;
}

std::optional<Eviction> due_eviction(Site& site, const Subject& subject) {
  const Entry& entry = subject.entry;
  const bool has_lost_object = subject.object == nullptr && (entry.role != Role::guest || !entry.workload_uid.empty());
  if (has_lost_object || (subject.object != nullptr && subject.object->is_deleting())) {
    return Eviction{.why = {"WorkloadDeleted", "Its Workload was deleted"}};
  }
  if (!subject.workload->spec.active || deactivation_target(subject) != nullptr) return deactivation_of(subject);
  const api::LocalQueue* local = site.catalog().local_queue({entry.key.namespace_, entry.queue_name});
  if (local != nullptr && local->spec.stop_policy == api::StopPolicy::hold_and_drain) {
    return Eviction{.why = {"LocalQueueStopped", fmt::format("LocalQueue \"{}\" is draining", entry.queue_name)}};
  }
  const api::ClusterQueue* queue = site.catalog().cluster_queue(entry.hold->admission.cluster_queue);
  if (queue != nullptr && queue->spec.stop_policy == api::StopPolicy::hold_and_drain) {
    return Eviction{
        .why = {"ClusterQueueStopped", fmt::format("ClusterQueue \"{}\" is draining", queue->metadata.name)}};
  }
  if (!entry.hold->admitted_at) {
    // A reservation that has not been used goes back when its queue stops or no longer suits it.
    const bool is_stopped = queue == nullptr || queue->spec.stop_policy != api::StopPolicy::none ||
                            (local != nullptr && local->spec.stop_policy != api::StopPolicy::none);
    if (is_stopped || misrouting(site, subject)) return Eviction{.is_quiet = true};
  }
  if (queue != nullptr) {
    if (std::optional<Eviction> failed = failed_check(site, subject, *queue)) return failed;
  }
  return overtime(site, subject);
}

}  // namespace

Eviction deactivation_of(const Subject& subject) {
  const api::Condition* target = deactivation_target(subject);
  if (target == nullptr) return {.why = {"Deactivated", "The workload was deactivated"}};
  return {.why = {"Deactivated", "The workload was deactivated: " + target->message},
          .cause = target->reason,
          .deactivates = true};
}

std::optional<Why> misrouting(const Site& site, const Subject& subject) {
  const Entry& entry = subject.entry;
  if (entry.increment) return std::nullopt;  // It goes where its job runs.
  const api::ClusterQueue* queue = site.catalog().cluster_queue_behind({entry.key.namespace_, entry.queue_name});
  if (queue == nullptr || site.catalog().lacks_a_check(*queue)) return std::nullopt;
  const bool is_federated = site.catalog().federation_check(*queue) != nullptr;
  if (entry.adapter != nullptr && !entry.adapter->has_managed_by() && is_federated != (entry.role == Role::remote)) {
    return Why{"Inadmissible", fmt::format("ClusterQueue \"{}\" does not run its jobs where this one has run before: "
                                           "delete the job and submit it again",
                                           queue->metadata.name)};
  }
  if (is_federated && entry.role != Role::remote) {
    return Why{"Inadmissible",
               fmt::format("ClusterQueue \"{}\" runs its jobs on other clusters, which needs a job with spec.managedBy "
                           "set to {}. That field cannot be changed: delete the job and submit it again",
                           queue->metadata.name, api::controllers::multikueue)};
  }
  const bool is_managed_elsewhere =
      subject.job != nullptr && entry.adapter->managed_by(subject.job->json()) == api::controllers::multikueue;
  if (!is_federated && is_managed_elsewhere) {
    return Why{"Inadmissible",
               fmt::format("ClusterQueue \"{}\" runs its jobs on this cluster, but this job's spec.managedBy is {}. "
                           "That field cannot be changed: delete the job and submit it again without it",
                           queue->metadata.name, api::controllers::multikueue)};
  }
  return std::nullopt;
}

std::optional<Why> obstacle(Site& site, const Subject& subject) {
  const Entry& entry = subject.entry;
  if (!subject.workload) return Why{"Pending", "It has no Workload"};
  const api::WorkloadStatus& status = subject.workload->status;
  if (std::optional<Why> wrong = misrouting(site, subject)) return wrong;
  if (entry.held_back) return *entry.held_back;
  if (entry.misfit) return *entry.misfit;
  if (const std::string& gates =
          api::value_of(subject.workload->metadata.annotations, api::annotations::admission_gated_by);
      !gates.empty() && is_enabled(site.configuration(), "AdmissionGatedBy")) {
    return Why{"AdmissionGated", "It is held back by " + gates};
  }
  if (status.requeue_state && status.requeue_state->requeue_at > site.now()) {
    site.wake(entry, *status.requeue_state->requeue_at);
    return Why{"Pending", "It is held back until " + format_time(*status.requeue_state->requeue_at)};
  }
  const bool is_unsettled = entry.is_out_of_sync || deactivation_target(subject) != nullptr || entry.is_occupying ||
                            status.admission || (entry.adapter != nullptr && subject.job == nullptr) ||
                            (subject.object != nullptr && subject.object->is_deleting());
  if (is_unsettled) return Why{"Pending", "It is about to be queued"};
  return std::nullopt;
}

void enforce_rules(Site& site, Subject& subject) {
  Entry& entry = subject.entry;
  if (entry.is_reserved()) {
    if (std::optional<Eviction> eviction = due_eviction(site, subject)) {
      site.evict(entry, std::move(*eviction));
    } else if (entry.role != Role::remote && !entry.hold->admitted_at && !awaits_topology(entry.hold->admission) &&
               site.has_passed_checks(subject)) {
      entry.hold->admitted_at = site.now();
      site.mark(entry);
    }
  }
  // The spec is written before the status, so that the workload is never back in its queue while still active.
  if (subject.object == nullptr || entry.ending) return;
  if ((entry.is_evicting() && entry.hold->eviction->deactivates) || deactivation_target(subject) != nullptr) {
    if (!subject.workload->spec.active) {
      if (entry.is_evicting()) entry.hold->eviction->deactivates = false;
    } else if (!site.mirror().is_busy(entry.key)) {
      site.mirror().send(patch_write(entry.key, subject.object->json(), {{"spec", {{"active", false}}}}));
    }
  }
}

}  // namespace berth::control
