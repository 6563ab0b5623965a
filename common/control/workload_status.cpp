#include "common/control/workload_status.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/codec.h"
#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/api/text.h"
#include "common/control/next_write.h"
#include "common/control/readiness.h"
#include "common/control/rules.h"
#include "common/control/site.h"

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

std::string_view finer_reason(std::string_view reason) {
  return reason == "Inadmissible" ? "Misconfigured"
         : reason == "Pending"    ? "PendingEvaluation"
         : reason == "Waiting"    ? "WaitingForPodsReady"
                                  : reason;
}

/// Works out one Workload's wanted status, starting from the stored one.
class Composer {
 public:
  Composer(Site& site, const Subject& subject)
      : site_(site),
        subject_(subject),
        entry_(subject.entry),
        workload_(*subject.workload),
        before_(workload_.status),
        status_(before_) {}

  StatusChange compose() && {
    if (entry_.ending) {
      show_ending();
    } else {
      if (entry_.elastic && !status_.accumulated_past_execution_time_seconds)
        status_.accumulated_past_execution_time_seconds = entry_.elastic->past_seconds;
      if (entry_.is_evicting()) show_eviction(*entry_.hold->eviction);
      if (!workload_.spec.active) show_deactivation();
      const bool is_vacated = entry_.is_evicting() && !entry_.is_occupying;
      if (entry_.hold && !is_vacated) {
        show_hold(*entry_.hold);
      } else {
        show_waiting();
      }
      status_.reclaimable_pods = entry_.reclaimable;
      status_.unhealthy_nodes = status_.admission ? entry_.unhealthy_nodes : std::vector<api::UnhealthyNode>{};
      show_readiness();
      show_absent_pods();
      show_preemption_gates();
      show_fleet();
      show_checks();
    }
    if (status_ == before_) return {};
    if (const Duration wait = delay(); wait > 0s && !entry_.has_turn) return {.delay = wait};
    // Diffing what Berth knows of both, rather than the stored JSON, spares the fields that it does not know.
    const std::string patch = api::patch_between(before_, status_);
    if (patch == "{}") return {};
    return {.write = status_patch_write(entry_.key, subject_.object->json(), patch), .notices = std::move(notices_)};
  }

 private:
  bool was(std::string_view condition) const { return is_true(before_.conditions, condition); }
  bool is(std::string_view condition) const { return is_true(status_.conditions, condition); }

  void set(std::string_view condition, bool holds, const Why& why, std::optional<Time> since = {}) {
    set_condition(status_.conditions, {std::string(condition), api::status_of(holds), why.reason, why.message,
                                       since.value_or(site_.now()), workload_.metadata.generation});
  }

  void tell(std::string reason, std::string message, bool is_warning = false) {
    notices_.push_back({entry_.key, subject_.object->uid(), std::move(reason), std::move(message), is_warning});
  }

  void show_ending() {
    if (entry_.is_occupying) return;
    if (!was(type::finished)) set(type::finished, true, *entry_.ending);
    status_.phase = api::phases::finished;
    status_.reason = find_condition(status_.conditions, type::finished)->reason;
    status_.nominated_cluster_names.clear();
    if (entry_.whereabouts && !entry_.whereabouts->cluster.empty())
      status_.last_cluster_name = entry_.whereabouts->cluster;
  }

  void show_eviction(const Eviction& eviction) {
    if (eviction.is_quiet || is(type::evicted)) return;
    const bool is_preemption = eviction.why.reason == "Preempted";
    const std::string cause = is_preemption ? "" : eviction.cause;
    const std::string reason = eviction.why.reason + (cause.empty() ? "" : "DueTo" + cause);
    const bool is_deactivation = eviction.why.reason == "Deactivated";
    set(type::evicted, true, {is_deactivation ? reason : eviction.why.reason, eviction.why.message});
    if (is_preemption) set(type::preempted, true, {eviction.cause, eviction.why.message});
    if (eviction.requeue_at) {
      if (!status_.requeue_state) status_.requeue_state.emplace();
      status_.requeue_state->requeue_at = std::chrono::ceil<std::chrono::seconds>(*eviction.requeue_at);
      if (eviction.is_counted) status_.requeue_state->count = status_.requeue_state->count.value_or(0) + 1;
    }
    auto& counts = status_.scheduling_stats.evictions;
    auto it = std::ranges::find_if(
        counts, [&](const auto& row) { return row.reason == eviction.why.reason && row.underlying_cause == cause; });
    if (it == counts.end()) it = counts.insert(counts.end(), {eviction.why.reason, cause});
    ++it->count;
    if (is_deactivation && cause == "AdmissionCheck") tell("AdmissionCheckRejected", eviction.why.message, true);
    if (is_deactivation && cause == "MaximumExecutionTimeExceeded") tell(cause, eviction.why.message, true);
    if (is_preemption) tell("Preempted", eviction.why.message);
    tell("EvictedDueTo" + reason, eviction.why.message);
  }

  void show_deactivation() {
    // An earlier eviction must not pass for this one: its reason and time decide when the job is deleted.
    if (!entry_.hold && before_.phase == api::phases::pending) remove_condition(status_.conditions, type::evicted);
    if (!entry_.hold) show_eviction(deactivation_of(subject_));
    remove_condition(status_.conditions, type::deactivation_target);
    // Whoever activates it again means it to start afresh.
    status_.requeue_state.reset();
  }

  void end_backoff() {
    if (status_.requeue_state) status_.requeue_state->requeue_at.reset();
    if (status_.requeue_state == api::RequeueState{}) status_.requeue_state.reset();
  }

  void show_readiness() {
    if ((entry_.adapter == nullptr && !entry_.guest) || !waits_for_pods(site_.configuration())) return;
    const Readiness readiness = is(type::admitted) && entry_.hold ? entry_.hold->readiness : Readiness::starting;
    const bool are_ready = is(type::admitted) && entry_.hold && entry_.hold->are_pods_ready();
    const char* message = are_ready                          ? "All its pods are ready or have succeeded"
                          : readiness == Readiness::starting ? "Its pods are not all ready yet"
                                                             : "Its pods were all ready, and one no longer is";
    set(type::pods_ready, are_ready, {std::string(name_of(readiness)), message},
        readiness == Readiness::starting ? std::nullopt : entry_.hold->readiness_since);
  }

  void show_requests() {
    std::vector<api::PodSet> pod_sets = workload_.spec.pod_sets;
    std::ignore = site_.catalog().tariff().adjust(entry_.key.namespace_, pod_sets);
    status_.resource_requests.clear();
    for (const api::PodSet& pod_set : pod_sets) {
      api::PodSetRequest& request = status_.resource_requests.emplace_back(pod_set.name);
      for (const auto& [name, quantity] : api::quota_requests(site_.configuration().resources, pod_set)) {
        request.resources[name] = api::quantity_of(
            name, api::amount_of(name, api::quantity_of(name, api::amount_of(name, quantity)) * pod_set.count));
      }
    }
  }

  void show_hold(const Hold& hold) {
    const std::string& queue = hold.admission.cluster_queue;
    status_.admission = hold.admission;
    status_.last_cluster_queue = queue;
    status_.resource_requests.clear();
    set(type::quota_reserved, true, {"QuotaReserved", "Quota is reserved in ClusterQueue " + queue}, hold.reserved_at);
    if (!hold.eviction) {
      show_requeuing(true);
      for (const std::string_view past : {type::evicted, type::preempted}) {
        if (is(past))
          set(past, false, {"QuotaReserved", "Earlier: " + find_condition(status_.conditions, past)->message});
      }
      end_backoff();
    }
    if (!was(type::quota_reserved) && !hold.admitted_at && !site_.has_passed_checks(subject_)) {
      tell("QuotaReserved", fmt::format("Quota is reserved in ClusterQueue {}; its admission checks come next", queue));
    }
    if (hold.admitted_at) {
      const std::string where = entry_.whereabouts ? " and runs on " + entry_.whereabouts->cluster : "";
      set(type::admitted, true, {"Admitted", "The workload is admitted"}, hold.admitted_at);
      if (!was(type::admitted)) {
        const Duration waited =
            std::chrono::floor<std::chrono::seconds>(*hold.admitted_at - workload_.metadata.creation_timestamp);
        tell("Admitted", fmt::format("Admitted by ClusterQueue {}{}, {} after it was queued", queue, where,
                                     format_duration(std::max(waited, Duration{}))));
      }
    } else if (shows_unadmitted()) {
      const bool awaits_nodes = entry_.role != Role::remote && site_.has_passed_checks(subject_);
      set(type::admitted, false,
          awaits_nodes ? Why{"PendingDelayedTopologyRequests", "Its pods have yet to be placed on nodes"}
                       : Why{"UnsatisfiedAdmissionChecks", "Not all of its admission checks have passed"});
    }
    status_.phase = hold.admitted_at ? api::phases::admitted : api::phases::quota_reserved;
    status_.reason = hold.eviction && !hold.eviction->is_quiet ? hold.eviction->why.reason
                     : hold.admitted_at                        ? "Admitted"
                                                               : "UnsatisfiedAdmissionChecks";
  }

  bool shows_unadmitted() const {
    return find_condition(status_.conditions, type::admitted) != nullptr ||
           is_enabled(site_.configuration(), "UnadmittedWorkloadsExplicitStatus");
  }

  bool has_finer_reasons() const { return is_enabled(site_.configuration(), "UnadmittedWorkloadsObservability"); }

  Why why_waiting() {
    if (!workload_.spec.active) return {"Inadmissible", "The workload is inactive"};
    if (entry_.is_evicting() && !entry_.hold->eviction->is_quiet)
      return {"Pending", entry_.hold->eviction->why.message};
    if (std::optional<Why> why = obstacle(site_, subject_)) return std::move(*why);
    if (entry_.hold || !entry_.id) return {"Pending", "It is about to be queued"};
    const api::ClusterQueue* queue = site_.catalog().cluster_queue_behind({entry_.key.namespace_, entry_.queue_name});
    const api::Condition* shown = find_condition(before_.conditions, type::quota_reserved);
    // Losing the last worker for a moment must not rewrite every waiting workload.
    if (queue != nullptr && shown != nullptr && site_.catalog().activity(*queue).reason == "AdmissionCheckInactive") {
      return {shown->reason, shown->message};
    }
    const admission::Explanation explanation = site_.engine().explain(*entry_.id, admission::Detail::cause);
    if (explanation.cause == admission::Cause::not_its_turn && site_.awaits_pods()) {
      return {"Waiting", "Nothing is admitted until the pods of every workload that holds quota are ready"};
    }
    is_hopeless_ = explanation.is_hopeless;
    return {std::string(has_finer_reasons() ? finer_reason(explanation.cause) : explanation.reason),
            steady_text(explanation)};
  }

  void show_waiting() {
    Why why = why_waiting();
    const api::Condition* shown = find_condition(before_.conditions, type::quota_reserved);
    const bool was_gated = shown != nullptr && shown->reason == "AdmissionGated";
    if (was_gated != (why.reason == "AdmissionGated"))
      tell(was_gated ? "AdmissionGateCleared" : "AdmissionGated", why.message);
    // Waiting for quota is ordinary. Only a wait that someone must act on is worth an Event.
    const bool is_stuck = workload_.spec.active && (is_hopeless_ || why.reason == "Inadmissible");
    if (is_stuck && (shown == nullptr || shown->message != why.message)) tell("Pending", why.message, true);
    if (has_finer_reasons()) why.reason = workload_.spec.active ? std::string(finer_reason(why.reason)) : "Deactivated";
    if (was(type::admitted)) {
      const Time since = find_condition(before_.conditions, type::admitted)->last_transition_time;
      status_.accumulated_past_execution_time_seconds =
          before_.accumulated_past_execution_time_seconds.value_or(0) + whole_seconds(site_.now() - since);
    }
    // Whoever activates it again means it to have its whole time again.
    if (entry_.is_evicting() && entry_.hold->eviction->cause == "MaximumExecutionTimeExceeded") {
      status_.accumulated_past_execution_time_seconds.reset();
    }
    status_.admission.reset();
    set(type::quota_reserved, false, why);
    if (shows_unadmitted()) set(type::admitted, false, {"NoReservation", "The workload holds no quota"});
    if (status_.requeue_state && status_.requeue_state->requeue_at <= site_.now()) end_backoff();
    show_requeuing(is_back_in_queue());
    show_requests();
    status_.phase = workload_.spec.active ? api::phases::pending : api::phases::inactive;
    status_.reason = workload_.spec.active ? why.reason : "Deactivated";
  }

  bool is_back_in_queue() const {
    const LocalQueueName name(entry_.key.namespace_, entry_.queue_name);
    const api::LocalQueue* local = site_.catalog().local_queue(name);
    const api::ClusterQueue* queue = site_.catalog().cluster_queue_behind(name);
    return workload_.spec.active && local != nullptr && local->spec.stop_policy == api::StopPolicy::none &&
           queue != nullptr && queue->spec.stop_policy == api::StopPolicy::none &&
           !(status_.requeue_state && status_.requeue_state->requeue_at);
  }

  void show_requeuing(bool is_back) {
    static const std::map<std::string_view, const char*> comebacks = {{"Deactivated", "Reactivated"},
                                                                      {"ClusterQueueStopped", "ClusterQueueRestarted"},
                                                                      {"LocalQueueStopped", "LocalQueueRestarted"},
                                                                      {"AdmissionCheck", "BackoffFinished"},
                                                                      {pods_ready_timeout, "BackoffFinished"},
                                                                      {"Inadmissible", "DRAResourcesResolved"}};
    const api::Condition* shown = find_condition(status_.conditions, type::requeued);
    const bool is_out = shown != nullptr && shown->status != api::ConditionStatus::true_;
    const bool lacks_devices =
        !entry_.hold && entry_.misfit && std::ranges::any_of(workload_.spec.pod_sets, [](const api::PodSet& pod_set) {
          return !pod_set.template_.spec.resource_claims.empty();
        });
    std::optional<Why> why;
    if (!workload_.spec.active) {
      why = {"Deactivated", "The workload is inactive"};
    } else if (lacks_devices) {
      why = *entry_.misfit;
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
        is_back && comeback != comebacks.end() ? Why{comeback->second, "It is back in its queue"} : *why);
  }

  void show_preemption_gates() {
    if (entry_.role != Role::local || workload_.spec.preemption_gates.empty()) return;
    if (!entry_.hold && entry_.id && site_.engine().state(*entry_.id) == admission::State::asking) {
      set(type::blocked_on_preemption_gates, true, {"PreemptionGated", "It would preempt, but a gate is closed"});
    } else if (is(type::blocked_on_preemption_gates)) {
      set(type::blocked_on_preemption_gates, false,
          entry_.hold ? Why{"QuotaReserved", "It has its quota"} : Why{"Pending", "No closed gate is in its way"});
    }
  }

  void show_absent_pods() {
    if (subject_.job == nullptr || &entry_.adapter->kind() != &api::views::pod_group) return;
    if (bool_at(subject_.job->json(), {"status", "absent"}) == true) {
      const api::Condition* evicted = is(type::evicted) ? find_condition(status_.conditions, type::evicted) : nullptr;
      set(type::waiting_for_replacement_pods, true,
          evicted != nullptr ? Why{evicted->reason, evicted->message}
                             : Why{"PodsFailed", "Pods of the group have failed or are gone, and must be replaced"});
    } else if (is(type::waiting_for_replacement_pods)) {
      set(type::waiting_for_replacement_pods, false, {"PodsReady", "The group has all its pods"});
    }
  }

  void show_fleet() {
    if (!entry_.whereabouts) return;
    const Whereabouts& whereabouts = *entry_.whereabouts;
    const bool is_placed = is(type::admitted);
    status_.attempt = whereabouts.attempt;
    status_.last_cluster_name = whereabouts.cluster;
    status_.cluster_name = is_placed ? whereabouts.cluster : "";
    if (is_placed || !status_.admission) {
      status_.nominated_cluster_names.clear();
    } else if (whereabouts.nominated) {
      status_.nominated_cluster_names = *whereabouts.nominated;
    }
  }

  void set_check(api::AdmissionCheckState& check, api::CheckState state, std::string message) const {
    if (check.state != state || check.last_transition_time == Time{}) {
      check.last_transition_time = std::chrono::floor<std::chrono::seconds>(site_.now());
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
    const Catalog& catalog = site_.catalog();
    const api::ClusterQueue* queue = status_.admission
                                         ? catalog.cluster_queue(status_.admission->cluster_queue)
                                         : catalog.cluster_queue_behind({entry_.key.namespace_, entry_.queue_name});
    if (queue == nullptr) return;
    status_.admission_checks.clear();
    for (const std::string& name : catalog.own_checks(*queue, status_.admission ? &*status_.admission : nullptr)) {
      api::AdmissionCheckState& check = status_.admission_checks.emplace_back(stored_check(name));
      has_own_checks_ = true;

      // A verdict holds for one reservation.
      if (before_.admission.has_value() == status_.admission.has_value() || check.state == api::CheckState::pending)
        continue;
      check.retry_count =
          check.state == api::CheckState::retry ? std::optional(check.retry_count.value_or(0) + 1) : std::nullopt;
      check.pod_set_updates.clear();
      check.requeue_after_seconds.reset();
      set_check(check, api::CheckState::pending,
                fmt::format("Reset for a new reservation; it was {}", api::name_of(check.state)));
    }
    const api::AdmissionCheck* federation = catalog.federation_check(*queue);
    if (federation == nullptr || entry_.increment || (entry_.role != Role::remote && is(type::admitted))) return;
    api::AdmissionCheckState& check = status_.admission_checks.emplace_back(stored_check(federation->metadata.name));
    if (const std::optional<Why> wrong = misrouting(site_, subject_)) {
      if (check.state != api::CheckState::rejected) tell("AdmissionCheckRejected", wrong->message, true);
      set_check(check, api::CheckState::rejected, wrong->message);
    } else {
      set_check(check, is(type::admitted) ? api::CheckState::ready : api::CheckState::pending,
                entry_.whereabouts ? entry_.whereabouts->message : "");
    }
  }

  Duration delay() const {
    const bool is_shown = before_.admission.has_value();
    const bool is_awaited = has_own_checks_ || (entry_.whereabouts && !entry_.whereabouts->nominated);
    const bool has_news = std::ranges::any_of(std::array{type::admitted, type::finished},
                                              [&](auto name) { return was(name) != is(name); }) ||
                          (is(type::evicted) && !was(type::evicted)) ||
                          (was(type::deactivation_target) && !is(type::deactivation_target));
    const bool has_new_quota = status_.admission != before_.admission && (is_shown || is_awaited);
    const bool has_new_checks = is_shown && status_.admission_checks.size() != before_.admission_checks.size();
    if (has_news || has_new_quota || has_new_checks || status_.attempt != before_.attempt) return 0s;
    if (was(type::blocked_on_preemption_gates) != is(type::blocked_on_preemption_gates)) return 0s;
    if (was(type::waiting_for_replacement_pods) != is(type::waiting_for_replacement_pods) ||
        status_.phase != before_.phase || was(type::pods_ready) != is(type::pods_ready) ||
        was(type::requeued) != is(type::requeued) || status_.requeue_state != before_.requeue_state ||
        status_.reason != before_.reason || status_.reclaimable_pods != before_.reclaimable_pods ||
        status_.unhealthy_nodes != before_.unhealthy_nodes)
      return 1s;
    // Only words have changed. The longer a workload has waited, the less often they are rewritten.
    return std::clamp<Duration>((site_.now() - entry_.waiting_since) / 4, 2s, 2min);
  }

  Site& site_;
  const Subject& subject_;
  const Entry& entry_;
  const api::Workload& workload_;
  const api::WorkloadStatus& before_;
  api::WorkloadStatus status_;
  std::vector<Notice> notices_;
  bool has_own_checks_ = false;
  bool is_hopeless_ = false;
};

}  // namespace

StatusChange next_status(Site& site, const Subject& subject) { return Composer(site, subject).compose(); }

std::optional<Hold> stored_hold(const api::WorkloadStatus& status) {
  if (!status.admission || is_true(status.conditions, type::finished)) return std::nullopt;
  const auto find_true = [&](std::string_view name) {
    return is_true(status.conditions, name) ? find_condition(status.conditions, name) : nullptr;
  };
  Hold hold{.admission = *status.admission};
  if (const api::Condition* reserved = find_true(type::quota_reserved))
    hold.reserved_at = reserved->last_transition_time;
  if (const api::Condition* admitted = find_true(type::admitted)) hold.admitted_at = admitted->last_transition_time;
  if (const api::Condition* evicted = find_true(type::evicted))
    hold.eviction = {.why = {evicted->reason, evicted->message}};
  return hold;
}

bool has_closed_preemption_gate(const api::Workload& workload) {
  return std::ranges::any_of(workload.spec.preemption_gates, [&](const api::PreemptionGate& gate) {
    return std::ranges::none_of(workload.status.preemption_gates, [&](const api::PreemptionGateState& state) {
      return state.name == gate.name && state.position == api::PreemptionGatePosition::open;
    });
  });
}

bool shows_vacated(const Subject& subject) {
  const api::WorkloadStatus& status = subject.workload->status;
  const Eviction& eviction = *subject.entry.hold->eviction;
  return !status.admission && !eviction.deactivates && (eviction.is_quiet || is_true(status.conditions, type::evicted));
}

}  // namespace berth::control
