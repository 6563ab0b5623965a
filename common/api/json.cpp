#include "common/api/json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <span>

#include "common/api/arena.h"
#include "common/api/json_frozen.h"

template <>
void berth::Json::json_value::destroy(value_t type) {
  if (type == value_t::string) delete string;
  if (type == value_t::object) delete object;
  if (type == value_t::array) delete array;
  if (type == value_t::binary) delete binary;
}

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

Json tree_of(simdjson::dom::element element, std::span<const std::string_view> left_out = {}) {
  using enum simdjson::dom::element_type;
  switch (element.type()) {
    case OBJECT: {
      const simdjson::dom::object given = element.get_object().value_unsafe();
      Json tree(Json::value_t::object);
      auto& members = tree.get_ref<Json::object_t&>();
      members.reserve(given.size());
      // In any order but that of the names, filling a large object would take quadratic time.
      if (constexpr std::size_t many = 256; given.size() > many) {
        std::vector<std::string_view> names;
        for (const auto member : given) names.push_back(member.key);
        std::ranges::sort(names);
        for (const std::string_view name : names) {
          if (left_out.size() != 1 || name != left_out.front()) members.emplace(name);
        }
      }
      for (const auto [name, value] : given) {
        if (left_out.empty() || name != left_out.front()) {
          members[name] = tree_of(value);
        } else if (left_out.size() > 1) {
          members[name] = tree_of(value, left_out.subspan(1));
        }
      }
      return tree;
    }
    case ARRAY: {
      const simdjson::dom::array given = element.get_array().value_unsafe();
      Json tree(Json::value_t::array);
      auto& items = tree.get_ref<Json::array_t&>();
      items.reserve(given.size());
      for (const simdjson::dom::element item : given) items.push_back(tree_of(item));
      return tree;
    }
    case STRING:
      return element.get_string().value_unsafe();
    case INT64:
      if (const std::int64_t number = element.get_int64().value_unsafe(); number < 0) return number;
      [[fallthrough]];
    case UINT64:
      return element.get_uint64().value_unsafe();
    case DOUBLE:
      return element.get_double().value_unsafe();
    case BOOL:
      return element.get_bool().value_unsafe();
    default:
      return nullptr;
  }
}

/// From the library's own type of tree, whose objects can be filled in any order.
Json tree_of(const nlohmann::json& given) {
  if (given.is_object()) {
    Json tree(Json::value_t::object);
    for (const auto& [name, value] : given.get_ref<const nlohmann::json::object_t&>()) tree[name] = tree_of(value);
    return tree;
  }
  if (given.is_array()) {
    Json tree(Json::value_t::array);
    for (const nlohmann::json& item : given) tree.push_back(tree_of(item));
    return tree;
  }
  if (given.is_string()) return given.get<std::string>();
  if (given.is_boolean()) return given.get<bool>();
  if (given.is_number_unsigned()) return given.get<std::uint64_t>();
  if (given.is_number_integer()) return given.get<std::int64_t>();
  return given.is_null() ? Json() : Json(given.get<double>());
}

/// Hands the root to `build`. Absent for bad JSON, and for the little good JSON that simdjson refuses, such as huge
/// whole numbers.
template <class Build>
std::optional<std::invoke_result_t<Build, simdjson::dom::element>> parse_quickly(std::string_view text, Build build) {
  // A parser keeps the memory of its largest text.
  constexpr std::size_t largest_usual = std::size_t{64} << 10;
  thread_local simdjson::dom::parser usual;
  simdjson::dom::parser once;
  simdjson::dom::parser& parser = text.size() <= largest_usual ? usual : once;
  if (parser.capacity() < text.size() && parser.allocate(text.size(), max_json_depth) != simdjson::SUCCESS)
    return std::nullopt;
  simdjson::dom::element root;
  if (text.empty() || parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) return std::nullopt;
  return build(root);
}

/// The deleter of a frozen tree.
struct Frozen {
  void operator()(const Json* /*tree*/) { const Arena gone = std::move(arena); }

  Arena arena;
};

std::shared_ptr<const Json> frozen(std::size_t text_size, const auto& make) {
  constexpr std::size_t bytes_per_character = 6;
  Arena arena(std::max<std::size_t>(bytes_per_character * text_size, 1024));
  const Json& tree = arena.keep(make);
  return {&tree, Frozen{std::move(arena)}};
}

}  // namespace

Result<Json> parse_json(std::string_view text) {
  if (auto parsed = parse_quickly(text, [](simdjson::dom::element root) { return tree_of(root); }))
    return std::move(*parsed);
  if (is_too_deep(text)) return fail(fmt::format("JSON is nested more than {} levels deep", max_json_depth));
  try {
    return tree_of(nlohmann::json::parse(text));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error at line ..."
    return fail(fmt::format("invalid JSON: {}", message.substr(message.find(' ') + 1, 300)));
  }
}

std::shared_ptr<const Json> freeze(const Json& value, std::size_t text_size) {
  return frozen(text_size, [&] { return value; });
}

Result<std::shared_ptr<const Json>> parse_frozen(std::string_view text, JsonPath left_out) {
  auto parsed = parse_quickly(
      text, [&](simdjson::dom::element root) { return frozen(text.size(), [&] { return tree_of(root, left_out); }); });
  if (parsed) return std::move(*parsed);
  const Result<Json> value = parse_json(text);
  if (!value) return std::unexpected(value.error());
  return freeze(*value, text.size());
}

void prefetch(const std::shared_ptr<const Json>& tree) {
  if (const Frozen* owner = std::get_deleter<Frozen>(tree)) owner->arena.prefetch();
}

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
    here = &here->get_ref<Json::object_t&>()[key];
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
