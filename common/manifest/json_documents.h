#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "common/manifest/document.h"

namespace berth::api {

/// The part of `parse_documents` that reads a series of JSON objects and arrays. Nothing unless all of `text` is JSON:
/// YAML may start with a brace too. Private to this folder.
[[nodiscard]] std::optional<Result<std::vector<Document>>> read_json_documents(std::string_view text,
                                                                               std::string_view file);

}  // namespace berth::api
