#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "common/base/lookup_cache.h"
#include "common/control/model/work_queue.h"
#include "common/control/model/workload_entry.h"

namespace berth::control {

/// Stands for an entry's key, which the entry itself holds.
struct EntryKey {
  mutable const api::ObjectKey* key = nullptr;

  operator const api::ObjectKey&() const { return *key; }
};
struct EntryOrder {
  using is_transparent = void;
  bool operator()(const api::ObjectKey& one, const api::ObjectKey& other) const { return one < other; }
};
using Entries = std::map<EntryKey, WorkloadEntry, EntryOrder>;

/// Owns the entries, finds them by their Workloads and by their jobs, and is the only writer of their identity. A
/// reference to an entry lasts until the end of the step in which nothing is left of its workload.
class WorkloadTable {
 public:
  /// An entry whose identity changes is marked in `work`.
  explicit WorkloadTable(WorkQueue& work) : work_(work) {}

  // Each gives null if there is no such entry.
  [[nodiscard]] WorkloadEntry* find(const api::ObjectKey& workload) { return search(workload); }
  [[nodiscard]] const WorkloadEntry* find(const api::ObjectKey& workload) const { return search(workload); }
  [[nodiscard]] WorkloadEntry* find_job(const api::ObjectKey& job, const std::string& uid) {
    return search_job(job, uid);
  }
  [[nodiscard]] const WorkloadEntry* find_job(const api::ObjectKey& job, const std::string& uid) const {
    return search_job(job, uid);
  }
  /// The entries of the jobs of any kind that have that name, the oldest first.
  [[nodiscard]] std::vector<const WorkloadEntry*> jobs_called(const std::string& namespace_,
                                                              const std::string& name) const;

  [[nodiscard]] const Entries& entries() const { return entries_; }
  /// The first entry of that namespace, or else of a later namespace.
  [[nodiscard]] Entries::const_iterator first_in(const std::string& namespace_) const {
    return entries_.lower_bound(api::ObjectKey{&api::kinds::workload, namespace_, ""});
  }
  /// In no particular order.
  [[nodiscard]] std::span<WorkloadEntry* const> all() { return all_; }
  /// The same entry, for a caller that may change the table and has come by the entry through `entries` or `scan`.
  [[nodiscard]] WorkloadEntry& edit(const WorkloadEntry& entry) { return *all_[entry.index_]; }

  /// Visits every entry, roughly the newest first. For reading summaries it is many times faster than `entries`.
  void scan(const auto& visit) const {
    constexpr std::size_t ahead = 16;
    for (std::size_t i = all_.size(); i-- > 0;) {
      if (i >= ahead) {
        __builtin_prefetch(&all_[i - ahead]->summary());
        __builtin_prefetch(&all_[i - ahead]->summary().created_at);
      }
      visit(std::as_const(*all_[i]));
    }
  }
  /// Visits the listed entries in that order, with their brief summaries. It is many times faster again, if the visitor
  /// reads few of the entries themselves.
  void scan_briefs(const auto& visit) const {
    for (std::size_t i = all_.size(); i-- > 0;) {
      if (briefs_[i].is_listed) visit(briefs_[i], std::as_const(*all_[i]));
    }
  }
  void set_brief(const WorkloadEntry& entry, const BriefSummary& brief) { briefs_[entry.index_] = brief; }

  /// Both make the entry if there is none, and mark it.
  WorkloadEntry& entry_at(const api::ObjectKey& workload);
  WorkloadEntry& entry_for_job(const jobs::Adapter& adapter, const std::string& namespace_, const std::string& name,
                               const std::string& uid);
  /// Every other part of the model must have forgotten the entry.
  void erase(WorkloadEntry& entry);

  /// Marks the entry of that Workload, if there is such an entry.
  void mark(const api::ObjectKey& workload);
  /// Marks the entries of all jobs that have or had that key: there are several while a namesake follows a deleted job.
  void mark_job(const api::ObjectKey& job);
  /// Has the entry marked at the next `mark_awaiting` of another's Workload.
  void await(const api::ObjectKey& workload, const WorkloadEntry& entry) { awaiting_.emplace(workload, entry.key_); }
  void mark_awaiting(const api::ObjectKey& workload);

  void link(WorkloadEntry& entry, const jobs::Adapter& adapter, const std::string& name, const std::string& uid);
  void unlink(WorkloadEntry& entry);
  /// Moves the job of an entry that has no Workload to the entry of a Workload that was made for it beforehand.
  void hand_over(WorkloadEntry& from, WorkloadEntry& to);
  /// Each entry goes on with the other's Workload. No snapshot of either may be in use.
  void swap_workloads(WorkloadEntry& one, WorkloadEntry& other);

  /// `uid` is empty once the Workload is gone and its quota has been given back.
  void set_workload_uid(WorkloadEntry& entry, std::string_view uid) { entry.workload_uid_ = PackedUid(uid); }
  /// For a Workload whose job is gone or cannot be found, and which names it in a label.
  void set_job_uid(WorkloadEntry& entry, std::string uid) { entry.job_uid_ = JobUid(std::move(uid)); }
  void set_queue_name(WorkloadEntry& entry, const std::string& name);
  void set_role(WorkloadEntry& entry, Role role) { entry.role_ = role; }
  void set_prebuilt(WorkloadEntry& entry, bool is_prebuilt) { entry.is_prebuilt_ = is_prebuilt; }
  void set_pinned(WorkloadEntry& entry, bool is_pinned) { entry.is_pinned_ = is_pinned; }
  void note_job_known(WorkloadEntry& entry) { entry.is_job_known_ = true; }
  void note_predates_start(WorkloadEntry& entry) { entry.predates_start_ = true; }

 private:
  [[nodiscard]] WorkloadEntry* search(const api::ObjectKey& workload) const;
  [[nodiscard]] WorkloadEntry* search_job(const api::ObjectKey& job, const std::string& uid) const;
  /// `kind` is null for any kind. The oldest entry comes first.
  [[nodiscard]] std::vector<WorkloadEntry*> search_jobs(const api::Kind* kind, const std::string& namespace_,
                                                        const std::string& name) const;

  WorkQueue& work_;
  Entries entries_;
  mutable LookupCache<WorkloadEntry> lookup_cache_;
  std::vector<WorkloadEntry*> all_;
  /// In the order of `all_`.
  std::vector<BriefSummary> briefs_;
  /// By the hash of the job's namespace and name.
  std::unordered_multimap<std::size_t, WorkloadEntry*> by_job_;
  /// A Workload, and the key of an entry that waits for its next change.
  std::set<std::pair<api::ObjectKey, api::ObjectKey>> awaiting_;
  std::set<QueueName> queue_names_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace berth::control
