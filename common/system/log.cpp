#include "common/system/log.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <mutex>
#include <utility>

#include "common/json/json.h"
#include "common/system/event_loop.h"

namespace berth::log {
namespace {

constexpr std::array<std::string_view, 4> level_names = {"debug", "info", "warning", "error"};

std::atomic<Level> lowest_level = Level::info;
std::mutex mutex;
Settings current;
thread_local std::string* gathered = nullptr;

void flush(std::string& lines) {
  std::fwrite(lines.data(), 1, lines.size(), stderr);
  lines.clear();
}

std::string quote(std::string_view text) { return dump(Json(text)); }

/// Quoting keeps a user's text from starting a line of its own or steering the terminal.
std::string quote_if_needed(std::string_view text) {
  const bool is_plain = std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~' && c != '"'; });
  return is_plain && !text.empty() ? std::string(text) : quote(text);
}

std::string format_line(Format format, Level level, std::string_view message, std::span<const Field> fields) {
  const std::string time = format_micro_time(system::now());
  const std::string_view level_name = level_names.at(static_cast<std::size_t>(level));
  if (format == Format::text) {
    std::string line = fmt::format("{} {:<7} {}", time, level_name, message);
    for (const Field& field : fields) line += fmt::format(" {}={}", field.key, quote_if_needed(field.value));
    return line + '\n';
  }
  std::string line = fmt::format(R"({{"time":"{}","level":"{}","message":{})", time, level_name, quote(message));
  for (const Field& field : fields) {
    line += fmt::format(",{}:{}", quote(field.key), field.is_string ? quote(field.value) : field.value);
  }
  return line + "}\n";
}

}  // namespace

void configure(Settings settings) {
  const std::scoped_lock lock(mutex);
  lowest_level = settings.level;
  current = std::move(settings);
}

Result<Level> parse_level(std::string_view text) {
  const auto found = std::ranges::find(level_names, text);
  if (found == level_names.end()) {
    return fail(fmt::format("unknown log level \"{}\": use debug, info, warning or error", text));
  }
  return static_cast<Level>(found - level_names.begin());
}

Result<Format> parse_format(std::string_view text) {
  if (text == "json") return Format::json;
  if (text == "text") return Format::text;
  return fail(fmt::format("unknown log format \"{}\": use json or text", text));
}

bool is_enabled(Level level) { return level >= lowest_level.load(std::memory_order_relaxed); }

void write(Level level, std::string_view message, Fields fields) {
  if (is_enabled(level)) write_all(level, message, fields);
}

void write_all(Level level, std::string_view message, std::span<const Field> fields) {
  const std::scoped_lock lock(mutex);
  std::string line = format_line(current.format, level, message, fields);
  if (current.sink) return current.sink(line);
  if (gathered == nullptr) return flush(line);
  // A longer write to a pipe could be torn by another process's.
  if (gathered->size() + line.size() > PIPE_BUF) flush(*gathered);
  *gathered += line;
}

Batch::Batch() : outer_(std::exchange(gathered, &lines_)) {
  if (outer_ != nullptr) flush(*outer_);
}

Batch::~Batch() {
  flush(lines_);
  gathered = outer_;
}

}  // namespace berth::log
