#include "hub/federation/search/offer_desk.h"

#include <algorithm>

#include "common/control/lifecycle/setbacks.h"
#include "common/control/model/queueing.h"
#include "common/control/status/workload_status.h"
#include "hub/federation/dispatch/booking.h"
#include "hub/federation/search/plan_searches.h"

namespace berth::hub {
namespace {

/// A flavor that has been closed for so long is told to all workers, as some may have no other for the job.
constexpr Duration closing_delay = std::chrono::seconds(3);

/// For a job that holds global quota: the flavors that no worker is to give it, and whether any is only among them
/// because it would borrow there.
std::pair<std::vector<std::string>, bool> exclusions_of(const admission::Engine& engine, const Dispatch& dispatch,
                                                        const api::ClusterQueue& queue) {
  const Negotiation& negotiation = dispatch.negotiation;
  const admission::WorkloadId id = *dispatch.entry->id();
  const api::Admission& reservation = dispatch.entry->reservation()->admission;
  std::vector<std::string> excluded = flavors_without_room(engine, id, queue, reservation);
  std::ranges::copy_if(negotiation.unbookable_flavors, std::back_inserter(excluded),
                       [&](const std::string& flavor) { return std::ranges::count(excluded, flavor) == 0; });
  const std::size_t known = excluded.size();
  if (!negotiation.may_borrow && !negotiation.clearance)
    std::ranges::move(needlessly_borrowed_flavors(engine, id, queue, reservation), std::back_inserter(excluded));
  const bool shuns_borrowing = excluded.size() > known;
  return {std::move(excluded), shuns_borrowing};
}

bool has(const std::vector<std::string>& flavors, const std::string& flavor) {
  return std::ranges::count(flavors, flavor) > 0;
}

/// It has its quota on a flavor that is excluded for its borrowing there, and no worker has an opening on any other.
bool must_borrow(const admission::Engine& engine, const Round& round, const std::vector<std::string>& excluded) {
  const auto is_excluded = [&](const std::string& flavor) { return has(excluded, flavor); };
  return round.is_guided() && std::ranges::any_of(control::flavors_of(*round.reservation), is_excluded) &&
         engine.open_places(*round.entry.id(), excluded).empty();
}

/// Whether the worker must hear of the excluded flavors at once. One that only waits for room is no better off for
/// knowing that a flavor has closed, and on a full fleet a flavor closes and opens with nearly every job.
bool is_urgent(const Offered& offered, const std::vector<std::string>& excluded) {
  const auto is_open = [&](const std::string& flavor) { return !has(excluded, flavor); };
  if (offered.has_grant || offered.sent_room != RoomTerms{} || std::ranges::any_of(offered.excluded_flavors, is_open))
    return true;
  if (!offered.answer || !offered.answer->admission) return false;
  return offered.says(protocol::Verdict::needs_preemption) ||
         !std::ranges::all_of(control::flavors_of(*offered.answer->admission), is_open);
}

}  // namespace

void OfferDesk::set_terms(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  protocol::Demand demand = demand_of(round.workload, round.reservation);
  demand.priority = round.entry.priority_with(round.workload);
  if (const std::string& queue = round.queue.metadata.name;
      round.queue.spec.per_user.fair_order && !negotiation.fair_turn) {
    negotiation.fair_turn = fair_turns_.take(
        queue, round.entry.summary().user.str(), demand.queued_at,
        [&](const std::string& user) { return model_.ledger.engine().pending_of(queue, control::user_key(user)) > 0; });
  }
  if (negotiation.fair_turn) demand.queued_at = *negotiation.fair_turn;
  demand.needs = round.needs;
  demand.timing = round.timing;
  demand.timing.is_entitled = !round.timing.team.empty() && !round.queue.spec.cohort_name.empty() &&
                              round.reservation != nullptr &&
                              model_.ledger.engine().is_within_nominal(*round.entry.id(), *round.reservation);
  std::vector<std::string> excluded;
  if (round.reservation != nullptr) {
    std::tie(excluded, negotiation.shuns_borrowing) =
        exclusions_of(model_.ledger.engine(), round.dispatch, round.queue);
    if (negotiation.shuns_borrowing && must_borrow(model_.ledger.engine(), round, excluded)) {
      negotiation.may_borrow = true;
      std::tie(excluded, negotiation.shuns_borrowing) =
          exclusions_of(model_.ledger.engine(), round.dispatch, round.queue);
    }
  } else {
    negotiation.shuns_borrowing = false;
    excluded =
        round.plan && negotiation.closed_flavors.empty() ? round.plan->closed_flavors : negotiation.closed_flavors;
  }
  // The room is made on one flavor, which has no global quota to spare until the victims are gone.
  if (negotiation.clearance && negotiation.clearance->has_evicted) excluded = negotiation.clearance->other_flavors;
  const bool has_new_demand = demand != negotiation.demand;
  if (has_new_demand) {
    negotiation.place.reset();
    negotiation.demand = std::move(demand);
  }
  if (std::exchange(negotiation.excluded_flavors, excluded) != excluded) negotiation.excluded_at = model_.now;
  const Time due = negotiation.excluded_at + closing_delay;
  for (auto& [name, offered] : negotiation.offers) {
    if (!has_new_demand && offered.excluded_flavors == excluded) continue;
    if (has_new_demand || model_.now >= due || is_urgent(offered, excluded)) {
      send(round, offered);
    } else {
      model_.work.wake(round.entry, due);
    }
  }
}

void OfferDesk::watch_exclusions(const Round& round) {
  if (round.reservation != nullptr && !round.negotiation.excluded_flavors.empty())
    watched_.insert(round.dispatch.record.job.uid);
}

Time OfferDesk::next_review() const {
  return watched_.empty() || reviewed_version_ == model_.ledger.engine().version() ? never : review_from_;
}

void OfferDesk::review_exclusions(const Dispatches& dispatches) {
  if (model_.now < next_review()) return;
  review_from_ = model_.now + recheck_interval;
  reviewed_version_ = model_.ledger.engine().version();
  std::erase_if(watched_, [&](const JobUid& uid) {
    const auto found = dispatches.find(uid);
    if (found == dispatches.end()) return true;
    const auto& [entry, negotiation] = std::tie(found->second.entry, found->second.negotiation);
    if (!entry->keeps_quota() || negotiation.stands_back || negotiation.excluded_flavors.empty()) return true;
    const api::ClusterQueue* queue = model_.catalog.cluster_queue(entry->reservation()->admission.cluster_queue);
    if (queue != nullptr &&
        exclusions_of(model_.ledger.engine(), found->second, *queue).first == negotiation.excluded_flavors)
      return false;
    model_.work.mark(*entry);
    return true;
  });
}

void OfferDesk::offer_to(const Round& round, std::span<Worker* const> workers) {
  std::map<ClusterName, Offered>& offers = round.negotiation.offers;
  const std::set<const Worker*> wanted(workers.begin(), workers.end());
  std::erase_if(offers, [&](const auto& pair) {
    if (wanted.contains(pair.second.worker)) return false;
    workers_.send(*pair.second.worker, protocol::Withdraw{round.dispatch.record.job.uid});
    return true;
  });
  for (Worker* worker : workers) {
    const auto known = offers.find(worker->name);
    const bool is_current = known != offers.end() && known->second.shunned_flavors == round.shunned_flavors_of(*worker);
    if (is_current && known->second.is_unsent && workers_.has_room(*worker, round.dispatch.record.job.uid))
      send(round, known->second);
    if (!worker->is_connected() || is_current) continue;
    Offered& offered = offers[worker->name] = {.worker = worker, .link = worker->link};
    PlanSearches::set_terms(round, *worker, offered.room);
    send(round, offered);
  }
}

void OfferDesk::send(const Round& round, Offered& offered, bool has_grant) {
  offered = {.worker = offered.worker,
             .link = offered.link,
             .revision = ++last_revision_,
             .has_grant = has_grant,
             .excluded_flavors = round.negotiation.excluded_flavors,
             .shunned_flavors = round.shunned_flavors_of(*offered.worker),
             .sent_at = model_.now,
             .sent_room = offered.room,
             .room = offered.room};
  offered.is_unsent = !has_grant && !workers_.has_room(*offered.worker, round.dispatch.record.job.uid);
  if (offered.is_unsent) return;
  protocol::Offer offer{round.dispatch.record.job,
                        offered.revision,
                        round.negotiation.demand,
                        round.negotiation.excluded_flavors,
                        has_grant ? grant_time : Duration{},
                        offered.room.survey,
                        offered.room.hold,
                        offered.room.plan,
                        offered.room.asks_start};
  offer.demand.avoided_nodes = control::failed_nodes(round.workload.status.setbacks, offered.worker->name);
  std::ranges::copy(offered.shunned_flavors, std::back_inserter(offer.excluded_flavors));
  workers_.send(*offered.worker, std::move(offer));
}

void OfferDesk::receive(Dispatch& dispatch, const Worker& worker, protocol::Answer answer) {
  const auto it = dispatch.negotiation.offers.find(worker.name);
  // An answer can cross the withdrawal or the replacement of its offer.
  if (it == dispatch.negotiation.offers.end() || it->second.link != worker.link ||
      it->second.revision != answer.revision)
    return;
  Offered& offered = it->second;
  if (!offered.says(answer.verdict)) offered.answer_number = ++last_answer_;
  // A waiting job's reason has figures in it, which change with every job that starts or ends there.
  const bool is_waiting = offered.says(protocol::Verdict::waiting);
  if (is_waiting) offered.answer->reason = answer.reason;
  if (is_waiting && offered.answer == answer)
    return model_.throttle.put_off(*dispatch.entry, model_.now + delay_for_words(*dispatch.entry, model_.now));
  offered.answer = std::move(answer);
  model_.work.mark(*dispatch.entry);
}

void OfferDesk::send_room_terms(const Round& round) {
  for (auto& [name, offered] : round.negotiation.offers) {
    if (offered.room == offered.sent_room || offered.has_grant) continue;
    std::optional<protocol::Answer> shown = offered.answer ? offered.answer : offered.earlier_answer;
    send(round, offered);
    offered.earlier_answer = std::move(shown);
  }
}

void OfferDesk::withdraw_all(Dispatch& dispatch) {
  for (const auto& [name, offered] : std::exchange(dispatch.negotiation.offers, {})) {
    if (offered.link == offered.worker->link)
      workers_.send(*offered.worker, protocol::Withdraw{dispatch.record.job.uid});
  }
}

}  // namespace berth::hub
