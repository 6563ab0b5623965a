#include "common/json/json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <span>

template <>
void berth::Json::json_value::destroy(value_t type) {
  if (type == value_t::object) delete object;
  if (type == value_t::array) delete array;
  if (type == value_t::string) delete string;
  if (type == value_t::binary) delete binary;
}

namespace berth {
namespace {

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

/// Throws what simdjson throws.
void find_objects(simdjson::ondemand::value value, std::string_view brackets, std::vector<std::string_view>& found) {
  const simdjson::ondemand::json_type type = value.type();
  if (type == simdjson::ondemand::json_type::array && brackets.starts_with('[')) {
    for (auto item : value.get_array()) find_objects(item.value(), brackets.substr(1), found);
  } else if (type == simdjson::ondemand::json_type::object && brackets.starts_with('{')) {
    for (auto member : value.get_object()) find_objects(member.value(), brackets.substr(1), found);
  } else if (type == simdjson::ondemand::json_type::object && brackets.empty()) {
    found.push_back(value.get_object().value().raw_json());
  }
}

/// simdjson does not say where a fault is, so a parser that does reads the text again, and builds nothing.
std::optional<Error> fault_in(std::string_view text, int max_depth) {
  struct Finder final : nlohmann::json::json_sax_t {
    explicit Finder(int most) : max_depth(most) {}
    bool null() override { return true; }
    bool boolean(bool /*value*/) override { return true; }
    bool number_integer(number_integer_t /*value*/) override { return true; }
    bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
    bool string(string_t& /*value*/) override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }
    bool start_object(std::size_t /*size*/) override { return nest(1); }
    bool key(string_t& /*name*/) override { return true; }
    bool end_object() override { return nest(-1); }
    bool start_array(std::size_t /*size*/) override { return nest(1); }
    bool end_array() override { return nest(-1); }
    bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                     const nlohmann::json::exception& error) override {
      const std::string_view whole = error.what();  // "[json.exception.parse_error.101] parse error at line ..."
      fault = {fmt::format("invalid JSON: {}", whole.substr(whole.find(' ') + 1, 300))};
      return false;
    }
    bool nest(int levels) {
      depth += levels;
      if (depth > max_depth) fault = {fmt::format("JSON is nested more than {} levels deep", max_depth)};
      return !fault;
    }
    int max_depth;
    int depth = 0;
    std::optional<Error> fault;
  } finder(max_depth);
  nlohmann::json::sax_parse(text, &finder);
  return finder.fault;
}

}  // namespace

Result<Json> parse_json(std::string_view text, const JsonReading& reading) {
  if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF"; text.starts_with(byte_order_mark))
    text.remove_prefix(byte_order_mark.size());
  // A parser keeps the memory of its largest text.
  constexpr std::size_t largest_usual = std::size_t{64} << 10;
  thread_local simdjson::dom::parser usual;
  simdjson::dom::parser once;
  simdjson::dom::parser& parser = text.size() <= largest_usual ? usual : once;
  // The parser counts the document itself as a level.
  const auto depth = static_cast<std::size_t>(reading.max_depth) + 1;
  simdjson::error_code code = text.empty() ? simdjson::EMPTY : simdjson::SUCCESS;
  if (code == simdjson::SUCCESS && (parser.capacity() < text.size() || parser.max_depth() != depth))
    code = parser.allocate(std::max(parser.capacity(), text.size()), depth);
  simdjson::dom::element root;
  if (code == simdjson::SUCCESS) code = parser.parse(text.data(), text.size()).get(root);
  if (code == simdjson::SUCCESS) return tree_of(root, reading.left_out);
  if (std::optional<Error> fault = fault_in(text, reading.max_depth)) return std::unexpected(std::move(*fault));
  // An API server prints 1e20 as a whole number, and simdjson takes none of over 64 bits. Printed again, it has an
  // exponent.
  if (code == simdjson::NUMBER_ERROR && !text.contains('\0'))
    return parse_json(nlohmann::json::parse(text).dump(), reading);
  return fail(fmt::format("invalid JSON: {}", simdjson::error_message(code)));
}

std::optional<std::vector<std::string_view>> nested_objects(std::string_view text, std::string_view brackets) try {
  const simdjson::padded_string padded(text);
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document = parser.iterate(padded);
  std::vector<std::string_view> found;
  find_objects(document.get_value(), brackets, found);
  for (std::string_view& object : found) object = text.substr(object.data() - padded.data(), object.size());
  return found;
} catch (const simdjson::simdjson_error&) {
  return std::nullopt;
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
