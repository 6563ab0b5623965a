#include "common/control/entry.h"

#include "common/api/names.h"

namespace berth::control {

Why ending_of(const jobs::Progress& progress) {
  const bool has_succeeded = progress.outcome == jobs::Outcome::succeeded;
  const char* plain = has_succeeded ? "The job succeeded" : "The job failed";
  return {has_succeeded ? "Succeeded" : "Failed", progress.message.empty() ? plain : progress.message};
}

bool Subject::may_start() const {
  if (!entry.is_reserved() || !entry.hold->admitted_at || !workload || entry.is_out_of_sync) return false;
  if (object == nullptr) return entry.role == Role::guest;
  const api::WorkloadStatus& status = workload->status;
  return is_true(status.conditions, api::conditions::admitted) && status.admission == entry.hold->admission &&
         (!entry.whereabouts || status.attempt == entry.whereabouts->attempt);
}

bool Subject::must_stop() const {
  if (entry.ending || !entry.hold || !entry.hold->admitted_at) return true;
  if (!entry.hold->eviction) return false;
  return object == nullptr || entry.hold->eviction->is_quiet ||
         is_true(workload->status.conditions, api::conditions::evicted);
}

}  // namespace berth::control
