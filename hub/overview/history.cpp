#include "hub/overview/history.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <ranges>

#include "common/protocol/messages.h"

namespace berth::overview {
namespace {

using control::Milestone;
using storage::HistoryRow;

}  // namespace

std::vector<HistoryRow> history_of(std::span<const Milestone> milestones) {
  std::vector<HistoryRow> rows;
  for (const Milestone& milestone : milestones) {
    if (milestone.is_copy) continue;
    const auto note = [&](const std::string& event, const std::string& detail) {
      rows.push_back({milestone.uid, milestone.namespace_, milestone.name, milestone.at, event, "", "", detail});
    };
    if (milestone.kind == Milestone::Kind::admitted && !milestone.is_remote)
      note("Admitted", "By ClusterQueue " + milestone.cluster_queue.str());
    if (milestone.kind == Milestone::Kind::grown) note("Grown", "It has the quota for more pods");
    if (milestone.kind == Milestone::Kind::evicted && !milestone.admitted_at) note(milestone.reason, milestone.message);
    if (milestone.kind == Milestone::Kind::released && !milestone.is_remote)
      note(milestone.reason.empty() ? "Stopped" : milestone.reason, milestone.message);
  }
  return rows;
}

HistoryRow action_row(const std::string& user, const std::string& action, const std::string& target, Time now,
                      const control::WorkloadEntry* job) {
  HistoryRow row{.at = now,
                 .event = std::string(storage::events::action),
                 .detail = dump({{"user", user}, {"action", action}, {"target", target}})};
  if (job == nullptr) return row;
  row.uid = public_uid(*job);
  row.namespace_ = job->key().namespace_;
  row.name = public_name(*job);
  return row;
}

Json action_of(const HistoryRow& row) {
  const Json detail = parse_json(row.detail).value_or(Json());
  return {{"time", format_time(row.at)},
          {"user", string_at(detail, {"user"})},
          {"action", string_at(detail, {"action"})},
          {"target", string_at(detail, {"target"})}};
}

Json story_of(const std::vector<HistoryRow>& rows, Time submitted, const std::string& user) {
  Json timeline = Json::array();
  std::map<std::int64_t, Json> evidence;
  const auto add = [&](Time time, const std::string& event, std::int64_t attempt, const std::string& cluster,
                       const std::string& message) {
    timeline.push_back({{"time", format_time(time)},
                        {"event", event},
                        {"attempt", attempt},
                        {"cluster", cluster},
                        {"message", message}});
  };
  if (submitted != Time{}) add(submitted, "Submitted", 0, "", user.empty() ? "" : "By " + user);
  std::int64_t local_attempts = 0;
  for (const HistoryRow& row : rows) {
    if (row.event == "Admitted") ++local_attempts;
    const std::int64_t attempt = row.attempt.empty() ? local_attempts : protocol::Attempt::parse(row.attempt).number;
    if (row.event == storage::events::action) {
      const Json action = action_of(row);
      add(row.at, row.event, 0, "",
          fmt::format("{} by {}", string_at(action, {"action"}), string_at(action, {"user"})));
    } else if (row.event != storage::events::evidence) {
      add(row.at, row.event, attempt, row.cluster, row.detail);
    } else if (const Result<Json> found = parse_json(row.detail)) {
      evidence[attempt] = {{"attempt", attempt},
                           {"cluster", row.cluster},
                           {"time", format_time(row.at)},
                           {"pods", array_at(*found, {"pods"})},
                           {"events", array_at(*found, {"events"})},
                           {"podsLeftOut", int_at(*found, {"podsLeftOut"}).value_or(0)}};
    }
  }
  Json story = {{"timeline", std::move(timeline)}, {"evidence", Json::array()}};
  for (auto& [attempt, found] : evidence) story["evidence"].push_back(std::move(found));
  return story;
}

std::string kept_lines(const Json& evidence, const std::string& pod, const std::string& container,
                       std::size_t most_lines) {
  std::vector<std::pair<std::string, std::string_view>> logs;
  for (const Json& one : array_at(evidence, {"pods"})) {
    for (const Json& part : array_at(one, {"containers"})) {
      const std::string& pod_name = string_at(one, {"name"});
      const std::string& name = string_at(part, {"name"});
      if ((pod.empty() || pod == pod_name) && (container.empty() || container == name))
        logs.emplace_back(fmt::format("[{}/{}] ", pod_name, name), string_at(part, {"log"}));
    }
  }
  std::string text;
  for (auto [prefix, log] : logs) {
    if (log.ends_with('\n')) log.remove_suffix(1);
    std::vector<std::string_view> lines;
    for (const auto line : std::views::split(log, '\n')) lines.emplace_back(line.begin(), line.end());
    for (const std::string_view line : std::span(lines).last(std::min(lines.size(), most_lines)))
      text += fmt::format("{}{}\n", logs.size() > 1 ? prefix : "", line);
  }
  return text;
}

}  // namespace berth::overview
