#include "hub/federation/dispatch/projection.h"

#include "common/api/names.h"
#include "common/control/lifecycle/chain_standing.h"
#include "common/jobs/resumption.h"
#include "common/objects/next_write.h"
#include "hub/federation/dispatch/pod_status.h"

namespace berth::hub {
namespace {

using control::WorkloadEntry;
using control::WorkloadSnapshot;

constexpr Duration suspension_delay = std::chrono::seconds(10);
constexpr std::size_t most_jobs_for_suspension = 10'000;
constexpr std::int32_t longest_line_for_suspension = 100;

bool shows_result(const WorkloadSnapshot& snapshot, const Record& record) {
  const jobs::Adapter& adapter = *snapshot.entry.adapter();
  const Json& job = snapshot.job->json();
  if (adapter.restraint() != jobs::Restraint::external)
    return adapter.progress(at(job, {"status"})).outcome != jobs::Outcome::none;
  // Berth cannot read the status of such a job, only compare it.
  return record.phase == AttemptPhase::finished &&
         !control::status_write(snapshot.entry.job_key(), job, adapter.project(job, {*record.last_status, Json(), {}}));
}

bool is_batch_job(const WorkloadSnapshot& snapshot) {
  return snapshot.job != nullptr && &snapshot.entry.adapter()->kind() == &api::kinds::job;
}

Json carried_so_far(const Record& record, const WorkloadSnapshot& snapshot) {
  return snapshot.entry.adapter()->carry(snapshot.job->json(), record.carried, *record.last_status);
}

/// kubectl takes a Job without conditions to be running. Saying that it is suspended costs a write, which neither a job
/// that starts soon nor a large backlog is worth.
bool is_due_to_show_suspension(control::ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (model.workloads.entries().size() > most_jobs_for_suspension || !is_batch_job(snapshot) || entry.ending() ||
      entry.summary().created_at == Time{})
    return false;
  const Json& job = snapshot.job->json();
  if (entry.adapter()->managed_by(job) != api::controllers::multikueue || !at(job, {"status", "conditions"}).is_null())
    return false;
  if (const Time due = entry.summary().created_at + suspension_delay; model.now < due) {
    model.work.wake(entry, due);
    return false;
  }
  api::LocalQueueStatus line;
  model.ledger.engine().fill(entry.key().namespace_, entry.summary().queue.str(), line);
  return line.pending_workloads <= longest_line_for_suspension;
}

}  // namespace

bool awaits_result(const WorkloadSnapshot& snapshot, const Record& record) {
  return snapshot.job != nullptr && !snapshot.job->is_deleting() && !shows_result(snapshot, record);
}

bool has_finished_work(const Dispatch& dispatch, const WorkloadSnapshot& snapshot) {
  return is_batch_job(snapshot) &&
         jobs::has_finished_work(snapshot.job->json(), carried_so_far(dispatch.record, snapshot));
}

bool awaits_progress(const control::ClusterModel& model, const Dispatch& dispatch, const WorkloadSnapshot& snapshot) {
  if (!is_batch_job(snapshot) || dispatch.record.phase != AttemptPhase::idle ||
      !awaits_result(snapshot, dispatch.record) || model.cache.refusal(snapshot.entry.job_key()) != nullptr)
    return false;
  const Json& shown = at(snapshot.job->json(), {"status"});
  return jobs::with_seed(shown, carried_so_far(dispatch.record, snapshot)) != shown;
}

bool project(control::ClusterModel& model, Dispatch& dispatch, const WorkloadSnapshot& snapshot) {
  const Record& record = dispatch.record;
  WorkloadEntry& entry = snapshot.entry;
  dispatch.has_unshown_pods = false;
  if (!awaits_result(snapshot, record)) return true;
  const api::ObjectKey key = entry.job_key();
  model.reporter.report_refusal(entry);
  // Once it shows its result, its time to live may remove it.
  if (model.cache.is_busy(key) || control::has_unsaved_result(model, entry)) return false;
  // A worker may yet refuse the job, which then need never have shown as running.
  if (record.phase == AttemptPhase::placed) return true;

  const jobs::Adapter& adapter = *entry.adapter();
  const Json& job = snapshot.job->json();
  const bool is_idle = record.phase == AttemptPhase::idle;
  if (adapter.restraint() == jobs::Restraint::gates) {
    const Json& status = *(record.is_under_way() ? dispatch.status : record.last_status);
    dispatch.has_unshown_pods = record.attempt.number > 0 && (is_idle || !status.is_null()) &&
                                !show_on_pods(model, key, at(status, {"pods"}), is_idle);
    return !dispatch.has_unshown_pods;
  }
  // Nothing but its suspension keeps a job without `managedBy` from running here.
  const bool is_held = is_idle || !adapter.has_managed_by();
  std::optional<control::Write> write;
  std::vector<control::KubeEvent> events;
  if (adapter.restraint() == jobs::Restraint::suspension && adapter.is_suspended(job) != is_held) {
    Json wanted = job;
    adapter.set_suspended(wanted, is_held);
    write = control::next_write(key, job, wanted);
    const std::string why_stopped =
        entry.is_evicting() ? entry.reservation()->eviction->why.message : "It is not admitted";
    events.push_back({key, entry.job_uid(), is_held ? "Stopped" : "Started",
                      is_held ? why_stopped : "Started on worker " + record.cluster});
  } else if (is_idle) {
    Json carried = record.last_status.is_null() && record.carried.is_null() ? Json() : carried_so_far(record, snapshot);
    // It then shows as a job does between two attempts.
    if (carried.is_null() && is_due_to_show_suspension(model, snapshot)) carried = Json::object();
    write = control::status_write(key, job, adapter.project(job, {Json(), carried, model.now}));
  } else if (record.phase == AttemptPhase::started && model.now < dispatch.progress_due) {
    model.work.wake(entry, dispatch.progress_due);
    return false;
  } else if (const Json& current = *(record.phase == AttemptPhase::finished ? record.last_status : dispatch.status);
             !current.is_null()) {
    const Json status = adapter.project(job, {current, record.carried, model.now});
    // An operator here would answer each write with one that says suspended, so each status is written only once.
    const std::size_t hash = adapter.has_managed_by() ? 0 : std::hash<std::string>{}(dump(status));
    if (std::exchange(dispatch.shown_status, hash) != hash || hash == 0 || record.phase == AttemptPhase::finished ||
        model.cache.has_failed(key)) {
      write = control::status_write(key, job, status);
    }
  }
  if (!write) return true;
  model.cache.send(std::move(*write), std::move(events));
  return false;
}

}  // namespace berth::hub
