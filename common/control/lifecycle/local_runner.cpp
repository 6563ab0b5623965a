#include "common/control/lifecycle/local_runner.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/control/census/pod_removal.h"
#include "common/control/elastic/elastic.h"
#include "common/control/lifecycle/local_pods.h"
#include "common/control/lifecycle/reclaim.h"
#include "common/control/lifecycle/setbacks.h"
#include "common/control/model/cluster_model.h"
#include "common/control/pod_sets/pod_set_info.h"
#include "common/control/pod_sets/steering.h"
#include "common/control/pods/pod_runner.h"
#include "common/jobs/batch_job_status.h"
#include "common/jobs/fields.h"
#include "common/jobs/resumption.h"
#include "common/objects/next_write.h"

namespace berth::control {

struct LocalRunnerKey {};

namespace {

using namespace std::chrono_literals;

/// How long a job's controller is given to show pods that it may have made just before the job was suspended again.
constexpr Duration time_to_settle = 2s;

/// A stopped job is unlocked first, if its pod templates are to change.
void change_job(ClusterModel& model, const WorkloadSnapshot& snapshot, const Json& wanted,
                std::vector<KubeEvent> events) {
  const WorkloadEntry& entry = snapshot.entry;
  const Json& job = snapshot.job->json();
  const std::optional<Json> unlocked =
      entry.adapter()->is_suspended(job) ? entry.adapter()->unlocked_status(job) : std::nullopt;
  if (unlocked) return model.cache.send(*status_write(entry.job_key(), job, *unlocked));
  if (auto write = next_write(entry.job_key(), job, wanted)) model.cache.send(std::move(*write), std::move(events));
}

void start(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  const api::Admission& admission = entry.reservation()->admission;
  auto infos = pod_set_infos(
      model.configuration, model.catalog, *snapshot.workload,
      steered_part(model.catalog, admission, *entry.adapter(), snapshot.job->json(), entry.role()), entry.job_uid());
  if (!infos) return model.ledger.evict(entry, {.why = {"FlavorNotFound", infos.error().message}});
  if (is_elastic(snapshot.workload->spec.pod_sets)) mark_pods(entry, *infos);
  const jobs::Adapter& adapter = *entry.adapter();
  // Other operators let nobody change the affinity of a job that exists.
  const std::vector<std::string> failed = failed_nodes(snapshot.workload->status.setbacks, "");
  if (&adapter.kind() == &api::kinds::job && !(failed.empty() && model.census.nodes().avoided().empty()))
    keep_off(model.census.nodes().to_avoid(failed, as_started(snapshot.workload->spec.pod_sets, *infos)), *infos);
  const Json& job = snapshot.job->json();
  if (const std::string& seed = jobs::annotation(job, jobs::marks::seed); !seed.empty()) {
    const Json status = jobs::with_seed(at(job, {"status"}), parse_json(seed).value_or(Json()));
    if (const auto write = status_write(entry.job_key(), job, status)) return model.cache.send(*write);
  }
  const Json submitted = jobs::as_submitted(job);
  // The job must not end for want of something that can come back, such as its runtime.
  if (const jobs::PodSetSources sources = adapter.pod_sets(submitted); !sources)
    return model.ledger.evict(entry, {.why = {ReasonCode::out_of_sync, describe(sources.error())}});
  Result<Json> running = jobs::started(adapter, submitted, *infos);
  if (!running) return model.ledger.finish(entry, {"FailedToStart", running.error().message});
  if (adapter.starts_in_two_steps()) {
    const auto pods_of = [&](const Json& one) {
      return jobs::pod_sets_of(adapter.pod_sets(one).value_or(std::vector<jobs::PodSetSource>{}));
    };
    const bool is_prepared = pods_of(job) == pods_of(*running);
    if (is_prepared) *running = job;
    adapter.set_suspended(*running, !is_prepared);
    if (!is_prepared) return change_job(model, snapshot, *running, {});
  }
  model.ledger.set_occupying(entry, true);
  change_job(model, snapshot, *running,
             {{entry.job_key(), entry.job_uid(), "Started",
               fmt::format("Admitted by ClusterQueue {}", admission.cluster_queue)}});
}

void suspend(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  Json stopped = snapshot.job->json();
  entry.adapter()->set_suspended(stopped, true);
  const std::string message = entry.is_evicting() ? entry.reservation()->eviction->why.message : "It is not admitted";
  change_job(model, snapshot, stopped, {{entry.job_key(), entry.job_uid(), "Stopped", message}});
}

bool is_vacant(ClusterModel& model, const WorkloadSnapshot& snapshot, const PodsId& pods, bool is_claimed) {
  return model.census.is_vacant(pods, is_claimed,
                                snapshot.workload ? grace_period_of(snapshot.workload->spec.pod_sets) : Duration{});
}

/// A Workload without a job of a known kind is run by its owner's controller, which also reports on its pods.
void follow_owner(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (!snapshot.workload || entry.increment()) return model.ledger.set_occupying(entry, false);
  const api::WorkloadStatus& status = snapshot.workload->status;
  if (entry.ending() && entry.adapter() == nullptr) {
    const std::optional<PodsId> orphans = follow_local_pods(model, snapshot);
    return model.ledger.set_occupying(entry, orphans && model.census.has_live(*orphans));
  }
  // Its pods cannot be told from others.
  model.ledger.note_pods(entry, protocol::PodState{.all_run = true, .any_runs = true, .are_scheduled = true});
  model.ledger.set_reclaimable(entry, status.reclaimable_pods);
  model.ledger.note_readiness(entry, is_true(status.conditions, api::conditions::pods_ready));
  // After an eviction that controller gives the quota back, when it has stopped the pods.
  const api::OwnerReference* owner = controller_of(snapshot.workload->metadata);
  const jobs::Adapter* adapter =
      owner != nullptr ? model.kinds.adapter_for(api::find_kind(owner->api_version, owner->kind)) : nullptr;
  model.ledger.set_occupying(entry, owner != nullptr &&
                                        (adapter == nullptr || adapter->restraint() == jobs::Restraint::external) &&
                                        entry.reservation() && !entry.ending() && status.admission &&
                                        is_true(status.conditions, api::conditions::admitted));
}

}  // namespace

void run_locally(ClusterModel& model, WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (entry.adapter() == nullptr || entry.adapter()->restraint() == jobs::Restraint::external)
    return follow_owner(model, snapshot);
  shun_failed_flavors(model, snapshot);
  const std::optional<PodsId> pods = follow_local_pods(model, snapshot);
  const bool has_live = pods && model.census.has_live(*pods);
  if (snapshot.job != nullptr)
    release_loose_seats(model.ledger, model.catalog, entry, *entry.adapter(), snapshot.job->json());
  if (entry.adapter()->restraint() == jobs::Restraint::gates) {
    return run_pods(PodContext(model), snapshot,
                    has_live && !is_enabled(model.configuration, "FastQuotaReleaseInPodIntegration"));
  }
  if (snapshot.job == nullptr) {
    model.ledger.note_readiness(entry, std::nullopt);
    model.ledger.set_occupying(entry, entry.reservation() && (!entry.ending() || has_live));
    return;
  }
  const Json& job = snapshot.job->json();
  const jobs::Adapter& adapter = *entry.adapter();
  const jobs::Progress progress = adapter.progress(at(job, {"status"}));
  const bool is_ours = entry.reservation() || model.kinds.is_queued(adapter, job);
  if (progress.outcome != jobs::Outcome::none || !is_ours ||
      (snapshot.job->is_deleting() && !progress.is_active && !adapter.cleans_up(job))) {
    const bool may_have_pods = has_live || (pods && model.census.may_have_unseen(*pods, adapter, progress.outcome));
    model.ledger.set_occupying(entry, entry.reservation() && may_have_pods);
    return;
  }
  // The Job controller shows no result for as long as a pod on a lost node terminates.
  if (const auto ended = pods && !has_live && &adapter.kind() == &api::kinds::job
                             ? jobs::batch_status::concluded(at(job, {"status"}))
                             : std::nullopt;
      ended && is_vacant(model, snapshot, *pods, true)) {
    model.ledger.finish(entry, ending_of(adapter.progress(*ended)));
    return model.ledger.set_occupying(entry, false);
  }
  reclaim(model, entry, adapter, job, at(job, {"status"}));
  model.reporter.report_refusal(entry);

  const bool is_suspended = adapter.is_suspended(job);
  model.ledger.note_readiness(entry, !is_suspended && adapter.are_pods_ready(job));
  LocalRunState& run = entry.local_run(LocalRunnerKey{});
  // A status that still shows the previous suspension says nothing of the pods made since.
  if (!is_suspended) run.settled_at = model.now + time_to_settle;
  if (!is_suspended && !progress.is_halted) run.has_shown_running = true;
  if (is_suspended && progress.is_halted && std::exchange(run.has_shown_running, false)) run.settled_at = {};
  const bool is_settling = is_suspended && run.settled_at > model.now;
  if (is_settling) model.work.wake(entry, run.settled_at);
  const bool is_busy = model.cache.is_busy(entry.job_key());
  if (pods && is_suspended && entry.is_evicting() && entry.is_occupying()) model.census.note_stop(*pods);
  const bool has_pods = !is_suspended || (pods && !is_vacant(model, snapshot, *pods, progress.is_active));
  model.ledger.set_occupying(entry, has_pods || is_settling || (is_busy && entry.is_occupying()));
  // The Job controller would take a pod that Berth deletes for a failure, and always stops its own.
  if (is_suspended && has_live && &adapter.kind() != &api::kinds::job)
    remove_stragglers(model.census, model.cache, *pods, time_to_obey);
  if (is_busy) return;

  if (!is_suspended) {
    if (snapshot.must_stop()) suspend(model, snapshot);
  } else if (snapshot.may_start()) {
    if (!has_pods) start(model, snapshot);
  } else if (!entry.is_occupying() && jobs::has_undo(job)) {
    change_job(model, snapshot, jobs::as_submitted(job), {});
  }
}

}  // namespace berth::control
