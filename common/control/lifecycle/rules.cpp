#include "common/control/lifecycle/rules.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/lifecycle/chain_standing.h"
#include "common/control/lifecycle/restore_hold.h"
#include "common/control/model/cluster_model.h"
#include "common/control/model/queueing.h"
#include "common/control/model/run_times.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

using std::chrono::seconds;

/// It applies to a job that had not been admitted when it was spent.
const BudgetAlert* spent_budget(const ClusterModel& model, const WorkloadSnapshot& snapshot, api::WhenSpent effect) {
  const WorkloadEntry& entry = snapshot.entry;
  const api::ClusterQueue* queue = model.budgets.all.empty() ? nullptr : queue_of(model.catalog, entry);
  if (queue == nullptr || entry.summary().is_copy) return nullptr;
  const Time admitted_at = entry.reservation() ? entry.reservation()->admitted_at.value_or(model.now) : model.now;
  return model.budgets.spent_for({queue->metadata.name, entry.key().namespace_, user_of(snapshot)}, effect,
                                 admitted_at);
}

bool awaits_topology(const api::Admission& admission) {
  return std::ranges::any_of(admission.pod_set_assignments, [](const api::PodSetAssignment& assignment) {
    return assignment.delayed_topology_request == api::DelayedTopologyRequestState::pending;
  });
}

std::optional<Eviction> failed_check(const ClusterModel& model, const WorkloadSnapshot& snapshot,
                                     const api::ClusterQueue& queue) {
  const api::WorkloadStatus& status = snapshot.workload->status;
  if (!status.admission) return std::nullopt;
  const std::vector<std::string> names = model.catalog.own_checks(queue, &snapshot.entry.reservation()->admission);
  std::optional<Eviction> retry;
  for (const api::AdmissionCheckState& check : status.admission_checks) {
    if (std::ranges::count(names, check.name) == 0) continue;
    if (check.state == api::CheckState::rejected) {
      return Eviction{.why = {ReasonCode::deactivated,
                              fmt::format("AdmissionCheck \"{}\" rejected it: {}", check.name, check.message)},
                      .cause = word_for(ReasonCode::admission_check),
                      .deactivates = true};
    }
    if (check.state != api::CheckState::retry) continue;
    if (!retry)
      retry = {.why = {ReasonCode::admission_check,
                       fmt::format("AdmissionCheck \"{}\" asked for a retry: {}", check.name, check.message)}};
    if (check.requeue_after_seconds > 0) {
      retry->requeue_at = std::max(retry->requeue_at.value_or(Time{}),
                                   check.last_transition_time + seconds(*check.requeue_after_seconds));
    }
  }
  return retry;
}

std::optional<Eviction> overtime(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  const api::Workload& workload = *snapshot.workload;
  const Reservation& reservation = *snapshot.entry.reservation();
  const std::optional<Time>& admitted_at = reservation.admitted_at;
  if (!admitted_at || !workload.spec.maximum_execution_time_seconds) return std::nullopt;
  // Only its worker can say whether it has run through the hub's outage, has ended in time, or has yet to start.
  if (snapshot.entry.role() == Role::on_worker && reservation.is_unconfirmed && !reservation.pods) return std::nullopt;
  const Time deadline = *admitted_at + seconds(*workload.spec.maximum_execution_time_seconds) -
                        seconds(workload.status.accumulated_past_execution_time_seconds.value_or(0));
  if (model.now < deadline) {
    model.work.wake(snapshot.entry, deadline);
    return std::nullopt;
  }
  return overtime_eviction(workload);
}

/// Another controller's way of asking for a deactivation.
const api::Condition* deactivation_target(const WorkloadSnapshot& snapshot) {
  const api::Conditions& conditions = snapshot.workload->status.conditions;
  return is_true(conditions, api::conditions::deactivation_target)
             ? find_condition(conditions, api::conditions::deactivation_target)
             : nullptr;
}

const api::ClusterQueue* queue_with_limits(const ClusterModel& model, const WorkloadEntry& entry) {
  // The manager's queue has set the limit of a hub's job, and a slice has that of its job.
  if (entry.role() == Role::for_hub || entry.increment()) return nullptr;
  return model.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
}

/// The limit that a waiting workload is yet to be given, as its queue has got a default since it was made.
std::optional<std::int32_t> missing_limit(const ClusterModel& model, const WorkloadSnapshot& snapshot) {
  if (snapshot.workload->spec.maximum_execution_time_seconds || snapshot.entry.reservation()) return std::nullopt;
  return default_limit_in(queue_with_limits(model, snapshot.entry));
}

bool is_closed(const auto& queue) {
  return queue.spec.stop_policy != api::StopPolicy::none || queue.metadata.deletion_timestamp;
}

std::optional<Eviction> due_eviction(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  const bool has_lost_object =
      snapshot.object == nullptr && (entry.role() != Role::for_hub || !entry.workload_uid().empty());
  if (has_lost_object || (snapshot.object != nullptr && snapshot.object->is_deleting())) {
    return Eviction{.why = {"WorkloadDeleted", "Its Workload was deleted"}};
  }
  if (!snapshot.workload->spec.active || deactivation_target(snapshot) != nullptr) return deactivation_of(snapshot);
  // Berth never shows an admission beside an earlier eviction, so another controller has written this one.
  if (const api::WorkloadStatus& status = snapshot.workload->status;
      status.admission && is_true(status.conditions, api::conditions::evicted)) {
    const api::Condition& evicted = *find_condition(status.conditions, api::conditions::evicted);
    return Eviction{.why = {evicted.reason, evicted.message}};
  }
  const api::LocalQueue* local = model.catalog.local_queue({entry.key().namespace_, entry.queue_name()});
  if (local != nullptr && local->spec.stop_policy == api::StopPolicy::hold_and_drain) {
    return Eviction{.why = {"LocalQueueStopped", fmt::format("LocalQueue \"{}\" is draining", entry.queue_name())}};
  }
  const api::ClusterQueue* queue = model.catalog.cluster_queue(entry.reservation()->admission.cluster_queue);
  if (queue != nullptr && queue->spec.stop_policy == api::StopPolicy::hold_and_drain) {
    return Eviction{
        .why = {"ClusterQueueStopped", fmt::format("ClusterQueue \"{}\" is draining", queue->metadata.name)}};
  }
  if (!entry.reservation()->admitted_at) {
    // A reservation that has not been used goes back when its queue stops or no longer suits it.
    const bool is_stopped = queue == nullptr || is_closed(*queue) || local == nullptr || is_closed(*local);
    if (is_stopped || misrouting(model, snapshot) || is_held_by_restore(model, snapshot) ||
        spent_budget(model, snapshot, api::WhenSpent::wait) != nullptr)
      return Eviction{.is_quiet = true};
  }
  if (queue != nullptr) {
    if (std::optional<Eviction> failed = failed_check(model, snapshot, *queue)) return failed;
  }
  return overtime(model, snapshot);
}

}  // namespace

Eviction overtime_eviction(const api::Workload& workload) {
  const seconds limit(workload.spec.maximum_execution_time_seconds.value_or(0));
  return {.why = {ReasonCode::deactivated, fmt::format("It has run for its maximum of {}", format_duration(limit))},
          .cause = word_for(ReasonCode::maximum_execution_time_exceeded),
          .deactivates = true};
}

Eviction deactivation_of(const WorkloadSnapshot& snapshot) {
  const api::Condition* target = deactivation_target(snapshot);
  if (target == nullptr) return {.why = {ReasonCode::deactivated, "The workload was deactivated"}};
  return {.why = {ReasonCode::deactivated, "The workload was deactivated: " + target->message},
          .cause = target->reason,
          .deactivates = true};
}

std::optional<Reason> misrouting(const ClusterModel& model, const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  if (entry.increment()) return std::nullopt;  // It goes where its job runs.
  const api::ClusterQueue* queue = model.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
  if (queue == nullptr || model.catalog.lacks_a_check(*queue)) return std::nullopt;
  const bool is_federated = model.catalog.federation_check(*queue) != nullptr;
  if (entry.adapter() != nullptr && !entry.adapter()->has_managed_by() &&
      is_federated != (entry.role() == Role::on_worker)) {
    return Reason{ReasonCode::inadmissible,
                  fmt::format("ClusterQueue \"{}\" does not run its jobs where this one has run before: "
                              "delete the job and submit it again",
                              queue->metadata.name)};
  }
  if (is_federated && entry.role() != Role::on_worker) {
    return Reason{
        ReasonCode::inadmissible,
        fmt::format("ClusterQueue \"{}\" runs its jobs on other clusters, which needs a job with spec.managedBy "
                    "set to {}. That field cannot be changed: delete the job and submit it again",
                    queue->metadata.name, api::controllers::multikueue)};
  }
  const bool is_managed_elsewhere =
      snapshot.job != nullptr && entry.adapter()->managed_by(snapshot.job->json()) == api::controllers::multikueue;
  if (!is_federated && is_managed_elsewhere) {
    return Reason{ReasonCode::inadmissible,
                  fmt::format("ClusterQueue \"{}\" runs its jobs on this cluster, but this job's spec.managedBy is {}. "
                              "That field cannot be changed: delete the job and submit it again without it",
                              queue->metadata.name, api::controllers::multikueue)};
  }
  return std::nullopt;
}

std::optional<Reason> obstacle(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (!snapshot.workload) return Reason{ReasonCode::pending, "It has no Workload"};
  const api::WorkloadStatus& status = snapshot.workload->status;
  if (std::optional<Reason> wrong = misrouting(model, snapshot)) return wrong;
  if (is_held_by_restore(model, snapshot)) return restore_reason(model);
  if (std::optional<Reason> unmet = unmet_dependency(model, entry)) return unmet;
  if (const BudgetAlert* budget = spent_budget(model, snapshot, api::WhenSpent::wait))
    return Reason{ReasonCode::over_budget, budget->message};
  if (entry.held_back()) return *entry.held_back();
  if (entry.why_invalid()) return *entry.why_invalid();
  if (const std::string& gates =
          api::value_of(snapshot.workload->metadata.annotations, api::annotations::admission_gated_by);
      !gates.empty() && is_enabled(model.configuration, "AdmissionGatedBy")) {
    return Reason{ReasonCode::admission_gated, "It is held back by " + gates};
  }
  if (const std::optional<std::int32_t>& limit = snapshot.workload->spec.maximum_execution_time_seconds) {
    if (const std::string fault = limit_fault(queue_with_limits(model, entry), *limit); !fault.empty())
      return Reason{ReasonCode::inadmissible, "It cannot start, as " + fault};
  }
  if (status.requeue_state && status.requeue_state->requeue_at > model.now) {
    model.work.wake(entry, *status.requeue_state->requeue_at);
    return Reason{ReasonCode::pending, "It is held back until " + format_time(*status.requeue_state->requeue_at)};
  }
  const bool is_unsettled = entry.is_out_of_sync() || deactivation_target(snapshot) != nullptr ||
                            entry.is_occupying() || status.admission || missing_limit(model, snapshot) ||
                            (entry.adapter() != nullptr && snapshot.job == nullptr) ||
                            (snapshot.object != nullptr && snapshot.object->is_deleting());
  if (is_unsettled) return Reason{ReasonCode::pending, "It is about to be queued"};
  return std::nullopt;
}

void tell_engine(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  QuotaLedger::set_expendable(snapshot.entry, spent_budget(model, snapshot, api::WhenSpent::run_last) != nullptr);
  if (!model.ledger.follow_spec(snapshot)) return;
  const std::optional<Reason> why = snapshot.entry.reservation() ? std::nullopt : obstacle(model, snapshot);
  if ((why && why->code() != ReasonCode::pending) || (snapshot.workload && !snapshot.workload->spec.active))
    QuotaLedger::note_kept_out(snapshot.entry);
  model.ledger.tell_hints(snapshot, why.has_value());
}

void enforce_rules(ClusterModel& model, WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (entry.keeps_quota()) {
    if (std::optional<Eviction> eviction = due_eviction(model, snapshot)) {
      model.ledger.evict(entry, std::move(*eviction));
    } else if (entry.role() != Role::on_worker && !entry.reservation()->admitted_at &&
               !awaits_topology(entry.reservation()->admission) && snapshot.has_passed_checks(model.catalog)) {
      model.ledger.admit(entry, model.now);
    }
  }
  // The spec is written before the status, so that the workload is never back in its queue while still active.
  if (snapshot.object == nullptr || entry.ending()) return;
  if (const std::optional<std::int32_t> limit = snapshot.workload ? missing_limit(model, snapshot) : std::nullopt;
      limit && !snapshot.workload->status.admission && !model.cache.is_busy(entry.key())) {
    return model.cache.send(
        patch_write(entry.key(), snapshot.object->json(), {{"spec", {{"maximumExecutionTimeSeconds", *limit}}}}));
  }
  if ((entry.is_evicting() && entry.reservation()->eviction->deactivates) || deactivation_target(snapshot) != nullptr) {
    if (!snapshot.workload->spec.active) {
      model.ledger.note_deactivated(entry);
    } else if (!model.cache.is_busy(entry.key())) {
      model.cache.send(patch_write(entry.key(), snapshot.object->json(), {{"spec", {{"active", false}}}}));
    }
  }
}

}  // namespace berth::control
