#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/json/json.h"
#include "common/manifest/document.h"

namespace berth::api {

/// From UTF-8, or UTF-16 with a byte order mark. The result has no mark.
[[nodiscard]] Result<std::string> as_utf8(std::string_view text, std::string_view file_name);

/// Reads YAML as kubectl does (1.1 typing, anchors, merge keys), or a series of JSON values, in UTF-8 or in UTF-16 with
/// a byte order mark. Empty documents are skipped, and a `List` gives its items. Duplicate keys are refused, and so are
/// documents that nest too deeply or grow too much through aliases. An error starts with `file:line:`.
[[nodiscard]] Result<std::vector<Document>> parse_documents(std::string_view text, std::string_view file_name);

/// Block style with sorted keys, ending in a newline. Reading it back gives an equal value.
[[nodiscard]] std::string to_yaml(const Json& value);

}  // namespace berth::api
