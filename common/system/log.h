#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "common/base/error.h"

/// Structured logs, one line per record: `log::info("agent joined", {{"cluster", name}, {"jobs", 3}})`.
/// Every function may be called from any thread.
namespace berth::log {

enum class Level { debug, info, warning, error };
enum class Format { json, text };

struct Field {
  Field(std::string_view key, std::string_view value) : key(key), value(value) {}
  Field(std::string_view key, const Error& error) : key(key), value(error.message) {}
  template <class Number>
    requires std::integral<Number> || std::floating_point<Number>
  Field(std::string_view key, Number number) : key(key), is_string(false) {
    if constexpr (std::same_as<Number, bool>) {
      value = number ? "true" : "false";
    } else {
      value = std::to_string(number);
    }
  }

  std::string_view key;
  std::string value;
  bool is_string = true;
};
using Fields = std::initializer_list<Field>;

struct Settings {
  Level level = Level::info;
  Format format = Format::json;
  /// Takes each line, with its newline, instead of standard error. It must not log.
  std::function<void(std::string_view)> sink;
};
void configure(Settings settings);

[[nodiscard]] Result<Level> parse_level(std::string_view text);
[[nodiscard]] Result<Format> parse_format(std::string_view text);

/// Lets a hot path skip building its fields.
[[nodiscard]] bool is_enabled(Level level);
void write(Level level, std::string_view message, Fields fields = {});
/// For fields whose number is known only at run time. It does not ask `is_enabled`.
void write_all(Level level, std::string_view message, std::span<const Field> fields);

/// While one lives, this thread's lines to standard error are gathered into few writes.
class Batch {
 public:
  Batch();
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

 private:
  std::string lines_;
  std::string* outer_;
};

inline void debug(std::string_view message, Fields fields = {}) { write(Level::debug, message, fields); }
inline void info(std::string_view message, Fields fields = {}) { write(Level::info, message, fields); }
inline void warning(std::string_view message, Fields fields = {}) { write(Level::warning, message, fields); }
inline void error(std::string_view message, Fields fields = {}) { write(Level::error, message, fields); }

}  // namespace berth::log
