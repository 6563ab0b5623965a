// Rules for CapacityReservations.

#include <fmt/format.h>

#include "common/api/validation/findings.h"
#include "common/base/zone.h"

namespace berth::api {
namespace {

void check_times(const CapacityReservationSpec& spec, Findings& findings) {
  using std::chrono::days;
  if (const Result<Zone> zone = Zone::named(spec.time_zone); !zone)
    findings.add(spec_path("timeZone"), zone.error().message);
  const auto read = [&](const std::string& text, std::string_view field) {
    const Result<Zone::Reading> reading = Zone::parse(text);
    if (!reading && !text.empty()) findings.add(spec_path(field), reading.error().message);
    return reading ? std::optional(*reading) : std::nullopt;
  };
  const auto start = read(spec.start, "start");
  const auto end = read(spec.end, "end");
  const auto until = read(spec.repeat ? spec.repeat->until : "", "repeat.until");
  if (spec.end.empty() != spec.duration.has_value())
    return findings.add(spec_path("end"), "give either this or a duration");
  if (!start || (!end && !spec.duration)) return;

  const Duration length = spec.duration ? *spec.duration : *end - *start;
  const FieldPath path = spec_path(spec.duration ? "duration" : "end");
  if (length < std::chrono::seconds(1) || length > days(3650))
    findings.add(path, "must end from 1s to 3650d after the start");
  if (!spec.repeat) return;
  const bool is_daily = spec.repeat->every == Period::day;
  if (is_daily && !spec.repeat->days.empty()) findings.add(spec_path("repeat.days"), "needs every: Week");
  if (length > days(is_daily || spec.repeat->days.size() > 1 ? 1 : 7))
    findings.add(path, "must end before the reservation begins again");
  if (until && *until < std::chrono::floor<days>(*start))
    findings.add(spec_path("repeat.until"), "must not be before the start");
}

}  // namespace

void check_reservation(const CapacityReservation& reservation, Findings& findings) {
  const CapacityReservationSpec& spec = reservation.spec;
  check_times(spec, findings);
  if ((spec.cluster_queue.empty() ? 0 : 1) + (spec.namespace_.empty() ? 0 : 1) + (spec.maintenance ? 1 : 0) != 1)
    return findings.add(FieldPath("spec"), "must have exactly one of clusterQueue, namespace and maintenance");
  if (spec.maintenance) {
    if (spec.cluster_name.empty()) findings.add(spec_path("clusterName"), "is required for maintenance");
    if (spec.amount) findings.add(spec_path("amount"), "must be left out for maintenance, which takes whole nodes");
    if (!spec.flavor.empty())
      findings.add(spec_path("flavor"), "must be left out for maintenance; choose nodes by maintenance.nodeLabels");
    return findings.check_labels(spec.maintenance->node_labels, spec_path("maintenance.nodeLabels"));
  }
  findings.check_qualified_name(spec.resource, spec_path("resource"));
  if (spec.amount <= Quantity{}) findings.add(spec_path("amount"), "must be above 0");
}

}  // namespace berth::api
