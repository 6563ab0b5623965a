#include "hub/overview/job_findings.h"

#include <algorithm>

#include "common/api/schema/table.h"
#include "hub/overview/troubles.h"

namespace berth::overview {
namespace {

using control::ShownPhase;
using control::WorkloadEntry;

/// Pods that take longer than this to be ready are worth a look.
constexpr Duration usual_start = std::chrono::minutes(2);
constexpr std::size_t most_named = 10;

/// The jobs that have some fault, and the first of them by name.
struct Faulty {
  std::size_t count = 0;
  const WorkloadEntry* example = nullptr;

  void add(const WorkloadEntry& entry) {
    ++count;
    if (example == nullptr || entry.key() < example->key()) example = &entry;
  }
};

std::string name_of(const WorkloadEntry& entry) {
  return fmt::format("{}/{}", entry.key().namespace_, public_name(entry));
}

std::string why_command(const WorkloadEntry& entry) {
  return fmt::format("`berthctl why -n {} {}`", entry.key().namespace_, public_name(entry));
}

/// Devices have a domain in their names.
double devices_of(const WorkloadEntry& entry) {
  double devices = 0;
  for (const protocol::Share& share : entry.summary().span->intervals.back().shares)
    devices += share.resource.contains('/') ? share.amount : 0;
  return devices;
}

/// Those that hold the most devices are named.
void report_idle(std::vector<const WorkloadEntry*> idle, Time now, Json& findings) {
  std::ranges::sort(idle, {}, [](const WorkloadEntry* entry) { return std::pair(-devices_of(*entry), entry->key()); });
  for (const WorkloadEntry* entry : std::span(idle).first(std::min(idle.size(), most_named))) {
    std::vector<std::string> held;
    for (const protocol::Share& share : entry->summary().span->intervals.back().shares) {
      if (share.amount > 0 && (share.resource.contains('/') || share.resource == "cpu"))
        held.push_back(fmt::format("{:g} {}", share.amount, share.resource));
    }
    const protocol::Trouble* trouble = entry->reservation()->trouble();
    findings.push_back(finding(
        "warning", "Job " + name_of(*entry),
        fmt::format("It holds {} without running, {} after its admission{}",
                    held.empty() ? "quota" : fmt::format("{}", fmt::join(held, " and ")),
                    api::rounded(now - entry->summary().started_at), trouble != nullptr ? ". " + trouble->message : ""),
        fmt::format("Mend what {} names, or stop the job", why_command(*entry))));
  }
  if (idle.size() > most_named)
    findings.push_back(finding("warning", "Jobs",
                               fmt::format("{} more hold quota without running", idle.size() - most_named),
                               "List them with `berthctl jobs -A --phase Starting`"));
}

}  // namespace

std::map<ClusterName, std::vector<const WorkloadEntry*>> stranded_jobs(hub::Hub& hub) {
  std::map<ClusterName, std::vector<const WorkloadEntry*>> stranded;
  for (const WorkloadEntry* entry : hub.model().summaries.holders()) {
    if (hub.waits_for_lost_worker(*entry)) stranded[ClusterName(entry->summary().cluster.str())].push_back(entry);
  }
  return stranded;
}

void examine_jobs(hub::Hub& hub, Json& findings) {
  const control::ClusterModel& model = hub.model();
  Faulty stuck;
  Faulty held;
  Faulty late;
  Faulty unknown;
  std::vector<const WorkloadEntry*> idle;
  model.workloads.scan_briefs([&](const control::BriefSummary& brief, const WorkloadEntry& entry) {
    if (brief.is_stuck) (reason_code(entry.summary().reason.str()) == ReasonCode::restored ? held : stuck).add(entry);
    if ((brief.phase != ShownPhase::starting && brief.phase != ShownPhase::running) || !entry.reservation()) return;
    const control::Reservation& reservation = *entry.reservation();
    const bool is_late = model.now - reservation.readiness_since.value_or(entry.summary().started_at) > usual_start;
    const bool has_fault = reservation.trouble() != nullptr && reservation.trouble()->code() != ReasonCode::starting;
    if (brief.phase == ShownPhase::starting && reservation.pods && (is_late || has_fault)) {
      idle.push_back(&entry);
    } else if (is_late && !reservation.are_pods_ready()) {
      (reservation.readiness_since ? late : unknown).add(entry);
    }
  });
  report_idle(std::move(idle), model.now, findings);
  for (const auto& [jobs, text] : {std::pair(stuck, "cannot start as things are"),
                                   {late, "started over two minutes ago, and not all their pods are ready"},
                                   {unknown, "not checked, as it is not known whether their pods are ready"}}) {
    if (jobs.count > 0)
      findings.push_back(finding("warning", "Jobs", fmt::format("{} {}", jobs.count, text),
                                 "Begin with " + why_command(*jobs.example)));
  }
  if (held.count > 0) {
    findings.push_back(finding(
        "warning", "Jobs", fmt::format("{} held, as they may have run since the backup that was restored", held.count),
        "Delete those that have run, and release the others with `berthctl resume JOB`, or all with `berthctl resume "
        "--restored`"));
  }
  for (const auto& [cluster, jobs] : stranded_jobs(hub)) {
    const WorkloadEntry* first =
        *std::ranges::min_element(jobs, {}, [](const WorkloadEntry* entry) { return entry->key(); });
    findings.push_back(
        finding("warning", "Jobs",
                fmt::format("{} on {}, such as {}, may still run there, and will wait for it with their quota",
                            jobs.size(), cluster, name_of(*first)),
                fmt::format("Bring the worker back. If nothing runs there any more, `berthctl forget {}` moves them",
                            cluster)));
  }
}

}  // namespace berth::overview
