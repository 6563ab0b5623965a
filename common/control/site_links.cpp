// How a site finds the entry of a Workload or of a job, and ties the two together.

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/elastic.h"
#include "common/control/job_sync.h"
#include "common/control/site.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {

Entry* Site::find(const api::ObjectKey& key) {
  return shortcuts_.find(
      hash_value(key), entries_.size(), [&](const Entry& entry) { return entry.key == key; },
      [&] {
        const auto it = entries_.find(key);
        return it == entries_.end() ? nullptr : &it->second;
      });
}

std::vector<Entry*> Site::jobs_called(const std::string& namespace_, const std::string& name) {
  std::vector<Entry*> found;
  for (const auto& adapter : adapters_)
    std::ranges::copy(entries_of_job({&adapter->kind(), namespace_, name}), std::back_inserter(found));
  return found;
}

std::vector<Entry*> Site::entries_of_job(const api::ObjectKey& key) {
  std::vector<Entry*> found;
  for (auto [it, end] = by_job_.equal_range(hash_value(key)); it != end; ++it) {
    Entry& entry = *it->second;
    if (&entry.adapter->kind() == key.kind && entry.job_name == key.name && entry.key.namespace_ == key.namespace_)
      found.push_back(&entry);
  }
  std::ranges::sort(found, {}, &Entry::serial);
  return found;
}

Entry* Site::find_job(const api::ObjectKey& key, const std::string& uid) {
  for (Entry* entry : entries_of_job(key)) {
    if (entry->job_uid == uid) return entry;
  }
  return nullptr;
}

Entry& Site::entry_at(const api::ObjectKey& key) {
  // The first lists come in order, so each belongs at the end.
  Entry* const known = has_begun_ ? find(key) : nullptr;
  const auto it = known != nullptr ? entries_.end() : entries_.try_emplace(entries_.end(), EntryKey{&key});
  Entry& entry = known != nullptr ? *known : it->second;
  if (entry.serial == 0) {
    entry.key = key;
    it->first.key = &entry.key;
    entry.serial = ++last_serial_;
    entry.place = static_cast<std::uint32_t>(all_.size());
    all_.push_back(&entry);
    glances_.emplace_back();
    shortcuts_.note(hash_value(key), entry);
  }
  mark(entry);
  return entry;
}

void Site::erase(Entry& entry) {
  board_.forget(*this, entry);
  unlink(entry);
  end_arrival(entry);
  alarms_.cancel(entry);
  statuses_.cancel(entry);
  if (entry.is_stale) --stale_count_;
  all_.back()->place = entry.place;
  all_[entry.place] = all_.back();
  all_.pop_back();
  glances_[entry.place] = glances_.back();
  glances_.pop_back();
  shortcuts_.forget(hash_value(entry.key));
  entries_.erase(entries_.find(entry.key));
}

Entry& Site::entry_for_job(const jobs::Adapter& adapter, const std::string& namespace_, const std::string& name,
                           const std::string& uid) {
  if (Entry* known = find_job({&adapter.kind(), namespace_, name}, uid)) {
    mark(*known);
    return *known;
  }
  Entry& entry = entry_at({&api::kinds::workload, namespace_, jobs::workload_name(adapter.kind(), name, uid)});
  if (entry.adapter == nullptr) link(entry, adapter, name, uid);
  return entry;
}

void Site::link(Entry& entry, const jobs::Adapter& adapter, const std::string& name, const std::string& uid) {
  entry.adapter = &adapter;
  entry.job_name = name;
  entry.job_uid = uid;
  by_job_.emplace(api::hash_of_names(entry.key.namespace_, name), &entry);
  mark(entry);
}

void Site::unlink(Entry& entry) {
  if (entry.adapter == nullptr) return;
  const auto [first, last] = by_job_.equal_range(api::hash_of_names(entry.key.namespace_, entry.job_name));
  by_job_.erase(std::find_if(first, last, [&](const auto& pair) { return pair.second == &entry; }));
  entry.adapter = nullptr;
  entry.job_name.clear();
  entry.job_uid.clear();
  entry.is_job_known = false;
  entry.role = Role::local;
}

void Site::hand_over(Entry& from, Entry& to) {
  link(to, *from.adapter, from.job_name, from.job_uid);
  to.is_prebuilt = true;
  to.predates_start |= from.predates_start;
  unlink(from);
  mark(from);
}

void Site::link_to_owner(Subject& subject) {
  Entry& entry = subject.entry;
  const api::ObjectMeta& metadata = subject.workload->metadata;
  if (metadata.labels.contains(std::string(guest_label))) entry.role = Role::guest;
  if (const auto view = view_of(entry.key, api::value_of(metadata.annotations, view_annotation))) {
    if (const jobs::Adapter* adapter = adapter_for(view->first.kind))
      link(entry, *adapter, view->first.name, view->second);
    return;
  }
  const api::OwnerReference* owner = controller_of(metadata);
  const api::Kind* kind = owner != nullptr ? api::find_kind(owner->api_version, owner->kind) : nullptr;
  const jobs::Adapter* adapter = adapter_for(kind == &api::kinds::pod ? &api::views::single_pod : kind);
  if (adapter != nullptr && adapter->restraint() == jobs::Restraint::external) {
    // Its own controller runs it, unless it is to be dispatched.
    if (adapter->has_managed_by() && partner_.role() == Role::remote && entry.role != Role::guest)
      link(entry, *adapter, owner->name, owner->uid);
    return;
  }
  if (adapter == nullptr || entry.is_superseded || metadata.annotations.contains(std::string(slice_annotation))) return;
  Entry* known = find_job({&adapter->kind(), metadata.namespace_, owner->name}, owner->uid);
  if (api::value_of(metadata.labels, api::labels::job_uid) != owner->uid &&
      jobs::workload_name(adapter->kind(), owner->name, owner->uid) != metadata.name)
    return;
  if (known == nullptr) {
    link(entry, *adapter, owner->name, owner->uid);
  } else if (!has_begun_ && mirror_.find(known->key) == nullptr) {
    hand_over(*known, entry);
  }
  // The job itself says whether it is prebuilt.
  entry.is_prebuilt = false;
}

void Site::forget_workload(Entry& entry) {
  // Nobody makes a prebuilt Workload again, so a namesake has nothing to do with this one's job.
  if (entry.is_prebuilt && entry.is_pinned) return;
  if (std::exchange(entry.is_prebuilt, false)) {
    const jobs::Adapter& adapter = *entry.adapter;
    const api::ObjectKey job = entry.job_key();
    unlink(entry);
    entry.whereabouts.reset();
    take_in_job(adapter, job);
  }
  if (entry.adapter == nullptr) entry.ending.reset();
  entry.is_superseded = false;
  entry.workload_uid.clear();
  mark(entry);
}

void Site::swap_workloads(Entry& one, Entry& other) {
  for (const Entry* entry : {&one, &other}) shortcuts_.forget(hash_value(entry->key));
  auto first = entries_.extract(entries_.find(one.key));
  auto second = entries_.extract(entries_.find(other.key));
  std::swap(one.key, other.key);
  entries_.insert(std::move(first));
  entries_.insert(std::move(second));
  std::swap(one.workload_uid, other.workload_uid);
  for (Entry* entry : {&one, &other}) {
    entry->told_generation = 0;
    cancel_status(*entry);
    mark(*entry);
  }
}

}  // namespace berth::control
