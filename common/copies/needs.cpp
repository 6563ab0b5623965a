#include "common/copies/needs.h"

#include <fmt/format.h>

#include "common/api/names.h"
#include "common/jobs/references.h"

namespace berth::agent {

using protocol::Need;
namespace kinds = api::kinds;

std::optional<api::ObjectKey> key_of(const std::string& namespace_, const Need& need) {
  for (const api::Kind* kind : {&kinds::config_map, &kinds::secret, &kinds::service_account, &kinds::volume_claim}) {
    if (kind->name == need.kind && api::is_dns_subdomain(need.name)) return {{kind, namespace_, need.name}};
  }
  return std::nullopt;
}

std::string absence_of(const api::ObjectKey& key) {
  return fmt::format("{} \"{}\" does not exist", key.kind->name, key.name);
}

std::optional<bool> has_own(control::Lookups& lookups, const api::ObjectKey& key, Time since,
                            const api::ObjectKey& asker) {
  const control::Lookups::Found* found = lookups.find(key, since - needs_interval, asker);
  if (found == nullptr) return std::nullopt;
  // One that another job has brought goes with that job. One that may not be read may well be there.
  return !found->refusal.empty() || (!found->object.is_null() && !control::is_carried(found->object) &&
                                     at(found->object, {"metadata", "deletionTimestamp"}).is_null());
}

std::optional<protocol::Answer> judge_needs(StandingOffer& offer, const api::ObjectKey& asker,
                                            control::Lookups& lookups, Carrying carrying, Time now) {
  if (offer.has_its_needs) return std::nullopt;
  bool is_looking = false;
  std::string lack;
  for (const Need& need : offer.terms.demand.needs) {
    const std::optional<api::ObjectKey> key = key_of(asker.namespace_, need);
    if (!key || !need.is_required || (need.is_carried && carrying == Carrying::allowed)) continue;
    const std::optional<bool> is_there = has_own(lookups, *key, now, asker);
    is_looking |= !is_there;
    if (is_there != false || !lack.empty()) continue;
    lack = absence_of(*key);
    if (need.is_carried && carrying == Carrying::refused) lack += ", and its agent does not allow carrying";
    if (carrying == Carrying::allowed && jobs::can_be_carried(*key->kind))
      lack += fmt::format("; the annotation {} would bring it", api::annotations::carry);
  }
  // An earlier lack stands while it is looked into again.
  if (!is_looking || !lack.empty()) offer.lack = std::move(lack);
  if (!offer.lack.empty()) return protocol::Answer{.verdict = protocol::Verdict::never, .reason = offer.lack};
  if (is_looking) return protocol::Answer{.reason = "is looking for the objects that it uses", .is_preparing = true};
  offer.has_its_needs = true;
  return std::nullopt;
}

}  // namespace berth::agent
