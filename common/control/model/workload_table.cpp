#include "common/control/model/workload_table.h"

#include <algorithm>

#include "common/jobs/lifecycle.h"

namespace berth::control {

WorkloadEntry* WorkloadTable::search(const api::ObjectKey& workload) const {
  return lookup_cache_.find(
      hash_value(workload), entries_.size(), [&](const WorkloadEntry& entry) { return entry.key_ == workload; },
      [&] {
        const auto it = entries_.find(workload);
        return it == entries_.end() ? nullptr : all_[it->second.index_];
      });
}

std::vector<WorkloadEntry*> WorkloadTable::search_jobs(const api::Kind* kind, const std::string& namespace_,
                                                       const std::string& name) const {
  std::vector<WorkloadEntry*> found;
  for (auto [it, end] = by_job_.equal_range(api::hash_of_names(namespace_, name)); it != end; ++it) {
    WorkloadEntry& entry = *it->second;
    if ((kind == nullptr || &entry.adapter_->kind() == kind) && entry.job_name_ == name &&
        entry.key_.namespace_ == namespace_)
      found.push_back(&entry);
  }
  std::ranges::sort(found, {}, &WorkloadEntry::serial);
  return found;
}

WorkloadEntry* WorkloadTable::search_job(const api::ObjectKey& job, const std::string& uid) const {
  for (WorkloadEntry* entry : search_jobs(job.kind, job.namespace_, job.name)) {
    if (entry->job_uid_ == uid) return entry;
  }
  return nullptr;
}

std::vector<const WorkloadEntry*> WorkloadTable::jobs_called(const std::string& namespace_,
                                                             const std::string& name) const {
  const std::vector<WorkloadEntry*> found = search_jobs(nullptr, namespace_, name);
  return {found.begin(), found.end()};
}

WorkloadEntry& WorkloadTable::entry_at(const api::ObjectKey& workload) {
  WorkloadEntry* entry = search(workload);
  if (entry == nullptr) {
    // The first lists come in order, so each of their entries belongs at the end.
    const auto it = entries_.try_emplace(entries_.end(), EntryKey{&workload});
    entry = &it->second;
    entry->key_ = workload;
    it->first.key = &entry->key_;
    entry->serial_ = ++last_serial_;
    entry->index_ = static_cast<std::uint32_t>(all_.size());
    all_.push_back(entry);
    briefs_.emplace_back();
    lookup_cache_.note(hash_value(workload), *entry);
  }
  work_.mark(*entry);
  return *entry;
}

WorkloadEntry& WorkloadTable::entry_for_job(const jobs::Adapter& adapter, const std::string& namespace_,
                                            const std::string& name, const std::string& uid) {
  if (WorkloadEntry* known = search_job({&adapter.kind(), namespace_, name}, uid)) {
    work_.mark(*known);
    return *known;
  }
  WorkloadEntry& entry = entry_at({&api::kinds::workload, namespace_, jobs::workload_name(adapter.kind(), name, uid)});
  if (entry.adapter_ == nullptr) link(entry, adapter, name, uid);
  return entry;
}

void WorkloadTable::erase(WorkloadEntry& entry) {
  require(!entry.id() && !entry.reservation(), "an entry that the engine knows is kept");
  unlink(entry);
  work_.forget(entry);
  all_.back()->index_ = entry.index_;
  all_[entry.index_] = all_.back();
  all_.pop_back();
  briefs_[entry.index_] = briefs_.back();
  briefs_.pop_back();
  lookup_cache_.forget(hash_value(entry.key_));
  entries_.erase(entries_.find(entry.key_));
}

void WorkloadTable::set_queue_name(WorkloadEntry& entry, const std::string& name) {
  if (entry.queue_name() != name) entry.queue_name_ = &*queue_names_.insert(QueueName(name)).first;
}

void WorkloadTable::mark(const api::ObjectKey& workload) {
  if (WorkloadEntry* entry = search(workload)) work_.mark(*entry);
}

void WorkloadTable::mark_job(const api::ObjectKey& job) {
  for (WorkloadEntry* entry : search_jobs(job.kind, job.namespace_, job.name)) work_.mark(*entry);
}

void WorkloadTable::mark_awaiting(const api::ObjectKey& workload) {
  // The keys of the Workloads in one namespace are ordered by name.
  for (auto it = awaiting_.lower_bound({workload, {workload.kind, workload.namespace_, ""}});
       it != awaiting_.end() && it->first == workload; it = awaiting_.erase(it))
    mark(it->second);
}

void WorkloadTable::link(WorkloadEntry& entry, const jobs::Adapter& adapter, const std::string& name,
                         const std::string& uid) {
  entry.adapter_ = &adapter;
  entry.job_name_ = name;
  entry.job_uid_ = JobUid(uid);
  by_job_.emplace(api::hash_of_names(entry.key_.namespace_, name), &entry);
  work_.mark(entry);
}

void WorkloadTable::unlink(WorkloadEntry& entry) {
  if (entry.adapter_ == nullptr) return;
  const auto [first, last] = by_job_.equal_range(api::hash_of_names(entry.key_.namespace_, entry.job_name_));
  by_job_.erase(std::find_if(first, last, [&](const auto& pair) { return pair.second == &entry; }));
  entry.adapter_ = nullptr;
  entry.job_name_.clear();
  entry.job_uid_.clear();
  entry.is_job_known_ = false;
  entry.role_ = Role::local;
}

void WorkloadTable::hand_over(WorkloadEntry& from, WorkloadEntry& to) {
  link(to, *from.adapter_, from.job_name_, from.job_uid_);
  to.is_prebuilt_ = true;
  to.predates_start_ |= from.predates_start_;
  unlink(from);
  work_.mark(from);
}

void WorkloadTable::swap_workloads(WorkloadEntry& one, WorkloadEntry& other) {
  for (const WorkloadEntry* entry : {&one, &other}) lookup_cache_.forget(hash_value(entry->key_));
  auto first = entries_.extract(entries_.find(one.key_));
  auto second = entries_.extract(entries_.find(other.key_));
  std::swap(one.key_, other.key_);
  entries_.insert(std::move(first));
  entries_.insert(std::move(second));
  std::swap(one.workload_uid_, other.workload_uid_);
  for (WorkloadEntry* entry : {&one, &other}) work_.mark(*entry);
}

}  // namespace berth::control
