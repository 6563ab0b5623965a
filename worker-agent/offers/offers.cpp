#include "worker-agent/offers/offers.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/control/operators/releases.h"
#include "common/jobs/lifecycle.h"
#include "worker-agent/offers/room_reports.h"
#include "worker-agent/offers/teams.h"

namespace berth::agent {
namespace {

using namespace std::chrono_literals;
using protocol::Answer;
using protocol::Verdict;

/// Time for the preemptor to take the quota that a provisional holder has just lost.
constexpr Duration yield_time = 1s;
/// The engine does not announce that a waiting offer's figures have changed.
constexpr Duration refresh_interval = 2s;
constexpr Duration probe_interval = 500ms;
/// For what makes room on the nodes for good and is not announced, such as the removal of a DaemonSet.
constexpr Duration hopeless_interval = 30s;

/// Of an object that a home could have.
api::ObjectKey stored_key(const HubJob& hub_job) {
  api::ObjectKey key = hub_job.job_key();
  if (is_view(*key.kind)) key.kind = &api::kinds::pod;
  return key;
}

}  // namespace

void Offers::receive(HubJob& hub_job, protocol::Offer offer, Time now) {
  const bool has_new_terms = !hub_job.offer || hub_job.offer->terms.demand.pod_sets != offer.demand.pod_sets ||
                             hub_job.offer->terms.demand.queue != offer.demand.queue;
  control::WorkloadEntry& entry = *hub_job.entry;
  if (!hub_job.has_copy_in_way() && model_.hub_workloads.contains(entry)) {
    const bool holds_excluded =
        entry.reservation() &&
        std::ranges::any_of(entry.reservation()->admission.pod_set_assignments, [&](const auto& assignment) {
          return std::ranges::any_of(assignment.flavors, [&](const auto& pair) {
            return std::ranges::count(offer.excluded_flavors, pair.second) > 0;
          });
        });
    // Its room would stand idle until the global quota has come.
    const bool is_early = entry.reservation() && offer.plan.not_before != Time{};
    if (has_new_terms || holds_excluded || is_early) {
      model_.ledger.remove_hub_job(entry);
    } else if (hub_job.offer->terms.demand != offer.demand) {
      model_.ledger.queue_hub_job(entry, workload_for(hub_job.job, offer.demand));
    }
  }
  renew(hub_job.offer, std::move(offer), now);
  model_.work.mark(entry);
}

std::optional<std::string> Offers::objection(const HubJob& hub_job) {
  const protocol::JobRef& job = hub_job.job;
  if (hub_job.adapter == nullptr || job.api_version != hub_job.adapter->kind().api_version())
    return fmt::format("it does not queue {} jobs ({})", job.kind, job.api_version);
  if (model_.watches.is_missing(hub_job.adapter->kind()))
    return fmt::format("the CRD of {} is not installed", job.kind);
  for (const api::Kind* kind : hub_job.adapter->related_kinds()) {
    if (model_.watches.is_missing(*kind)) return fmt::format("the CRD of {} is not installed", kind->name);
  }
  if (std::string fault = control::operator_fault(model_.cache, hub_job.adapter->kind(), jobs::Purpose::running);
      !fault.empty()) {
    return fault;
  }

  if (!settings_.allows_kind(hub_job.adapter->framework()))
    return fmt::format("its agent does not allow {} jobs", job.kind);
  if (!settings_.allows_namespace(job.namespace_))
    return fmt::format("its agent does not allow namespace \"{}\"", job.namespace_);
  const api::Namespace* namespace_ = model_.catalog.namespace_(job.namespace_);
  // An offer has had its namespace made by now, and an inquiry would.
  const bool would_make_it = hub_job.entry == nullptr && makes_team_queue(settings_, job.namespace_);
  if (namespace_ == nullptr && !would_make_it) return fmt::format("namespace \"{}\" does not exist", job.namespace_);
  if (namespace_ != nullptr && namespace_->metadata.deletion_timestamp)
    return fmt::format("namespace \"{}\" is being deleted", job.namespace_);
  if (!model_.catalog.manages(job.namespace_))
    return fmt::format("jobs in namespace \"{}\" are not queued there", job.namespace_);
  const control::Document* namesake =
      model_.cache.find(&hub_job.adapter->kind() == &api::views::single_pod ? stored_key(hub_job) : hub_job.job_key());
  if (namesake != nullptr && !jobs::is_copy(namesake->json())) {
    return fmt::format("it has an unrelated {} called {}/{}", job.kind, job.namespace_, job.name);
  }
  if (const RecentFailures::Failure* failure = failures_.find(job, model_.now)) {
    if (hub_job.entry != nullptr) model_.work.wake(*hub_job.entry, failure->until);
    return failure->reason;
  }
  return std::nullopt;
}

std::optional<Answer> Offers::verdict_from_outside(HubJob& hub_job) {
  if (std::optional<Answer> meanwhile = ensure_team_queue(model_, settings_, hub_job)) return meanwhile;
  if (std::optional<std::string> reason = objection(hub_job)) {
    // Nothing tells a hub job that a CRD has come, or that an unrelated pod has gone.
    if (hub_job.adapter != nullptr && &hub_job.adapter->kind() != &api::kinds::job)
      model_.work.wake(*hub_job.entry, model_.now + refresh_interval);
    return Answer{.verdict = Verdict::never, .reason = std::move(*reason)};
  }
  if (hub_job.copy ? hub_job.has_copy_in_way() : model_.cache.find(hub_job.job_key()) != nullptr) {
    return Answer{.reason = "an earlier job of this name is still there"};
  }
  if (model_.cache.is_home_failing()) {
    // Winning a job that cannot be created would keep it from the other clusters.
    needs_probe_ = true;
    model_.work.wake(*hub_job.entry, model_.now + probe_interval);
    return Answer{.reason = "its API server is not taking writes"};
  }
  return dependencies_.verdict(hub_job);
}

void Offers::reconcile(HubJob& hub_job, control::WorkloadSnapshot& snapshot) {
  StandingOffer& offer = *hub_job.offer;
  control::WorkloadEntry& entry = snapshot.entry;
  offer.verdict = verdict_from_outside(hub_job);
  if (hub_job.has_copy_in_way()) return;
  if (offer.verdict) return model_.ledger.remove_hub_job(entry);
  if (settings_.follows_nodes && !offer.terms.demand.needs.empty() && !entry.reservation()) {
    // Its volumes may have been bound since.
    const auto queued = model_.hub_workloads.find(entry);
    if (queued && queued->spec.pod_sets != workload_for(hub_job.job, offer.terms.demand).spec.pod_sets)
      model_.ledger.remove_hub_job(entry);
  }
  if (!model_.hub_workloads.contains(entry)) {
    model_.ledger.queue_hub_job(entry, workload_for(hub_job.job, offer.terms.demand));
    model_.ledger.tell_timing(entry, offer.terms.demand.timing);
    offer.told_hold.reset();
  }

  if (entry.is_evicting() && entry.reservation()->eviction->cause == admission::rules::provisional)
    offer.held_back_until = model_.now + yield_time;
  if (offer.grant_until <= model_.now) offer.grant_until.reset();
  for (const Time time : {offer.held_back_until, offer.grant_until.value_or(Time{})}) {
    if (time > model_.now) model_.work.wake(entry, time);
  }
  model_.ledger.hold_back(entry, std::nullopt);
  if (!entry.reservation()) {
    // One that can never fit must not stand at the head of a StrictFIFO queue.
    const admission::Explanation explanation = model_.ledger.engine().explain(*entry.id(), admission::Detail::cause);
    if (entry.why_invalid()) {
      offer.verdict = {.verdict = Verdict::never, .reason = entry.why_invalid()->message};
    } else if (explanation.is_hopeless) {
      offer.verdict = {.verdict = Verdict::never, .reason = steady_text(explanation)};
      if (explanation.cause == admission::Cause::no_placement)
        model_.work.recheck(entry, model_.now + hopeless_interval);
    } else if (snapshot.workload && !snapshot.workload->spec.active) {
      offer.verdict = {.verdict = Verdict::never, .reason = "an admission check there rejected it"};
    } else if (offer.held_back_until > model_.now) {
      offer.verdict = {.reason = "has just given way to another job"};
    }
    if (offer.verdict) model_.ledger.hold_back(entry, Reason(ReasonCode::inadmissible, offer.verdict->reason));
    // The hub says so when the quota has come.
    if (!offer.verdict && offer.terms.plan.not_before != Time{})
      model_.ledger.hold_back(entry, Reason(ReasonCode::pending, "It waits for global quota"));
  }
  if (const admission::HoldKind hold = offer.verdict ? admission::HoldKind::none : offer.terms.hold;
      std::exchange(offer.told_hold, hold) != hold)
    model_.ledger.set_hold(entry, hold,
                           hold == admission::HoldKind::against_all
                               ? prospects_of(offer.terms)
                               : admission::Prospects{.closed_flavors = offer.terms.excluded_flavors},
                           offer.terms.plan);

  // Quota that was won by preemption, or that admission checks are working on, is not given up lightly.
  const bool is_invested =
      offer.terms.grant > 0s || offer.terms.hold != admission::HoldKind::none || snapshot.object != nullptr;
  model_.ledger.edit_hints(entry) = {
      .preempting = offer.grant_until ? admission::Preempting::freely : admission::Preempting::asks_and_yields,
      .excluded_flavors = offer.terms.excluded_flavors,
      .timing = offer.terms.demand.timing,
      .eviction_cost = is_invested ? admission::EvictionCost::idle : admission::EvictionCost::provisional};
  offer.may_start = snapshot.may_start();
  model_.ledger.set_occupying(entry, false);
}

api::Workload Offers::workload_for(const protocol::JobRef& job, protocol::Demand demand) const {
  volume_sites_.confine(job.namespace_, demand);
  return workload_of(job, demand);
}

admission::Prospects Offers::prospects_of(const protocol::Offer& terms) const {
  if (!terms.survey) return {.closed_flavors = terms.excluded_flavors};
  admission::Prospects prospects{.allowances = terms.survey->allowances,
                                 .closed_flavors = terms.survey->closed_flavors};
  for (const protocol::Candidate& candidate : terms.survey->candidates) {
    const auto it = hub_jobs_.find(candidate.uid);
    if (it != hub_jobs_.end() && it->second.entry->reservation() && it->second.copy)
      prospects.candidates.push_back({*it->second.entry->id(), candidate.group, candidate.weight, candidate.loss});
  }
  return prospects;
}

void Offers::add_room(const HubJob& hub_job, Answer& answer) const {
  const protocol::Offer& terms = hub_job.offer->terms;
  const admission::Engine& engine = model_.ledger.engine();
  std::optional<admission::Clearing> clearing = engine.held_room(*hub_job.entry->id());
  answer.is_held = clearing.has_value();
  if (terms.asks_start) answer.foresight = engine.foresee(*hub_job.entry->id());
  if (terms.hold != admission::HoldKind::against_all)
    clearing = terms.survey || terms.plan.not_before != Time{}
                   ? engine.survey(*hub_job.entry->id(), prospects_of(terms))
                   : std::nullopt;
  if (!clearing) return;
  answer.clearing = {.admission = std::move(clearing->admission)};
  for (const admission::WorkloadId victim : clearing->victims) {
    const auto spec = model_.hub_workloads.find(model_.ledger.entry_of(victim));
    if (spec) answer.clearing->victims.emplace_back(api::value_of(spec->metadata.labels, control::hub_job_label));
  }
}

bool Offers::lacks_nodes(const control::WorkloadEntry& entry) {
  const api::Admission& admission = entry.reservation()->admission;
  const auto takes_devices = [](const api::PodSetAssignment& given) {
    return std::ranges::any_of(given.resource_usage, [](const auto& pair) { return api::is_device(pair.first); });
  };
  // To know this, a cluster must watch all its pods, which is worth it only for devices.
  const bool is_known = model_.catalog.fits_nodes(admission.cluster_queue) ||
                        (settings_.has_nodes && std::ranges::any_of(admission.pod_set_assignments, takes_devices) &&
                         watch_all_nodes(model_));
  return is_known && !model_.ledger.engine().fits_nodes(*entry.id(), admission);
}

Answer Offers::answer_from_engine(HubJob& hub_job) {
  StandingOffer& offer = *hub_job.offer;
  control::WorkloadEntry& entry = *hub_job.entry;
  if (entry.keeps_quota()) {
    if (offer.may_start)
      return {
          .verdict = Verdict::admitted, .admission = entry.reservation()->admission, .lacks_nodes = lacks_nodes(entry)};
    return {.verdict = Verdict::reserved,
            .reason = "its own admission checks are pending",
            .admission = entry.reservation()->admission};
  }
  model_.work.recheck(entry, model_.now + refresh_interval);
  if (entry.reservation()) return {.reason = "has just lost its quota there"};
  const admission::Engine& engine = model_.ledger.engine();
  const admission::State state = engine.state(*entry.id());
  const admission::Explanation explanation = engine.explain(*entry.id(), admission::Detail::cause);
  Answer answer{.reason = model_.ledger.awaits_pods() ? "admits nothing until other jobs' pods are ready"
                                                      : current_text(explanation)};
  answer.needs_excluded_flavor =
      explanation.needs_excluded_nodes ||
      (!offer.terms.excluded_flavors.empty() && !explanation.mismatches.empty() &&
       std::ranges::all_of(explanation.shortfalls, [](const admission::Shortfall& s) { return s.needed > s.most; }));
  answer.holds_grant = offer.grant_until && state == admission::State::preempting;
  const api::ClusterQueue* queue = model_.catalog.cluster_queue(explanation.cluster_queue);
  // For any other reason it is held back only until the engine hears that it no longer is.
  const bool awaits_global_quota =
      explanation.cause == admission::Cause::held_back && offer.terms.plan.not_before != Time{};
  // In a strict queue, the room might go to whatever waits ahead of it.
  answer.may_hold = (explanation.cause == admission::Cause::no_quota ||
                     explanation.cause == admission::Cause::no_placement || awaits_global_quota) &&
                    queue != nullptr && queue->spec.queueing_strategy != api::QueueingStrategy::strict_fifo;
  if (awaits_global_quota) answer.reason = "has room, and holds it until there is global quota";
  if (answer.may_hold) add_room(hub_job, answer);
  if (state != admission::State::asking) return answer;
  answer.verdict = Verdict::needs_preemption;
  api::StringMap freed;
  for (const admission::Victim& victim : engine.victims(*entry.id(), "")) {
    for (const api::PodSetAssignment& held :
         model_.ledger.entry_of(victim.workload).reservation()->admission.pod_set_assignments) {
      freed.insert(held.flavors.begin(), held.flavors.end());
    }
    if (victim.is_free) continue;
    if (!answer.cost) answer.cost = {.highest_priority = victim.priority};
    answer.cost->highest_priority = std::max<std::int64_t>(answer.cost->highest_priority, victim.priority);
    answer.cost->workloads += 1;
    answer.cost->pods += victim.pods;
  }
  answer.admission = {.cluster_queue = explanation.cluster_queue};
  for (const api::PodSet& pod_set : offer.terms.demand.pod_sets) {
    answer.admission->pod_set_assignments.push_back({.name = pod_set.name, .flavors = freed});
  }
  return answer;
}

void Offers::answer(HubJob& hub_job) {
  StandingOffer& offer = *hub_job.offer;
  if (send_answer(uplink_, offer, offer.verdict ? *offer.verdict : answer_from_engine(hub_job)))
    model_.work.mark(*hub_job.entry);
}

}  // namespace berth::agent
