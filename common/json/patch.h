#pragma once

#include "common/base/error.h"
#include "common/json/json.h"

namespace berth::api {

/// RFC 7386: objects merge, null removes, and anything else replaces.
void apply_merge_patch(Json& target, const Json& patch);
/// The smallest merge patch between two objects; `{}` if they are equal. A null member counts as absent.
[[nodiscard]] Json make_merge_patch(const Json& from, const Json& to);

/// RFC 6902, as admission replies carry it; `[]` if they are equal.
[[nodiscard]] Json make_json_patch(const Json& from, const Json& to);
/// Fails if the patch is malformed, a `test` does not hold, or the result would be too deep or too large.
[[nodiscard]] Result<Json> apply_json_patch(const Json& target, const Json& patch);

}  // namespace berth::api
