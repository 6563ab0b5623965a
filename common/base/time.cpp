#include "common/base/time.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace berth {
namespace {

namespace chrono = std::chrono;

std::string date_and_time(Time time) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(chrono::floor<chrono::seconds>(time - day));
  const int year = static_cast<int>(date.year());
  // By hand, as a busy hub writes dozens of these for each job.
  std::string text = year >= 1000 ? std::to_string(year) : fmt::format("{:04}", year);
  text.reserve(sizeof "0000-00-00T00:00:00.000000Z");
  const auto add = [&](char separator, std::int64_t number) {
    for (const std::int64_t c : {std::int64_t{separator}, '0' + number / 10, '0' + number % 10})
      text += static_cast<char>(c);
  };
  add('-', static_cast<unsigned>(date.month()));
  add('-', static_cast<unsigned>(date.day()));
  add('T', clock.hours().count());
  add(':', clock.minutes().count());
  add(':', clock.seconds().count());
  return text;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// In `shape`, a zero stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char want) { return want == '0' ? is_digit(c) : c == want; });
}

int number(std::string_view digits) {
  int value = 0;
  for (const char c : digits) value = value * 10 + (c - '0');
  return value;
}

}  // namespace

std::string format_time(Time time) { return date_and_time(time) + "Z"; }

std::string format_micro_time(Time time) {
  return fmt::format("{}.{:06}Z", date_and_time(time), (time - chrono::floor<chrono::seconds>(time)).count());
}

Result<Time> parse_time(std::string_view text) {
  const auto refuse = [&] { return fail(fmt::format("\"{}\" is not a time such as 2025-01-31T09:00:00Z", text)); };
  constexpr std::string_view shape = "0000-00-00T00:00:00";
  if (!has_shape(text.substr(0, shape.size()), shape)) return refuse();
  const auto field = [&](std::size_t start) { return number(text.substr(start, 2)); };
  const chrono::year_month_day date = chrono::year(number(text.substr(0, 4))) / field(5) / field(8);
  if (!date.ok() || field(11) > 23 || field(14) > 59 || field(17) > 59) return refuse();
  Time time =
      chrono::sys_days(date) + chrono::hours(field(11)) + chrono::minutes(field(14)) + chrono::seconds(field(17));

  std::string_view rest = text.substr(shape.size());
  if (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1])) {
    rest.remove_prefix(1);
    for (Duration unit(100'000); !rest.empty() && is_digit(rest[0]); unit /= 10, rest.remove_prefix(1)) {
      time += unit * (rest[0] - '0');
    }
  }
  if (rest == "Z") return time;
  if (!has_shape(rest, "+00:00") && !has_shape(rest, "-00:00")) return refuse();
  const auto offset = chrono::hours(number(rest.substr(1, 2))) + chrono::minutes(number(rest.substr(4, 2)));
  time += rest[0] == '+' ? -offset : offset;
  // It is written in UTC, where its year must have four digits too.
  if (time < chrono::sys_days(chrono::year(0) / 1 / 1) || time >= chrono::sys_days(chrono::year(10'000) / 1 / 1))
    return refuse();
  return time;
}

std::string format_duration(Duration duration) {
  if (duration < Duration::zero()) return "-" + format_duration(-duration);
  if (duration == Duration::zero()) return "0s";
  const auto micros = static_cast<double>((duration % chrono::minutes(1)).count());
  if (duration < chrono::seconds(1)) return fmt::format("{}ms", micros / 1e3);
  std::string text;
  if (const auto hours = duration / chrono::hours(1)) text += fmt::format("{}h", hours);
  if (const auto minutes = duration / chrono::minutes(1) % 60) text += fmt::format("{}m", minutes);
  if (micros > 0) {
    // Never with an exponent, which Go's notation does not have.
    std::string seconds = fmt::format("{:.6f}", micros / 1e6);
    seconds.erase(seconds.find_last_not_of('0') + 1);
    if (seconds.ends_with('.')) seconds.pop_back();
    text += seconds + "s";
  }
  return text;
}

Result<Duration> parse_duration(std::string_view text) {
  const auto refuse = [&] { return fail(fmt::format("\"{}\" is not a duration such as 90s, 1h30m or 4d", text)); };
  constexpr std::pair<std::string_view, double> micros_per_unit[] = {{"ns", 1e-3},  {"us", 1},       {"µs", 1},
                                                                     {"ms", 1e3},   {"s", 1e6},      {"m", 60e6},
                                                                     {"h", 3600e6}, {"d", 86'400e6}, {"w", 604'800e6}};
  std::string_view rest = text;
  const bool is_negative = rest.starts_with('-');
  if (is_negative || rest.starts_with('+')) rest.remove_prefix(1);
  if (rest == "0") return Duration::zero();
  double micros = 0;
  do {
    double amount = 0;
    if (rest.empty() || (!is_digit(rest[0]) && rest[0] != '.')) return refuse();
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), amount, std::chars_format::fixed);
    rest = std::string_view(end, rest.end());
    const auto* unit = std::ranges::find_if(micros_per_unit, [&](const auto& u) { return rest.starts_with(u.first); });
    if (error != std::errc() || unit == std::end(micros_per_unit)) return refuse();
    micros += amount * unit->second;
    rest.remove_prefix(unit->first.size());
  } while (!rest.empty());
  if (micros > 9.2e15) return fail(fmt::format("\"{}\" is longer than 290 years", text));
  return Duration(std::llround(is_negative ? -micros : micros));
}

}  // namespace berth
