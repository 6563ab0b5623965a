#include "worker-agent/offers/offers.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/jobs/lifecycle.h"
#include "worker-agent/offers/teams.h"

namespace berth::agent {
namespace {

using namespace std::chrono_literals;
using protocol::Answer;
using protocol::Verdict;

constexpr Duration failure_memory = 1min;
/// Time for the preemptor to take the quota that a provisional holder has just lost.
constexpr Duration yield_time = 1s;
/// The engine does not announce that a waiting offer's figures have changed.
constexpr Duration refresh_interval = 2s;

/// Of an object that a home could have.
api::ObjectKey stored_key(const Guest& guest) {
  api::ObjectKey key = guest.job_key();
  if (is_view(*key.kind)) key.kind = &api::kinds::pod;
  return key;
}

}  // namespace

void Offers::receive(Guest& guest, protocol::Offer offer, Time now) {
  const bool has_new_terms = !guest.offer || guest.offer->terms.demand.pod_sets != offer.demand.pod_sets ||
                             guest.offer->terms.demand.queue != offer.demand.queue;
  control::Entry& entry = *guest.entry;
  if (!guest.copy && entry.guest) {
    const bool holds_excluded =
        entry.hold && std::ranges::any_of(entry.hold->admission.pod_set_assignments, [&](const auto& assignment) {
          return std::ranges::any_of(assignment.flavors, [&](const auto& pair) {
            return std::ranges::count(offer.excluded_flavors, pair.second) > 0;
          });
        });
    if (has_new_terms || holds_excluded) {
      site_.dismiss(entry);
    } else if (guest.offer->terms.demand != offer.demand) {
      site_.host(entry, workload_of(guest.job, offer.demand));
    }
  }
  const std::optional<Time> grant_until = offer.grant > 0s ? std::optional(now + offer.grant) : std::nullopt;
  const bool has_its_needs =
      guest.offer && guest.offer->has_its_needs && guest.offer->terms.demand.needs == offer.demand.needs;
  guest.offer = {.terms = std::move(offer), .grant_until = grant_until, .has_its_needs = has_its_needs};
  site_.mark(entry);
}

std::optional<std::string> Offers::objection(const Guest& guest) {
  const protocol::JobRef& job = guest.job;
  if (guest.adapter == nullptr || job.api_version != guest.adapter->kind().api_version())
    return fmt::format("it does not queue {} jobs ({})", job.kind, job.api_version);
  if (site_.is_missing(guest.adapter->kind())) return fmt::format("the CRD of {} is not installed", job.kind);
  for (const api::Kind* kind : guest.adapter->related_kinds()) {
    if (site_.is_missing(*kind)) return fmt::format("the CRD of {} is not installed", kind->name);
  }

  if (!settings_.allows_kind(guest.adapter->framework()))
    return fmt::format("its agent does not allow {} jobs", job.kind);
  if (!settings_.allows_namespace(job.namespace_))
    return fmt::format("its agent does not allow namespace \"{}\"", job.namespace_);
  const api::Namespace* namespace_ = site_.catalog().namespace_(job.namespace_);
  if (namespace_ == nullptr) return fmt::format("namespace \"{}\" does not exist", job.namespace_);
  if (namespace_->metadata.deletion_timestamp) return fmt::format("namespace \"{}\" is being deleted", job.namespace_);
  if (!site_.catalog().manages(job.namespace_))
    return fmt::format("jobs in namespace \"{}\" are not queued there", job.namespace_);
  const control::Document* namesake =
      site_.mirror().find(&guest.adapter->kind() == &api::views::single_pod ? stored_key(guest) : guest.job_key());
  if (namesake != nullptr && !jobs::is_copy(namesake->json())) {
    return fmt::format("it has an unrelated {} called {}/{}", job.kind, job.namespace_, job.name);
  }
  if (const auto it = failures_.find(job.uid); it != failures_.end() && it->second.first > site_.now()) {
    site_.wake(*guest.entry, it->second.first);
    return it->second.second;
  }
  return std::nullopt;
}

void Offers::remember_failure(const std::string& uid, std::string reason) {
  std::erase_if(failures_, [&](const auto& pair) { return pair.second.first <= site_.now(); });
  failures_[uid] = {site_.now() + failure_memory, std::move(reason)};
}

std::optional<Answer> Offers::verdict_from_outside(Guest& guest) {
  if (std::optional<Answer> meanwhile = make_room_for_team(site_, settings_, guest)) return meanwhile;
  if (std::optional<std::string> reason = objection(guest)) {
    // Nothing tells a guest that a CRD has come, or that an unrelated pod has gone.
    if (guest.adapter != nullptr && &guest.adapter->kind() != &api::kinds::job)
      site_.wake(*guest.entry, site_.now() + refresh_interval);
    return Answer{.verdict = Verdict::never, .reason = std::move(*reason)};
  }
  if (guest.copy || site_.mirror().find(guest.job_key()) != nullptr) {
    return Answer{.reason = "an earlier job of this name is still there"};
  }
  if (site_.mirror().is_home_failing()) {
    // Winning a job that cannot be created would keep it from the other clusters. The read tells when that is over.
    const api::ObjectKey key = stored_key(guest);
    if (!site_.mirror().is_busy(key)) site_.mirror().read(key);
    if (key != guest.job_key()) site_.wake(*guest.entry, site_.now() + refresh_interval);
    return Answer{.reason = "its API server is not answering"};
  }
  return supplies_.verdict(guest);
}

void Offers::drive(Guest& guest, control::Subject& subject) {
  StandingOffer& offer = *guest.offer;
  control::Entry& entry = subject.entry;
  offer.verdict = verdict_from_outside(guest);
  if (guest.copy) return;  // The entry is the copy's for now.
  if (offer.verdict) return site_.dismiss(entry);
  if (!entry.guest) site_.host(entry, workload_of(guest.job, offer.terms.demand));

  if (entry.is_evicting() && entry.hold->eviction->cause == admission::rules::provisional)
    offer.held_back_until = site_.now() + yield_time;
  if (offer.grant_until <= site_.now()) offer.grant_until.reset();
  for (const Time time : {offer.held_back_until, offer.grant_until.value_or(Time{})}) {
    if (time > site_.now()) site_.wake(entry, time);
  }
  entry.held_back.reset();
  if (!entry.hold) {
    // One that can never fit must not stand at the head of a StrictFIFO queue.
    const admission::Explanation explanation = site_.engine().explain(*entry.id, admission::Detail::cause);
    if (entry.misfit) {
      offer.verdict = {.verdict = Verdict::never, .reason = entry.misfit->message};
    } else if (explanation.is_hopeless) {
      offer.verdict = {.verdict = Verdict::never, .reason = steady_text(explanation)};
    } else if (subject.workload && !subject.workload->spec.active) {
      offer.verdict = {.verdict = Verdict::never, .reason = "an admission check there rejected it"};
    } else if (offer.held_back_until > site_.now()) {
      offer.verdict = {.reason = "has just given way to another job"};
    }
    if (offer.verdict) entry.held_back = std::make_unique<control::Why>("Inadmissible", offer.verdict->reason);
  }
  // Quota that was won by preemption, or that admission checks are working on, is not given up lightly.
  const bool is_invested = offer.terms.grant > 0s || subject.object != nullptr;
  entry.stance = {
      .preempting = offer.grant_until ? admission::Preempting::freely : admission::Preempting::asks_and_yields,
      .excluded_flavors = offer.terms.excluded_flavors,
      .stake = is_invested ? admission::Stake::idle : admission::Stake::provisional};
  offer.may_start = subject.may_start();
  entry.is_occupying = false;
}

Answer Offers::answer_from_engine(Guest& guest) {
  StandingOffer& offer = *guest.offer;
  control::Entry& entry = *guest.entry;
  if (entry.is_reserved()) {
    if (offer.may_start) return {.verdict = Verdict::admitted, .admission = entry.hold->admission};
    return {.verdict = Verdict::reserved,
            .reason = "its own admission checks are pending",
            .admission = entry.hold->admission};
  }
  site_.wake(entry, site_.now() + refresh_interval);
  if (entry.hold) return {.reason = "has just lost its quota there"};
  admission::Engine& engine = site_.engine();
  const admission::State state = engine.state(*entry.id);
  const admission::Explanation explanation = engine.explain(*entry.id, admission::Detail::cause);
  Answer answer{.reason = site_.awaits_pods() ? "admits nothing until other jobs' pods are ready"
                                              : current_text(explanation)};
  answer.needs_excluded_flavor =
      !offer.terms.excluded_flavors.empty() && !explanation.mismatches.empty() &&
      std::ranges::all_of(explanation.shortfalls, [](const admission::Shortfall& s) { return s.needed > s.most; });
  answer.holds_grant = offer.grant_until && state == admission::State::preempting;
  if (state != admission::State::asking) return answer;
  answer.verdict = Verdict::needs_preemption;
  api::StringMap freed;
  for (const admission::Victim& victim : engine.victims(*entry.id, "")) {
    for (const api::PodSetAssignment& held : site_.entry_of(victim.workload).hold->admission.pod_set_assignments) {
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

void Offers::answer(Guest& guest) {
  StandingOffer& offer = *guest.offer;
  Answer answer = offer.verdict ? *offer.verdict : answer_from_engine(guest);
  answer.uid = guest.job.uid;
  answer.revision = offer.terms.revision;
  // The hub may now grant another cluster, so this one must evict no more.
  if (!answer.holds_grant && std::exchange(offer.grant_until, std::nullopt)) site_.mark(*guest.entry);
  if (answer == offer.answered) return;
  offer.answered = answer;
  uplink_.say(answer);
}

}  // namespace berth::agent
