#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/api/json.h"

namespace berth {

/// Writes one JSON value as `dump` would, for text that needs no tree. Members come in the order in which they are
/// written. In an object, each value must follow its `name`.
class JsonWriter {
 public:
  void object(const auto& write_members) {
    open('{');
    write_members();
    close('}');
  }
  void array(const auto& write_items) {
    open('[');
    write_items();
    close(']');
  }
  JsonWriter& name(std::string_view name);

  void string(std::string_view value);
  void number(std::int64_t value);
  void boolean(bool value) { verbatim(value ? "true" : "false"); }
  void tree(const Json& value);
  /// `json` must be one whole value.
  void verbatim(std::string_view json);

  /// The value, which must be complete. It lasts until the next call.
  [[nodiscard]] std::string_view text() const { return {text_.data(), size_ - 1}; }
  [[nodiscard]] std::string take() &&;
  /// Begins anew, and keeps its memory.
  void clear() { size_ = 0; }

 private:
  void open(char bracket);
  void close(char bracket);
  /// Has `print` append something, and puts `separator` after that.
  void append(char separator, const auto& print);

  /// Beyond `size_` it is only room. Each value is followed by a comma, until what follows turns out to need none.
  std::string text_;
  std::size_t size_ = 0;
};

}  // namespace berth
