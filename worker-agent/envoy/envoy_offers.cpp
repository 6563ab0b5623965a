// How an envoy queues an offer on its worker, and what it answers.

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "common/api/codec.h"
#include "common/api/names.h"
#include "common/control/elastic.h"
#include "common/control/next_write.h"
#include "worker-agent/envoy/envoy.h"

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

std::optional<std::string> Envoy::objection(const Errand& errand) {
  const protocol::JobRef& job = errand.job;
  const protocol::Demand& demand = errand.offer->terms.demand;
  if (errand.adapter == nullptr) return fmt::format("a {} can run only where berth-agent is installed", job.kind);
  if (control::is_elastic(demand.pod_sets)) return "an elastic job can run only where berth-agent is installed";
  // A copy of one of its own pods would be taken for another of them.
  if (settings_.is_on_manager() && errand.adapter->restraint() == jobs::Restraint::gates)
    return fmt::format("the manager cannot run a {} of a federated queue", job.kind);
  if (!can_list(errand.adapter->kind()))
    return fmt::format("the CRD of {} is not installed, or the hub may not list such jobs", job.kind);
  if (const auto it = failures_.find(job.uid); it != failures_.end() && it->second.first > now_) {
    wake(errand, it->second.first);
    return it->second.second;
  }
  const control::LocalQueueName queue(job.namespace_, settings_.is_on_manager() ? settings_.local_queue : demand.queue);
  if (settings_.is_on_manager()) {
    const api::ClusterQueue* behind = manager_.catalog().cluster_queue_behind(queue);
    if (behind != nullptr && manager_.catalog().federation_check(*behind) != nullptr)
      return fmt::format("its LocalQueue \"{}\" leads to a ClusterQueue that is itself federated", queue.second);
  }
  return missing_.contains(&api::kinds::local_queue) ? std::nullopt : queues_.objection(queue, demand.pod_sets);
}

void Envoy::drive_offer(Errand& errand) {
  StandingOffer& offer = *errand.offer;
  if (offer.grant_until <= now_) offer.grant_until.reset();
  if (offer.grant_until) wake(errand, *offer.grant_until);
  Answer answer = errand.copy ? Answer{.reason = "an earlier attempt is still there"} : queue(errand);
  if (!errand.queued && !errand.workload_key.name.empty()) untidy_.insert(errand.workload_key);
  answer.uid = errand.job.uid;
  answer.revision = offer.terms.revision;
  // The hub may now grant another cluster, so this one must evict no more.
  if (!answer.holds_grant) offer.grant_until.reset();
  if (answer == offer.answered) return;
  offer.answered = answer;
  uplink_.say(answer);
}

Answer Envoy::queue(Errand& errand) {
  const protocol::Demand& demand = errand.offer->terms.demand;
  const api::ObjectKey& key = errand.workload_key;
  const control::Document* object = key.name.empty() ? nullptr : mirror_.find(key);
  if (errand.queued) {
    if (const std::string* refusal = mirror_.refusal(key); refusal != nullptr && object == nullptr)
      remember_failure(errand, "its API server refused the Workload: " + *refusal);
    if (object != nullptr && !is_ours(*object)) remember_failure(errand, "it has an unrelated Workload " + key.name);
  }
  if (std::optional<std::string> reason = objection(errand)) {
    errand.queued.reset();
    return {.verdict = Verdict::never, .reason = std::move(*reason)};
  }
  if (std::ranges::count(errand.offer->terms.excluded_flavors, errand.futile_flavor) > 0) {
    // Holding that flavor there, it would keep out the very job that has the global quota for it.
    errand.queued.reset();
    return {
        .reason = fmt::format("would give it flavor {}, on which the global queue has no room", errand.futile_flavor),
        .needs_excluded_flavor = true};
  }
  if (key.name.empty()) return preparing();  // The job has gone from the manager, and the offer is about to.
  // MultiKueue's kubeconfigs have no right to look.
  if (auto answer = settings_.is_on_manager() ? judge_needs(*errand.offer, key, lookups_, Carrying::needless, now_)
                                              : std::nullopt) {
    errand.queued.reset();
    wake(errand, now_ + needs_interval);
    return std::move(*answer);
  }
  if (mirror_.find(errand.job_key) != nullptr) {
    errand.queued.reset();
    return {.reason = "an earlier job of this name is still there"};
  }
  if (errand.queued && (errand.queued->pod_sets != demand.pod_sets || errand.queued->queue != demand.queue))
    errand.queued.reset();
  if (object != nullptr)
    return errand.queued && !object->is_deleting() ? follow_workload(errand, *object) : preparing();
  if (mirror_.is_busy(key)) return preparing();
  if (const Json workload = workload_copy(manager_, errand, settings_); !workload.is_null()) {
    mirror_.send(control::create_write(key, workload));
    errand.queued = demand;
  }
  return preparing();
}

Answer Envoy::follow_workload(Errand& errand, const control::Document& object) {
  const StandingOffer& offer = *errand.offer;
  const api::ObjectKey& key = errand.workload_key;
  const auto workload = api::decode<api::Workload>(object.json());
  if (!workload || !workload->spec.active || is_true(workload->status.conditions, conditions::finished)) {
    remember_failure(errand, workload ? "it was deactivated there, as by an admission check that rejected it"
                                      : "its Workload there cannot be read: " + describe(workload.error()));
    return queue(errand);
  }
  if (auto flavor = excluded_flavor_in(workload->status.admission.value_or(api::Admission{}), offer.terms)) {
    errand.futile_flavor = std::move(*flavor);
    return queue(errand);
  }
  Answer answer = answer_by(workload->status);
  const bool is_open = std::ranges::any_of(workload->status.preemption_gates, [](const api::PreemptionGateState& gate) {
    return gate.name == preemption_gate && gate.position == api::PreemptionGatePosition::open;
  });
  const bool may_preempt = offer.grant_until && !workload->status.admission && answer.verdict != Verdict::never;
  const bool is_busy = mirror_.is_busy(key);
  if (may_preempt) answer = {.reason = answer.reason};
  answer.holds_grant =
      may_preempt || (!workload->status.admission && (is_open || (is_busy && offer.terms.grant > Duration{})));
  if (is_busy) return answer;
  if (workload->spec.priority != offer.terms.demand.priority) {
    mirror_.send(control::patch_write(key, object.json(), {{"spec", {{"priority", offer.terms.demand.priority}}}}));
  } else if (is_open != may_preempt && !workload->status.admission) {
    Json status = at(object.json(), {"status"});
    status["preemptionGates"] = Json::array({{{"name", preemption_gate},
                                              {"position", may_preempt ? "Open" : "Closed"},
                                              {"lastTransitionTime", format_time(now_)}}});
    mirror_.send(*control::status_write(key, object.json(), status));
  }
  return answer;
}

}  // namespace berth::agent
