#include "hub/overview/history.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <ranges>

#include "common/api/names.h"
#include "common/jobs/fields.h"
#include "common/protocol/messages.h"
#include "hub/overview/snapshot.h"

namespace berth::overview {
namespace {

using control::Milestone;
using storage::HistoryRow;
using storage::UsageRow;

constexpr std::string_view dimensions[] = {"queue", "namespace", "user", "cluster", "flavor"};

std::string encode(const control::UsageInterval& interval, Time end, Json shape = nullptr) {
  const auto idle = std::chrono::ceil<std::chrono::seconds>(interval.running_since.value_or(end) - interval.start);
  Json list = Json::array();
  for (const control::Share& share : interval.shares) {
    list.push_back(Json::array({share.flavor, share.resource, share.amount}));
    if (idle.count() > 0) list.back().push_back(idle.count());
  }
  if (!shape.is_null()) list.push_back(std::move(shape));
  return dump(list);
}

double hours_in(Duration duration) {
  return std::max(0.0, std::chrono::duration<double, std::ratio<3600>>(duration).count());
}

std::string csv_cell(const std::string& text) {
  const bool is_formula = !text.empty() && std::string_view("=+-@\t\r\n").contains(text.front());
  if (!is_formula && text.find_first_of("\",;\r\n") == std::string::npos) return text;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace

storage::QueueChanges records_of(std::span<const Milestone> milestones, const control::ClusterModel& model) {
  storage::QueueChanges changes;
  for (const Milestone& milestone : milestones) {
    if (milestone.is_copy) continue;
    const auto note = [&](const std::string& event, const std::string& detail) {
      changes.history.push_back(
          {milestone.uid, milestone.namespace_, milestone.name, milestone.at, event, "", "", detail});
    };
    if (milestone.kind == Milestone::Kind::admitted && !milestone.is_remote)
      note("Admitted", "By ClusterQueue " + milestone.cluster_queue.str());
    if (milestone.kind == Milestone::Kind::grown) note("Grown", "It has the quota for more pods");
    if (milestone.kind == Milestone::Kind::evicted && !milestone.admitted_at) note(milestone.reason, milestone.message);
    if (milestone.kind != Milestone::Kind::released) continue;
    if (!milestone.is_remote) note(milestone.reason.empty() ? "Stopped" : milestone.reason, milestone.message);
    for (const control::UsageInterval& interval : milestone.intervals) {
      changes.usage.push_back({.uid = milestone.uid,
                               .namespace_ = milestone.namespace_,
                               .queue = milestone.queue.str(),
                               .cluster_queue = milestone.cluster_queue.str(),
                               .user = milestone.user.str(),
                               .cluster = milestone.cluster.str(),
                               .attempt_start = milestone.intervals.front().start,
                               .start = interval.start,
                               .end = interval.end,
                               .outcome = milestone.reason,
                               .shares = encode(interval, interval.end, shape_of(model, milestone))});
    }
  }
  return changes;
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

Result<UsageTally> UsageTally::create(std::string_view by, Time since, Time until, Scope namespaces) {
  UsageTally tally;
  for (const auto part : std::views::split(by, ',')) {
    std::string name(part.begin(), part.end());
    if (std::ranges::count(dimensions, name) == 0) {
      return fail(fmt::format("by: \"{:.40}\" is not one of {}{}", name, fmt::join(dimensions, ", "),
                              api::did_you_mean(name, dimensions)));
    }
    if (std::ranges::count(tally.by_, name) == 0) tally.by_.push_back(std::move(name));
  }
  if (since >= until) return fail("since: must be before until");
  tally.since_ = since;
  tally.until_ = until;
  tally.namespaces_ = std::move(namespaces);
  return tally;
}

void UsageTally::add(const UsageRow& row) {
  const double hours = hours_in(std::min(row.end, until_) - std::max(row.start, since_));
  if (hours <= 0 || (namespaces_ && !namespaces_->contains(row.namespace_))) return;
  for (const Json& share : parse_json(row.shares).value_or(Json::array())) {
    if (!share.is_array() || share.size() < 3 || !share[2].is_number() || share[2] == 0) continue;
    const std::string* const values[] = {&row.cluster_queue, &row.namespace_, &row.user, &row.cluster,
                                         &string_at(share[0], {})};
    std::vector<std::string> key;
    key.reserve(by_.size() + 1);
    for (const std::string& name : by_)
      key.push_back(*values[std::ranges::find(dimensions, name) - std::begin(dimensions)]);
    key.push_back(string_at(share[1], {}));
    Hours& sum = sums_[key];
    sum.all += hours * share[2].get<double>();
    const Time running_since = row.start + std::chrono::seconds(share.size() > 3 ? jobs::count_at(share[3], {}, 0) : 0);
    sum.running += hours_in(std::min(row.end, until_) - std::max(running_since, since_)) * share[2].get<double>();
    if (row.outcome == "Preempted") sum.lost += hours * share[2].get<double>();
  }
}

void UsageTally::add_running(const control::ClusterModel& model, Time now) {
  for (const control::WorkloadEntry* entry : model.summaries.holders()) {
    const control::WorkloadSummary& row = entry->summary();
    if (!row.span->admitted_at) continue;
    for (const control::UsageInterval& interval : row.span->intervals) {
      add({.namespace_ = entry->key().namespace_,
           .cluster_queue = row.cluster_queue.str(),
           .user = row.user.str(),
           .cluster = row.cluster.str(),
           .start = interval.start,
           .end = interval.end == Time{} ? now : interval.end,
           .outcome = row.span->reason,
           .shares = encode(interval, interval.end == Time{} ? now : interval.end)});
    }
  }
}

Json UsageTally::report() const {
  Json items = Json::array();
  for (const auto& [key, hours] : sums_) {
    Json item = {
        {"resource", key.back()}, {"hours", hours.all}, {"lostHours", hours.lost}, {"runningHours", hours.running}};
    for (std::size_t i = 0; i < by_.size(); ++i) item[by_[i]] = key[i];
    items.push_back(std::move(item));
  }
  return {{"since", format_time(since_)}, {"until", format_time(until_)}, {"by", by_}, {"items", std::move(items)}};
}

std::string UsageTally::csv() const {
  std::string text;
  for (const std::string& name : by_) text += name + ',';
  text += "resource,hours,lost_hours,running_hours\r\n";
  for (const auto& [key, hours] : sums_) {
    for (const std::string& cell : key) text += csv_cell(cell) + ',';
    text += fmt::format("{:.6f},{:.6f},{:.6f}\r\n", hours.all, hours.lost, hours.running);
  }
  return text;
}

}  // namespace berth::overview
