#include "hub/federation/lost_workers.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/census/pod_census.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::hub {

using namespace std::chrono_literals;
using control::Eviction;
using control::WorkloadEntry;
using control::WorkloadSnapshot;

Duration fence_wait(const WorkloadSnapshot& snapshot, Duration fence) {
  if (snapshot.job == nullptr || fence <= 0s) return 0s;
  const std::vector<api::PodSet> pod_sets =
      snapshot.workload
          ? snapshot.workload->spec.pod_sets
          : jobs::pod_sets_of(
                snapshot.entry.adapter()->pod_sets(snapshot.job->json()).value_or(std::vector<jobs::PodSetSource>{}));
  return fence + control::grace_period_of(pod_sets) + fence_margin;
}

std::string lost_policy(const control::ClusterModel& model, const Dispatch& dispatch, const control::Document* job) {
  if (job != nullptr) {
    if (const std::string& own = jobs::annotation(job->json(), api::annotations::on_worker_lost); !own.empty())
      return own;
  }
  const WorkloadEntry& entry = *dispatch.entry;
  const api::ClusterQueue* queue =
      entry.reservation() ? model.catalog.cluster_queue(entry.reservation()->admission.cluster_queue)
                          : model.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
  if (queue != nullptr) {
    if (const std::string& shared = api::value_of(queue->metadata.annotations, api::annotations::on_worker_lost);
        !shared.empty())
      return shared;
  }
  // A job that is deleted cannot run a second time, and must not keep its quota for ever.
  return model.configuration.multi_kueue.worker_lost_timeout || entry.ending() ? "Requeue" : "Wait";
}

std::optional<Eviction> eviction_for_silence(control::ClusterModel& model, Workers& workers, Registry& registry,
                                             const Dispatch& dispatch, const WorkloadSnapshot& snapshot) {
  const Record& record = dispatch.record;
  if (!dispatch.may_have_started) return Eviction{.is_quiet = true};
  const std::string policy = lost_policy(model, dispatch, snapshot.job);
  const bool is_fenced = record.fence_wait > 0s;
  // A fence that the worker was never told of protects nothing.
  const bool is_given_up = registry.is_given_up(record.cluster);
  if ((policy == "Wait" || (policy == "Fence" && !is_fenced)) && !is_given_up) return std::nullopt;
  // Whoever forgets a cluster vouches that nothing runs there. A fence is waited out all the same, as it was promised.
  if (!is_fenced && workers.at(record.cluster).spec.forgotten) {
    return Eviction{.why = {"WorkerLost", fmt::format("Worker {} has been given up", record.cluster)}};
  }
  const Duration patience = is_fenced ? record.fence_wait : model.configuration.multi_kueue.time_to_loss();
  // The count of a cluster that is given up does not pause.
  const Duration left = patience - std::max(workers.silence_of(workers.at(record.cluster), record.cluster_uid),
                                            registry.absence_of(record.cluster));
  if (left > 0s) {
    if (workers.is_anyone_connected() || is_given_up)
      model.work.wake(snapshot.entry, model.now + std::max<Duration>(left, 100ms));
    return std::nullopt;
  }
  return Eviction{.why = {"WorkerLost", fmt::format("Worker {} has not been heard for {}", record.cluster,
                                                    format_duration(patience))}};
}

}  // namespace berth::hub
