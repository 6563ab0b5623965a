#include "common/api/capacity_reservation.h"

#include <algorithm>

#include "common/base/zone.h"

namespace berth::api {

std::optional<Occurrence> occurrence_after(const CapacityReservationSpec& spec, Time time) {
  namespace chrono = std::chrono;
  const Result<Zone> zone = Zone::named(spec.time_zone);
  const Result<Zone::Reading> start = Zone::parse(spec.start);
  const Result<Zone::Reading> end = Zone::parse(spec.end);
  if (!zone || !start || (!end && !spec.duration)) return std::nullopt;
  // Each begins at the same time by the clock on the wall, and an `end` is kept likewise.
  const auto shifted = [&](chrono::days days) {
    const Time from = zone->time_of(*start + days);
    return Occurrence{from, spec.duration ? from + *spec.duration : zone->time_of(*end + days)};
  };
  const Occurrence first = shifted({});
  if (!spec.repeat) return first.end > time ? std::optional(first) : std::nullopt;

  const auto weekday_of = [](Zone::Reading reading) { return chrono::weekday(chrono::floor<chrono::days>(reading)); };
  const auto is_chosen = [&](chrono::weekday day) {
    if (spec.repeat->days.empty()) return spec.repeat->every == Period::day || day == weekday_of(*start);
    return std::ranges::count(spec.repeat->days, static_cast<Weekday>(day.c_encoding())) > 0;
  };
  const Zone::Reading last = Zone::parse(spec.repeat->until).value_or(Zone::Reading::max());
  for (auto days = std::max(chrono::days(0), chrono::floor<chrono::days>(time - first.end) - chrono::days(1));
       chrono::floor<chrono::days>(*start + days) <= last; ++days) {
    if (const Occurrence one = shifted(days); one.end > time && is_chosen(weekday_of(*start + days))) return one;
  }
  return std::nullopt;
}

}  // namespace berth::api
