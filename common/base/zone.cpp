#include "common/base/zone.h"

#include <cctz/time_zone.h>
#include <fmt/format.h>

#include <algorithm>

namespace berth {
namespace {

using std::chrono::seconds;

cctz::time_zone load(const std::string& name) {
  cctz::time_zone zone;
  cctz::load_time_zone(name, &zone);
  return zone;
}

}  // namespace

Result<Zone> Zone::named(const std::string& name) {
  if (name.empty()) return Zone("UTC");
  // The library would take a path, or "localtime", for any file of this machine.
  const bool is_plain =
      std::isupper(static_cast<unsigned char>(name.front())) != 0 && std::ranges::all_of(name, [](unsigned char c) {
        return std::isalnum(c) != 0 || std::string_view("/_+-").contains(static_cast<char>(c));
      });
  if (cctz::time_zone zone; is_plain && cctz::load_time_zone(name, &zone)) return Zone(name);
  return fail(fmt::format("\"{}\" is not a time zone such as Europe/Berlin or UTC", name));
}

Zone Zone::local() { return Zone(cctz::local_time_zone().name()); }

Result<Zone::Reading> Zone::parse(std::string_view text) {
  constexpr std::string_view midnight = "0000-00-00T00:00:00";
  std::string full(text);
  if (full.size() > 10 && full[10] == ' ') full[10] = 'T';
  if (full.size() == 10 || full.size() == 16) full += midnight.substr(full.size());
  if (const Result<Time> time = parse_time(full + 'Z'); time && full.size() == midnight.size())
    return Reading(std::chrono::floor<seconds>(time->time_since_epoch()));
  return fail(fmt::format("\"{}\" is not a date such as 2027-03-02 or 2027-03-02 08:00", text));
}

Time Zone::time_of(Reading reading) const {
  return cctz::convert(cctz::civil_second(1970) + reading.time_since_epoch().count(), load(name_));
}

std::string Zone::format(Time time) const { return cctz::format("%Y-%m-%d %H:%M %Z", time, load(name_)); }

Result<Time> parse_moment(std::string_view text, Tense tense, const Zone& zone, Time now) {
  if (const Result<Duration> span = parse_duration(text); span && *span >= Duration{})
    return tense == Tense::past ? now - *span : now + *span;
  if (const Result<Zone::Reading> reading = Zone::parse(text)) return zone.time_of(*reading);
  if (Result<Time> time = parse_time(text)) return time;
  return fail(fmt::format(R"("{:.40}" is not a time such as 4d, 90m, 2027-03-02 or "2027-03-02 08:00")", text));
}

}  // namespace berth
