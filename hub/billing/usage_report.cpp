#include "hub/billing/usage_report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <ranges>

#include "common/api/names.h"

namespace berth::billing {
namespace {

constexpr std::string_view dimensions[] = {"queue", "namespace", "user", "cluster", "flavor"};

std::string csv_cell(const std::string& text) {
  const bool is_formula = !text.empty() && std::string_view("=+-@\t\r\n").contains(text.front());
  if (!is_formula && text.find_first_of("\",;\r\n") == std::string::npos) return text;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace

Result<UsageReport> UsageReport::create(std::string_view by, const Period& period,
                                        std::optional<std::set<std::string>> namespaces, const Prices& prices) {
  UsageReport report;
  for (const auto part : std::views::split(by, ',')) {
    std::string name(part.begin(), part.end());
    if (std::ranges::count(dimensions, name) == 0) {
      return fail(fmt::format("by: \"{:.40}\" is not one of {}{}", name, fmt::join(dimensions, ", "),
                              api::did_you_mean(name, dimensions)));
    }
    if (std::ranges::count(report.by_, name) == 0) report.by_.push_back(std::move(name));
  }
  if (period.since >= period.until) return fail("since: must be before until");
  report.period_ = period;
  report.namespaces_ = std::move(namespaces);
  report.currencies_ = prices.currencies_in(period);
  return report;
}

bool UsageReport::add(const storage::UsageKey& key, const storage::UsageFigures& figures) {
  if (namespaces_ && !namespaces_->contains(key.namespace_)) return false;
  const std::string* const values[] = {&key.cluster_queue, &key.namespace_, &key.user, &key.cluster, &key.flavor};
  std::vector<std::string> place;
  place.reserve(by_.size() + 1);
  for (const std::string& name : by_)
    place.push_back(*values[std::ranges::find(dimensions, name) - std::begin(dimensions)]);
  place.push_back(key.resource);
  storage::UsageFigures& sum = sums_[place];
  sum.add(figures);
  if (currencies_.size() != 1) sum.money.reset();
  return true;
}

std::vector<std::string> UsageReport::warnings() const {
  std::vector<std::string> all;
  if (sees_nothing())
    return {"You may not list the jobs of any namespace that has a queue; an admin can give you a role"};
  if (records_begin > period_.since) all.push_back("The records begin at " + format_time(records_begin));
  if (has_presumed)
    all.emplace_back("Jobs on workers that cannot be reached count as running, until those say otherwise");
  if (has_part_of_sum)
    all.emplace_back("Only daily sums are left of the first or the last day, so its part is estimated");
  if (currencies_.size() > 1)
    all.push_back(
        fmt::format("No money is shown, as prices in this period were in {}", fmt::join(currencies_, " and in ")));
  return all;
}

Json UsageReport::json() const {
  Json items = Json::array();
  for (const auto& [place, sum] : sums_) {
    const Unit unit = unit_of(place.back());
    Json item = {{"resource", place.back()},          {"hours", sum.hours}, {"lostHours", sum.lost_hours},
                 {"runningHours", sum.running_hours}, {"unit", unit.name},  {"unitSize", unit.size}};
    if (sum.money) item["cost"] = *sum.money;
    for (std::size_t i = 0; i < by_.size(); ++i) item[by_[i]] = place[i];
    items.push_back(std::move(item));
  }
  return {{"since", format_time(period_.since)},
          {"until", format_time(period_.until)},
          {"recordsBegin", format_time(records_begin)},
          {"isExact", is_exact()},
          {"mayListNothing", sees_nothing()},
          {"currency", currencies_.size() == 1 ? *currencies_.begin() : ""},
          {"warnings", warnings()},
          {"by", by_},
          {"items", std::move(items)}};
}

std::string UsageReport::csv() const {
  std::string text;
  for (const std::string& name : by_) text += name + ',';
  text += "resource,hours,lost_hours,running_hours,unit,cost,currency,since,until,records_begin,is_exact\r\n";
  for (const auto& [place, sum] : sums_) {
    for (const std::string& cell : place) text += csv_cell(cell) + ',';
    const Unit unit = unit_of(place.back());
    text += fmt::format("{:.6f},{:.6f},{:.6f},{},{},{},{},{},{}\r\n", sum.hours / unit.size, sum.lost_hours / unit.size,
                        sum.running_hours / unit.size, unit.name,
                        sum.money ? fmt::format("{:.6f},{}", *sum.money, csv_cell(*currencies_.begin())) : ",",
                        format_time(period_.since), format_time(period_.until), format_time(records_begin), is_exact());
  }
  return text;
}

}  // namespace berth::billing
