#include "common/control/lifecycle/local_pods.h"

#include "common/control/lifecycle/surplus.h"

namespace berth::control {
namespace {

PodsId pods_id_of(const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  PodsId id(entry.key().namespace_, entry.job_uid());
  // A Workload has no owner once its job has been deleted with its dependents orphaned.
  if (entry.adapter() == nullptr)
    id.second = snapshot.workload ? api::value_of(snapshot.workload->metadata.labels, api::labels::job_uid) : "";
  if (entry.adapter() != nullptr && &entry.adapter()->kind() == &api::views::leader_worker_group)
    id.second += '/' + entry.job_name().substr(entry.job_name().rfind('-') + 1);
  return id;
}

}  // namespace

std::optional<PodsId> follow_local_pods(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  const Box<Reservation>& reservation = entry.reservation();
  if (entry.ending() && !reservation) {
    model.census.unfollow(entry.key());
    return std::nullopt;
  }
  PodsId id = pods_id_of(snapshot);
  if (id.second.empty() || (!reservation && !entry.is_occupying() && !model.census.has_live(id))) return std::nullopt;
  model.census.follow(
      id, {.key = entry.key(),
           .job = entry.adapter() != nullptr ? entry.job_key() : entry.key(),
           .job_uid = entry.job_uid(),
           .since = reservation ? reservation->admitted_at.value_or(reservation->reserved_at) : entry.waiting_since()});
  if (!reservation || !reservation->admitted_at) return id;
  const bool are_ready = snapshot.job != nullptr && !entry.adapter()->is_suspended(snapshot.job->json()) &&
                         entry.adapter()->are_pods_ready(snapshot.job->json());
  model.ledger.note_pods(entry, model.census.state(id, {pods_held(snapshot), are_ready}));
  return id;
}

}  // namespace berth::control
