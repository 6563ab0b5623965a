#include "common/copies/reports.h"

namespace berth::agent {
namespace {

using namespace std::chrono_literals;
using protocol::Stage;

/// Each status that is reported costs the manager a write, and a job's first moments bring several.
constexpr Duration report_delay = 500ms;
/// The hub has a finished copy deleted as soon as it hears of it, and its pods with it.
constexpr Duration evidence_patience = 5s;

protocol::Report with_evidence(Copy& copy) {
  protocol::Report report = copy.report;
  if (!copy.evidence.is_null() && !std::exchange(copy.is_evidence_sent, true)) report.evidence = copy.evidence;
  return report;
}

}  // namespace

std::optional<Time> send_report(Uplink& uplink, Copy& copy, Time now) {
  const bool has_new_evidence = !copy.evidence.is_null() && !copy.is_evidence_sent;
  // The hub keeps the quota of a job that has ended until it hears that the pods have too.
  const auto has_live = [](const protocol::Report& report) { return report.pods && report.pods->has_live; };
  const bool awaits_pods = copy.reported && has_live(*copy.reported) && copy.reported->stage == Stage::finished;
  if (!uplink.is_open() || (!has_new_evidence && (copy.reported == copy.report || (copy.is_released && !awaits_pods))))
    return std::nullopt;
  if (const auto until = evidence_awaited_until(copy, now); until && copy.report.stage == Stage::finished) return until;
  const bool is_news = has_new_evidence || !copy.reported || copy.reported->stage != copy.report.stage ||
                       copy.reported->is_deleting != copy.report.is_deleting ||
                       copy.reported->revision != copy.report.revision || (awaits_pods && !has_live(copy.report));
  if (!is_news && !copy.report_due) copy.report_due = now + report_delay;
  if (!is_news && now < copy.report_due) return copy.report_due;
  copy.report_due.reset();
  copy.reported = copy.report;
  uplink.send(with_evidence(copy));
  return std::nullopt;
}

void send_introduction(Uplink& uplink, Copy& copy) {
  copy.reported = copy.report;
  copy.is_evidence_sent = false;
  protocol::Report report = with_evidence(copy);
  if (!copy.placement.admission.pod_set_assignments.empty()) report.admission = copy.placement.admission;
  report.fence = copy.placement.fence;
  uplink.send(report);
}

void send_end(Uplink& uplink, Copy& copy, Stage stage) {
  copy.report = {
      .job = copy.report.job, .attempt = copy.placement.attempt, .stage = stage, .usage = std::move(copy.report.usage)};
  if (copy.placement.stop) {
    copy.report.cause = copy.placement.stop->reason;
    copy.report.message = copy.placement.stop->message;
  }
  uplink.send(with_evidence(copy));
}

bool begins_evidence(Copy& copy, Time now) {
  if (copy.evidence_due || copy.is_released || copy.report.stage < Stage::stopped) return false;
  copy.evidence_due = now + evidence_patience;
  return true;
}

std::optional<Time> evidence_awaited_until(const Copy& copy, Time now) {
  return copy.evidence.is_null() && now < copy.evidence_due ? copy.evidence_due : std::nullopt;
}

}  // namespace berth::agent
