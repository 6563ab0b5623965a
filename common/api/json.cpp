#include "common/api/json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <cstring>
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

std::string dump_slowly(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Copies eight bytes at a time, and says whether all was ASCII that needs no escaping.
bool copy_plain(std::string_view words, char* out) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::uint64_t marks = 0;
  const auto copy = [&]<std::size_t Count>(std::size_t offset) {
    std::uint64_t bytes = ones * 'a';
    std::memcpy(&bytes, words.data() + offset, Count);
    std::memcpy(out + offset, &bytes, Count);
    marks |= bytes | (bytes - ones * ' ') | ((bytes ^ ones * '"') - ones) | ((bytes ^ ones * '\\') - ones);
  };
  if (words.size() >= 8) {
    for (std::size_t i = 0; i < words.size() - 8; i += 8) copy.operator()<8>(i);
    copy.operator()<8>(words.size() - 8);
  } else if (words.size() >= 4) {
    copy.operator()<4>(0);
    copy.operator()<4>(words.size() - 4);
  } else {
    for (std::size_t i = 0; i < words.size(); ++i) copy.operator()<1>(i);
  }
  return (marks & ones * 0x80) == 0;
}

/// Writes what the library would, without its call for each character.
///
/// The place to write at is passed along, as a member would be read again after each byte. Wherever one is returned,
/// there is room for one more byte.
class Printer {
 public:
  static void append(std::string& text, const Json& value) {
    Printer printer(text);
    const char* const end = printer.print(printer.end_, value);
    text.resize(static_cast<std::size_t>(end - text.data()));
  }

 private:
  explicit Printer(std::string& text) : text_(text), end_(text.data() + text.size()) {}

  char* print(char* next, const Json& value) {
    switch (value.type()) {
      case Json::value_t::object:
        next = put(next, "{");
        for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
          next = quote(next, name);
          *next++ = ':';
          next = print(next, member);
          *next++ = ',';
        }
        return put(value.empty() ? next : next - 1, "}");
      case Json::value_t::array:
        next = put(next, "[");
        for (const Json& item : value.get_ref<const Json::array_t&>()) {
          next = print(next, item);
          *next++ = ',';
        }
        return put(value.empty() ? next : next - 1, "]");
      case Json::value_t::string:
        return quote(next, value.get_ref<const std::string&>());
      case Json::value_t::number_integer:
        return put(next, fmt::format_int(value.get<std::int64_t>()).str());
      case Json::value_t::number_unsigned:
        return put(next, fmt::format_int(value.get<std::uint64_t>()).str());
      case Json::value_t::number_float:
        // Whole numbers are the usual ones, such as quotas.
        if (const auto number = value.get<double>();
            !std::signbit(number) && number < 1e15 && std::trunc(number) == number)
          return put(next, fmt::format_int(static_cast<std::int64_t>(number)).str() + ".0");
        return put(next, dump_slowly(value));
      case Json::value_t::boolean:
        return put(next, value.get<bool>() ? "true" : "false");
      case Json::value_t::null:
        return put(next, "null");
      default:
        return put(next, dump_slowly(value));
    }
  }

  char* with_room(char* next, std::size_t bytes) {
    return static_cast<std::size_t>(end_ - next) > bytes ? next : grow(next, bytes);
  }
  [[gnu::noinline]] char* grow(const char* next, std::size_t bytes) {
    const auto written = static_cast<std::size_t>(next - text_.data());
    text_.resize(std::max(2 * text_.size(), written + bytes + 200));
    end_ = text_.data() + text_.size();
    return text_.data() + written;
  }
  char* put(char* next, std::string_view bytes) { return std::ranges::copy(bytes, with_room(next, bytes.size())).out; }

  char* quote(char* next, std::string_view words) {
    next = with_room(next, 2 * words.size() + 2);
    *next = '"';
    if (!copy_plain(words, next + 1)) return escape(next, words);
    next[words.size() + 1] = '"';
    return next + words.size() + 2;
  }
  /// `quote` has made the room.
  [[gnu::noinline]] char* escape(char* first, std::string_view words) {
    char* next = first + 1;
    for (const char c : words) {
      if (static_cast<signed char>(c) < ' ') [[unlikely]] {
        if (c != '\n') return put(first, dump_slowly(words));
        next = std::copy_n("\\n", 2, next);
        continue;
      }
      if (c == '"' || c == '\\') [[unlikely]]
        *next++ = '\\';
      *next++ = c;
    }
    *next++ = '"';
    return next;
  }

  std::string& text_;
  char* end_;
};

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

void dump_to(std::string& text, const Json& value) { Printer::append(text, value); }

std::string dump(const Json& value) {
  std::string text;
  dump_to(text, value);
  return text;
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
