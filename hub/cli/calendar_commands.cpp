#include "hub/cli/calendar_commands.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/jobs/fields.h"
#include "hub/cli/display.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;

const std::string reservations = "/apis/berth.dev/v1/capacityreservations";

std::string local_text(const Json& time) {
  const Result<Time> parsed = parse_time(string_at(time, {}));
  return parsed ? Zone::local().format(*parsed) : "no limit";
}

/// As a reservation has it, in UTC.
std::string reading_of(Time time) {
  std::string text = format_time(std::chrono::floor<std::chrono::seconds>(time));
  text.pop_back();
  return text;
}

Outcome<> require_cluster(HubClient& hub, const std::string& cluster) {
  const Outcome<Json> clusters = hub.ask({.target = "/berth/v1/clusters"});
  if (!clusters) return without_value(clusters);
  if (std::ranges::count(array_at(*clusters, {"items"}), cluster,
                         [](const Json& one) { return string_at(one, {"name"}); }) == 0)
    return fail_with(Exit::not_found,
                     fmt::format(R"(there is no cluster "{:.253}"; `berthctl clusters` lists them)", cluster));
  return {};
}

/// The message of its condition Met. Empty if the hub has not judged it within a few seconds.
std::string verdict_on(HubClient& hub, const std::string& name) {
  const std::string target = fmt::format("{}/{}", reservations, name);
  for (int look = 0; look < 25; ++look, hub.pause(200ms)) {
    const Json object = hub.ask({.target = target}).value_or(Json());
    for (const Json& met : array_at(object, {"status", "conditions"})) {
      if (string_at(met, {"reason"}) != "Pending") return string_at(met, {"message"}) + ".\n";
    }
  }
  return "";
}

}  // namespace

Outcome<Time> moment_of(std::string_view flag, const std::string& text, Tense tense, Time now) {
  const Result<Time> time = parse_moment(text, tense, Zone::local(), now);
  if (!time) return fail_with(Exit::usage, fmt::format("{}: {}", flag, time.error().message));
  return *time;
}

Outcome<std::string> moment_for_hub(std::string_view flag, const std::string& text) {
  if (text.empty() || parse_duration(text)) return text;
  const Outcome<Time> time = moment_of(flag, text, Tense::past, system::now());
  if (!time) return std::unexpected(time.error());
  return format_time(*time);
}

Outcome<> show_calendar(HubClient& hub, const View& view, const std::string& cluster) {
  if (Outcome<> known = cluster.empty() ? Outcome<>() : require_cluster(hub, cluster); !known) return known;
  return show(hub, view, "/berth/v1/calendar", [&](const Json& answer) -> std::string {
    std::vector<std::vector<std::string>> rows = {{"CLUSTER", "KIND", "NAME", "FROM", "UNTIL", "WHAT"}};

    for (const Json& item : array_at(answer, {"items"})) {
      const std::string& name = string_at(item, {"cluster"});
      if (!cluster.empty() && name != cluster) continue;

      std::multimap<std::string, const Json*> by_start;
      for (const Json& entry : array_at(item, {"entries"})) by_start.emplace(string_at(entry, {"start"}), &entry);
      for (const auto& [start, entry] : by_start) {
        rows.push_back({name.empty() ? "-" : name, string_at(*entry, {"kind"}), string_at(*entry, {"subject"}),
                        local_text(start), local_text(at(*entry, {"end"})), string_at(*entry, {"text"})});
      }
      if (const std::int64_t more = int_at(item, {"leftOut"}).value_or(0); more > 0)
        rows.push_back({name, "Running", fmt::format("{} smaller jobs", more)});
    }
    return rows.size() == 1 ? "Nothing runs, is planned or is reserved.\n" : aligned(rows);
  });
}

Outcome<> plan_maintenance(HubClient& hub, const std::string& cluster, const MaintenanceWindow& window) {
  if (window.length.empty()) return fail_with(Exit::usage, "say with --for how long the maintenance lasts, such as 4h");
  const Time now = std::chrono::floor<std::chrono::seconds>(system::now());
  const Outcome<Time> start = moment_of("--at", window.start.empty() ? "0s" : window.start, Tense::future, now);
  const Outcome<Time> end = start ? moment_of("--for", window.length, Tense::future, *start) : start;
  if (!end) return without_value(end);
  if (*start < now - 1min)
    return fail_with(Exit::usage, fmt::format("--at: {} has passed", Zone::local().format(*start)));
  if (*end <= *start) return fail_with(Exit::usage, "--for: the maintenance must end after it begins");
  if (Outcome<> known = require_cluster(hub, cluster); !known) return known;

  Json object = {{"apiVersion", "berth.dev/v1"},
                 {"kind", "CapacityReservation"},
                 {"metadata", {{"generateName", fmt::format("drain-{:.40}-", cluster)}}},
                 {"spec",
                  {{"start", reading_of(*start)},
                   {"end", reading_of(*end)},
                   {"clusterName", cluster},
                   {"maintenance", Json::object()}}}};
  if (!window.nodes.empty()) object["spec"]["maintenance"]["nodes"] = window.nodes;
  const Outcome<Json> created = hub.ask({"POST", reservations, {{"Content-Type", "application/json"}}, dump(object)});
  if (!created) return without_value(created);
  const std::string& name = jobs::name_of(*created);
  emit(printable(
      fmt::format("{}: Maintenance from {} to {}. Until then it takes only jobs whose run limit ends in time.\n{}"
                  "`berthctl delete reservation {}` calls it off.\n",
                  cluster, Zone::local().format(*start), Zone::local().format(*end), verdict_on(hub, name), name),
      "\n"));
  return {};
}

}  // namespace berth::cli
