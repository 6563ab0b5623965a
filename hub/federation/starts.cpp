#include "hub/federation/starts.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/control/elastic/elastic.h"
#include "common/control/lifecycle/setbacks.h"
#include "common/jobs/external.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/resumption.h"
#include "hub/federation/dispatch/booking.h"
#include "hub/federation/dispatch/carried_objects.h"
#include "hub/federation/dispatch/pod_status.h"
#include "hub/federation/lost_workers.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using control::WorkloadEntry;
using control::WorkloadSnapshot;

/// What a running elastic job asks for, and how much of that it has global quota for. Empty for any other.
std::pair<control::PodCounts, control::PodCounts> size_of(const WorkloadEntry& entry) {
  if (!entry.elastic() || !entry.reservation()) return {};
  return {entry.elastic()->wanted,
          control::at_most(entry.elastic()->wanted, control::counts_of(entry.reservation()->admission))};
}

/// With what the manager's own admission checks add to its pods.
Result<Json> copy_for_worker(const WorkloadSnapshot& snapshot) {
  const jobs::Adapter& adapter = *snapshot.entry.adapter();
  Json copy = jobs::portable_copy(adapter, snapshot.job->json());
  std::vector<jobs::PodSetInfo> infos;
  for (const api::PodSet& pod_set : snapshot.workload->spec.pod_sets) {
    infos.push_back({.count = pod_set.count, .updates = updates_for(*snapshot.workload, pod_set.name)});
  }
  if (std::ranges::all_of(infos, [](const jobs::PodSetInfo& info) { return info.updates.empty(); })) return copy;
  Result<Json> updated = jobs::started(adapter, copy, infos);
  if (updated) erase_at(*updated, {"metadata", "annotations", jobs::marks::undo});
  if (updated) adapter.make_portable(*updated);  // Starting it may have recorded something of this cluster.
  return updated;
}

}  // namespace

void Starts::send(Dispatch& dispatch, const WorkloadSnapshot& snapshot) {
  const Record& record = dispatch.record;
  const Worker& worker = workers_.at(record.cluster);
  if (!workers_.has_room(worker, record.job.uid, true)) return;
  const api::MultiKueueOptions& options = model_.configuration.multi_kueue;
  protocol::Start message{.job = record.job,
                          .attempt = record.attempt,
                          .demand = demand_of(*snapshot.workload, nullptr),
                          .admission = *record.worker_admission,
                          .fence = record.fence_wait > Duration{}
                                       ? std::min(options.time_to_loss(), record.fence_wait - fence_margin)
                                       : Duration{}};
  message.demand.priority = snapshot.entry.priority_with(*snapshot.workload);
  message.demand.needs = needs_of(model_, snapshot);
  message.demand.timing = offered_timing(model_, snapshot);
  message.demand.avoided_nodes = control::failed_nodes(snapshot.workload->status.setbacks, record.cluster);
  if (&snapshot.entry.adapter()->kind() == &api::kinds::job && record.phase == AttemptPhase::placed)
    message.progress = jobs::seed_of(snapshot.job->json(), record.carried);
  if (worker.accepts_carried && record.phase == AttemptPhase::placed) {
    std::optional<std::vector<Json>> carried_objects =
        load_carried(model_, lookups_, snapshot.entry, message.demand.needs, record.placed_at);
    if (!carried_objects) return;
    message.carried_objects = std::move(*carried_objects);
  }
  dispatch.sent_size = size_of(snapshot.entry);
  if (!dispatch.sent_size.first.empty()) {
    message.demand.pod_sets = control::with_counts(std::move(message.demand.pod_sets), dispatch.sent_size.second);
    // The clock keeps it apart from those of an earlier run of the hub.
    message.revision = std::max<std::int64_t>(dispatch.sent_revision + 1, model_.now.time_since_epoch() / 1ms);
  }
  dispatch.sent_revision = message.revision;
  Result<Json> object = copy_for_worker(snapshot);
  if (!object) return model_.ledger.finish(snapshot.entry, {"FailedToStart", object.error().message});
  message.object = std::move(*object);
  make_at(message.object, {"metadata", "labels", api::labels::multikueue_origin}) = options.origin;
  if (is_view(snapshot.entry.adapter()->kind()))
    message.object["spec"]["pods"] = pods_to_copy(model_, snapshot.entry.job_key());
  if (snapshot.entry.adapter()->restraint() == jobs::Restraint::external) {
    make_at(message.object, {"metadata", "annotations", jobs::pod_sets_annotation}) =
        dump(at(snapshot.object->json(), {"spec", "podSets"}));
  }
  dispatch.sent_digest = live_digest(model_, snapshot);
  dispatch.start_link = worker.link;
  dispatch.winning_link = 0;
  dispatch.sent_priority = message.demand.priority;
  dispatch.may_have_started = true;
  workers_.send(worker, std::move(message));
}

void Starts::send_changes(Dispatch& dispatch, const WorkloadSnapshot& snapshot) {
  const bool is_new_link = dispatch.start_link != workers_.at(dispatch.record.cluster).link;
  // The worker chooses its own victims by this priority.
  const std::int32_t priority = snapshot.entry.priority_with(*snapshot.workload);
  if (!dispatch.sent_priority) dispatch.sent_priority = priority;
  const auto size = size_of(snapshot.entry);
  const bool has_new_size = !size.first.empty() && (size != dispatch.sent_size || is_new_link);
  const std::size_t digest = live_digest(model_, snapshot);
  const bool is_edited = digest != 0 && (digest != dispatch.sent_digest || is_new_link);
  if (dispatch.sent_priority != priority || has_new_size || is_edited) send(dispatch, snapshot);
}

}  // namespace berth::hub
