#include "common/copies/offer_state.h"

#include <utility>

namespace berth::agent {

void renew(std::optional<StandingOffer>& offer, protocol::Offer terms, Time now) {
  const std::optional<Time> grant_until = terms.grant > Duration{} ? std::optional(now + terms.grant) : std::nullopt;
  const bool has_its_needs = offer && offer->has_its_needs && offer->terms.demand.needs == terms.demand.needs;
  offer = {.terms = std::move(terms), .grant_until = grant_until, .has_its_needs = has_its_needs};
}

bool send_answer(Uplink& uplink, StandingOffer& offer, protocol::Answer answer) {
  answer.uid = offer.terms.job.uid;
  answer.revision = offer.terms.revision;
  const bool has_lost_grant = !answer.holds_grant && std::exchange(offer.grant_until, std::nullopt);
  if (answer != offer.answered) {
    uplink.send(answer);
    offer.answered = std::move(answer);
  }
  return has_lost_grant;
}

void RecentFailures::remember(const JobUid& uid, std::string reason, Time now) {
  std::erase_if(failures_, [&](const auto& pair) { return pair.second.until <= now; });
  failures_[uid] = {now + memory, std::move(reason)};
}

const RecentFailures::Failure* RecentFailures::find(const JobUid& uid, Time now) const {
  const auto it = failures_.find(uid);
  return it != failures_.end() && it->second.until > now ? &it->second : nullptr;
}

}  // namespace berth::agent
