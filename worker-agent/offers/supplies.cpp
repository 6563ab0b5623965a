#include "worker-agent/offers/supplies.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/next_write.h"
#include "common/jobs/fields.h"
#include "common/jobs/references.h"
#include "worker-agent/offers/teams.h"

namespace berth::agent {
namespace {

using protocol::Need;
namespace kinds = api::kinds;

/// Absent for what the hub has no business asking about.
std::optional<api::ObjectKey> key_of(const std::string& namespace_, const Need& need) {
  for (const api::Kind* kind : {&kinds::config_map, &kinds::secret, &kinds::service_account, &kinds::volume_claim}) {
    if (kind->name == need.kind && api::is_dns_subdomain(need.name)) return {{kind, namespace_, need.name}};
  }
  return std::nullopt;
}

std::string absence_of(const api::ObjectKey& key) {
  return fmt::format("{} \"{}\" does not exist", key.kind->name, key.name);
}

/// Whether the cluster has one of its own; nothing while that is being found out.
std::optional<bool> has_own(control::Lookups& lookups, const api::ObjectKey& key, Time since,
                            const api::ObjectKey& asker) {
  const control::Lookups::Found* found = lookups.find(key, since - needs_interval, asker);
  if (found == nullptr) return std::nullopt;
  // One that another job has brought goes with that job. One that may not be read may well be there.
  return !found->refusal.empty() || (!found->object.is_null() && !control::is_carried(found->object) &&
                                     at(found->object, {"metadata", "deletionTimestamp"}).is_null());
}

}  // namespace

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

Supplies::Supplies(control::Site& site, const Settings& settings) : site_(site), settings_(settings) {
  if (!settings.takes_cargo) return;
  for (const api::Kind* kind : {&kinds::config_map, &kinds::secret})
    site.watch({.kind = kind, .label_selector = fmt::format("{}=true", api::labels::carried)});
}

std::optional<protocol::Answer> Supplies::verdict(Guest& guest) {
  if (!settings_.checks_needs) return std::nullopt;
  const Carrying carrying = settings_.takes_cargo ? Carrying::allowed : Carrying::refused;
  std::optional<protocol::Answer> answer = judge_needs(*guest.offer, guest.entry->key, lookups_, carrying, site_.now());
  if (answer) site_.wake(*guest.entry, site_.now() + needs_interval);
  return answer;
}

Result<bool> Supplies::put(const api::ObjectKey& key, const Json& item, const Guest& guest) {
  control::Mirror& mirror = site_.mirror();
  if (const std::string* refusal = mirror.refusal(key))
    return fail(fmt::format("{} \"{}\" cannot be made: {}", key.kind->name, key.name, *refusal));
  if (mirror.is_busy(key)) return false;
  const control::Document* made = mirror.find(key);
  if (made != nullptr && !control::is_carried(made->json())) made = nullptr;
  if (made != nullptr && made->is_deleting()) return false;
  if (made == nullptr) {
    if (const std::optional<bool> is_there =
            has_own(lookups_, key, guest.copy->placement.admitted_at, guest.entry->key);
        is_there != false)
      return is_there.has_value();
  }
  Json wanted = made != nullptr ? made->json() : marked_object(key);
  make_at(wanted, {"metadata", "labels", api::labels::carried}) = "true";
  for (const char* field : {"data", "binaryData", "type"}) {
    wanted.erase(field);
    if (const Json& value = at(item, {field}); !value.empty()) wanted[field] = value;
  }
  std::optional<control::Write> write =
      made != nullptr ? control::next_write(key, made->json(), wanted) : control::create_write(key, wanted);
  if (!write) return true;
  mirror.send(std::move(*write));
  return false;
}

Result<bool> Supplies::deliver(Guest& guest) {
  Copy& copy = *guest.copy;
  std::vector<Need> left;
  for (const Need& need : copy.needs) {
    const std::optional<api::ObjectKey> key = key_of(guest.job.namespace_, need);
    if (!key) continue;
    const auto item = std::ranges::find_if(copy.cargo, [&](const Json& one) {
      return string_at(one, {"kind"}) == need.kind && jobs::name_of(one) == need.name;
    });
    Result<bool> is_there = true;
    if (item != copy.cargo.end() && settings_.takes_cargo && jobs::can_be_carried(*key->kind)) {
      copy.placement.carried.insert(*key);
      is_there = put(*key, *item, guest);
    } else if (need.is_required && settings_.checks_needs) {
      const std::optional<bool> is_own = has_own(lookups_, *key, copy.placement.admitted_at, guest.entry->key);
      if (is_own == false) return fail(absence_of(*key) + (need.is_carried ? ", and did not come with the job" : ""));
      is_there = is_own.has_value();
    }
    if (!is_there) return is_there;
    if (!*is_there) left.push_back(need);
  }
  copy.needs = std::move(left);
  if (copy.needs.empty()) copy.cargo.clear();
  return copy.needs.empty();
}

void Supplies::account_for(const Guest& guest) {
  const api::ObjectKey& user = guest.entry->key;
  const bool uses_some = guest.copy && !guest.copy->placement.carried.empty();
  if (const auto before = used_.extract(user)) {
    for (const api::ObjectKey& key : before.mapped()) {
      const auto users = users_.find(key);
      users->second.erase(user);
      if (users->second.empty()) users_.erase(users);
      maybe_unused_.insert(key);
    }
  }
  if (!uses_some) return;
  for (const api::ObjectKey& key : used_[user] = guest.copy->placement.carried) users_[key].insert(user);
}

void Supplies::notice(const api::ObjectKey& key) {
  lookups_.notice(key);
  if (!settings_.takes_cargo || !jobs::can_be_carried(*key.kind)) return;
  maybe_unused_.insert(key);
  if (const auto it = users_.find(key); it != users_.end()) {
    for (const api::ObjectKey& user : it->second) site_.mark(*site_.find(user));
  }
}

void Supplies::step() {
  lookups_.sweep();
  control::Mirror& mirror = site_.mirror();
  for (const api::ObjectKey& key : std::exchange(maybe_unused_, {})) {
    const control::Document* made = mirror.find(key);
    if (made == nullptr || users_.contains(key) || mirror.is_busy(key) || made->is_deleting()) continue;
    if (control::is_carried(made->json())) {
      mirror.send(control::remove_write(key, made->json()));
    } else {
      mirror.drop(key);  // It was read after a create had found its name taken.
    }
  }
}

}  // namespace berth::agent
