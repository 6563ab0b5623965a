#pragma once

#include <optional>

#include "common/admission/fit/assigner.h"
#include "common/admission/quota_objects.h"
#include "common/admission/workload_set.h"

namespace berth::admission {

/// Keeps each hold on the room that its workload is nearest to having. `Engine` states the contracts.
class Holds {
 public:
  Holds(QuotaObjects& quota_objects, WorkloadSet& workload_set, Assigner& assigner)
      : quota_objects_(quota_objects), workload_set_(workload_set), assigner_(assigner) {}

  void set(Workload& workload, HoldKind kind, const Prospects& prospects, const PlanTerms& terms = {});
  /// Finds room again for those without a planned start, if anything has changed that they depend on.
  void refresh() {
    if (std::exchange(quota_objects_.dirty_trees.are_holds_stale, false)) plan_all();
  }

  /// What a hold with these prospects would clear.
  [[nodiscard]] std::optional<Clearing> survey(const Workload& workload, const Prospects& prospects);
  [[nodiscard]] std::optional<Clearing> describe(const Workload& workload, const Hold& hold) const;

 private:
  void take_terms(Hold& hold, const Prospects& prospects);
  void plan_all();
  void plan(Workload& workload);

  QuotaObjects& quota_objects_;
  WorkloadSet& workload_set_;
  Assigner& assigner_;
};

}  // namespace berth::admission
