#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/json/json_items.h"
#include "common/json/json_members.h"

namespace berth {

/// Initialise with `=`: braces around one JSON value make an array of it with some compilers.
using Json = nlohmann::basic_json<JsonMembers, JsonItems>;

}  // namespace berth

/// The library's own takes a tree apart item by item, which would open every list only to free it.
template <>
void berth::Json::json_value::destroy(value_t type);

namespace berth {

template <>
void Json::array_t::open() const;

using JsonPath = std::initializer_list<std::string_view>;

/// Copying, printing and freeing recurse, so text from outside must not be nested deeper.
inline constexpr int max_json_depth = 200;

struct JsonReading {
  /// A member that is not built, for one that is large and of no use.
  JsonPath left_out;
  int max_depth = max_json_depth;
};
[[nodiscard]] Result<Json> parse_json(std::string_view text, const JsonReading& reading = {});
/// For a text that `dump` has printed. Its long lists stay closed, and no fault in those is found.
[[nodiscard]] Result<Json> parse_dumped(std::string text);
/// Closes the lists that `parse_dumped` would not have opened. No reference into a list may be in use.
void close_long_lists(Json& value);
/// False only if no name or string in the list has that word, which must need no escaping. It opens nothing.
[[nodiscard]] bool may_mention(const Json& list, std::string_view word);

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

/// The value must be a list.
[[nodiscard]] inline std::vector<Json>& items_of(Json& list) { return list.get_ref<Json::array_t&>().all(); }

}  // namespace berth
