#include "hub/billing/periods.h"

#include <fmt/format.h>

namespace berth::billing {
namespace {

using std::chrono::days;
using std::chrono::months;
using std::chrono::year_month;

Period months_from(year_month first, months count, const Zone& zone) {
  return {zone.time_of(std::chrono::local_days(first / 1)), zone.time_of(std::chrono::local_days((first + count) / 1))};
}

year_month month_at(Time time, const Zone& zone) {
  // No zone is a whole day ahead.
  const std::chrono::year_month_day day(std::chrono::floor<days>(time) + days(1));
  const year_month month = day.year() / day.month();
  return months_from(month, months(1), zone).since <= time ? month : month - months(1);
}

}  // namespace

Result<Period> month_named(std::string_view text, const Zone& zone, Time now) {
  if (text == "last") return months_from(month_at(now, zone) - months(1), months(1), zone);
  const Result<Zone::Reading> first = Zone::parse(fmt::format("{}-01", text));
  if (!first || text.size() != std::string_view("2026-12").size())
    return fail(fmt::format(R"("{:.40}" is not a month such as 2026-12, or "last")", text));
  const std::chrono::year_month_day day(std::chrono::floor<days>(*first));
  return months_from(day.year() / day.month(), months(1), zone);
}

Period period_of(const api::BudgetSpec& budget, Time now) {
  const Zone zone = Zone::named(budget.time_zone).value();
  if (budget.period == api::BudgetPeriod::stated)
    return {zone.time_of(Zone::parse(budget.start).value()), zone.time_of(Zone::parse(budget.end).value())};
  const unsigned length = budget.period == api::BudgetPeriod::quarter ? 3 : 1;
  const year_month month = month_at(now, zone);
  return months_from(month - months((static_cast<unsigned>(month.month()) - 1) % length), months(length), zone);
}

}  // namespace berth::billing
