#include "hub/federation/search/hold_lines.h"

#include <algorithm>
#include <ranges>

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using admission::HoldKind;

/// A worker plans each hold anew whenever its room changes. Those behind are bound by these.
constexpr std::size_t most_holds = 4;
constexpr Duration review_interval = 2s;
/// For quota that was lent to come back, before the job takes its place in the queue again.
constexpr Duration lending_patience = 5s;

/// What the worker has free of each resource that the job has reserved.
api::ResourceList free_on(const Worker& worker, const Round& round) {
  api::ResourceList free;
  const protocol::Capacity* capacity = worker.capacity_behind(round.local_queue());
  if (capacity == nullptr) return free;
  for (const api::PodSetAssignment& reserved : round.reservation->pod_set_assignments) {
    for (const auto& [resource, flavor] : reserved.flavors) {
      const bool is_named = api::is_accelerator(resource) &&
                            std::ranges::count(capacity->quota, flavor, &protocol::FreeQuota::flavor) > 0;
      api::Quantity sum;
      for (const protocol::FreeQuota& quota : capacity->quota) {
        if (quota.resource == resource && (!is_named || quota.flavor == flavor))
          sum += api::quantity_of(resource, std::max<std::int64_t>(0, quota.free));
      }
      free[resource] = sum;
    }
  }
  return free;
}

api::ResourceList usage_of(const api::Admission& admission) {
  api::ResourceList usage;
  for (const api::PodSetAssignment& given : admission.pod_set_assignments) {
    for (const auto& [resource, quantity] : given.resource_usage) usage[resource] += quantity;
  }
  return usage;
}

}  // namespace

std::size_t HoldLines::count_ahead(const Worker& worker, const Turn& turn) const {
  const auto line = lines_.find(&worker);
  if (line == lines_.end()) return 0;
  return static_cast<std::size_t>(std::ranges::count_if(line->second | std::views::keys | std::views::take(most_holds),
                                                        [&](const Turn& other) { return other < turn; }));
}

double HoldLines::distance(const Round& round, const Worker& worker, const Turn& turn) const {
  api::ResourceList free = free_on(worker, round);
  double shortage = 0;
  for (const auto& [resource, needed] : usage_of(*round.reservation)) {
    if (!needed.is_zero()) shortage = std::max(shortage, 1 - free[resource].to_double() / needed.to_double());
  }
  return static_cast<double>(count_ahead(worker, turn)) + shortage;
}

void HoldLines::wake_front(const Line& line) {
  for (const api::ObjectKey& key : line | std::views::values | std::views::take(most_holds + 1)) {
    if (control::WorkloadEntry* entry = model_.workloads.find(key)) model_.work.mark(*entry);
  }
}

void HoldLines::leave(Dispatch& dispatch) {
  const std::optional<Hold> hold = std::exchange(dispatch.negotiation.hold, std::nullopt);
  if (!hold) return;
  const bool was_in_front = count_ahead(*hold->worker, hold->turn) < most_holds;
  Line& line = lines_[hold->worker];
  line.erase(hold->turn);
  if (was_in_front) wake_front(line);
  const auto offer = dispatch.negotiation.offers.find(hold->worker->name);
  if (offer != dispatch.negotiation.offers.end() && offer->second.room.hold != HoldKind::against_all)
    offer->second.room.hold = HoldKind::none;
  if (hold->has_credit && !model_.ledger.set_credit(*dispatch.entry, ""))
    model_.ledger.evict(*dispatch.entry, {.is_quiet = true});
}

void HoldLines::keep(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  const Turn turn{-std::int64_t{negotiation.demand.priority}, negotiation.demand.queued_at,
                  round.dispatch.record.job.uid};
  const auto is_open = [&](const Offered* offered) {
    if (offered == nullptr || !offered->worker->plans || offered->is_of_no_use()) return false;
    const protocol::Answer* answer = offered->latest_answer();
    if (answer != nullptr) return answer->may_hold || answer->verdict == protocol::Verdict::admitted;
    return offered->worker->fits_nodes(round.local_queue()) &&
           fit_of(*offered->worker, round.wish()).grade != Fit::Grade::unknown;
  };
  if (const std::optional<Hold>& hold = negotiation.hold) {
    const Offered* offered = round.offer_to(*hold->worker);
    if (offered == nullptr || hold->turn != turn || (offered->answer && !is_open(offered))) {
      leave(round.dispatch);
    } else if (offered->sent_room.hold != HoldKind::none && offered->says(protocol::Verdict::waiting) &&
               !offered->answer->is_held) {
      negotiation.unheld.insert(hold->worker->name);
    }
  }

  // A hold that moves loses what it has gathered, so only a much nearer worker is worth it.
  const auto order_of = [&](const Worker& worker) {
    const double far = distance(round, worker, turn);
    const bool is_present = negotiation.hold && negotiation.hold->worker == &worker;
    return std::tuple(negotiation.unheld.contains(worker.name), is_present ? far / 2 : far, !is_present,
                      round.preferences.rank_of(worker));
  };
  Worker* best = negotiation.hold ? negotiation.hold->worker : nullptr;
  for (const auto& [name, offered] : negotiation.offers) {
    if (offered.worker != best && is_open(&offered) && (best == nullptr || order_of(*offered.worker) < order_of(*best)))
      best = offered.worker;
  }
  if (negotiation.hold && negotiation.hold->worker != best) leave(round.dispatch);
  if (best == nullptr || !round.entry.keeps_quota()) return;
  const std::size_t ahead = count_ahead(*best, turn);
  if (!negotiation.hold) {
    negotiation.hold = {.worker = best, .turn = turn};
    lines_[best].emplace(turn, round.entry.key());
    if (ahead < most_holds) wake_front(lines_[best]);
  }
  const bool is_strict = round.queue.spec.queueing_strategy == api::QueueingStrategy::strict_fifo;
  round.offer_to(*best)->room.hold = ahead >= most_holds ? HoldKind::none
                                     : is_strict         ? HoldKind::against_later
                                                         : HoldKind::against_lower;
  if (ahead < most_holds) model_.work.recheck(round.entry, model_.now + review_interval);
  lend(round, ahead == 0 && best->fits_nodes(round.local_queue()) && !negotiation.unheld.contains(best->name));
}

void HoldLines::lend(const Round& round, bool may_lend) {
  Hold& hold = *round.negotiation.hold;
  const Offered& offered = *round.offer_to(*hold.worker);
  if (!may_lend) {
    if (hold.has_credit) hold.has_credit = !model_.ledger.set_credit(round.entry, "");
  } else if (offered.answer && offered.answer->is_held) {
    hold.has_credit |= model_.ledger.set_credit(round.entry, hold.worker->name, free_on(*hold.worker, round));
  }
}

bool HoldLines::has_whole_quota(const Round& round) {
  std::optional<Hold>& hold = round.negotiation.hold;
  if (!hold || !hold->has_credit) return true;
  const Offered* offered = round.offer_to(*hold->worker);
  const bool has_room = offered != nullptr && offered->says(protocol::Verdict::admitted);
  if (has_room) model_.ledger.repay(round.entry);
  const bool is_whole = model_.ledger.engine().has_room(*round.entry.id(), *round.reservation);
  hold->short_since = has_room && !is_whole ? std::optional(hold->short_since.value_or(model_.now)) : std::nullopt;
  if (!hold->short_since) return is_whole;
  model_.work.wake(round.entry, model_.now + recheck_interval);
  if (model_.now >= *hold->short_since + lending_patience) model_.ledger.evict(round.entry, {.is_quiet = true});
  return false;
}

}  // namespace berth::hub
