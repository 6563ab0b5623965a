#include "storage/model/usage_sums.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace berth::storage {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using std::chrono::months;

constexpr months kept_months(25);
/// Besides the whole hours from -12 to 14.
constexpr std::chrono::minutes odd_offsets[] = {-9h - 30min, -3h - 30min, -2h - 30min, 3h + 30min, 4h + 30min,
                                                5h + 30min,  5h + 45min,  6h + 30min,  8h + 45min, 9h + 30min,
                                                10h + 30min, 12h + 45min, 13h + 45min};

double hours_in(const Period& period) {
  return std::chrono::duration<double, std::ratio<3600>>(period.length()).count();
}

Time start_of_month(Time time, months later) {
  const std::chrono::year_month_day day(std::chrono::floor<days>(time));
  return std::chrono::sys_days((day.year() / day.month() + later) / 1);
}

}  // namespace

std::string encode(std::span<const PricedShare> shares, Json shape) {
  Json list = Json::array();
  for (const PricedShare& share : shares) {
    list.push_back(Json::array({share.flavor, share.resource, share.amount}));
    if (share.idle > 0s || share.price) list.back().push_back(std::chrono::duration<double>(share.idle).count());
    if (share.price) list.back().push_back(*share.price);
  }
  if (!shape.is_null()) list.push_back(std::move(shape));
  return dump(list);
}

std::vector<PricedShare> shares_in(const UsageRow& row) {
  std::vector<PricedShare> shares;
  for (const Json& item : parse_json(row.shares).value_or(Json::array())) {
    if (!item.is_array() || item.size() < 3 || !item[2].is_number()) continue;
    PricedShare& share = shares.emplace_back(string_at(item[0], {}), string_at(item[1], {}), item[2].get<double>());
    if (item.size() > 3 && item[3].is_number())
      share.idle = std::chrono::round<Duration>(std::chrono::duration<double>(item[3].get<double>()));
    if (item.size() > 4 && item[4].is_number()) share.price = item[4].get<double>();
  }
  return shares;
}

void UsageFigures::add(const UsageFigures& other, double part) {
  hours += other.hours * part;
  lost_hours += other.lost_hours * part;
  running_hours += other.running_hours * part;
  if (other.money) money = money.value_or(0) + *other.money * part;
}

void sum_up(const UsageRow& row, std::span<const PricedShare> shares, const Period& period, const OnSum& on_sum) {
  const double hours = hours_in(period.within({row.start, row.end}));
  for (const PricedShare& share : shares) {
    if (hours <= 0 || share.amount == 0) continue;
    on_sum({row.cluster_queue, row.namespace_, row.user, row.cluster, share.flavor, share.resource},
           {.hours = hours * share.amount,
            .lost_hours = row.outcome == "Preempted" ? hours * share.amount : 0,
            .running_hours = hours_in(period.within({row.start + share.idle, row.end})) * share.amount,
            .money = share.price ? std::optional(*share.price * hours) : std::nullopt});
  }
}

Period summed_period_around(Time time) {
  Period period{std::chrono::floor<days>(time), std::chrono::floor<days>(time) + days(1)};
  const auto cut_at = [&](Time cut) {
    period = period.within(cut <= time ? Period{cut, never} : Period{period.since, cut});
  };
  // That of the day before a month, and of its first day.
  const Time month = start_of_month(time + days(1), months(0));
  for (auto offset = -12h; offset <= 14h; ++offset) cut_at(month - offset);
  for (const auto offset : odd_offsets) cut_at(month - offset);
  return period;
}

Time oldest_sums(Time now) { return start_of_month(now, -kept_months) - days(1); }

}  // namespace berth::storage
