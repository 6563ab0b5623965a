#pragma once

#include <string>
#include <string_view>

#include "common/json/field_error.h"
#include "common/json/json.h"
#include "common/manifest/lines.h"

namespace berth::api {

/// The complaint about a document that is not a map.
inline constexpr std::string_view not_a_manifest =
    "a manifest must be a map with an apiVersion and a kind; put --- between several";

/// For messages that quote the input, which must neither steer a terminal nor add lines.
[[nodiscard]] std::string without_controls(std::string_view text);

struct Document {
  Json value;
  std::string file;
  int line = 1;  ///< Where it starts, counted from 1.
  Lines lines;

  /// The line of that field, or of the nearest one around it that the document has.
  [[nodiscard]] int line_of(const FieldPath& path) const;
  /// The error's message, and the field's value unless the message has it.
  [[nodiscard]] std::string explain(const FieldError& error) const;
  /// One `file:line: path: message` per line, for the first hundred.
  [[nodiscard]] std::string describe(const FieldErrors& errors) const;
};

}  // namespace berth::api
