#include "hub/cli/billing/billing_commands.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/zone.h"
#include "hub/cli/calendar_commands.h"
#include "hub/cli/display.h"

namespace berth::cli {
namespace {

using Row = std::vector<std::string>;

Row& with_dashes(Row& row) {
  std::ranges::replace(row, std::string(), std::string("-"));
  return row;
}

std::string usage_table(const Json& answer, const std::string& time_zone) {
  const std::string& currency = string_at(answer, {"currency"});
  std::vector<Row> rows(1);
  for (const Json& name : array_at(answer, {"by"})) rows[0].push_back(upper_case(string_at(name, {})));
  rows[0].insert(rows[0].end(), {"RESOURCE", "HOURS", "LOST TO PREEMPTION", "RUNNING", "UNIT"});
  if (!currency.empty()) rows[0].push_back("COST IN " + currency);
  double total = 0;
  for (const Json& item : array_at(answer, {"items"})) {
    Row& row = rows.emplace_back();
    for (const Json& name : array_at(answer, {"by"})) row.push_back(string_at(item, {string_at(name, {})}));
    row.push_back(string_at(item, {"resource"}));
    for (const std::string_view name : {"hours", "lostHours", "runningHours"})
      row.push_back(amount_of("", number_at(item, name) / std::max(1.0, number_at(item, "unitSize"))));
    row.push_back(string_at(item, {"unit"}));
    if (!currency.empty()) row.push_back(item.contains("cost") ? fmt::format("{:.2f}", number_at(item, "cost")) : "");
    total += number_at(item, "cost");
    with_dashes(row);
  }
  const Result<Zone> zone = Zone::named(time_zone);
  const auto moment = [&](std::string_view name) {
    const Result<Time> time = parse_time(string_at(answer, {name}));
    return time && zone && !time_zone.empty() ? zone->format(*time) : printable(string_at(answer, {name}));
  };
  std::string text = fmt::format("From {} to {}\n", moment("since"), moment("until"));
  if (bool_at(answer, {"mayListNothing"}) != true) text += rows.size() == 1 ? "Nothing ran.\n" : aligned(rows);
  if (!currency.empty() && rows.size() > 1) text += fmt::format("In all {:.2f} {}\n", total, printable(currency));
  for (const Json& warning : array_at(answer, {"warnings"})) text += printable(string_at(warning, {})) + ".\n";
  return text;
}

}  // namespace

Outcome<> show_usage(HubClient& hub, const View& view, const UsageQuery& query) {
  if (!query.month.empty() && !(query.since + query.until).empty())
    return fail_with(Exit::usage, "--month cannot go with --since or --until");
  // The hub reads a date in the zone that is named, or else in UTC. Without a zone, a time of day is this machine's.
  const auto bound = [&](std::string_view flag, const std::string& text) {
    return text.contains(':') && query.time_zone.empty() ? moment_for_hub(flag, text) : text;
  };
  const Outcome<std::string> since = bound("--since", query.since);
  const Outcome<std::string> until = since ? bound("--until", query.until) : since;
  if (!until) return without_value(until);
  const auto target = [&](const std::string& format) {
    return net::with_query("/berth/v1/usage", {{"namespace", view.scope()},
                                               {"since", *since},
                                               {"until", *until},
                                               {"month", query.month},
                                               {"timeZone", query.time_zone},
                                               {"by", query.by},
                                               {"format", format}});
  };
  const Outcome<Json> answer = hub.ask({.target = target("")});
  if (!answer) return without_value(answer);
  // It would have passed over them, and answered for the last week.
  if (!answer->contains("recordsBegin") && !(query.month + query.time_zone).empty())
    return fail_with(Exit::failed, "--month and --time-zone take a hub of 0.2.0 or later");
  if (view.output != "csv") {
    emit(view.is_data() ? as_data(view, *answer) : usage_table(*answer, query.time_zone));
    return {};
  }
  for (const Json& warning : array_at(*answer, {"warnings"}))
    fmt::print(stderr, "warning: {}\n", printable(string_at(warning, {})));
  return without_value(
      hub.stream({.target = target("csv")}, [](std::string_view line) { emit(printable(line, "\r") + '\n'); }));
}

Outcome<> show_budgets(HubClient& hub, const View& view) {
  return show(hub, view, net::with_query("/berth/v1/budgets", {{"namespace", view.scope()}}), [](const Json& answer) {
    std::vector<Row> rows = {
        {"NAME", "QUEUE", "NAMESPACE", "USER", "SPENT", "SIZE", "UNIT", "STATE", "UNTIL", "WHEN SPENT"}};
    for (const Json& item : array_at(answer, {"items"})) {
      const auto text = [&](std::string_view name) { return string_at(item, {name}); };
      with_dashes(rows.emplace_back(Row{
          text("name"), text("clusterQueue"), text("namespace"), text("user"),
          fmt::format("{:.2f} ({}%)", number_at(item, "spent"), number_at(item, "percent")),
          fmt::format("{}", number_at(item, "size")), text("unit"), text("state"), text("end"), text("whenSpent")}));
    }
    return rows.size() == 1 ? "No budgets.\n" : aligned(std::move(rows));
  });
}

Outcome<> show_prices(HubClient& hub, const View& view) {
  return show(hub, view, net::with_query("/berth/v1/prices", {{"namespace", view.scope()}}), [](const Json& answer) {
    std::vector<Row> rows = {{"RESOURCE", "FLAVOR", "CLUSTER", "PRICE IN " + string_at(answer, {"currency"}), "UNIT"}};
    for (const Json& item : array_at(answer, {"items"})) {
      Row& row = rows.emplace_back(Row{string_at(item, {"resource"}), string_at(item, {"flavor"}),
                                       string_at(item, {"cluster"}), fmt::format("{}", number_at(item, "perHour")),
                                       string_at(item, {"unit"})});
      std::ranges::replace(row, std::string(), std::string("(any)"));
    }
    return rows.size() == 1 ? "No prices.\n" : aligned(std::move(rows));
  });
}

Outcome<> show_priorities(HubClient& hub, const View& view, const std::string& queue) {
  const std::string target =
      net::with_query(fmt::format("/berth/v1/namespaces/{}/priorities", view.namespace_), {{"queue", queue}});
  return show(hub, view, target, [](const Json& answer) {
    std::vector<Row> rows = {{"CLASS", "VALUE", "YOU MAY USE IT", "DESCRIPTION"}};
    for (const Json& item : array_at(answer, {"items"})) {
      rows.push_back({string_at(item, {"name"}), dump(at(item, {"value"})),
                      bool_at(item, {"isAllowed"}) == true ? "yes" : "no", string_at(item, {"description"})});
    }
    return rows.size() == 1 ? "No priority classes.\n" : aligned(std::move(rows));
  });
}

}  // namespace berth::cli
