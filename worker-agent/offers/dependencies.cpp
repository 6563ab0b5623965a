#include "worker-agent/offers/dependencies.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/fields.h"
#include "common/jobs/references.h"
#include "common/objects/next_write.h"
#include "worker-agent/offers/teams.h"

namespace berth::agent {
namespace {

using protocol::Need;
namespace kinds = api::kinds;

}  // namespace

Dependencies::Dependencies(control::ClusterModel& model, const Settings& settings)
    : model_(model), settings_(settings) {
  if (!settings.accepts_carried) return;
  for (const api::Kind* kind : {&kinds::config_map, &kinds::secret})
    model.watches.add({.kind = kind, .label_selector = fmt::format("{}=true", api::labels::carried)});
}

std::optional<protocol::Answer> Dependencies::verdict(HubJob& hub_job) {
  if (!settings_.checks_needs) return std::nullopt;
  const Carrying carrying = settings_.accepts_carried ? Carrying::allowed : Carrying::refused;
  std::optional<protocol::Answer> answer =
      judge_needs(*hub_job.offer, hub_job.entry->key(), lookups_, carrying, model_.now);
  if (answer) model_.work.wake(*hub_job.entry, model_.now + needs_interval);
  return answer;
}

Result<bool> Dependencies::put(const api::ObjectKey& key, const Json& item, const HubJob& hub_job) {
  control::ObjectCache& cache = model_.cache;
  if (const std::string* refusal = cache.refusal(key))
    return fail(fmt::format("{} \"{}\" cannot be made: {}", key.kind->name, key.name, *refusal));
  if (cache.is_busy(key)) return false;
  const control::Document* made = cache.find(key);
  if (made != nullptr && !control::is_carried(made->json())) made = nullptr;
  if (made != nullptr && made->is_deleting()) return false;
  if (made == nullptr) {
    if (const std::optional<bool> is_there =
            has_own(lookups_, key, hub_job.copy->placement.admitted_at, hub_job.entry->key());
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
  cache.send(std::move(*write));
  return false;
}

Result<bool> Dependencies::deliver(HubJob& hub_job) {
  Copy& copy = *hub_job.copy;
  std::vector<Need> left;
  for (const Need& need : copy.needs) {
    const std::optional<api::ObjectKey> key = key_of(hub_job.job.namespace_, need);
    if (!key) continue;
    const auto item = std::ranges::find_if(copy.carried_objects, [&](const Json& one) {
      return string_at(one, {"kind"}) == need.kind && jobs::name_of(one) == need.name;
    });
    Result<bool> is_there = true;
    if (item != copy.carried_objects.end() && settings_.accepts_carried && jobs::can_be_carried(*key->kind)) {
      copy.placement.carried.insert(*key);
      is_there = put(*key, *item, hub_job);
    } else if (need.is_required && settings_.checks_needs) {
      const std::optional<bool> is_own = has_own(lookups_, *key, copy.placement.admitted_at, hub_job.entry->key());
      if (is_own == false) return fail(absence_of(*key) + (need.is_carried ? ", and did not come with the job" : ""));
      is_there = is_own.has_value();
    }
    if (!is_there) return is_there;
    if (!*is_there) left.push_back(need);
  }
  copy.needs = std::move(left);
  if (copy.needs.empty()) copy.carried_objects.clear();
  return copy.needs.empty();
}

void Dependencies::account_for(const HubJob& hub_job) {
  const api::ObjectKey& user = hub_job.entry->key();
  const bool uses_some = hub_job.copy && !hub_job.copy->placement.carried.empty();
  if (const auto before = used_.extract(user)) {
    for (const api::ObjectKey& key : before.mapped()) {
      const auto users = users_.find(key);
      users->second.erase(user);
      if (users->second.empty()) users_.erase(users);
      maybe_unused_.insert(key);
    }
  }
  if (!uses_some) return;
  for (const api::ObjectKey& key : used_[user] = hub_job.copy->placement.carried) users_[key].insert(user);
}

void Dependencies::notice(const api::ObjectKey& key) {
  lookups_.notice(key);
  if (!settings_.accepts_carried || !jobs::can_be_carried(*key.kind)) return;
  maybe_unused_.insert(key);
  if (const auto it = users_.find(key); it != users_.end()) {
    for (const api::ObjectKey& user : it->second) model_.work.mark(*model_.workloads.find(user));
  }
}

void Dependencies::step() {
  lookups_.sweep();
  control::ObjectCache& cache = model_.cache;
  for (const api::ObjectKey& key : std::exchange(maybe_unused_, {})) {
    const control::Document* made = cache.find(key);
    if (made == nullptr || users_.contains(key) || cache.is_busy(key) || made->is_deleting()) continue;
    if (control::is_carried(made->json())) {
      cache.send(control::remove_write(key, made->json()));
    } else {
      cache.drop(key);  // It was read after a create had found its name taken.
    }
  }
}

}  // namespace berth::agent
