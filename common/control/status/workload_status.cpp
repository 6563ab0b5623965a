#include "common/control/status/workload_status.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/api/schema/codec.h"
#include "common/base/text.h"
#include "common/control/lifecycle/readiness.h"
#include "common/control/lifecycle/rules.h"
#include "common/control/lifecycle/setbacks.h"
#include "common/control/model/cluster_model.h"
#include "common/control/model/queueing.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;
namespace type = api::conditions;

std::int32_t whole_seconds(Duration duration) {
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(duration / 1s, 0, 1 << 30));
}

/// The finer reasons of the feature gate UnadmittedWorkloadsObservability.
std::string_view finer_reason(admission::Cause cause) {
  using enum admission::Cause;
  switch (cause) {
    case no_local_queue:
    case no_cluster_queue:
    case namespace_not_accepted:
    case queue_inactive:
      return "Misconfigured";
    case stopped:
      return "Suspended";
    case no_flavor:
      return "NoMatchingFlavor";
    case too_large:
      return "ExceedsMaxQuota";
    case no_quota:
    case no_opening:
    case needs_preemption:
    case not_its_turn:
      return "WaitingForQuota";
    case no_placement:
      return "TopologyPlacementFailed";
    case awaiting_victims:
      return "WaitingForPreemptedWorkloads";
    default:
      return "PendingEvaluation";
  }
}

std::string finer_reason(const Reason& why) {
  switch (why.code()) {
    case ReasonCode::inadmissible:
      return word_for(ReasonCode::misconfigured);
    case ReasonCode::pending:
      return "PendingEvaluation";
    case ReasonCode::waiting:
      return "WaitingForPodsReady";
    default:
      return why.reason;
  }
}

/// Works out one Workload's wanted status, starting from the stored one.
class Composer {
 public:
  Composer(ClusterModel& model, const WorkloadSnapshot& snapshot)
      : model_(model),
        snapshot_(snapshot),
        entry_(snapshot.entry),
        placement_(model.placements.find(entry_)),
        workload_(*snapshot.workload),
        before_(workload_.status),
        status_(before_) {}

  StatusChange compose() && {
    if (entry_.ending()) {
      show_ending();
    } else {
      if (entry_.elastic() && !status_.accumulated_past_execution_time_seconds)
        status_.accumulated_past_execution_time_seconds = entry_.elastic()->past_seconds;
      if (entry_.is_evicting()) show_eviction(*entry_.reservation()->eviction);
      if (!workload_.spec.active) show_deactivation();
      const bool is_vacated = entry_.is_evicting() && !entry_.is_occupying();
      if (entry_.reservation() && !is_vacated) {
        show_reservation(*entry_.reservation());
      } else {
        show_waiting();
      }
      status_.reclaimable_pods = entry_.reclaimable();
      status_.unhealthy_nodes = status_.admission ? entry_.unhealthy_nodes() : std::vector<api::UnhealthyNode>{};
      show_readiness();
      show_absent_pods();
      show_trouble();
      show_preemption_gates();
      show_fleet();
      show_plan();
      show_checks();
    }
    if (status_ == before_) return {};
    if (const Duration wait = delay(); wait > 0s && !entry_.has_turn()) return {.delay = wait};
    // Diffing what Berth knows of both, rather than the stored JSON, spares the fields that it does not know.
    const std::string patch = api::patch_between(before_, status_);
    if (patch == "{}") return {};
    return {.write = status_patch_write(entry_.key(), snapshot_.object->json(), patch), .events = std::move(events_)};
  }

 private:
  bool was(std::string_view condition) const { return is_true(before_.conditions, condition); }
  bool is(std::string_view condition) const { return is_true(status_.conditions, condition); }

  void set(std::string_view condition, bool holds, const Reason& why, std::optional<Time> since = {}) {
    set_condition(status_.conditions, {std::string(condition), api::status_of(holds), why.reason, why.message,
                                       since.value_or(model_.now), workload_.metadata.generation});
  }

  void tell(std::string reason, std::string message, bool is_warning = false) {
    events_.push_back({entry_.key(), snapshot_.object->uid(), std::move(reason), std::move(message), is_warning});
  }

  void show_ending() {
    if (entry_.is_occupying()) return;
    const Time ended_at = entry_.summary().ended_at;
    if (!was(type::finished)) set(type::finished, true, *entry_.ending(), ended_at == Time{} ? model_.now : ended_at);
    status_.phase = api::phases::finished;
    status_.reason = find_condition(status_.conditions, type::finished)->reason;
    status_.planned_start.reset();
    status_.nominated_cluster_names.clear();
    if (placement_ != nullptr && !placement_->cluster.empty()) status_.last_cluster_name = placement_->cluster;
    remove_condition(status_.conditions, type::pods_in_trouble);
  }

  void show_eviction(const Eviction& eviction) {
    if (eviction.is_quiet || is(type::evicted)) return;
    const bool is_preemption = eviction.why.code() == ReasonCode::preempted;
    const std::string cause = is_preemption ? "" : eviction.cause;
    const std::string reason = eviction.why.reason + (cause.empty() ? "" : "DueTo" + cause);
    const bool is_deactivation = eviction.why.code() == ReasonCode::deactivated;
    set(type::evicted, true, {is_deactivation ? reason : eviction.why.reason, eviction.why.message});
    if (is_preemption) set(type::preempted, true, {eviction.cause, eviction.why.message});
    if (eviction.requeue_at) {
      if (!status_.requeue_state) status_.requeue_state.emplace();
      status_.requeue_state->requeue_at = std::chrono::ceil<std::chrono::seconds>(*eviction.requeue_at);
      if (eviction.is_counted) status_.requeue_state->count = status_.requeue_state->count.value_or(0) + 1;
    }
    if (eviction.setback) add_setback(status_.setbacks, *eviction.setback);
    auto& counts = status_.scheduling_stats.evictions;
    auto it = std::ranges::find_if(counts, [&](const auto& summary) {
      return summary.reason == eviction.why.reason && summary.underlying_cause == cause;
    });
    if (it == counts.end()) it = counts.insert(counts.end(), {eviction.why.reason, cause});
    ++it->count;
    if (is_deactivation && reason_code(cause) == ReasonCode::admission_check)
      tell("AdmissionCheckRejected", eviction.why.message, true);
    if (is_deactivation && reason_code(cause) == ReasonCode::maximum_execution_time_exceeded)
      tell(cause, eviction.why.message, true);
    if (is_preemption) tell("Preempted", eviction.why.message);
    tell("EvictedDueTo" + reason, eviction.why.message, reason_code(cause) == ReasonCode::failed_start);
  }

  void show_deactivation() {
    // An earlier eviction must not pass for this one: its reason and time decide when the job is deleted.
    if (!entry_.reservation() && before_.phase == api::phases::pending)
      remove_condition(status_.conditions, type::evicted);
    if (!entry_.reservation()) show_eviction(deactivation_of(snapshot_));
    remove_condition(status_.conditions, type::deactivation_target);
    // Whoever activates it again means it to start afresh.
    status_.requeue_state.reset();
    status_.setbacks.clear();
  }

  void end_backoff() {
    if (status_.requeue_state) status_.requeue_state->requeue_at.reset();
    if (status_.requeue_state == api::RequeueState{}) status_.requeue_state.reset();
  }

  void show_readiness() {
    if ((entry_.adapter() == nullptr && !model_.hub_workloads.contains(entry_)) ||
        !waits_for_pods(model_.configuration))
      return;
    const Readiness readiness =
        is(type::admitted) && entry_.reservation() ? entry_.reservation()->readiness : Readiness::starting;
    const bool are_ready = is(type::admitted) && entry_.reservation() && entry_.reservation()->are_pods_ready();
    const char* message = are_ready                          ? "All its pods are ready or have succeeded"
                          : readiness == Readiness::starting ? "Its pods are not all ready yet"
                                                             : "Its pods were all ready, and one no longer is";
    const bool is_unscheduled = show_scheduling();
    set(type::pods_ready, are_ready, {is_unscheduled ? "WaitForScheduling" : std::string(name_of(readiness)), message},
        readiness == Readiness::starting ? std::nullopt : entry_.reservation()->readiness_since);
  }

  /// Says whether the workload waits for its pods to be scheduled.
  bool show_scheduling() {
    if (!waits_for_scheduling(model_.configuration)) return false;
    const Reservation* reservation = is(type::admitted) ? entry_.reservation().get() : nullptr;
    const bool are_scheduled =
        reservation != nullptr && (reservation->running_since ||
                                   (reservation->pods ? reservation->pods->are_scheduled : is(type::pods_scheduled)));
    set(type::pods_scheduled, are_scheduled,
        are_scheduled ? Reason{"AllRequiredPodsScheduled", "All its pods have nodes"}
                      : Reason{"WaitForScheduling", "Not all its pods have nodes"});
    return reservation != nullptr && !are_scheduled && reservation->readiness == Readiness::starting;
  }

  void show_trouble() {
    if (entry_.phase() == Phase::admitted && !entry_.reservation()->pods) {
      // What was last known stands until there is news.
      if (is(type::pods_in_trouble)) status_.reason = find_condition(status_.conditions, type::pods_in_trouble)->reason;
    } else if (const protocol::Trouble* trouble =
                   entry_.phase() == Phase::admitted ? entry_.reservation()->trouble() : nullptr) {
      if (before_.reason != trouble->reason && trouble->code() != ReasonCode::starting)
        tell(trouble->reason, trouble->message, true);
      set(type::pods_in_trouble, true, {trouble->reason, trouble->message});
      status_.reason = trouble->reason;
    } else {
      remove_condition(status_.conditions, type::pods_in_trouble);
    }
  }

  void show_requests() {
    std::vector<api::PodSet> pod_sets = workload_.spec.pod_sets;
    std::ignore = model_.catalog.pod_defaults().adjust(entry_.key().namespace_, pod_sets);
    status_.resource_requests.clear();
    for (const api::PodSet& pod_set : pod_sets) {
      api::PodSetRequest& request = status_.resource_requests.emplace_back(pod_set.name);
      for (const auto& [name, quantity] : api::quota_requests(model_.configuration.resources, pod_set)) {
        request.resources[name] = api::quantity_of(
            name, api::amount_of(name, api::quantity_of(name, api::amount_of(name, quantity)) * pod_set.count));
      }
    }
  }

  void show_reservation(const Reservation& reservation) {
    const std::string& queue = reservation.admission.cluster_queue;
    status_.admission = reservation.admission;
    status_.last_cluster_queue = queue;
    status_.resource_requests.clear();
    set(type::quota_reserved, true, {"QuotaReserved", "Quota is reserved in ClusterQueue " + queue},
        reservation.reserved_at);
    if (!reservation.eviction) {
      show_requeuing(true);
      for (const std::string_view past : {type::evicted, type::preempted}) {
        if (is(past))
          set(past, false, {"QuotaReserved", "Earlier: " + find_condition(status_.conditions, past)->message});
      }
      end_backoff();
    }
    if (!was(type::quota_reserved) && !reservation.admitted_at && !snapshot_.has_passed_checks(model_.catalog)) {
      tell("QuotaReserved", fmt::format("Quota is reserved in ClusterQueue {}; its admission checks come next", queue));
    }
    if (reservation.admitted_at) {
      const std::string where = placement_ != nullptr ? " and runs on " + placement_->cluster : "";
      if (snapshot_.shows_earlier_admission()) remove_condition(status_.conditions, type::admitted);
      set(type::admitted, true, {"Admitted", "The workload is admitted"}, reservation.admitted_at);
      if (!was(type::admitted)) {
        const Duration waited =
            std::chrono::floor<std::chrono::seconds>(*reservation.admitted_at - workload_.metadata.creation_timestamp);
        tell("Admitted", fmt::format("Admitted by ClusterQueue {}{}, {} after it was queued", queue, where,
                                     format_duration(std::max(waited, Duration{}))));
      }
    } else if (shows_unadmitted()) {
      const bool awaits_nodes = entry_.role() != Role::on_worker && snapshot_.has_passed_checks(model_.catalog);
      set(type::admitted, false,
          awaits_nodes ? Reason{"PendingDelayedTopologyRequests", "Its pods have yet to be placed on nodes"}
                       : Reason{"UnsatisfiedAdmissionChecks", "Not all of its admission checks have passed"});
    }
    status_.phase = reservation.admitted_at ? api::phases::admitted : api::phases::quota_reserved;
    status_.reason = reservation.eviction && !reservation.eviction->is_quiet ? reservation.eviction->why.reason
                     : reservation.admitted_at                               ? "Admitted"
                                                                             : "UnsatisfiedAdmissionChecks";
  }

  bool shows_unadmitted() const {
    return find_condition(status_.conditions, type::admitted) != nullptr || has_finer_reasons();
  }

  bool has_finer_reasons() const { return is_enabled(model_.configuration, "UnadmittedWorkloadsObservability"); }

  Reason why_waiting() {
    if (!workload_.spec.active) return {ReasonCode::pending, "The workload is inactive"};
    if (entry_.is_evicting() && !entry_.reservation()->eviction->is_quiet)
      return {ReasonCode::pending, entry_.reservation()->eviction->why.message};
    if (std::optional<Reason> why = obstacle(model_, snapshot_)) return std::move(*why);
    if (entry_.reservation() || !entry_.id()) return {ReasonCode::pending, "It is about to be queued"};
    const api::ClusterQueue* queue =
        model_.catalog.cluster_queue_behind({entry_.key().namespace_, entry_.queue_name()});
    const api::Condition* shown = find_condition(before_.conditions, type::quota_reserved);
    // Losing the last worker for a moment must not rewrite every waiting workload.
    if (queue != nullptr && shown != nullptr &&
        model_.catalog.activity(*queue).code() == ReasonCode::admission_check_inactive) {
      return {shown->reason, shown->message};
    }
    const admission::Explanation explanation = model_.ledger.engine().explain(*entry_.id(), admission::Detail::cause);
    if (explanation.cause == admission::Cause::not_its_turn && model_.ledger.awaits_pods()) {
      return {ReasonCode::waiting, "Nothing is admitted until the pods of every workload that holds quota are ready"};
    }
    is_hopeless_ = explanation.is_hopeless;
    return {std::string(has_finer_reasons() ? finer_reason(explanation.cause) : explanation.reason),
            steady_text(explanation)};
  }

  void show_waiting() {
    Reason why = why_waiting();
    const api::Condition* shown = find_condition(before_.conditions, type::quota_reserved);
    const bool was_gated = shown != nullptr && reason_code(shown->reason) == ReasonCode::admission_gated;
    if (was_gated != (why.code() == ReasonCode::admission_gated))
      tell(was_gated ? "AdmissionGateCleared" : "AdmissionGated", why.message);
    // Waiting for quota is ordinary. Only a wait that someone must act on is worth an Event.
    const bool is_stuck = workload_.spec.active && (is_hopeless_ || why.code() == ReasonCode::inadmissible);
    if (is_stuck && (shown == nullptr || shown->message != why.message)) tell("Pending", why.message, true);
    if (has_finer_reasons()) why.reason = workload_.spec.active ? finer_reason(why) : "Deactivated";
    if (was(type::admitted)) {
      const Time since = find_condition(before_.conditions, type::admitted)->last_transition_time;
      const Time until = entry_.reservation() ? entry_.reservation()->ended_at.value_or(model_.now) : model_.now;
      status_.accumulated_past_execution_time_seconds =
          before_.accumulated_past_execution_time_seconds.value_or(0) + whole_seconds(until - since);
    }
    // Whoever activates it again means it to have its whole time again.
    if (entry_.is_evicting() &&
        reason_code(entry_.reservation()->eviction->cause) == ReasonCode::maximum_execution_time_exceeded) {
      status_.accumulated_past_execution_time_seconds.reset();
    }
    status_.admission.reset();
    set(type::quota_reserved, false, why);
    if (shows_unadmitted()) set(type::admitted, false, {"NoReservation", "The workload holds no quota"});
    if (status_.requeue_state && status_.requeue_state->requeue_at <= model_.now) end_backoff();
    show_requeuing(is_back_in_queue());
    show_requests();
    status_.phase = workload_.spec.active ? api::phases::pending : api::phases::inactive;
    status_.reason = workload_.spec.active ? why.reason : "Deactivated";
  }

  bool is_back_in_queue() const {
    const LocalQueueName name(entry_.key().namespace_, entry_.queue_name());
    const api::LocalQueue* local = model_.catalog.local_queue(name);
    const api::ClusterQueue* queue = model_.catalog.cluster_queue_behind(name);
    return workload_.spec.active && local != nullptr && local->spec.stop_policy == api::StopPolicy::none &&
           queue != nullptr && queue->spec.stop_policy == api::StopPolicy::none &&
           !(status_.requeue_state && status_.requeue_state->requeue_at);
  }

  void show_requeuing(bool is_back) {
    static const std::map<std::string_view, const char*> comebacks = {{"Deactivated", "Reactivated"},
                                                                      {"ClusterQueueStopped", "ClusterQueueRestarted"},
                                                                      {"LocalQueueStopped", "LocalQueueRestarted"},
                                                                      {"AdmissionCheck", "BackoffFinished"},
                                                                      {"PodsReadyTimeout", "BackoffFinished"},
                                                                      {"FailedStart", "BackoffFinished"},
                                                                      {"OverQuota", "BackoffFinished"},
                                                                      {"Inadmissible", "DRAResourcesResolved"}};
    const api::Condition* shown = find_condition(status_.conditions, type::requeued);
    const bool is_out = shown != nullptr && shown->status != api::ConditionStatus::true_;
    const bool lacks_devices = !entry_.reservation() && entry_.why_invalid() &&
                               std::ranges::any_of(workload_.spec.pod_sets, [](const api::PodSet& pod_set) {
                                 return !pod_set.template_.spec.resource_claims.empty();
                               });
    std::optional<Reason> why;
    if (!workload_.spec.active) {
      why = {ReasonCode::deactivated, "The workload is inactive"};
    } else if (lacks_devices) {
      why = *entry_.why_invalid();
    } else if (is(type::evicted) && (entry_.is_evicting() || shown == nullptr)) {
      const api::Condition& evicted = *find_condition(status_.conditions, type::evicted);
      why = {evicted.reason.substr(0, evicted.reason.find("DueTo")), evicted.message};
    } else if (is_out) {
      why = {shown->reason, shown->message};
    }
    if (!why) return;
    is_back &= !lacks_devices;
    const auto comeback = comebacks.find(why->reason);
    set(type::requeued, is_back,
        is_back && comeback != comebacks.end() ? Reason{comeback->second, "It is back in its queue"} : *why);
  }

  void show_preemption_gates() {
    if (entry_.role() != Role::local || workload_.spec.preemption_gates.empty()) return;
    if (!entry_.reservation() && entry_.id() &&
        model_.ledger.engine().state(*entry_.id()) == admission::State::asking) {
      set(type::blocked_on_preemption_gates, true, {"PreemptionGated", "It would preempt, but a gate is closed"});
    } else if (is(type::blocked_on_preemption_gates)) {
      set(type::blocked_on_preemption_gates, false,
          entry_.reservation() ? Reason{"QuotaReserved", "It has its quota"}
                               : Reason{ReasonCode::pending, "No closed gate is in its way"});
    }
  }

  void show_absent_pods() {
    if (snapshot_.job == nullptr || &entry_.adapter()->kind() != &api::views::pod_group) return;
    if (bool_at(snapshot_.job->json(), {"status", "absent"}) == true) {
      const api::Condition* evicted = is(type::evicted) ? find_condition(status_.conditions, type::evicted) : nullptr;
      set(type::waiting_for_replacement_pods, true,
          evicted != nullptr ? Reason{evicted->reason, evicted->message}
                             : Reason{"PodsFailed", "Pods of the group have failed or are gone, and must be replaced"});
    } else if (is(type::waiting_for_replacement_pods)) {
      set(type::waiting_for_replacement_pods, false, {"PodsReady", "The group has all its pods"});
    }
  }

  void show_fleet() {
    if (placement_ == nullptr) return;
    const PlacementStatus& placement = *placement_;
    const bool is_placed = is(type::admitted);
    status_.attempt = placement.attempt;
    status_.last_cluster_name = placement.cluster;
    status_.cluster_name = is_placed ? placement.cluster : ClusterName();
    if (is_placed || !status_.admission) {
      status_.nominated_cluster_names.clear();
    } else if (placement.nominated) {
      status_.nominated_cluster_names = *placement.nominated;
    }
  }

  void show_plan() {
    const std::optional<admission::PlannedHold> plan =
        entry_.id() ? model_.ledger.engine().plan_of(*entry_.id()) : std::nullopt;
    // After a start, the earlier plan stands until the new one is made.
    const bool is_undecided = plan ? !plan->is_settled : model_.ledger.is_paused();
    if (is_undecided && !is(type::admitted)) return;
    status_.planned_start.reset();
    if (plan && plan->terms.binds_equals && plan->start != never && !is(type::admitted))
      status_.planned_start = {std::chrono::ceil<std::chrono::seconds>(plan->start), plan->place};
  }

  void set_check(api::AdmissionCheckState& check, api::CheckState state, std::string message) const {
    if (check.state != state || check.last_transition_time == Time{}) {
      check.last_transition_time = std::chrono::floor<std::chrono::seconds>(model_.now);
    }
    check.state = state;
    check.message = valid_utf8(std::move(message));
  }

  api::AdmissionCheckState stored_check(const std::string& name) const {
    const auto it = std::ranges::find(before_.admission_checks, name, &api::AdmissionCheckState::name);
    if (it != before_.admission_checks.end()) return *it;
    api::AdmissionCheckState check{.name = name};
    set_check(check, api::CheckState::pending, "");
    return check;
  }

  void show_checks() {
    const Catalog& catalog = model_.catalog;
    const api::ClusterQueue* queue = status_.admission
                                         ? catalog.cluster_queue(status_.admission->cluster_queue)
                                         : catalog.cluster_queue_behind({entry_.key().namespace_, entry_.queue_name()});
    if (queue == nullptr) return;
    status_.admission_checks.clear();
    for (const std::string& name : catalog.own_checks(*queue, status_.admission ? &*status_.admission : nullptr)) {
      api::AdmissionCheckState& check = status_.admission_checks.emplace_back(stored_check(name));
      has_own_checks_ = true;

      // A verdict holds for one reservation.
      const bool is_past =
          before_.admission.has_value() != status_.admission.has_value() || (is(type::evicted) && !was(type::evicted));
      if (!is_past || check.state == api::CheckState::pending) continue;
      check.retry_count =
          check.state == api::CheckState::retry ? std::optional(check.retry_count.value_or(0) + 1) : std::nullopt;
      check.pod_set_updates.clear();
      set_check(check, api::CheckState::pending,
                fmt::format("Reset for a new reservation; it was {}", api::name_of(check.state)));
    }
    const api::AdmissionCheck* federation = catalog.federation_check(*queue);
    if (federation == nullptr || entry_.increment() || (entry_.role() != Role::on_worker && is(type::admitted))) return;
    api::AdmissionCheckState& check = status_.admission_checks.emplace_back(stored_check(federation->metadata.name));
    if (const std::optional<Reason> wrong = misrouting(model_, snapshot_)) {
      if (check.state != api::CheckState::rejected) tell("AdmissionCheckRejected", wrong->message, true);
      set_check(check, api::CheckState::rejected, wrong->message);
    } else {
      set_check(check, is(type::admitted) ? api::CheckState::ready : api::CheckState::pending,
                placement_ != nullptr ? placement_->message : "");
    }
  }

  bool has_joined_long_queue() const {
    constexpr std::int32_t long_queue = 10;
    if (!before_.phase.empty() || entry_.phase() != Phase::waiting) return false;
    api::LocalQueueStatus line;
    model_.ledger.engine().fill(entry_.key().namespace_, entry_.queue_name(), line);
    return line.pending_workloads > long_queue;
  }

  Duration delay() const {
    if (model_.throttle.are_writes_cheap && has_joined_long_queue()) return 0s;
    const bool is_shown = before_.admission.has_value();
    const bool is_awaited = has_own_checks_ || (placement_ != nullptr && !placement_->nominated);
    const bool has_news = std::ranges::any_of(std::array{type::admitted, type::finished},
                                              [&](auto name) { return was(name) != is(name); }) ||
                          (is(type::evicted) && !was(type::evicted)) || snapshot_.shows_earlier_admission() ||
                          (was(type::deactivation_target) && !is(type::deactivation_target));
    const bool has_new_quota = status_.admission != before_.admission && (is_shown || is_awaited);
    const bool has_new_checks = is_shown && status_.admission_checks.size() != before_.admission_checks.size();
    if (has_news || has_new_quota || has_new_checks || status_.attempt != before_.attempt) return 0s;
    if (status_.unhealthy_nodes != before_.unhealthy_nodes) return 0s;
    if (was(type::blocked_on_preemption_gates) != is(type::blocked_on_preemption_gates)) return 0s;
    if (was(type::waiting_for_replacement_pods) != is(type::waiting_for_replacement_pods) ||
        status_.phase != before_.phase || was(type::pods_ready) != is(type::pods_ready) ||
        was(type::requeued) != is(type::requeued) || status_.requeue_state != before_.requeue_state ||
        status_.reason != before_.reason || status_.reclaimable_pods != before_.reclaimable_pods)
      return 1s;
    if (is(type::pods_in_trouble) || was(type::pods_scheduled) != is(type::pods_scheduled) ||
        status_.planned_start != before_.planned_start)
      return 2s;
    return delay_for_words(entry_, model_.now);
  }

  ClusterModel& model_;
  const WorkloadSnapshot& snapshot_;
  const WorkloadEntry& entry_;
  /// Null unless the workload has something to say about the fleet.
  const PlacementStatus* placement_;
  const api::Workload& workload_;
  const api::WorkloadStatus& before_;
  api::WorkloadStatus status_;
  std::vector<KubeEvent> events_;
  bool has_own_checks_ = false;
  bool is_hopeless_ = false;
};

}  // namespace

Duration delay_for_words(const WorkloadEntry& entry, Time now) {
  return std::clamp<Duration>((now - entry.waiting_since()) / 4, 2s, 2min);
}

StatusChange next_status(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  return Composer(model, snapshot).compose();
}

}  // namespace berth::control
