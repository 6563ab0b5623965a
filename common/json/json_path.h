#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/json/field_error.h"
#include "common/json/json.h"

/// Paths into an object that are known only at run time. Any JSON is safe to pass.
namespace berth::api {

/// Each is the name of a member, or the index of an item.
using Steps = std::vector<std::string>;

/// Reads `spec.groups[0].template` or `labels[example.com/key]`.
[[nodiscard]] Result<Steps> parse_path(std::string_view text);
/// The same for a path that is known to be well formed. An empty text gives no steps.
[[nodiscard]] Steps steps_of(std::string_view text);
[[nodiscard]] Steps operator+(Steps first, const Steps& second);

/// Null if there is nothing there.
[[nodiscard]] const Json& find_at(const Json& value, const Steps& steps);
/// Everything that the path leads to, where the step `*` stands for each member or item.
[[nodiscard]] std::vector<const Json*> find_all(const Json& value, const Steps& steps);
/// For writing. Whatever on the way cannot be stepped into becomes an object.
Json& reach(Json& value, const Steps& steps);
/// Does nothing unless the path ends at a member of an object.
void remove_at(Json& value, const Steps& steps);

[[nodiscard]] FieldPath field_path(const Steps& steps);

}  // namespace berth::api
