#include "common/control/status/status_writer.h"

#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/control/lifecycle/job_sync.h"
#include "common/control/lifecycle/retention.h"
#include "common/control/status/workload_status.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

constexpr Duration longest_wait_for_result = std::chrono::seconds(1);

bool may_write(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (snapshot.object == nullptr || model.cache.is_busy(entry.key()) ||
      (entry.role() == Role::for_hub && !model.hub_workloads.contains(entry)))
    return false;
  if (!entry.ending()) return !entry.is_superseded();
  // A worker's result goes to the job first, so that the finalizer is spent when the Workload shows it.
  const Time last = entry.waiting_since() + longest_wait_for_result;
  const bool awaits_job =
      model.now < last && entry.is_pinned() && snapshot.job != nullptr && model.cache.is_busy(entry.job_key());
  if (awaits_job) model.work.wake(entry, last);
  return !awaits_job;
}

}  // namespace

void write_workload(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  if (!may_write(model, snapshot)) return;
  WorkloadEntry& entry = snapshot.entry;
  StatusChange change = next_status(model, snapshot);
  if (change.delay > Duration{}) return model.throttle.put_off(entry, model.now + change.delay);
  model.throttle.cancel(entry);
  if (change.write) {
    if (entry.ending() && has_spent_finalizer(model, snapshot))
      change.write->spent_finalizer = api::finalizers::resource_in_use;
    return model.cache.send(std::move(*change.write), std::move(change.events));
  }
  // An alarm that is left from its search for a worker would only have its objects parsed again.
  if (entry.role() == Role::on_worker && entry.ending() && !entry.is_pinned() && !entry.elastic())
    model.work.cancel_alarm(entry);
  if (has_spent_finalizer(model, snapshot))
    model.cache.send(unfinalize_write(entry.key(), snapshot.object->json(), api::finalizers::resource_in_use));
  enforce_retention(model, snapshot);
}

}  // namespace berth::control
