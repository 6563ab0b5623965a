#include "hub/federation/last_heard.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "hub/federation/metering.h"
#include "storage/model/queue_rows.h"

namespace berth::hub {
namespace {

const std::string value_name(storage::values::last_heard);
constexpr Duration save_interval = std::chrono::minutes(1);

bool has_open_usage(const Dispatch& dispatch) {
  return dispatch.record.may_have_pods() && (!dispatch.usage.empty() || dispatch.record.tab.meter == Meter::hub);
}

std::string cluster_of(const Record& record) { return fmt::format("{}/{}", record.cluster, record.cluster_uid); }

}  // namespace

void LastHeard::load(const Values& values) {
  const Json stored = parse_json(api::value_of(values, value_name)).value_or(Json::object());
  for (const auto& item : stored.items()) times_[item.key()] = parse_time(string_at(item.value(), {})).value_or(Time{});
}

void LastHeard::restore(Dispatch& dispatch) const {
  if (const auto found = times_.find(cluster_of(dispatch.record)); found != times_.end() && has_open_usage(dispatch))
    dispatch.known_until = std::max(dispatch.known_until, found->second);
}

void LastHeard::save(const Dispatches& dispatches, Time now, Values& values) {
  if (now < due_) return;
  due_ = now + save_interval;
  std::map<std::string, Time> times;
  for (const auto& [uid, dispatch] : dispatches) {
    if (!has_open_usage(dispatch)) continue;
    Time& time = times[cluster_of(dispatch.record)];
    time = std::max(time, Metering::heard_until(dispatch));
  }
  if (times == times_) return;
  times_ = std::move(times);
  Json stored;
  for (const auto& [cluster, time] : times_) make_at(stored, {cluster}) = format_micro_time(time);
  values[value_name] = times_.empty() ? "" : dump(stored);
}

}  // namespace berth::hub
