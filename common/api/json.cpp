#include "common/api/json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <limits>

namespace berth {
namespace {

bool is_too_deep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '{' || c == '[') {
      if (++depth > max_json_depth) return true;
    } else if (c == '}' || c == ']') {
      --depth;
    }
  }
  return false;
}

}  // namespace

Result<Json> parse_json(std::string_view text) {
  if (is_too_deep(text)) return fail(fmt::format("JSON is nested more than {} levels deep", max_json_depth));
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error at line ..."
    return fail(fmt::format("invalid JSON: {}", message.substr(message.find(' ') + 1, 300)));
  }
}

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

const Json& at(const Json& value, JsonPath path) {
  static const Json null;
  const Json* here = &value;
  for (const std::string_view key : path) {
    if (!here->is_object()) return null;
    const auto& members = here->get_ref<const Json::object_t&>();
    const auto it = members.find(key);
    if (it == members.end()) return null;
    here = &it->second;
  }
  return *here;
}

const std::string& string_at(const Json& value, JsonPath path) {
  static const std::string empty;
  const Json& member = at(value, path);
  return member.is_string() ? member.get_ref<const std::string&>() : empty;
}

std::optional<std::int64_t> int_at(const Json& value, JsonPath path) {
  const Json& member = at(value, path);
  if (!member.is_number_integer()) return std::nullopt;
  constexpr auto largest = static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max());
  if (member.is_number_unsigned() && member.get<std::uint64_t>() > largest) return std::nullopt;
  return member.get<std::int64_t>();
}

std::optional<bool> bool_at(const Json& value, JsonPath path) {
  const Json& member = at(value, path);
  if (!member.is_boolean()) return std::nullopt;
  return member.get<bool>();
}

const Json& array_at(const Json& value, JsonPath path) {
  static const Json empty = Json::array();
  const Json& member = at(value, path);
  return member.is_array() ? member : empty;
}

Json& make_at(Json& value, JsonPath path) {
  Json* here = &value;
  for (const std::string_view key : path) {
    if (!here->is_object()) *here = Json::object();
    here = &(*here)[std::string(key)];
  }
  return *here;
}

void erase_at(Json& value, JsonPath path) {
  Json* here = &value;
  std::size_t left = path.size();
  for (const std::string_view key : path) {
    if (!here->is_object()) return;
    const auto it = here->find(key);
    if (it == here->end()) return;
    if (--left == 0) {
      here->erase(it);
      return;
    }
    here = &*it;
  }
}

}  // namespace berth
