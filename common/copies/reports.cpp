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
  if (!uplink.is_open() || (!has_new_evidence && (copy.reported == copy.report || copy.is_released)))
    return std::nullopt;
  if (copy.report.stage == Stage::finished && copy.evidence.is_null() && now < copy.evidence_due)
    return copy.evidence_due;
  const bool is_news = has_new_evidence || !copy.reported || copy.reported->stage != copy.report.stage ||
                       copy.reported->is_deleting != copy.report.is_deleting ||
                       copy.reported->revision != copy.report.revision;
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
  report.admission = copy.placement.admission;
  report.fence = copy.placement.fence;
  uplink.send(report);
}

void send_end(Uplink& uplink, Copy& copy, Stage stage) {
  copy.report = {.job = copy.report.job, .attempt = copy.placement.attempt, .stage = stage};
  if (copy.placement.stop) {
    copy.report.cause = copy.placement.stop->reason;
    copy.report.message = copy.placement.stop->message;
  }
  uplink.send(with_evidence(copy));
}

bool begins_evidence(Copy& copy, Time now) {
  if (copy.evidence_due || copy.is_released || copy.report.stage < Stage::stopping) return false;
  copy.evidence_due = now + evidence_patience;
  return true;
}

}  // namespace berth::agent
