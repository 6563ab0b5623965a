#include "common/control/local_runner.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/control/elastic.h"
#include "common/control/grants.h"
#include "common/control/next_write.h"
#include "common/control/pod_runner.h"
#include "common/control/readiness.h"
#include "common/control/reclaim.h"
#include "common/control/site.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

/// How long a job's controller is given to show pods that it may have made just before the job was suspended again.
constexpr Duration time_to_settle = 2s;

/// A stopped job is unlocked first, if its pod templates are to change.
void change_job(Site& site, const Subject& subject, const Json& wanted, std::vector<Notice> notices) {
  const Entry& entry = subject.entry;
  const Json& job = subject.job->json();
  const std::optional<Json> unlocked =
      entry.adapter->is_suspended(job) ? entry.adapter->unlocked_status(job) : std::nullopt;
  if (unlocked) return site.mirror().send(*status_write(entry.job_key(), job, *unlocked));
  if (auto write = next_write(entry.job_key(), job, wanted)) site.mirror().send(std::move(*write), std::move(notices));
}

void start(Site& site, const Subject& subject) {
  Entry& entry = subject.entry;
  const api::Admission& admission = entry.hold->admission;
  auto grants = grants_for(site.configuration(), site.catalog(), *subject.workload, admission, entry.job_uid);
  if (!grants) return site.evict(entry, {.why = {"FlavorNotFound", grants.error().message}});
  if (is_elastic(subject.workload->spec.pod_sets)) mark_pods(entry, *grants);
  const jobs::Adapter& adapter = *entry.adapter;
  const Json& job = subject.job->json();
  const Json submitted = jobs::as_submitted(job);
  // The job must not end for want of something that can come back, such as its runtime.
  if (const jobs::PodSetSources sources = adapter.pod_sets(submitted); !sources)
    return site.evict(entry, {.why = {"OutOfSync", describe(sources.error())}});
  Result<Json> running = jobs::started(adapter, submitted, *grants);
  if (!running) return site.finish(entry, {"FailedToStart", running.error().message});
  if (adapter.starts_in_two_steps()) {
    const auto pods_of = [&](const Json& one) {
      return jobs::pod_sets_of(adapter.pod_sets(one).value_or(std::vector<jobs::PodSetSource>{}));
    };
    const bool is_prepared = pods_of(job) == pods_of(*running);
    if (is_prepared) *running = job;
    adapter.set_suspended(*running, !is_prepared);
    if (!is_prepared) return change_job(site, subject, *running, {});
  }
  entry.is_occupying = true;
  change_job(site, subject, *running,
             {{entry.job_key(), entry.job_uid, "Started",
               fmt::format("Admitted by ClusterQueue {}", admission.cluster_queue)}});
}

void suspend(Site& site, const Subject& subject) {
  const Entry& entry = subject.entry;
  Json stopped = subject.job->json();
  entry.adapter->set_suspended(stopped, true);
  const std::string message = entry.is_evicting() ? entry.hold->eviction->why.message : "It is not admitted";
  change_job(site, subject, stopped, {{entry.job_key(), entry.job_uid, "Stopped", message}});
}

/// A Workload without a job of a known kind is run by its owner's controller, which also reports on its pods.
void follow_owner(Site& site, const Subject& subject) {
  Entry& entry = subject.entry;
  entry.is_occupying = false;
  if (!subject.workload || entry.increment) return;
  const api::WorkloadStatus& status = subject.workload->status;
  site.set_reclaimable(entry, status.reclaimable_pods);
  note_readiness(site, entry, is_true(status.conditions, api::conditions::pods_ready));
  // After an eviction that controller gives the quota back, when it has stopped the pods.
  const api::OwnerReference* owner = controller_of(subject.workload->metadata);
  const jobs::Adapter* adapter =
      owner != nullptr ? site.adapter_for(api::find_kind(owner->api_version, owner->kind)) : nullptr;
  entry.is_occupying = owner != nullptr && (adapter == nullptr || adapter->restraint() == jobs::Restraint::external) &&
                       entry.hold && !entry.ending && status.admission &&
                       is_true(status.conditions, api::conditions::admitted);
}

}  // namespace

void run_locally(Site& site, Subject& subject) {
  Entry& entry = subject.entry;
  if (entry.adapter == nullptr || entry.adapter->restraint() == jobs::Restraint::external)
    return follow_owner(site, subject);
  if (entry.adapter->restraint() == jobs::Restraint::gates) return run_pods(site, subject);
  if (subject.job == nullptr) {
    note_readiness(site, entry, std::nullopt);
    entry.is_occupying = !entry.ending && entry.hold;
    return;
  }
  const Json& job = subject.job->json();
  const jobs::Adapter& adapter = *entry.adapter;
  const jobs::Progress progress = adapter.progress(at(job, {"status"}));
  const bool is_ours = entry.hold || site.queues(adapter, job);
  if (progress.outcome != jobs::Outcome::none || !is_ours ||
      (subject.job->is_deleting() && !progress.is_active && !adapter.cleans_up(job))) {
    entry.is_occupying = false;
    return;
  }
  reclaim(site, entry, adapter, job, at(job, {"status"}));
  site.report_refusal(entry);

  const bool is_suspended = adapter.is_suspended(job);
  note_readiness(site, entry, !is_suspended && adapter.are_pods_ready(job));
  // A status that still shows the previous suspension says nothing of the pods made since.
  if (!is_suspended) entry.settled_at = site.now() + time_to_settle;
  if (!is_suspended && !progress.is_halted) entry.has_shown_running = true;
  if (is_suspended && progress.is_halted && std::exchange(entry.has_shown_running, false)) entry.settled_at = {};
  const bool is_settling = is_suspended && entry.settled_at > site.now();
  if (is_settling) site.wake(entry, entry.settled_at);
  const bool is_busy = site.mirror().is_busy(entry.job_key());
  entry.is_occupying = !is_suspended || progress.is_active || is_settling || (is_busy && entry.is_occupying);
  if (is_busy) return;

  if (!is_suspended) {
    if (subject.must_stop()) suspend(site, subject);
  } else if (subject.may_start()) {
    if (!progress.is_active) start(site, subject);
  } else if (!entry.is_occupying && jobs::has_undo(job)) {
    change_job(site, subject, jobs::as_submitted(job), {});
  }
}

}  // namespace berth::control
