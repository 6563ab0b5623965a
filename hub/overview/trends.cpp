#include "hub/overview/trends.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <utility>

#include "common/observe/queue_metrics.h"
#include "common/observe/quota_tree.h"
#include "hub/overview/listing.h"

namespace berth::overview {
namespace {

using namespace std::chrono_literals;

constexpr Duration recent_span = 15min;
constexpr Duration minutes_span = 24h;
constexpr Duration hours_span = std::chrono::days(90);
/// A value's name goes on with the time at which its stretch begins.
constexpr std::string_view minute_prefix = "trend/minute/";
constexpr std::string_view hour_prefix = "trend/hour/";

double number_of(const Json& value) { return value.is_number() ? value.get<double>() : 0; }

std::map<std::string, double> shares_in_use(const control::ClusterModel& model) {
  std::map<std::string, double> nominal;
  std::map<std::string, double> use;
  for (const observe::QuotaNode& node : observe::quota_trees(model)) {
    if (!node.parent.empty()) continue;
    for (const auto& [slot, figures] : node.quota) {
      if (figures.nominal <= 0) continue;
      nominal[slot.second] += figures.nominal;
      use[slot.second] += figures.admitted;
    }
  }
  for (auto& [resource, used] : use) used /= nominal[resource];
  return use;
}

}  // namespace

void Trends::Sums::add(const Sums& other) {
  samples += other.samples;
  waiting += other.waiting;
  running += other.running;
  starts += other.starts;
  waited += other.waited;
  for (const auto& [resource, share] : other.use) use[resource] += share;
}

Json Trends::Sums::stored() const {
  return {{"samples", samples}, {"waiting", waiting}, {"running", running},
          {"starts", starts},   {"waited", waited},   {"use", use}};
}

Json Trends::Sums::shown(Time time) const {
  Json means = Json::object();
  for (const auto& [resource, sum] : use) means[resource] = sum / samples;
  return {{"time", format_time(time)},
          {"pending", std::llround(waiting / samples)},
          {"running", std::llround(running / samples)},
          {"waitSeconds", starts > 0 ? Json(waited / starts) : Json()},
          {"use", std::move(means)}};
}

void Trends::load(const Values& values) {
  for (const auto& [prefix, series] : {std::pair(minute_prefix, &minutes_), std::pair(hour_prefix, &hours_)}) {
    for (auto it = values.lower_bound(std::string(prefix)); it != values.end() && it->first.starts_with(prefix); ++it) {
      const Result<Time> time = parse_time(std::string_view(it->first).substr(prefix.size()));
      const Json stored = parse_json(it->second).value_or(Json());
      const auto number = [&](std::string_view name) { return number_of(at(stored, {name})); };
      Sums sums{number("samples"), number("waiting"), number("running"), number("starts"), number("waited")};
      for (const auto& item : at(stored, {"use"}).items()) sums.use[item.key()] = number_of(item.value());
      if (time && sums.samples >= 1) (*series)[*time] = std::move(sums);
    }
  }
  if (!minutes_.empty()) loaded_until_ = minutes_.rbegin()->first + 1min;
}

void Trends::note_wait(Duration wait) {
  ++next_.starts;
  next_.waited += observe::seconds_of(wait);
}

Trends::Values Trends::sample(const control::ClusterModel& model, Time now) {
  // The very counts that a listing gives, so that a chart ends at the figure beside it.
  const Json page = list_jobs(model, {.limit = 0}).value();
  const auto in = [&](std::string_view phase) { return number_of(at(page, {"phases", phase})); };
  Sums sample = std::exchange(next_, {});
  sample.samples = 1;
  sample.waiting = in("Pending") + in("Reserved");
  sample.running = in("Running") + in("Stopping");
  sample.use = shares_in_use(model);

  const Time before = recent_.empty() ? now : recent_.rbegin()->first;
  const auto minute_of = [](Time time) -> Time { return std::chrono::floor<std::chrono::minutes>(time); };
  const auto hour_of = [](Time time) -> Time { return std::chrono::floor<std::chrono::hours>(time); };
  const bool is_due = recent_.empty() || minute_of(before) != minute_of(now);
  // The clock may have stepped back.
  recent_.erase(recent_.lower_bound(now), recent_.end());
  recent_.erase(recent_.begin(), recent_.lower_bound(now - recent_span));
  recent_[now] = sample;

  Values changes;
  const auto add_to = [&](Series& series, std::string_view prefix, const auto& start_of, Duration span) {
    series[start_of(now)].add(sample);
    if (!is_due) return;
    const auto name_of = [&](Time start) { return std::string(prefix) + format_time(start); };
    for (const Time time : {before, now}) {
      if (const auto it = series.find(start_of(time)); it != series.end())
        changes[name_of(it->first)] = dump(it->second.stored());
    }
    for (; series.begin()->first < now - span; series.erase(series.begin()))
      changes[name_of(series.begin()->first)].clear();
  };
  add_to(minutes_, minute_prefix, minute_of, minutes_span);
  add_to(hours_, hour_prefix, hour_of, hours_span);
  return changes;
}

Json Trends::since(Time start) const {
  Json items = Json::array();
  if (recent_.empty()) return {{"items", std::move(items)}};
  const auto& [now, latest] = *recent_.rbegin();
  const auto add = [&](const Series& series, Time end) {
    for (auto it = series.lower_bound(start); it != series.end() && it->first < end; ++it)
      items.push_back(it->second.shown(it->first));
  };
  if (start < now - minutes_span - 1min) {
    add(hours_, now);
  } else {
    // The minute in which the recent samples begin adds nothing to them, unless a part of it is from before a restart.
    const Time first = recent_.begin()->first;
    add(minutes_, first < loaded_until_ ? first : Time(std::chrono::floor<std::chrono::minutes>(first)));
    add(recent_, now);
  }
  if (start <= now) items.push_back(latest.shown(now));
  return {{"items", std::move(items)}};
}

}  // namespace berth::overview
