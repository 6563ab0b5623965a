#pragma once

#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/base/time.h"

namespace berth {

/// A time zone of the system's database, which is read once for each zone and then stays as it is.
class Zone {
 public:
  /// What a clock on the wall shows, counted as if that were UTC.
  using Reading = std::chrono::local_time<std::chrono::seconds>;

  /// By its IANA name, such as Europe/Berlin. The empty name is UTC.
  [[nodiscard]] static Result<Zone> named(const std::string& name);
  /// That of this machine, or of the variable TZ.
  [[nodiscard]] static Zone local();
  /// Reads "2027-03-02", "2027-03-02 08:00" and "2027-03-02T08:00:30".
  [[nodiscard]] static Result<Reading> parse(std::string_view text);

  /// A reading that a change of the clocks skips is the moment of that change, and one that comes twice is the first.
  [[nodiscard]] Time time_of(Reading reading) const;
  /// Such as "2027-03-02 08:00 CET".
  [[nodiscard]] std::string format(Time time) const;

 private:
  explicit Zone(std::string name) : name_(std::move(name)) {}

  std::string name_;
};

/// Which way from now a duration counts.
enum class Tense : std::uint8_t { past, future };

/// A time as people type it: a duration such as 4d, a reading in that zone, or RFC 3339.
[[nodiscard]] Result<Time> parse_moment(std::string_view text, Tense tense, const Zone& zone, Time now);

}  // namespace berth
