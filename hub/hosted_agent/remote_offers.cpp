// How a hosted agent queues an offer on its worker, and what it answers.

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/elastic/elastic.h"
#include "common/objects/next_write.h"
#include "hub/hosted_agent/hosted_agent.h"

namespace berth::agent {
namespace {

using protocol::Answer;
using protocol::Verdict;
namespace conditions = api::conditions;

/// The reasons for waiting that no other job's end will mend.
constexpr std::string_view hopeless_reasons[] = {"Inadmissible", "Misconfigured", "ExceedsMaxQuota",
                                                 "NoMatchingFlavor"};
/// The worker does not say whom it would evict, so any cluster that does is preferred.
constexpr protocol::Cost unknown_cost{.highest_priority = std::numeric_limits<std::int32_t>::max()};

Answer preparing() { return {.reason = "its queues have yet to look at it", .is_preparing = true}; }

std::optional<std::string> excluded_flavor_in(const api::Admission& admission, const protocol::Offer& terms) {
  for (const api::PodSetAssignment& assignment : admission.pod_set_assignments) {
    for (const auto& [resource, flavor] : assignment.flavors) {
      if (std::ranges::count(terms.excluded_flavors, flavor) > 0) return flavor;
    }
  }
  return std::nullopt;
}

bool is_hopeless(const api::Condition& waiting) {
  // Without a feature gate, only Kueue's words tell a queue that is too small from one that is full.
  return std::ranges::count(hopeless_reasons, waiting.reason) > 0 ||
         (waiting.message.contains("maximum capacity") && !waiting.message.contains("unused quota"));
}

Answer answer_by(const api::WorkloadStatus& status) {
  if (is_true(status.conditions, conditions::evicted) && status.admission)
    return {.reason = "has just lost its quota there"};
  if (status.admission) {
    if (is_true(status.conditions, conditions::admitted))
      return {.verdict = Verdict::admitted, .admission = status.admission};
    return {
        .verdict = Verdict::reserved, .reason = "its own admission checks are pending", .admission = status.admission};
  }
  const api::Condition* shown = find_condition(status.conditions, conditions::quota_reserved);
  if (shown == nullptr) return preparing();
  if (is_true(status.conditions, conditions::blocked_on_preemption_gates))
    return {.verdict = Verdict::needs_preemption, .reason = shown->message, .cost = unknown_cost};
  return {.verdict = is_hopeless(*shown) ? Verdict::never : Verdict::waiting, .reason = shown->message};
}

}  // namespace

std::optional<std::string> HostedAgent::objection(const RemoteJob& remote_job) {
  const protocol::JobRef& job = remote_job.job;
  const protocol::Demand& demand = remote_job.offer->terms.demand;
  if (remote_job.adapter == nullptr) return fmt::format("a {} can run only where berth-agent is installed", job.kind);
  if (control::is_elastic(demand.pod_sets)) return "an elastic job can run only where berth-agent is installed";
  // A copy of one of its own pods would be taken for another of them.
  if (settings_.is_on_manager() && remote_job.adapter->restraint() == jobs::Restraint::gates)
    return fmt::format("the manager cannot run a {} of a federated queue", job.kind);
  if (!can_list(remote_job.adapter->kind()))
    return fmt::format("the CRD of {} is not installed, or the hub may not list such jobs", job.kind);
  if (const RecentFailures::Failure* failure = failures_.find(job, now_)) {
    wake(remote_job, failure->until);
    return failure->reason;
  }
  const control::LocalQueueName queue(job.namespace_,
                                      settings_.is_on_manager() ? QueueName(settings_.local_queue) : demand.queue);
  if (settings_.is_on_manager()) {
    const api::ClusterQueue* behind = manager_.catalog.cluster_queue_behind(queue);
    if (behind != nullptr && manager_.catalog.federation_check(*behind) != nullptr)
      return fmt::format("its LocalQueue \"{}\" leads to a ClusterQueue that is itself federated", queue.second);
  }
  return missing_.contains(&api::kinds::local_queue) ? std::nullopt : queues_.objection(queue, demand.pod_sets);
}

void HostedAgent::reconcile_offer(RemoteJob& remote_job) {
  StandingOffer& offer = *remote_job.offer;
  if (offer.grant_until <= now_) offer.grant_until.reset();
  if (offer.grant_until) wake(remote_job, *offer.grant_until);
  Answer answer = remote_job.copy ? Answer{.reason = "an earlier attempt is still there"} : queue(remote_job);
  if (!remote_job.queued && !remote_job.workload_key.name.empty()) maybe_unused_.insert(remote_job.workload_key);
  send_answer(uplink_, offer, std::move(answer));
}

Answer HostedAgent::queue(RemoteJob& remote_job) {
  const protocol::Demand& demand = remote_job.offer->terms.demand;
  const api::ObjectKey& key = remote_job.workload_key;
  const control::Document* object = key.name.empty() ? nullptr : cache_.find(key);
  if (remote_job.queued) {
    if (const std::string* refusal = cache_.refusal(key); refusal != nullptr && object == nullptr)
      remember_failure(remote_job, "its API server refused the Workload: " + *refusal);
    if (object != nullptr && !is_ours(*object))
      remember_failure(remote_job, "it has an unrelated Workload " + key.name);
  }
  if (std::optional<std::string> reason = objection(remote_job)) {
    remote_job.queued.reset();
    return {.verdict = Verdict::never, .reason = std::move(*reason)};
  }
  if (std::ranges::count(remote_job.offer->terms.excluded_flavors, remote_job.futile_flavor) > 0) {
    // Holding that flavor there, it would keep out the very job that has the global quota for it.
    remote_job.queued.reset();
    return {.reason =
                fmt::format("would give it flavor {}, on which the global queue has no room", remote_job.futile_flavor),
            .needs_excluded_flavor = true};
  }
  if (key.name.empty()) return preparing();  // The job has gone from the manager, and the offer is about to.
  // MultiKueue's kubeconfigs have no right to look.
  if (auto answer = settings_.is_on_manager() ? judge_needs(*remote_job.offer, key, lookups_, Carrying::needless, now_)
                                              : std::nullopt) {
    remote_job.queued.reset();
    wake(remote_job, now_ + needs_interval);
    return std::move(*answer);
  }
  if (cache_.find(remote_job.job_key) != nullptr) {
    remote_job.queued.reset();
    return {.reason = "an earlier job of this name is still there"};
  }
  if (remote_job.queued && (remote_job.queued->pod_sets != demand.pod_sets || remote_job.queued->queue != demand.queue))
    remote_job.queued.reset();
  if (object != nullptr)
    return remote_job.queued && !object->is_deleting() ? follow_workload(remote_job, *object) : preparing();
  if (cache_.is_busy(key)) return preparing();
  if (const Json workload = workload_copy(manager_, remote_job, settings_); !workload.is_null()) {
    cache_.send(control::create_write(key, workload));
    remote_job.queued = demand;
  }
  return preparing();
}

Answer HostedAgent::follow_workload(RemoteJob& remote_job, const control::Document& object) {
  const StandingOffer& offer = *remote_job.offer;
  const api::ObjectKey& key = remote_job.workload_key;
  const auto workload = api::decode<api::Workload>(object.json());
  if (!workload || !workload->spec.active || is_true(workload->status.conditions, conditions::finished)) {
    remember_failure(remote_job, workload ? "it was deactivated there, as by an admission check that rejected it"
                                          : "its Workload there cannot be read: " + describe(workload.error()));
    return queue(remote_job);
  }
  if (auto flavor = excluded_flavor_in(workload->status.admission.value_or(api::Admission{}), offer.terms)) {
    remote_job.futile_flavor = std::move(*flavor);
    return queue(remote_job);
  }
  Answer answer = answer_by(workload->status);
  const bool is_open = std::ranges::any_of(workload->status.preemption_gates, [](const api::PreemptionGateState& gate) {
    return gate.name == preemption_gate && gate.position == api::PreemptionGatePosition::open;
  });
  const bool may_preempt = offer.grant_until && !workload->status.admission && answer.verdict != Verdict::never;
  const bool is_busy = cache_.is_busy(key);
  if (may_preempt) answer = {.reason = answer.reason};
  answer.holds_grant =
      may_preempt || (!workload->status.admission && (is_open || (is_busy && offer.terms.grant > Duration{})));
  if (is_busy) return answer;
  if (workload->spec.priority != offer.terms.demand.priority) {
    cache_.send(control::patch_write(key, object.json(), {{"spec", {{"priority", offer.terms.demand.priority}}}}));
  } else if (is_open != may_preempt && !workload->status.admission) {
    Json status = at(object.json(), {"status"});
    status["preemptionGates"] = Json::array({{{"name", preemption_gate},
                                              {"position", may_preempt ? "Open" : "Closed"},
                                              {"lastTransitionTime", format_time(now_)}}});
    cache_.send(*control::status_write(key, object.json(), status));
  }
  return answer;
}

}  // namespace berth::agent
