#include "common/runtime/driver.h"

#include "common/system/log.h"

namespace berth::runtime {
namespace {

constexpr Duration mandate_check_interval = std::chrono::milliseconds(100);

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

Time logic_time() {
  static const Time origin = system::now() - system::uptime();
  return origin + system::uptime();
}

void Driver::wake() {
  if (std::exchange(is_step_posted_, true)) return;
  loop_.defer(lifetime_.guard([this] { step(); }));
}

void Driver::step() {
  is_step_posted_ = false;
  if (!mandate_.may_decide()) return alarm_.start(mandate_check_interval, [this] { wake(); });
  control::Effects effects = step_(logic_time());
  begin_watches_();
  for (const log::Batch batch; const control::LogLine& line : effects.logs) write_log(line);
  for (control::Write& write : effects.writes) {
    home_.write(std::move(write), lifetime_.guard([this](const control::WriteResult& result) {
      on_result_(result);
      wake();
    }));
  }
  if (!effects.wake_at) return alarm_.cancel();
  alarm_.start(*effects.wake_at - logic_time(), [this] { wake(); });
}

}  // namespace berth::runtime
