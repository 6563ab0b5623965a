#include "hub/federation/metering.h"

#include <algorithm>

#include "common/control/lifecycle/status_times.h"
#include "common/control/model/queueing.h"

namespace berth::hub {
namespace {

using protocol::Stage;
using protocol::Usage;

/// More than a job has clusters that may still hold a copy.
constexpr std::size_t most_billed_attempts = 16;

bool is_latest(const Tab& tab, const ReportedCopy& reported) {
  return reported.is_trusted && reported.report.attempt == tab.attempt && reported.worker->name == tab.cluster;
}

Time billed_until(const Tab& tab, const protocol::Attempt& attempt) {
  const auto found = tab.billed.find(attempt.text());
  return found == tab.billed.end() ? Time{} : found->second;
}

billing::Unbilled unbilled(const Record& record, const protocol::Attempt& attempt, const ClusterName& cluster,
                           const Usage& usage, Time until) {
  const Tab& tab = record.tab;
  return {record.job.uid,
          tab.queue,
          {tab.cluster_queue, record.job.namespace_, tab.user},
          cluster,
          attempt == tab.attempt ? std::string_view(tab.outcome) : "WorkerLost",
          usage,
          {billed_until(tab, attempt), until}};
}

}  // namespace

void Metering::restore(Dispatch& dispatch) {
  const Record& record = dispatch.record;
  dispatch.usage = record.tab.usage;
  if (dispatch.usage.empty() && record.phase == AttemptPhase::started && record.worker_admission &&
      record.tab.meter == Meter::worker) {
    dispatch.usage.push_back({.start = record.placed_at,
                              .shares = control::shares_of(*record.worker_admission),
                              .running_since = record.placed_at,
                              .is_presumed = true});
  }
  if (!dispatch.usage.empty()) dispatch.known_until = dispatch.usage.back().start;
}

void Metering::open_tab(Dispatch& dispatch) {
  const Record& record = dispatch.record;
  Tab& tab = dispatch.record.tab;
  if (tab.meter == Meter::worker) bill(dispatch, tab.attempt, tab.cluster, dispatch.usage, dispatch.known_until);
  if (tab.meter == Meter::hub) tab.billed.erase(tab.attempt.text());
  // Only an attempt that is still in this list is billed any further.
  std::erase_if(tab.billed,
                [&](const auto& pair) { return pair.second == never && pair.first != record.attempt.text(); });
  if (tab.billed.size() > most_billed_attempts)
    tab.billed.erase(std::ranges::min_element(tab.billed, {}, [](const auto& pair) { return pair.second; }));
  tab = {.user = std::move(tab.user),
         .attempt = record.attempt,
         .cluster = record.cluster,
         .billed = std::move(tab.billed)};
  dispatch.usage.clear();
  dispatch.known_until = {};
  dispatch.ended_at.reset();
}

void Metering::read(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot) {
  Record& record = dispatch.record;
  Tab& tab = record.tab;
  if (record.cluster.empty()) return;
  if (tab.attempt != record.attempt) open_tab(dispatch);
  tab.cluster = record.cluster;
  if (tab.user.empty()) tab.user = user_of(snapshot);
  if (const api::ClusterQueue* queue = tab.cluster_queue.empty() ? queue_of(model_.catalog, snapshot.entry) : nullptr) {
    tab.queue = snapshot.entry.queue_name();
    tab.cluster_queue = queue->metadata.name;
  }
  if (const Worker& worker = workers_.at(tab.cluster); worker.is_connected() && tab.meter != Meter::worker) {
    // What has ended by the hub's clock is billed already.
    if (record.is_under_way() || (tab.meter == Meter::unknown && worker.meters))
      tab.meter = worker.meters ? Meter::worker : Meter::hub;
  }
  for (const ReportedCopy& reported : dispatch.reported_copies) {
    if (reported.is_unrecorded) tab.billed.try_emplace(reported.report.attempt.text());
    if (is_latest(tab, reported)) read_report(dispatch, reported);
  }
}

void Metering::read_report(Dispatch& dispatch, const ReportedCopy& reported) {
  const Record& record = dispatch.record;
  const protocol::Report& report = reported.report;
  if (record.tab.meter == Meter::worker && !report.usage.empty() && billed_until(record.tab, report.attempt) != never) {
    Usage usage = merged(dispatch.usage, usage_in(dispatch, reported));
    if (usage != dispatch.usage) books_.budgets().notice_use();
    dispatch.usage = std::move(usage);
  }
  if ((record.may_have_pods() && !reported.is_late) || !report.usage.empty())
    dispatch.known_until =
        std::max(dispatch.known_until,
                 reported.link == reported.worker->link ? model_.now : reported.worker->lost_link_heard_at);
  // A hosted agent takes a moment to make sure that a copy which it finds has no pods.
  const auto& reservation = dispatch.entry->reservation();
  const bool was_found_over = report.stage == Stage::stopped && reservation && reservation->is_unconfirmed;
  if (!(reported.is_late || was_found_over) || dispatch.ended_at) return;
  const std::optional<Time> ended = is_closed(dispatch.usage)
                                        ? dispatch.usage.back().end
                                        : control::last_change_in(*report.status).transform([&](Time time) {
                                            return reported.worker->from_its_clock(time);
                                          });
  if (ended) dispatch.ended_at = std::min(*ended, model_.now);
}

Usage Metering::usage_in(const Dispatch& dispatch, const ReportedCopy& reported) const {
  Usage usage = reported.report.usage;
  // Whatever the worker's clock has done, they stay in order and within the job's life.
  Time earliest =
      std::min(model_.now, std::max(dispatch.entry->summary().created_at, storage::oldest_sums(model_.now)));
  const auto correct = [&](Time& time) { earliest = time = std::clamp(time, earliest, model_.now); };
  for (protocol::UsageInterval& interval : usage) {
    correct(interval.start);
    if (interval.running_since) correct(*interval.running_since);
    if (interval.end != Time{} || &interval != &usage.back()) correct(interval.end);
  }
  if (reported.report.stage >= Stage::refused && !is_closed(usage)) close(usage, model_.now);
  return usage;
}

void Metering::settle(Dispatch& dispatch) {
  Record& record = dispatch.record;
  Tab& tab = record.tab;
  bool is_reported = false;
  for (const ReportedCopy& reported : dispatch.reported_copies) {
    const protocol::Report& report = reported.report;
    if (report.usage.empty() || !reported.is_trusted) continue;
    is_reported |= is_latest(tab, reported);
    if (report.attempt == tab.attempt || !tab.billed.contains(report.attempt.text())) continue;
    if (const Usage usage = usage_in(dispatch, reported); is_closed(usage))
      bill(dispatch, report.attempt, reported.worker->name, usage, never);
  }
  if (tab.meter != Meter::worker) return;
  if (!record.is_under_way() && is_closed(dispatch.usage)) {
    bill(dispatch, tab.attempt, tab.cluster, std::exchange(dispatch.usage, {}), never);
  } else if (!record.may_have_pods() && !is_reported) {
    // A database that was put back does not know of an end which the manager shows.
    const Time shown_end =
        workers_.at(tab.cluster).is_connected() && tab.outcome.empty() ? dispatch.entry->summary().ended_at : Time{};
    bill(dispatch, tab.attempt, tab.cluster, dispatch.usage, std::max(dispatch.known_until, shown_end));
  }
  // The usual attempt holds its admission throughout, and needs no write for this.
  tab.usage = dispatch.usage.size() > 1 || !record.is_under_way() ? dispatch.usage : Usage{};
}

void Metering::bill(Dispatch& dispatch, const protocol::Attempt& attempt, const ClusterName& cluster,
                    const Usage& usage, Time until) {
  Time& billed = dispatch.record.tab.billed[attempt.text()];
  if (usage.empty() || until <= billed) return;
  books_.bill(unbilled(dispatch.record, attempt, cluster, usage, until), dispatch.entry);
  billed = until;
}

void Metering::publish(const Dispatch& dispatch) {
  const Record& record = dispatch.record;
  if (!dispatch.entry->reservation()) return;
  api::StringMap flavors = dispatch.entry->reservation()->worker_flavors;
  if (record.tab.meter == Meter::hub && record.worker_admission) {
    for (const api::PodSetAssignment& assignment : record.worker_admission->pod_set_assignments)
      flavors.insert(assignment.flavors.begin(), assignment.flavors.end());
  }
  control::QuotaLedger::note_metering(*dispatch.entry, record.tab.meter != Meter::hub, std::move(flavors));
}

Time Metering::heard_until(const Dispatch& dispatch) {
  Time until = dispatch.known_until;
  for (const ReportedCopy& reported : dispatch.reported_copies) {
    const Worker& worker = *reported.worker;
    if (is_latest(dispatch.record.tab, reported))
      until = std::max(until, reported.link == worker.link ? worker.link_heard_at : worker.lost_link_heard_at);
  }
  return until;
}

void Metering::visit_unbilled(const Dispatch& dispatch, Time now, const billing::OnUnbilled& visit) {
  const Record& record = dispatch.record;
  if (dispatch.usage.empty()) return;
  billing::Unbilled attempt = unbilled(record, record.tab.attempt, record.tab.cluster, dispatch.usage,
                                       record.may_have_pods() ? now : dispatch.known_until);
  attempt.is_presumed = record.may_have_pods() && dispatch.reported_copies.empty();
  visit(attempt);
}

}  // namespace berth::hub
