#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "common/api/names.h"
#include "common/control/model/workload_entry.h"

namespace berth::control {

/// Marks the Workload object of a hub's job on a worker, and holds that job's UID on the manager.
inline constexpr std::string_view hub_job_label = "berth.dev/offer";

/// The hub's jobs that a worker has queued. They have a Workload object only if admission checks need one to look at,
/// so their specs are kept here. Empty on the manager. Only `QuotaLedger` adds and removes them.
class HubWorkloads {
 public:
  /// The metadata and spec. Null unless the entry is such a job.
  [[nodiscard]] std::shared_ptr<const api::Workload> find(const WorkloadEntry& entry) const {
    const auto it = jobs_.find(&entry);
    return it == jobs_.end() ? nullptr : it->second.workload;
  }
  [[nodiscard]] bool contains(const WorkloadEntry& entry) const { return jobs_.contains(&entry); }
  /// As `public_name`, which knows nothing of these jobs.
  [[nodiscard]] const std::string& name_of(const WorkloadEntry& entry) const {
    const auto it = jobs_.find(&entry);
    return it == jobs_.end()
               ? public_name(entry)
               : api::value_of(it->second.workload->metadata.annotations, api::annotations::job_owner_name);
  }

  /// The job's copy does not record its latest admission yet, so a restart would forget that admission.
  [[nodiscard]] bool has_unstored_admission(const WorkloadEntry& entry) const {
    const auto it = jobs_.find(&entry);
    return it != jobs_.end() && it->second.has_unstored_admission;
  }
  void note_stored_admission(const WorkloadEntry& entry) { jobs_.at(&entry).has_unstored_admission = false; }

 private:
  friend class QuotaLedger;

  struct Job {
    std::shared_ptr<const api::Workload> workload;
    bool has_unstored_admission = false;
  };

  std::unordered_map<const WorkloadEntry*, Job> jobs_;
};

}  // namespace berth::control
