// How a hosted agent runs a job that its worker has won. The worker's own controller starts and suspends the copy, as
// its Workload tells it.

#include <fmt/format.h>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/census/pod_removal.h"
#include "common/control/lifecycle/inheritance.h"
#include "common/control/lifecycle/prebuilt.h"
#include "common/copies/remote_job_marks.h"
#include "common/copies/reports.h"
#include "common/jobs/external.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/objects/next_write.h"
#include "hub/hosted_agent/hosted_agent.h"

namespace berth::agent {
namespace {

using namespace std::chrono_literals;
using control::Document;
using protocol::Stage;
namespace conditions = api::conditions;

/// A status from an earlier suspension says nothing of the pods that were made since.
constexpr Duration time_to_settle = 2s;
constexpr Duration time_to_start = 2min;

bool is_external(const RemoteJob& remote_job) { return remote_job.adapter->restraint() == jobs::Restraint::external; }

bool is_pods(const RemoteJob& remote_job) { return is_view(remote_job.adapter->kind()); }
bool is_gated(const RemoteJob& remote_job) { return remote_job.adapter->restraint() == jobs::Restraint::gates; }

const Json& condition_of(const Json& workload, std::string_view type) {
  return jobs::true_condition(at(workload, {"status"}), type);
}

Reason why_of(const Json& condition) { return {string_at(condition, {"reason"}), string_at(condition, {"message"})}; }

Reason eviction_of(const Json& workload) {
  const Json& preempted = condition_of(workload, conditions::preempted);
  const Json& evicted = condition_of(workload, conditions::evicted);
  return {why_of(preempted.is_null() ? evicted : preempted).reason, why_of(evicted).message};
}

bool is_active(const Json& workload) { return bool_at(workload, {"spec", "active"}) != false; }

bool may_run(const Json& workload) {
  return is_active(workload) && !condition_of(workload, conditions::admitted).is_null() &&
         condition_of(workload, conditions::evicted).is_null() &&
         condition_of(workload, conditions::finished).is_null() &&
         at(workload, {"metadata", "deletionTimestamp"}).is_null();
}

/// Kueue takes its finalizers off a group's pods when their Workload has finished, and never once it is gone.
control::Write finishing_write(const api::ObjectKey& key, const Json& workload, Time now) {
  api::WorkloadStatus status =
      api::decode<api::WorkloadStatus>(at(workload, {"status"})).value_or(api::WorkloadStatus{});
  set_condition(status.conditions, {std::string(conditions::finished), api::ConditionStatus::true_, "Released",
                                    "The manager has no more use for this copy", now});
  Json wanted = at(workload, {"status"});
  make_at(wanted, {"conditions"}) = at(api::encode(status), {"conditions"});
  return *control::status_write(key, workload, wanted);
}

bool is_result(const Reason& ending) {
  return ending.code() == ReasonCode::succeeded || ending.code() == ReasonCode::failed;
}

}  // namespace

void HostedAgent::start(RemoteJob& remote_job, protocol::Start order) {
  order.demand.avoided_nodes = census_.nodes().to_avoid(order.demand.avoided_nodes, order.demand.pod_sets);
  if (remote_job.copy && remote_job.copy->placement.attempt == order.attempt) {
    remote_job.copy->placement.priority = order.demand.priority;
    if (is_pods(remote_job)) remote_job.copy->object = job_copy(remote_job, order, settings_);
    return;
  }
  const Document* workload = remote_job.queued ? cache_.find(remote_job.workload_key) : nullptr;
  const bool is_held = !remote_job.copy && remote_job.offer && workload != nullptr && may_run(workload->json()) &&
                       api::decode<api::Admission>(at(workload->json(), {"status", "admission"})) == order.admission;
  remote_job.offer.reset();
  if (!is_held) {
    remote_job.queued.reset();
    return refuse_start(uplink_, order, "it no longer holds quota there");
  }
  Placement placement{.uid = remote_job.job.uid,
                      .attempt = order.attempt,
                      .priority = order.demand.priority,
                      .queued_at = order.demand.queued_at,
                      .admission = order.admission,
                      .admitted_at = now_};
  remote_job.copy = ordered_copy(remote_job.job, std::move(placement), job_copy(remote_job, order, settings_));
  if (!is_pods(remote_job))
    write_remote_job_marks({remote_job.job.name, remote_job.copy->placement}, remote_job.copy->object);
  remote_job.queued.reset();
}

void HostedAgent::reconcile_copy(RemoteJob& remote_job) {
  Copy& copy = *remote_job.copy;
  const Document* job = cache_.find(remote_job.job_key);
  const Document* workload = cache_.find(remote_job.workload_key);
  if (job != nullptr && copy.uid.empty() && copy.may_exist && is_ours(*job) &&
      control::prebuilt_name(job->json()) == remote_job.workload_key.name) {
    copy.uid = job->uid();
    if (!is_pods(remote_job)) copy.object = nullptr;
  }
  if (copy.uid.empty()) return create(remote_job);
  remote_job.pods_id = {remote_job.job.namespace_, pod_label_of(remote_job)};
  census_.follow(remote_job.pods_id, {remote_job.job_key, remote_job.job_key, copy.uid, copy.placement.admitted_at});
  if (job == nullptr || job->uid() != copy.uid) return follow_absent(remote_job, workload);
  static const Json none;
  watch_over(remote_job, job->json(), workload != nullptr ? workload->json() : none);
  if (!awaits_evidence(remote_job)) advance(remote_job, *job, workload);
  if (const std::optional<Time> due = send_report(uplink_, copy, now_)) wake(remote_job, *due);
}

void HostedAgent::follow_absent(RemoteJob& remote_job, const Document* workload) {
  Copy& copy = *remote_job.copy;
  if (!copy.placement.stop && workload != nullptr && !condition_of(workload->json(), conditions::evicted).is_null())
    copy.placement.stop = eviction_of(workload->json());
  const bool has_live = !census_.is_vacant(remote_job.pods_id, false);
  if (has_live) {
    control::remove_orphans(census_, cache_, remote_job.pods_id, copy.uid);
  } else if (workload != nullptr && !workload->is_deleting()) {
    if (!cache_.is_busy(remote_job.workload_key))
      cache_.send(control::remove_write(remote_job.workload_key, workload->json()));
    return;
  }
  const bool is_over = observe_absence(copy, has_live);
  follow_pods(remote_job, false);
  if (const bool is_awaited = awaits_evidence(remote_job); is_over && !is_awaited) return end(remote_job, Stage::gone);
  if (const std::optional<Time> due = send_report(uplink_, copy, now_)) wake(remote_job, *due);
}

bool HostedAgent::awaits_evidence(RemoteJob& remote_job) {
  if (begins_evidence(*remote_job.copy, now_)) effects_.evidence_requests.push_back(remote_job.job.uid);
  const std::optional<Time> until = evidence_awaited_until(*remote_job.copy, now_);
  if (until) wake(remote_job, *until);
  return until.has_value();
}

void HostedAgent::follow_pods(RemoteJob& remote_job, bool are_ready) {
  protocol::Report& report = remote_job.copy->report;
  if (!can_list(api::kinds::pod)) return;
  std::int64_t admitted = 0;
  for (const api::PodSetAssignment& assignment : remote_job.copy->placement.admission.pod_set_assignments)
    admitted += assignment.count.value_or(0);
  report.pods = census_.state(remote_job.pods_id, {admitted, are_ready});
  // The pods of a copy that MultiKueue made lack the labels, so their seeming absence is no trouble.
  if (report.stage > Stage::started || (!report.pods->has_live && remote_job.copy->placement.attempt.text() ==
                                                                      control::inherited_attempt(settings_.cluster)))
    report.pods->trouble.reset();
}

void HostedAgent::create(RemoteJob& remote_job) {
  Copy& copy = *remote_job.copy;
  const api::ObjectKey& key = remote_job.job_key;
  if (is_pods(remote_job)) {
    make_pods(remote_job);
    // A pod that appears later waits at its gate, and is reported as a copy like any other.
    if (copy.placement.stop) end(remote_job, Stage::refused);
    return;
  }
  const Creation creation = next_creation(copy, cache_, key, failures_, now_);
  if (creation == Creation::in_doubt) return;
  // It was read after a create had found its name taken, and no watch covers it.
  if (const Document* other = cache_.find(key); other != nullptr && !is_ours(*other)) cache_.drop(key);
  if (creation == Creation::given_up) return end(remote_job, Stage::refused);
  cache_.send(control::create_write(key, copy.object));
  copy.may_exist = true;
}

std::optional<Reason> HostedAgent::find_reason_to_stop(RemoteJob& remote_job, const Json& job, const Json& workload) {
  const auto failure = [&](Reason why) {
    remember_failure(remote_job, why.message);
    return why;
  };
  if (jobs::is_copy(job)) return std::nullopt;  // Under berth-agent it needs no Workload.
  if (const Json& finished = condition_of(workload, conditions::finished); !finished.is_null()) {
    // The watch of jobs may lag behind, and is about to bring the result.
    if (is_result(why_of(finished))) return std::nullopt;
    return failure(why_of(finished));
  }
  if (!condition_of(workload, conditions::evicted).is_null()) return eviction_of(workload);
  if (!may_run(workload)) return Reason{ReasonCode::deactivated, "its Workload there was deactivated or deleted"};
  std::optional<Time>& since = remote_job.unstarted_since;
  since = remote_job.adapter->is_suspended(job) ? std::optional(since.value_or(now_)) : std::nullopt;
  if (!since) return std::nullopt;
  if (now_ >= *since + time_to_start)
    return failure(
        {"NotStarted", fmt::format("nothing there has started it; are {} jobs queued there?", remote_job.job.kind)});
  wake(remote_job, *since + time_to_start);
  return std::nullopt;
}

bool HostedAgent::are_pods_gone(RemoteJob& remote_job, const Json& job, const Json& workload, bool is_claimed) {
  Copy& copy = *remote_job.copy;
  const jobs::Adapter& adapter = *remote_job.adapter;
  // Its controller takes the quota away once it has stopped the job, and an inactive Workload gets none again.
  const bool is_out = workload.is_null() || !condition_of(workload, conditions::finished).is_null() ||
                      (!is_active(workload) && at(workload, {"status", "admission"}).is_null());
  if (!is_out || (adapter.restraint() == jobs::Restraint::suspension && !adapter.is_suspended(job))) {
    copy.settled_at.reset();
    return false;
  }
  census_.note_stop(remote_job.pods_id);
  const Time settled_at = copy.settled_at.emplace(copy.settled_at.value_or(now_ + time_to_settle));
  if (now_ < settled_at) wake(remote_job, settled_at);
  return census_.is_vacant(remote_job.pods_id, is_claimed, grace_period_of(adapter, job)) && now_ >= settled_at;
}

void HostedAgent::watch_over(RemoteJob& remote_job, const Json& job, const Json& workload) {
  Copy& copy = *remote_job.copy;
  protocol::Report& report = copy.report;
  const jobs::Adapter& adapter = *remote_job.adapter;

  Json status = is_gated(remote_job) ? status_with_pods(remote_job, job) : at(job, {"status"});
  if (std::optional<Json> ended = overdue_result(adapter, job, census_, remote_job.pods_id)) status = std::move(*ended);
  const bool has_pods = is_gated(remote_job) ? status["active"] == true : adapter.progress(status).is_active;
  const bool are_ready = is_gated(remote_job) ? status["ready"] == true : adapter.are_pods_ready(job);
  if (const Reason ending = why_of(condition_of(workload, conditions::finished));
      is_external(remote_job) && is_result(ending))
    status = jobs::with_result(std::move(status), {.reason = ending.reason, .message = ending.message});
  if (can_list(api::kinds::pod) && awaits_pods(copy, adapter, status, census_, remote_job.pods_id)) return;
  observe(copy, {.adapter = adapter,
                 .job = job,
                 .status = status,
                 .has_started = !adapter.is_suspended(job),
                 .has_live_pods = census_.has_live(remote_job.pods_id),
                 .has_failed_unaided = census_.has_failed_unaided(remote_job.pods_id),
                 .find_reason_to_stop = [&] { return find_reason_to_stop(remote_job, job, workload); },
                 .are_pods_gone = [&] { return are_pods_gone(remote_job, job, workload, has_pods); }});
  if (report.stage < Stage::stopping) report.are_pods_ready = are_ready;
  follow_pods(remote_job, report.stage == Stage::started && (are_ready || is_external(remote_job)));
  // A stopped copy cannot be resumed from here, so keeping it would only keep its job off this cluster.
  report.volumes.clear();
  if (report.stage != Stage::stopped && &adapter.kind() != &api::kinds::job && !is_pods(remote_job) &&
      !report.is_deleting)
    report.volumes =
        can_list(api::kinds::volume_claim) ? claims_.of(remote_job.job_key, job, cache_) : claim_templates_of(job);
}

void HostedAgent::advance(RemoteJob& remote_job, const Document& job, const Document* workload) {
  const Copy& copy = *remote_job.copy;
  if (copy.report.stage >= Stage::stopped) {
    if (!copy.is_released) return;
    if (!is_pods(remote_job)) {
      if (!job.is_deleting() && !cache_.is_busy(remote_job.job_key))
        cache_.send(control::remove_write(remote_job.job_key, job.json()));
      return;
    }
    remove_pods(remote_job, false);
    if (workload != nullptr && !cache_.is_busy(remote_job.workload_key) &&
        condition_of(workload->json(), conditions::finished).is_null())
      cache_.send(finishing_write(remote_job.workload_key, workload->json(), now_));
    return;
  }
  if (is_pods(remote_job) && !copy.placement.stop && !copy.object.is_null() && !jobs::is_copy(job.json())) {
    // Those that have failed, or were deleted on the manager, make room for their replacements.
    remove_pods(remote_job, true);
    make_pods(remote_job);
  }
  if (workload == nullptr || cache_.is_busy(remote_job.workload_key) ||
      !condition_of(workload->json(), conditions::finished).is_null()) {
    return;
  }
  Json patch;
  if (copy.placement.stop && is_active(workload->json())) make_at(patch, {"spec", "active"}) = false;
  if (!copy.placement.stop && int_at(workload->json(), {"spec", "priority"}).value_or(0) != copy.placement.priority)
    make_at(patch, {"spec", "priority"}) = copy.placement.priority;
  // MultiKueue made the job, or a webhook has taken the marks off, and there may be no right to change it.
  if (!read_remote_job_marks(job.json()) && !read_remote_job_marks(workload->json()))
    write_remote_job_marks({remote_job.job.name, copy.placement}, patch);
  if (!patch.is_null()) cache_.send(control::patch_write(remote_job.workload_key, workload->json(), std::move(patch)));
}

void HostedAgent::end(RemoteJob& remote_job, Stage stage) {
  send_end(uplink_, *remote_job.copy, stage);
  remote_job.copy.reset();
  remote_job.unstarted_since.reset();
  remote_job.pods_id = {};
  census_.unfollow(remote_job.job_key);
  maybe_unused_.insert(remote_job.workload_key);
}

}  // namespace berth::agent
