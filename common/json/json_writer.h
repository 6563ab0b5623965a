#pragma once

#include <rapidjson/allocators.h>
#include <rapidjson/internal/swap.h>
// RapidJSON 1.1 adds to a null pointer to learn that an empty stack has no room. It only compares the sum.
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#include <rapidjson/internal/stack.h>
#pragma clang attribute pop
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "common/json/json.h"

namespace berth {

/// Writes one JSON value as `dump` would, for text that needs no tree. Members come in the order in which they are
/// written. In an object, each value must follow its `name`.
class JsonWriter {
 public:
  void object(const auto& write_members) {
    writer_.StartObject();
    write_members();
    writer_.EndObject();
  }
  void array(const auto& write_items) {
    writer_.StartArray();
    write_items();
    writer_.EndArray();
  }
  JsonWriter& name(std::string_view name) {
    string(name);
    return *this;
  }

  void string(std::string_view value);
  void number(std::int64_t value);
  void boolean(bool value);
  void tree(const Json& value);
  /// `json` must be one whole value.
  void verbatim(std::string_view json);

  /// The value, which must be complete. It lasts until the next call.
  [[nodiscard]] std::string_view text() const { return {buffer_.GetString(), buffer_.GetSize()}; }
  [[nodiscard]] std::string take() && { return std::string(text()); }
  /// Begins anew, and keeps its memory.
  void clear();

 private:
  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace berth
