#include "common/api/codec_text.h"

#include <simdjson.h>

#include "common/api/schema.h"

namespace berth::api {
namespace {

using simdjson::dom::element;

/// Null for a value that is left to the usual decoder.
Json scalar_of(element value) {
  if (value.is_string()) return value.get_string().value_unsafe();
  if (value.is_bool()) return value.get_bool().value_unsafe();
  return value.is_int64() ? Json(value.get_int64().value_unsafe()) : Json();
}

bool read_element(const schema::Type& type, element value, void* target) {
  using enum schema::Shape;
  if (type.shape == optional) return read_element(*type.element, value, type.add(target, {}));
  if (type.shape == string && value.is_string()) {
    *static_cast<std::string*>(target) = value.get_string().value_unsafe();
    return true;
  }
  if (type.shape == list && value.is_array()) {
    const simdjson::dom::array items = value.get_array().value_unsafe();
    char* next = static_cast<char*>(type.resize(target, items.size()));
    for (const element item : items) {
      if (!read_element(*type.element, item, std::exchange(next, next + type.element_size))) return false;
    }
    return true;
  }
  if ((type.shape == object || type.shape == map) && value.is_object()) {
    const simdjson::dom::object members = value.get_object().value_unsafe();
    for (const auto [name, member] : members) {
      if (member.is_null()) continue;
      if (type.shape == map) {
        if (!read_element(*type.element, member, type.add(target, std::string(name)))) return false;
      } else if (const schema::Field* field = type.find(name)) {
        if (!read_element(*field->type, member, static_cast<char*>(target) + field->offset)) return false;
      }
    }
    return true;
  }
  const Json scalar = scalar_of(value);
  return !scalar.is_null() && schema::decode_value(type, scalar, target, Strictness::lenient).empty();
}

}  // namespace

std::optional<Workload> decode_workload_text(std::string_view text) {
  // The parser counts the items of a list only up to 2^24, which no shorter text can reach.
  constexpr std::size_t longest = std::size_t{1} << 24;
  thread_local simdjson::dom::parser parser(longest);
  element root;
  std::optional<Workload> workload(std::in_place);
  if (text.empty() || parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS ||
      !read_element(schema::type_of<Workload>(), root, &*workload))
    workload.reset();
  return workload;
}

}  // namespace berth::api
