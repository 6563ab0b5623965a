#include "common/control/lifecycle/restore_hold.h"

#include "common/objects/next_write.h"

namespace berth::control {

bool is_held_by_restore(const ClusterModel& model, const WorkloadEntry& entry, const api::Workload& workload) {
  if (!model.restored_at || !entry.predates_start() || entry.ending() || entry.increment()) return false;
  const Time created =
      entry.summary().created_at != Time{} ? entry.summary().created_at : workload.metadata.creation_timestamp;
  return created <= *model.restored_at &&
         api::value_of(workload.metadata.annotations, api::annotations::released) != format_time(*model.restored_at);
}

bool is_held_by_restore(const ClusterModel& model, const WorkloadSnapshot& snapshot) {
  return snapshot.workload && is_held_by_restore(model, snapshot.entry, *snapshot.workload);
}

Reason restore_reason(const ClusterModel& model) {
  return {ReasonCode::restored,
          fmt::format(
              "It may have run since the backup that was restored at {}. If it has not, `berthctl resume` releases it",
              format_time(*model.restored_at))};
}

Json release_patch(const ClusterModel& model) {
  Json patch;
  make_at(patch, {"metadata", "annotations", api::annotations::released}) = format_time(*model.restored_at);
  return patch;
}

void release_if_running(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  if (!is_held_by_restore(model, snapshot) || entry.phase() != Phase::admitted || !entry.reservation()->pods ||
      snapshot.object == nullptr || model.cache.is_busy(entry.key()))
    return;
  model.cache.send(patch_write(entry.key(), snapshot.object->json(), release_patch(model)));
}

}  // namespace berth::control
