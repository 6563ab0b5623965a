#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/error.h"
#include "common/api/field_error.h"
#include "common/api/json.h"

namespace berth::api {

struct Document {
  Json value;
  std::string file;
  int line = 1;  ///< Where it starts, counted from 1.
  /// By field path, with map keys written as fields. Empty for JSON input.
  std::map<std::string, int> field_lines;

  /// The line of that field, or of the nearest one around it that the document has.
  [[nodiscard]] int line_of(const FieldPath& path) const;
  /// One `file:line: path: message` per line.
  [[nodiscard]] std::string describe(const FieldErrors& errors) const;
};

/// Reads YAML as kubectl does (1.1 typing, anchors, merge keys, UTF-8 or UTF-16), or a series of JSON values. Empty
/// documents are skipped, and a `List` gives its items. Duplicate YAML keys are refused, and so are documents that
/// nest too deeply or grow too much through aliases. An error starts with `file:line:`.
[[nodiscard]] Result<std::vector<Document>> parse_documents(std::string_view text, std::string_view file_name);

/// Block style with sorted keys, ending in a newline. Reading it back gives an equal value.
[[nodiscard]] std::string to_yaml(const Json& value);

}  // namespace berth::api
