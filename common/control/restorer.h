#pragma once

#include <optional>
#include <vector>

#include "common/control/lifecycle/job_linker.h"
#include "common/control/model/cluster_model.h"

namespace berth::control {

/// At a start, charges the quota that the stored statuses show. It works in batches, as there may be a million entries.
class Restorer {
 public:
  static constexpr std::size_t entries_per_step = 256;

  /// Both must outlive the restorer.
  Restorer(ClusterModel& model, JobLinker& linker) : model_(model), linker_(linker) {}

  /// While a large backlog is being read, for the entry that was marked last. If its workload only waits for the fleet
  /// or is over, this tells the engine and the summaries of it, and leaves the rest to the background. Its objects are
  /// then parsed once, and not three times, before admission goes on.
  void load_if_at_rest();

  /// The same for a Job of the first list, without reading any object: by its outline and that of its Workload, both of
  /// which it takes. False if the Job must be read after all, and then its Workload keeps its outline.
  [[nodiscard]] bool load_outlined(const Document& job);

  /// Restores the next batch of entries, and says whether that was the last.
  [[nodiscard]] bool restore_some();

 private:
  void load_and_put_off(WorkloadSnapshot& snapshot);
  void restore_elastic_jobs();

  ClusterModel& model_;
  JobLinker& linker_;
  /// The key of the first entry that has yet to be restored. Absent before the first batch.
  std::optional<api::ObjectKey> next_;
  /// Which of an elastic job's slices has its quota is known only when all its slices have been seen.
  std::vector<api::ObjectKey> slices_;
};

}  // namespace berth::control
