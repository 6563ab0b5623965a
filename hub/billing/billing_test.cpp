#include <gmock/gmock.h>

#include "hub/billing/usage_report.h"

namespace berth::billing {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Time time_at(std::string_view text) { return parse_time(text).value(); }
std::string text_of(const Period& period) { return format_time(period.since) + ' ' + format_time(period.until); }

const Time new_year = time_at("2026-12-31T23:30:00Z");

Prices two_lists() {
  Prices prices;
  prices.load({{"prices/2026-11-01T00:00:00Z",
                R"({"currency": "EUR", "prices": [{"perHour": 1}, {"clusterName": "east", "perHour": 2},
                  {"flavor": "h100", "perHour": 3}, {"flavor": "h100", "clusterName": "west", "perHour": 4},
                  {"resource": "memory", "perHour": 0.5}]})"},
               {"prices/2027-01-01T00:00:00Z", R"({"currency": "USD"})"}});
  return prices;
}

TEST(Periods, FollowTheCalendarOfTheirZone) {
  const Zone berlin = Zone::named("Europe/Berlin").value();
  EXPECT_EQ(text_of(month_named("2027-03", berlin, new_year).value()), "2027-02-28T23:00:00Z 2027-03-31T22:00:00Z");
  EXPECT_EQ(text_of(month_named("last", berlin, new_year).value()), "2026-11-30T23:00:00Z 2026-12-31T23:00:00Z");
  EXPECT_EQ(text_of(period_of({}, new_year)), "2026-12-01T00:00:00Z 2027-01-01T00:00:00Z");
  EXPECT_EQ(text_of(period_of({.period = api::BudgetPeriod::quarter, .time_zone = "America/New_York"}, new_year + 4h)),
            "2026-10-01T04:00:00Z 2027-01-01T05:00:00Z");
  for (const char* wrong : {"2026-13", "12", "2026-12-01", "December", ""})
    EXPECT_THAT(month_named(wrong, berlin, new_year).error().message, HasSubstr("is not a month such as 2026-12"));
}

TEST(Prices, TheClosestMatchOfTheTimeCounts) {
  const Prices prices = two_lists();
  const auto gpu = [&](std::string_view cluster, std::string_view flavor, Time time = new_year) {
    return prices.price_at(time, cluster, flavor, "nvidia.com/gpu");
  };
  EXPECT_EQ(gpu("west", "a100"), 1);
  EXPECT_EQ(gpu("east", "a100"), 2);
  EXPECT_EQ(gpu("east", "h100"), 3);
  EXPECT_EQ(gpu("west", "h100"), 4);
  EXPECT_EQ(gpu("west", "h100", new_year + 1h), std::nullopt);
  EXPECT_EQ(gpu("west", "h100", Time{}), std::nullopt);
  EXPECT_EQ(prices.price_at(new_year, "", "", "memory").value() * (1 << 30), 0.5);
}

TEST(UsageReport, ItsCsvHasUnitsAndItsPeriodAndNoCellThatASpreadsheetWouldRun) {
  auto report = UsageReport::create("user", period_of({}, new_year), std::nullopt, two_lists()).value();
  report.records_begin = new_year;
  report.add({.user = R"(=cmd|"x",y)", .resource = "memory"}, {.hours = 3.0 * (1 << 30), .money = 1.5});
  EXPECT_EQ(report.csv(),
            "user,resource,hours,lost_hours,running_hours,unit,cost,currency,since,until,records_begin,is_exact\r\n"
            R"("'=cmd|""x"",y",memory,3.000000,0.000000,0.000000,GiB-hours,1.500000,EUR,)"
            "2026-12-01T00:00:00Z,2027-01-01T00:00:00Z,2026-12-31T23:30:00Z,true\r\n");
}

TEST(UsageReport, TellsWhoeverMayListNothingSo) {
  const Json report =
      UsageReport::create("user", {new_year, never}, std::set<std::string>{}, two_lists()).value().json();
  EXPECT_EQ(report["mayListNothing"], true);
  EXPECT_TRUE(string_at(report["warnings"][0], {}).starts_with("You may not list the jobs of any namespace"));
}

TEST(UsageReport, AddsUpNoMoneyOfTwoCurrencies) {
  auto report = UsageReport::create("user", {new_year, new_year + 1h}, std::nullopt, two_lists()).value();
  report.add({.resource = "cpu"}, {.hours = 1, .money = 1});
  EXPECT_FALSE(report.json()["items"][0].contains("cost"));
  EXPECT_EQ(report.json()["warnings"][0], "No money is shown, as prices in this period were in EUR and in USD");
}

}  // namespace
}  // namespace berth::billing
