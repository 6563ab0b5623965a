#include "common/objects/lookups.h"

#include "common/api/names.h"
#include "common/jobs/fields.h"

namespace berth::control {
namespace {

constexpr Duration keep_for = std::chrono::seconds(10);

}  // namespace

bool is_carried(const Json& object) { return jobs::label(object, api::labels::carried) == "true"; }

const Lookups::Found* Lookups::find(const api::ObjectKey& key, Time not_before, const api::ObjectKey& asker) {
  Lookup& lookup = lookups_[key];
  if (lookup.found && lookup.found->asked_at >= not_before) return &*lookup.found;
  lookup.askers.insert(asker);
  expiries_.cancel(key);
  if (!lookup.asked_at && !owner_.cache.is_busy(key)) {
    lookup.asked_at = owner_.now();
    owner_.cache.read(key);
  }
  return nullptr;
}

void Lookups::notice(const api::ObjectKey& key) {
  const auto it = lookups_.find(key);
  if (it == lookups_.end()) return;
  Lookup& lookup = it->second;
  ObjectCache& cache = owner_.cache;
  const std::string* refusal = cache.refusal(key);
  if (cache.is_busy(key) && refusal == nullptr) return;
  const Document* known = cache.find(key);
  const bool is_watched = known != nullptr && owner_.watches_carried(*key.kind) && is_carried(known->json());
  if (const std::optional<Time> asked_at = std::exchange(lookup.asked_at, std::nullopt)) {
    lookup.found = {known != nullptr && refusal == nullptr ? known->json() : Json(), refusal != nullptr ? *refusal : "",
                    *asked_at};
    if (!is_watched) cache.drop(key);
  } else if (known != nullptr && !is_watched) {
    lookup.found.reset();  // A create has found the name taken.
  }
  for (const api::ObjectKey& asker : std::exchange(lookup.askers, {})) owner_.mark(asker);
  expiries_.set(key, owner_.now() + keep_for);
}

void Lookups::sweep() {
  for (const api::ObjectKey& key : expiries_.take_due(owner_.now())) lookups_.erase(key);
}

}  // namespace berth::control
