#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/json/json_members.h"

namespace berth {

/// Initialise with `=`: braces around one JSON value make an array of it with some compilers.
using Json = nlohmann::basic_json<JsonMembers>;
using JsonPath = std::initializer_list<std::string_view>;

/// Copying and printing recurse, so text from outside must not be nested deeper.
inline constexpr int max_json_depth = 200;

struct JsonReading {
  /// A member that is not built, for one that is large and of no use.
  JsonPath left_out;
  int max_depth = max_json_depth;
};
[[nodiscard]] Result<Json> parse_json(std::string_view text, const JsonReading& reading = {});

/// The texts of the objects that lie directly within those opening brackets, found without building a tree: "{[" gives
/// the objects in the lists of an object. Absent if the text is found not to be JSON, though not every fault is found.
[[nodiscard]] std::optional<std::vector<std::string_view>> nested_objects(std::string_view text,
                                                                          std::string_view brackets);

/// Compact, with sorted keys. Invalid UTF-8 is replaced.
[[nodiscard]] std::string dump(const Json& value);

/// The member at `path`, or null if anything on the way is missing or no object. These never throw.
[[nodiscard]] const Json& at(const Json& value, JsonPath path);
/// Empty unless the member is a string.
[[nodiscard]] const std::string& string_at(const Json& value, JsonPath path);
[[nodiscard]] std::optional<std::int64_t> int_at(const Json& value, JsonPath path);
[[nodiscard]] std::optional<bool> bool_at(const Json& value, JsonPath path);
/// An empty array unless the member is an array.
[[nodiscard]] const Json& array_at(const Json& value, JsonPath path);

/// The member at `path`, for writing. Whatever on the way is not an object becomes one.
Json& make_at(Json& value, JsonPath path);
/// Does nothing if there is no such member.
void erase_at(Json& value, JsonPath path);

}  // namespace berth
