#include "hub/federation/search/grants.h"

#include "hub/federation/dispatch/booking.h"

namespace berth::hub {

void Grants::decide(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  if (round.dispatch.record.grant || round.first_to_say({protocol::Verdict::needs_preemption}) == nullptr ||
      !round.has_all_answers(model_))
    return;
  // A cluster that only waits for its own checks fits without evicting anyone, unless they take too long.
  if (const Offered* reserved = round.first_to_say({protocol::Verdict::reserved});
      reserved != nullptr && model_.now < reserved->sent_at + grant_time) {
    return model_.work.wake(round.entry, reserved->sent_at + grant_time);
  }
  Offered* cheapest = nullptr;
  const auto rank = [&](const Offered& offered) {
    // Where victims are already on their way out, nothing more is lost.
    return std::pair(offered.answer->cost.has_value() && negotiation.granted_before.contains(offered.worker->name),
                     offered.answer->cost);
  };
  for (auto& [name, offered] : negotiation.offers) {
    if (offered.says(protocol::Verdict::needs_preemption) && (cheapest == nullptr || rank(offered) < rank(*cheapest)))
      cheapest = &offered;
  }
  // The room is made on the worker's flavor, so that is where the global quota must be waiting.
  const api::Admission taken = cheapest->answer->admission.value_or(api::Admission{});
  if (Result<api::Admission> moved = booking_for(round.queue, round.workload, round.reservation, taken);
      moved && *moved != *round.reservation) {
    if (model_.ledger.engine().has_room(*round.entry.id(), *moved)) {
      model_.ledger.book(round.entry, std::move(*moved), round.entry.reservation()->reserved_at,
                         control::Grounds::has_room);
    } else {
      model_.work.wake(round.entry, model_.now + recheck_interval);
    }
    return;
  }
  negotiation.granted_before.insert(cheapest->worker->name);
  // The offer may be on its way for as long as a link can be silent.
  round.dispatch.record.grant = {cheapest->worker->name, model_.now + grant_time + 2 * workers_.silence_limit()};
  model_.work.wake(round.entry, round.dispatch.record.grant->until);
  model_.reporter.log(control::Severity::info, "granted preemption", round.entry,
                      {{"cluster", cheapest->worker->name}});
  desk_.send(round, *cheapest, true);
}

void Grants::expire(Dispatch& dispatch) {
  std::optional<Grant>& grant = dispatch.record.grant;
  if (!grant) return;
  const auto it = dispatch.negotiation.offers.find(grant->cluster);
  const bool is_given_up =
      it != dispatch.negotiation.offers.end() && it->second.answer && !it->second.answer->holds_grant;
  if (is_given_up || model_.now >= grant->until) {
    grant.reset();
  } else {
    model_.work.wake(*dispatch.entry, grant->until);
  }
}

}  // namespace berth::hub
