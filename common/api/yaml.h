#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "common/api/error.h"
#include "common/api/field_error.h"
#include "common/api/json.h"
#include "common/api/lines.h"

namespace berth::api {

/// The complaint about a document that is not a map.
inline constexpr std::string_view not_a_manifest =
    "a manifest must be a map with an apiVersion and a kind; put --- between several";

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

/// From UTF-8, or UTF-16 with a byte order mark. The result has no mark.
[[nodiscard]] Result<std::string> as_utf8(std::string_view text, std::string_view file_name);

/// Reads YAML as kubectl does (1.1 typing, anchors, merge keys), or a series of JSON values, in UTF-8 or in UTF-16 with
/// a byte order mark. Empty documents are skipped, and a `List` gives its items. Duplicate keys are refused, and so are
/// documents that nest too deeply or grow too much through aliases. An error starts with `file:line:`.
[[nodiscard]] Result<std::vector<Document>> parse_documents(std::string_view text, std::string_view file_name);

/// Block style with sorted keys, ending in a newline. Reading it back gives an equal value.
[[nodiscard]] std::string to_yaml(const Json& value);

}  // namespace berth::api
