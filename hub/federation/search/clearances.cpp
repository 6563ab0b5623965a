#include "hub/federation/search/clearances.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "hub/federation/dispatch/booking.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using protocol::Verdict;

constexpr Duration survey_interval = 3s;
/// For victims to stop. A clearance that is still the cheapest is then taken up again.
constexpr Duration clearance_time = 5min;
/// For the job to get its turn at the global quota, once the worker has room.
constexpr Duration turn_time = 5s;
constexpr std::size_t most_candidates = 4096;

bool has_policy(const api::ClusterQueue& queue) {
  return queue.spec.preemption.reclaim_within_cohort != api::PreemptionPolicy::never ||
         queue.spec.preemption.within_cluster_queue != api::PreemptionPolicy::never;
}

bool takes_survey(const Offered& offered) {
  const protocol::Answer* answer = offered.latest_answer();
  return offered.worker->plans && answer != nullptr && answer->may_hold;
}

/// The flavors and counts that the job would have there. Null unless the worker has room, or names who must go.
const api::Admission* room_of(const Offered& offered) {
  if (!offered.answer) return nullptr;
  if (offered.answer->clearing) return &offered.answer->clearing->admission;
  return offered.says(Verdict::admitted) && offered.answer->admission ? &*offered.answer->admission : nullptr;
}

}  // namespace

bool Clearances::decides_own_preemption(const Round& round) {
  bool is_any_planning = false;
  for (const auto& [name, offered] : round.negotiation.offers) {
    const protocol::Answer* answer = offered.latest_answer();
    const bool fits_nodes = offered.worker->plans && offered.worker->fits_nodes(round.local_queue());
    const bool is_planning =
        takes_survey(offered) || (fits_nodes && (answer == nullptr || answer->verdict != Verdict::needs_preemption));
    if (!is_planning && answer != nullptr && answer->verdict != Verdict::never) return false;
    is_any_planning |= is_planning;
  }
  return is_any_planning;
}

void Clearances::survey(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  negotiation.next_survey = model_.now + survey_interval;
  negotiation.surveyed_version = model_.ledger.engine().version();
  const admission::Prospects prospects = model_.ledger.engine().prospects(*round.entry.id());
  std::map<std::string_view, std::vector<protocol::Candidate>> by_cluster;
  for (const admission::Candidate& candidate : prospects.candidates) {
    const control::WorkloadEntry& holder = model_.ledger.entry_of(candidate.workload);
    std::vector<protocol::Candidate>& there = by_cluster[*holder.hints().place];
    if (there.size() < most_candidates)
      there.push_back({holder.job_uid(), candidate.group, candidate.weight, candidate.loss});
  }
  for (auto& [name, offered] : negotiation.offers) {
    if (!takes_survey(offered)) continue;
    offered.room.survey.reset();
    if (auto there = by_cluster.extract(name))
      offered.room.survey = {std::move(there.mapped()), prospects.allowances, prospects.closed_flavors};
  }
  if (negotiation.closed_flavors == prospects.closed_flavors) return;
  negotiation.closed_flavors = prospects.closed_flavors;
  model_.work.mark(round.entry);
}

std::optional<admission::Ruling> Clearances::ruling_for(const Round& round, const Offered& offered) const {
  const api::Admission* taken = room_of(offered);
  if (taken == nullptr) return std::nullopt;
  std::vector<admission::WorkloadId> required;
  if (offered.answer->clearing) {
    for (const JobUid& uid : offered.answer->clearing->victims) {
      const control::WorkloadEntry* victim = find_job_(uid);
      // One that has left since is in nobody's way.
      if (victim != nullptr && victim->reservation() && *victim->hints().place == offered.worker->name)
        required.push_back(*victim->id());
    }
  }
  return model_.ledger.engine().ruling(*round.entry.id(), *taken, required);
}

void Clearances::search(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  if (round.reservation != nullptr && !(negotiation.hold && negotiation.hold->has_credit))
    quota_in_doubt_until_ = model_.now + recheck_interval;
  if (!has_policy(round.queue) && !model_.budgets.lets_any_run_last()) return;
  const auto offers = std::views::values(negotiation.offers);
  if (!round.has_all_answers(model_)) return;
  if (round.reservation != nullptr && std::ranges::any_of(offers, [](const Offered& offered) {
        return offered.says(Verdict::admitted) || offered.says(Verdict::reserved);
      }))
    return;
  if (round.reservation != nullptr && std::ranges::none_of(offers, takes_survey)) return;
  if (model_.now >= negotiation.next_survey) survey(round);
  // What has happened since the latest survey calls for another.
  if (negotiation.surveyed_version != model_.ledger.engine().version())
    model_.work.wake(round.entry, negotiation.next_survey);
  model_.work.recheck(round.entry, negotiation.next_survey);
  if (std::ranges::any_of(offers,
                          [](const Offered& offered) { return offered.room.survey != offered.sent_room.survey; }))
    return;

  // What runs is worth the highest priority among it, then the work that it would lose, its size, and its number.
  using Price = std::tuple<std::int64_t, std::int64_t, std::int64_t, std::size_t, Rank>;
  std::optional<Price> least;
  Offered* cheapest = nullptr;
  for (Offered& offered : offers) {
    const std::optional<admission::Ruling> ruling = ruling_for(round, offered);
    if (!ruling) continue;
    Price price{std::numeric_limits<std::int64_t>::min(), ruling->loss, ruling->weight, 0,
                round.preferences.rank_of(*offered.worker)};
    for (const admission::Preempt& eviction : ruling->evictions) {
      const control::WorkloadEntry& victim = model_.ledger.entry_of(eviction.victim);
      if (!victim.keeps_quota()) continue;
      std::get<0>(price) = std::max<std::int64_t>(std::get<0>(price), victim.told_priority());
      ++std::get<3>(price);
    }
    if (least && price >= *least) continue;
    least = price;
    // Room that comes free by itself need not be made.
    cheapest = ruling->evictions.empty() ? nullptr : &offered;
  }
  negotiation.lacks_clearance = !least;
  if (cheapest == nullptr) return;
  negotiation.clearance = {.worker = cheapest->worker, .until = model_.now + clearance_time};
  for (Offered& offered : offers) {
    offered.room =
        &offered == cheapest ? RoomTerms{offered.room.survey, admission::HoldKind::against_all} : RoomTerms{};
  }
  if (round.plan) model_.work.mark(round.entry);
}

void Clearances::follow(const Round& round) {
  Clearance& clearance = *round.negotiation.clearance;
  const Offered* offered = round.offer_to(*clearance.worker);
  if (offered == nullptr || offered->room.hold != admission::HoldKind::against_all || model_.now >= clearance.until ||
      (!offered->answer && model_.now >= offered->sent_at + answer_time))
    return give_up(round);
  model_.work.wake(round.entry, model_.now + recheck_interval);
  if (!offered->answer) return;
  const api::Admission* taken = room_of(*offered);
  if (taken == nullptr) return give_up(round);

  const auto is_staying = [&](const JobUid& uid) {
    const control::WorkloadEntry* victim = find_job_(uid);
    return victim != nullptr && victim->keeps_quota() && *victim->hints().place == clearance.worker->name;
  };
  const std::optional<protocol::Clearing>& clearing = offered->answer->clearing;
  if (!clearance.has_evicted && !clearing && round.reservation == nullptr) {
    // Only once, so that a stream of other jobs cannot put it off for ever.
    const Time due = std::min(quota_in_doubt_until_, offered->sent_at + recheck_interval);
    if (model_.now < due) return model_.work.wake(round.entry, due);
  }
  // Others may have taken quota that was free when the victims were chosen.
  const bool lacks_quota =
      clearance.ready_since && model_.now >= *clearance.ready_since + recheck_interval && round.reservation == nullptr;
  if (!clearance.has_evicted || lacks_quota || (clearing && std::ranges::any_of(clearing->victims, is_staying))) {
    const std::optional<admission::Ruling> ruling = ruling_for(round, *offered);
    if (!ruling) return give_up(round);
    model_.reporter.log(control::Severity::info, "making room", round.entry,
                        {{"cluster", clearance.worker->name}, {"victims", std::to_string(ruling->evictions.size())}});
    model_.ledger.preempt(*ruling);
    clearance.has_evicted = true;
    clearance.other_flavors = ruling->other_flavors;
    if (round.reservation != nullptr) return move_quota(round, *taken);
  }
  const bool is_ready = offered->says(Verdict::admitted) && round.reservation == nullptr &&
                        model_.ledger.engine().state(*round.entry.id()) != admission::State::preempting;
  clearance.ready_since = is_ready ? std::optional(clearance.ready_since.value_or(model_.now)) : std::nullopt;
  if (is_ready && model_.now >= *clearance.ready_since + turn_time) give_up(round);
}

void Clearances::move_quota(const Round& round, const api::Admission& taken) {
  Result<api::Admission> moved = booking_for(round.queue, round.workload, round.reservation, taken);
  if (!moved || *moved == *round.reservation) return;
  // The room is made on the worker's flavor, so that is where the global quota must be waiting.
  if (!model_.ledger.engine().has_room(*round.entry.id(), *moved))
    return model_.ledger.evict(round.entry, {.is_quiet = true});
  model_.ledger.book(round.entry, std::move(*moved), round.entry.reservation()->reserved_at,
                     control::Grounds::has_room);
}

void Clearances::give_up(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  if (Offered* offered = round.offer_to(*negotiation.clearance->worker)) offered->room = {};
  negotiation.clearance.reset();
  negotiation.next_survey = model_.now + recheck_interval;
  model_.work.wake(round.entry, negotiation.next_survey);
}

}  // namespace berth::hub
