#include "worker-agent/offers/copy_usage.h"

#include <nlohmann/json.hpp>

#include "common/control/lifecycle/status_times.h"
#include "common/control/model/summaries.h"

namespace berth::agent {

void meter(Copy& copy, const control::WorkloadSnapshot& snapshot, Time now) {
  protocol::Usage& usage = copy.report.usage;
  const control::WorkloadEntry& entry = snapshot.entry;
  if (is_closed(usage)) return;
  const bool holds_quota = entry.is_occupying() && entry.reservation();
  if (usage.empty()) {
    const Time start = copy.placement.admitted_at;
    usage.push_back(
        {.start = start, .shares = control::shares_of(copy.placement.admission), .is_presumed = copy.was_found});
    // One that was over before anybody saw it run has run all the same.
    if (copy.was_found || copy.report.stage == protocol::Stage::finished) usage.back().running_since = start;
    if (copy.was_found) {
      close(usage, holds_quota ? now : std::min(now, control::last_change_in(*copy.report.status).value_or(now)));
      if (!holds_quota) return;
    }
  }
  if (holds_quota) return note_usage(usage, shares_of(snapshot), entry.reservation()->is_running(), now);
  if (usage.size() == 1 && !usage.back().running_since && copy.report.pods && copy.report.pods->has_worked)
    usage.back().running_since = usage.back().start;
  close(usage, now);
}

}  // namespace berth::agent
