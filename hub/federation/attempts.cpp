#include "hub/federation/attempts.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/control/elastic/elastic.h"
#include "common/control/lifecycle/inheritance.h"
#include "common/control/lifecycle/reclaim.h"
#include "common/control/lifecycle/restore_hold.h"
#include "common/jobs/resumption.h"
#include "hub/federation/dispatch/booking.h"
#include "hub/federation/dispatch/projection.h"
#include "hub/federation/lost_workers.h"
#include "hub/federation/retries.h"
#include "hub/federation/worker_evictions.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using control::Eviction;
using control::Grounds;
using control::WorkloadEntry;
using control::WorkloadSnapshot;
using protocol::Stage;

/// In multiples of the time that an attempt took to start.
constexpr int progress_patience = 20;
constexpr Duration longest_progress_delay = 10s;
constexpr std::size_t most_evidence_bytes = std::size_t{2} << 20;
/// A worker has one copy of a job; a few more allow for reports that cross.
constexpr std::ptrdiff_t most_reported_copies_per_worker = 8;

bool is_current(const Record& record, const ReportedCopy& reported) {
  return reported.worker->name == record.cluster && reported.report.attempt == record.attempt;
}

bool has_unrecorded_copy(const Dispatch& dispatch) {
  return std::ranges::any_of(dispatch.reported_copies, &ReportedCopy::is_unrecorded);
}

bool is_unconfirmed(const WorkloadEntry& entry) { return entry.reservation() && entry.reservation()->is_unconfirmed; }

/// The Workload's status shows the placement, and no other copy may be running in its place.
bool is_start_due(const Dispatch& dispatch, const WorkloadSnapshot& snapshot) {
  return dispatch.record.phase == AttemptPhase::placed && dispatch.record.worker_admission && snapshot.may_start() &&
         snapshot.job != nullptr && !has_unrecorded_copy(dispatch);
}

/// An agent that does not watch pods tells only of their readiness.
std::optional<protocol::PodState> pods_in(const protocol::Report* report) {
  if (report == nullptr) return std::nullopt;
  if (report->pods) return report->pods;
  const bool do_run = report->are_pods_ready.value_or(report->stage == Stage::started);
  return protocol::PodState{.all_run = do_run, .any_runs = do_run, .are_scheduled = report->stage != Stage::starting};
}

bool has_live_pods(const protocol::Report& report) {
  return report.stage < Stage::refused && report.pods && report.pods->has_live;
}

}  // namespace

void Attempts::restore(Dispatch& dispatch) {
  WorkloadEntry& entry = *dispatch.entry;
  Record& record = dispatch.record;
  Metering::restore(dispatch);
  if (record.phase == AttemptPhase::finished) return;
  const control::PlacementStatus* placement = model_.placements.find(entry);
  const bool is_shown_placed = placement != nullptr && entry.reservation() && entry.reservation()->admitted_at;
  const protocol::Attempt shown =
      placement != nullptr ? protocol::Attempt::parse(placement->attempt) : protocol::Attempt{};
  if (is_shown_placed && dispatch.stored && shown == record.attempt) return;
  if (entry.workload_uid().empty()) {
    // Its Workload was forced out, finalizer and all, while the hub was down.
    if (record.is_under_way() && record.reservation) book(dispatch, *record.reservation, Grounds::already_given);
    return;
  }
  // Nothing starts before the status shows it, so the status is never behind the workers.
  if (record.is_under_way()) record.leftovers.insert(record.cluster);
  record.phase = is_shown_placed ? AttemptPhase::placed : AttemptPhase::idle;
  record.worker_admission.reset();
  record.reservation.reset();
  if (!is_shown_placed && shown.number <= record.attempt.number) return;
  record.attempt = shown;
  record.cluster = placement->cluster;
  record.last_status = {};
  // Only the worker can say these again.
  record.cluster_uid.clear();
  record.fence_wait = 0s;
  if (!is_shown_placed) return;
  record.reservation = entry.reservation()->admission;
  record.placed_at = *entry.reservation()->admitted_at;
}

Result<> Attempts::receive(Dispatch& dispatch, Worker& worker, protocol::Report report, bool is_recovering) {
  Record& record = dispatch.record;
  const WorkloadEntry& entry = *dispatch.entry;
  // A Workload that Kueue has had in its care no longer shows which attempt of an earlier hub it is in.
  if (record.phase == AttemptPhase::placed && worker.name == record.cluster && report.admission &&
      !record.worker_admission && record.attempt.text() == control::inherited_attempt(record.cluster)) {
    record.attempt = report.attempt;
  }
  if (report.attempt == record.attempt && worker.name != record.cluster) {
    if (worker.spec.cluster_source.agent) {
      return fail(fmt::format("attempt {} of {}/{} was not placed on this cluster", report.attempt.text(),
                              entry.key().namespace_, entry.job_name()));
    }
    // A hosted agent passes on what any user of its cluster may have written, which must not cost it its link.
    if (registry_.contains(record.cluster)) return {};
    // The same cluster has been given another name.
    if (record.leftovers.erase(record.cluster) > 0) record.leftovers.insert(worker.name);
    record.cluster = worker.name;
  }
  auto it = std::ranges::find_if(dispatch.reported_copies, [&](const ReportedCopy& reported) {
    return reported.link == worker.link && reported.report.attempt == report.attempt;
  });
  if (it == dispatch.reported_copies.end()) {
    if (std::ranges::count(dispatch.reported_copies, worker.link, &ReportedCopy::link) >=
        most_reported_copies_per_worker) {
      return fail(fmt::format("too many copies of {}/{} were reported", entry.key().namespace_, entry.job_name()));
    }
    const api::ClusterQueue* queue = model_.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
    const bool is_member = queue != nullptr && std::ranges::count(registry_.workers_of(*queue), &worker) > 0;
    const bool is_unrecorded = report.admission && report.attempt.epoch != epoch_ && report.attempt != record.attempt &&
                               !record.leftovers.contains(worker.name) && is_member && entry.predates_start() &&
                               (is_recovering || worker.connections == 1);
    const bool is_trusted = is_unrecorded || report.attempt == record.attempt || record.leftovers.contains(worker.name);
    it = dispatch.reported_copies.insert(
        it, {.worker = &worker,
             .link = worker.link,
             .is_unrecorded = is_unrecorded,
             .is_trusted = is_trusted,
             .is_late = report.stage >= Stage::stopped && dispatch.start_link != worker.link});
  }
  if (const Json evidence = std::exchange(report.evidence, nullptr);
      !evidence.is_null() && it->is_trusted && !std::exchange(it->has_given_evidence, true)) {
    if (std::string text = dump(evidence); text.size() <= most_evidence_bytes) {
      history_.push_back({record.job.uid, record.job.namespace_, record.job.name, model_.now,
                          std::string(storage::events::evidence), worker.name, report.attempt.text(), std::move(text)});
    }
  }
  if (!report.admission) {
    report.admission = std::move(it->report.admission);
    report.fence = it->report.fence;
  }
  it->report = std::move(report);
  model_.work.mark(*dispatch.entry);
  return {};
}

void Attempts::follow(Dispatch& dispatch, WorkloadSnapshot& snapshot, bool is_recovering) {
  Record& record = dispatch.record;
  WorkloadEntry& entry = snapshot.entry;
  metering_.read(dispatch, snapshot);
  std::erase_if(dispatch.reported_copies,
                [](const ReportedCopy& reported) { return reported.link != reported.worker->link; });
  if (record.is_under_way()) follow_current(dispatch, snapshot, is_recovering);
  for (ReportedCopy& reported : dispatch.reported_copies) {
    if ((record.is_under_way() && is_current(record, reported)) || reported.report.stage >= Stage::refused) continue;
    if (!salvage(dispatch, snapshot, reported) && !is_recovering) release(dispatch, snapshot, reported);
  }
  metering_.settle(dispatch);
  std::erase_if(dispatch.reported_copies,
                [](const ReportedCopy& reported) { return reported.report.stage >= Stage::refused; });
  std::erase_if(record.leftovers, [&](const ClusterName& cluster) {
    const Worker& worker = workers_.at(cluster);
    return worker.is_connected() && std::ranges::none_of(dispatch.reported_copies, [&](const ReportedCopy& reported) {
             return reported.worker == &worker && !(record.is_under_way() && is_current(record, reported));
           });
  });

  if (record.phase == AttemptPhase::finished && entry.adapter() != nullptr && !entry.ending()) {
    model_.ledger.finish(entry, control::ending_of(entry.adapter()->progress(*record.last_status)), dispatch.ended_at);
  }
  // The hub stopped between recording the attempt's end and showing it.
  if (record.phase == AttemptPhase::idle && entry.keeps_quota() && entry.reservation()->admitted_at) {
    model_.ledger.evict(entry, eviction_by_worker(model_, snapshot, record.cluster, {}));
  }
  const auto current = std::ranges::find_if(dispatch.reported_copies,
                                            [&](const ReportedCopy& copy) { return is_current(record, copy); });
  const protocol::Report* last = current != dispatch.reported_copies.end() ? &current->report : nullptr;
  const protocol::Report* latest = record.is_under_way() ? last : nullptr;
  follow_remains(dispatch, last);
  if (entry.is_evicting() && !record.may_have_pods() && (dispatch.ended_at || is_unconfirmed(entry)))
    model_.ledger.note_late_end(entry, dispatch.ended_at.value_or(dispatch.known_until));
  metering_.settle(dispatch);
  model_.ledger.note_pods(entry, pods_in(last));
  model_.ledger.note_readiness(entry, latest != nullptr ? latest->are_pods_ready : std::nullopt);
  if (entry.elastic()) {
    if (record.is_under_way() && entry.reservation()) record.reservation = entry.reservation()->admission;
    const bool is_known = latest != nullptr && latest->resized && latest->revision == dispatch.sent_revision &&
                          dispatch.sent_revision != 0;
    const control::PodCounts on_worker = is_known ? control::counts_of(*latest->resized) : control::PodCounts{};
    if (control::set_worker_size(entry, on_worker)) model_.work.mark(entry);
  }
  if (snapshot.job != nullptr && (!record.is_under_way() ? !entry.ending() : !dispatch.status.is_null())) {
    control::reclaim(model_, entry, *entry.adapter(), snapshot.job->json(), *dispatch.status);
  }
}

void Attempts::follow_remains(Dispatch& dispatch, const protocol::Report* latest) {
  Record& record = dispatch.record;
  std::erase_if(record.volumes, [&](const auto& pair) {
    return workers_.at(pair.first).is_connected() || registry_.is_given_up(pair.first);
  });
  for (const ReportedCopy& reported : dispatch.reported_copies) {
    if (reported.is_trusted && !reported.report.volumes.empty())
      record.volumes[reported.worker->name] = reported.report.volumes;
  }
  if (!record.has_pods_left) return;
  const Worker& worker = workers_.at(record.cluster);
  if (worker.is_connected()) {
    record.has_pods_left = latest != nullptr && has_live_pods(*latest);
    return;
  }
  // The job has ended, so giving these pods up runs nothing twice.
  const Duration left =
      model_.configuration.multi_kueue.time_to_loss() - workers_.silence_of(worker, record.cluster_uid);
  record.has_pods_left = left > 0s && !registry_.is_given_up(record.cluster);
  if (record.has_pods_left && workers_.is_anyone_connected())
    model_.work.wake(*dispatch.entry, model_.now + std::max<Duration>(left, 100ms));
}

bool Attempts::retry(Dispatch& dispatch, const WorkloadSnapshot& snapshot, const ClusterName& cluster,
                     const protocol::Report& report) {
  std::optional<Eviction> eviction = retry_of(model_, snapshot, cluster, report);
  if (!eviction) return false;
  Record& record = dispatch.record;
  const bool is_latest = report.attempt == record.attempt;
  if (record.is_under_way()) {
    end_attempt(dispatch, std::move(*eviction));
    record.has_pods_left = has_live_pods(report);
  } else if (is_latest && snapshot.entry.phase() == control::Phase::admitted) {
    model_.ledger.evict(snapshot.entry, std::move(*eviction));
  }
  if (is_latest && &snapshot.entry.adapter()->kind() == &api::kinds::job)
    record.last_status = jobs::without_result(*report.status);
  return true;
}

void Attempts::follow_current(Dispatch& dispatch, WorkloadSnapshot& snapshot, bool is_recovering) {
  Record& record = dispatch.record;
  Worker& worker = workers_.at(record.cluster);
  // Without its worker nothing could be stopped, and the job would be shown as evicted while it runs on.
  if (is_reachable(record)) follow_drain(snapshot.entry, worker);
  if (!is_reachable(record)) {
    if (std::optional<Eviction> eviction = eviction_for_silence(model_, workers_, registry_, dispatch, snapshot))
      end_attempt(dispatch, std::move(*eviction));
    return;
  }
  const auto reported = std::ranges::find_if(dispatch.reported_copies,
                                             [&](const ReportedCopy& copy) { return is_current(record, copy); });
  if (reported != dispatch.reported_copies.end()) {
    follow_report(dispatch, snapshot, reported->report);
    if (!record.is_under_way()) return;
    if (!record.worker_admission && reported->report.admission) {
      record.worker_admission = reported->report.admission;
      record.fence_wait = fence_wait(snapshot, reported->report.fence);
      record.cluster_uid = worker.cluster_uid;
    }
  } else if (dispatch.start_link != worker.link) {
    if (is_recovering) return;
    if (record.phase == AttemptPhase::placed && is_unconfirmed(snapshot.entry) && !has_unrecorded_copy(dispatch)) {
      model_.ledger.readmit(snapshot.entry);
      record.placed_at = *snapshot.entry.reservation()->admitted_at;
    }
    return is_start_due(dispatch, snapshot) && !control::is_held_by_restore(model_, snapshot)
               ? starts_.send(dispatch, snapshot)
               : follow_missing_copy(dispatch, snapshot);
  }
  steer(dispatch, snapshot, worker);
}

void Attempts::follow_missing_copy(Dispatch& dispatch, const WorkloadSnapshot& snapshot) {
  Record& record = dispatch.record;
  if (has_unrecorded_copy(dispatch)) {
    record.phase = AttemptPhase::idle;  // The records are old, and a later attempt is about to be adopted.
  } else if (record.phase == AttemptPhase::started) {
    end_attempt(dispatch, eviction_for_absence(model_, snapshot, record, {}));
  } else if (Eviction eviction = eviction_for_absence(model_, snapshot, record, {}); eviction.deactivates) {
    end_attempt(dispatch, std::move(eviction));
  } else if (snapshot.must_stop() || !record.worker_admission || control::is_held_by_restore(model_, snapshot)) {
    end_attempt(dispatch, {.is_quiet = true});
  }
}

void Attempts::steer(Dispatch& dispatch, const WorkloadSnapshot& snapshot, const Worker& worker) {
  const Record& record = dispatch.record;
  if (snapshot.must_stop()) {
    if (std::exchange(dispatch.stop_link, worker.link) != worker.link)
      workers_.send(worker, protocol::Stop{record.job.uid, record.attempt});
  } else if (snapshot.may_start() && snapshot.job != nullptr && record.phase == AttemptPhase::started &&
             record.worker_admission) {
    starts_.send_changes(dispatch, snapshot);
  }
}

void Attempts::follow_drain(WorkloadEntry& entry, const Worker& worker) {
  if (const std::optional<admission::Window>& closure = worker.closure; closure && model_.now < closure->until) {
    if (model_.now < closure->from) {
      model_.work.wake(entry, closure->from);
    } else {
      model_.ledger.evict(entry, {.why = {"MaintenanceBegan", fmt::format("The maintenance {} of worker {} has begun",
                                                                          closure->name, worker.name)}});
    }
  }
  const std::optional<Time> deadline = worker.spec.forgotten ? Time{} : worker.spec.drain_deadline;
  if (!deadline) return;
  if (model_.now < *deadline) return model_.work.wake(entry, *deadline);
  model_.ledger.evict(entry, {.why = {"ClusterDrained", fmt::format("Worker {} is being drained", worker.name)}});
}

void Attempts::follow_report(Dispatch& dispatch, WorkloadSnapshot& snapshot, const protocol::Report& report) {
  Record& record = dispatch.record;
  if (report.stage == Stage::finished && retry(dispatch, snapshot, record.cluster, report)) return;
  if (report.stage == Stage::finished && take_result(dispatch, report.status)) {
    record.has_pods_left = has_live_pods(report);
    return;
  }
  // A result is irreversible on the manager, so it is taken only from a report that says the job has finished.
  const bool has_outcome = snapshot.entry.adapter() == nullptr ||
                           snapshot.entry.adapter()->progress(*report.status).outcome != jobs::Outcome::none;
  if (!report.status.is_null() && !has_outcome) dispatch.status = report.status;
  switch (report.stage) {
    case Stage::starting:
      break;
    case Stage::started:
      if (std::exchange(record.phase, AttemptPhase::started) == AttemptPhase::started) break;
      note(dispatch, "Started");
      // Nobody waits for the first counts of pods, and the slower the API servers are, the likelier they are overtaken.
      dispatch.progress_due =
          record.placed_at + std::min(progress_patience * (model_.now - record.placed_at), longest_progress_delay);
      break;
    case Stage::stopping:
      model_.ledger.evict(snapshot.entry, eviction_by_worker(model_, snapshot, record.cluster, report));
      break;
    case Stage::refused:
      if (snapshot.job != nullptr && reason_code(report.cause) == ReasonCode::create_refused) {
        model_.reporter.warn(snapshot.entry, "FailedCreate",
                             fmt::format("Worker {} refused the job: {}", record.cluster, report.message));
      }
      end_attempt(dispatch, {.why = {"Refused", report.message.substr(0, longest_worker_message)}, .is_quiet = true});
      break;
    case Stage::stopped:
    case Stage::finished:
    case Stage::gone:
      end_attempt(dispatch, eviction_for_absence(model_, snapshot, record, report));
      break;
  }
  if (reason_code(report.cause) == ReasonCode::out_of_sync && snapshot.job != nullptr) {
    model_.reporter.warn(snapshot.entry, "OutOfSync",
                         fmt::format("On worker {}: {}; it will be tried again", record.cluster, report.message));
  }
}

void Attempts::release(Dispatch& dispatch, const WorkloadSnapshot& snapshot, ReportedCopy& reported) {
  Record& record = dispatch.record;
  const protocol::Attempt& attempt = reported.report.attempt;
  if (reported.is_trusted) record.leftovers.insert(reported.worker->name);
  reported.is_unrecorded = false;
  if (reported.is_live()) {
    if (!std::exchange(reported.is_told_to_stop, true))
      workers_.send(*reported.worker, protocol::Stop{record.job.uid, attempt});
    return;
  }
  const bool holds_the_result =
      record.phase == AttemptPhase::finished && is_current(record, reported) && awaits_result(snapshot, record);
  const bool is_job_in_doubt = snapshot.job == nullptr && !snapshot.entry.ending();
  const bool holds_volumes =
      !reported.report.volumes.empty() && snapshot.job != nullptr && !snapshot.job->is_deleting();
  const bool holds_progress = is_current(record, reported) && awaits_progress(model_, dispatch, snapshot);
  if (!holds_the_result && !is_job_in_doubt && !holds_volumes && !holds_progress &&
      !std::exchange(reported.is_released, true))
    workers_.send(*reported.worker, protocol::Release{record.job.uid, attempt});
}

bool Attempts::salvage(Dispatch& dispatch, WorkloadSnapshot& snapshot, const ReportedCopy& reported) {
  Record& record = dispatch.record;
  const protocol::Report& report = reported.report;
  if (record.phase != AttemptPhase::idle || !reported.is_trusted || reported.is_released ||
      !awaits_result(snapshot, record))
    return false;
  // Its finished work counts, even if the hub has lost its record or had given the worker up.
  if (report.stage == Stage::stopped && is_current(record, reported) && !report.status.is_null() &&
      &snapshot.entry.adapter()->kind() == &api::kinds::job &&
      snapshot.entry.adapter()->progress(*report.status).outcome == jobs::Outcome::none)
    record.last_status = report.status;
  if (report.stage == Stage::finished && retry(dispatch, snapshot, reported.worker->name, report)) return false;
  if (report.stage == Stage::finished) {
    begin_attempt(dispatch, snapshot, report.attempt, reported.worker->name);
    if (!take_result(dispatch, report.status)) record.phase = AttemptPhase::idle;
    return false;
  }
  if (report.stage > Stage::started || reported.is_told_to_stop || snapshot.entry.ending()) return false;
  // A copy that the records lack also stays while its Workload is being made again.
  return adopt(dispatch, snapshot, reported) || (reported.is_unrecorded && !snapshot.workload);
}

bool Attempts::adopt(Dispatch& dispatch, WorkloadSnapshot& snapshot, const ReportedCopy& reported) {
  WorkloadEntry& entry = snapshot.entry;
  const api::ClusterQueue* queue = model_.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
  if (queue == nullptr || !snapshot.workload || !snapshot.workload->spec.active || !reported.report.admission ||
      entry.is_evicting() || entry.is_out_of_sync()) {
    return false;
  }
  const bool has_reservation = entry.reservation() && !entry.reservation()->admitted_at;
  Result<api::Admission> booking =
      booking_for(*queue, *snapshot.workload, has_reservation ? &entry.reservation()->admission : nullptr,
                  *reported.report.admission);
  if (!booking) return false;
  // A copy that was given up comes back only through the queue. One that the records merely lack was never given up.
  if (!reported.is_unrecorded && !(has_reservation && snapshot.has_passed_checks(model_.catalog) &&
                                   model_.ledger.engine().has_room(*entry.id(), *booking)))
    return false;
  has_found_unrecorded_ |= reported.is_unrecorded;
  begin_attempt(dispatch, snapshot, reported.report.attempt, reported.worker->name);
  dispatch.record.worker_admission = reported.report.admission;
  dispatch.record.fence_wait = fence_wait(snapshot, reported.report.fence);
  book(dispatch, std::move(*booking), reported.is_unrecorded ? Grounds::already_given : Grounds::has_room);
  note(dispatch, "Adopted");
  return true;
}

void Attempts::place(Dispatch& dispatch, WorkloadSnapshot& snapshot, Winner winner) {
  begin_attempt(dispatch, snapshot, {epoch_, std::max(dispatch.record.attempts, dispatch.record.attempt.number) + 1},
                winner.worker->name);
  dispatch.record.worker_admission = std::move(winner.worker_admission);
  // An agent that the hub hosts is cut off whenever the hub is, and could stop nothing.
  const bool is_fenced =
      lost_policy(model_, dispatch, snapshot.job) == "Fence" && winner.worker->spec.cluster_source.agent;
  dispatch.record.fence_wait = fence_wait(snapshot, is_fenced ? model_.configuration.multi_kueue.time_to_loss() : 0s);
  dispatch.may_have_started = false;
  if (&snapshot.entry.adapter()->kind() == &api::kinds::job) {
    if (winner.worker->resumes) jobs::note_seeded(snapshot.job->json(), dispatch.record.carried);
    if (!winner.worker->resumes && has_finished_work(dispatch, snapshot)) {
      model_.reporter.warn(
          snapshot.entry, "StartsAfresh",
          fmt::format(
              "None of its clusters has an agent that can resume a Job, so on {} it does its finished work again",
              winner.worker->name));
    }
  }
  book(dispatch, std::move(winner.booking), Grounds::has_room);
  note(dispatch, "Placed");
}

void Attempts::begin_attempt(Dispatch& dispatch, const WorkloadSnapshot& snapshot, protocol::Attempt attempt,
                             const ClusterName& cluster) {
  Record& record = dispatch.record;
  if (attempt != record.attempt) {
    record.carried = snapshot.entry.adapter()->carry(snapshot.job->json(), record.carried, *record.last_status);
  }
  record.attempts = std::max({record.attempts, record.attempt.number, attempt.number});
  record.phase = AttemptPhase::placed;
  record.attempt = std::move(attempt);
  record.cluster = cluster;
  record.cluster_uid = workers_.at(cluster).cluster_uid;
  record.placed_at = model_.now;
  record.last_status = {};
  record.has_pods_left = false;
  dispatch.status = {};
  dispatch.start_link = dispatch.stop_link = 0;
  dispatch.sent_priority.reset();
  dispatch.may_have_started = true;
  metering_.read(dispatch, snapshot);
}

void Attempts::book(Dispatch& dispatch, api::Admission booking, Grounds grounds) {
  WorkloadEntry& entry = *dispatch.entry;
  dispatch.record.reservation = booking;
  if (!entry.reservation() || entry.reservation()->admission != booking) {
    model_.ledger.book(entry, std::move(booking),
                       entry.reservation() ? entry.reservation()->reserved_at : dispatch.record.placed_at, grounds);
  }
  model_.ledger.admit(entry, dispatch.record.placed_at);
}

void Attempts::end_attempt(Dispatch& dispatch, Eviction eviction) {
  Record& record = dispatch.record;
  WorkloadEntry& entry = *dispatch.entry;
  const Reason& why = entry.ending()        ? *entry.ending()
                      : entry.is_evicting() ? entry.reservation()->eviction->why
                                            : eviction.why;
  const Worker& worker = workers_.at(record.cluster);
  if (std::exchange(dispatch.winning_link, 0) == worker.link && worker.is_connected()) {
    workers_.send(worker, protocol::Withdraw{record.job.uid});
  }
  note_end(dispatch, why.reason.empty() ? "NotStarted" : why.reason, why.message);
  record.phase = AttemptPhase::idle;
  record.leftovers.insert(record.cluster);
  record.last_status = std::exchange(dispatch.status, {});
  record.reservation.reset();
  record.worker_admission.reset();
  model_.ledger.evict(entry, std::move(eviction));
}

bool Attempts::take_result(Dispatch& dispatch, const SharedJson& status) {
  const jobs::Adapter* adapter = dispatch.entry->adapter();
  const jobs::Progress progress = adapter != nullptr ? adapter->progress(*status) : jobs::Progress{};
  if (progress.outcome == jobs::Outcome::none) return false;
  Record& record = dispatch.record;
  record.phase = AttemptPhase::finished;
  record.leftovers.insert(record.cluster);
  record.last_status = status;
  record.reservation.reset();
  record.worker_admission.reset();
  dispatch.status = {};
  const Reason ending = control::ending_of(progress);
  note_end(dispatch, ending.reason, ending.message);
  return true;
}

bool Attempts::is_reachable(const Record& record) {
  const Worker& worker = workers_.at(record.cluster);
  return worker.is_connected() && !worker.has_replaced(record.cluster_uid);
}

void Attempts::publish(const Dispatch& dispatch, control::PlacementStatus& placement) {
  admission::SchedulingHints& hints = model_.ledger.edit_hints(*dispatch.entry);
  const Record& record = dispatch.record;
  model_.ledger.set_occupying(*dispatch.entry, record.may_have_pods());
  Metering::publish(dispatch);
  placement.attempt = record.attempt.text();
  placement.cluster = record.cluster;
  hints.place = record.is_under_way() ? record.cluster : "";
  hints.eviction_cost = admission::EvictionCost::idle;
  if (!record.may_have_pods()) return;
  if (record.worker_admission && dispatch.entry->reservation() && !dispatch.entry->reservation()->are_pods_ready())
    placement.flavors = control::flavors_of(*record.worker_admission);
  hints.eviction_cost = is_reachable(record) ? admission::EvictionCost::running : admission::EvictionCost::unreachable;
  const std::string_view trouble = is_reachable(record) ? ""
                                   : workers_.at(record.cluster).has_replaced(record.cluster_uid)
                                       ? ", but another cluster has since joined under that name"
                                       : ", which is not connected";
  placement.message = fmt::format("Placed on {}{}", record.cluster, trouble);
}

void Attempts::note(const Dispatch& dispatch, std::string event, std::string detail) {
  const Record& record = dispatch.record;
  model_.reporter.log(control::Severity::info, "attempt " + event, *dispatch.entry,
                      {{"cluster", record.cluster}, {"attempt", record.attempt.text()}});
  history_.push_back({record.job.uid, record.job.namespace_, record.job.name, model_.now, std::move(event),
                      record.cluster, record.attempt.text(), std::move(detail)});
}

void Attempts::note_end(Dispatch& dispatch, const std::string& event, std::string detail) {
  dispatch.record.tab.outcome = event;
  note(dispatch, event, std::move(detail));
  if (dispatch.ended_at) history_.back().at = *dispatch.ended_at;
}

}  // namespace berth::hub
