#include "common/runtime/driver.h"

#include "common/system/log.h"

namespace berth::runtime {
namespace {

constexpr Duration leader_lease_check_interval = std::chrono::milliseconds(100);

/// A timer does not see a step of the wall clock, which may have brought the time to wake nearer. And the ages in
/// metrics and findings go by the time of the last step.
constexpr Duration longest_sleep = std::chrono::seconds(10);

log::Level level_of(control::Severity severity) {
  switch (severity) {
    case control::Severity::debug:
      return log::Level::debug;
    case control::Severity::info:
      return log::Level::info;
    case control::Severity::warning:
      return log::Level::warning;
    case control::Severity::error:
      break;
  }
  return log::Level::error;
}

void write_log(const control::LogLine& line) {
  const log::Level level = level_of(line.severity);
  if (!log::is_enabled(level) && !line.is_forced) return;
  std::vector<log::Field> fields;
  fields.reserve(line.fields.size());
  for (const auto& [key, value] : line.fields) fields.emplace_back(key, value);
  log::write_all(level, line.message, fields);
}

}  // namespace

void Driver::wake() {
  if (is_step_posted_ || is_step_put_off_) return;
  const Duration left = stepped_at_ + spacing_ - system::uptime();
  if (left <= Duration{}) return post_step();
  is_step_put_off_ = true;
  alarm_.start(left, [this] { post_step(); });
}

void Driver::post_step() {
  if (std::exchange(is_step_posted_, true)) return;
  loop_.defer(lifetime_.guard([this] { step(); }));
}

void Driver::step() {
  is_step_posted_ = is_step_put_off_ = false;
  stepped_at_ = system::uptime();
  if (!leader_lease_.may_decide()) return alarm_.start(leader_lease_check_interval, [this] { wake(); });
  const Time now = logic_time();
  control::Effects effects = step_(now);
  if (effects.wake_at && *effects.wake_at <= now) stepped_at_ = {};
  begin_watches_();
  for (const log::Batch batch; const control::LogLine& line : effects.logs) write_log(line);
  for (control::Write& write : effects.writes) {
    home_.write(std::move(write), lifetime_.guard([this](const control::WriteResult& result) {
      on_result_(result);
      wake();
    }));
  }
  if (is_step_put_off_) return;  // It was woken from within this step, and the alarm is set for that.
  alarm_.start(effects.wake_at ? std::min(*effects.wake_at - logic_time(), longest_sleep) : longest_sleep,
               [this] { wake(); });
}

}  // namespace berth::runtime
