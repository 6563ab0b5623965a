// From typed values to JSON: as a tree, as text, and as the patch between two of them.

#include <algorithm>
#include <cstring>

#include "common/api/schema/schema.h"
#include "common/json/json_writer.h"
#include "common/json/patch.h"

namespace berth::api::schema {
namespace {

template <class T>
const T& as(const void* value) {
  return *static_cast<const T*>(value);
}

const void* member_of(const void* value, const Field& field) { return static_cast<const char*>(value) + field.offset; }

std::string_view enumerator_of(const Type& type, const void* value) {
  int index = 0;
  std::memcpy(&index, value, sizeof index);
  return type.values[static_cast<std::size_t>(index)];
}

/// Calls `take` with the key and the address of each element of an optional, a list or a map.
template <class Take>
void for_each_in(const Type& type, const void* container, Take take) {
  type.visit(container, &take, [](void* context, std::string_view key, const void* element) {
    (*static_cast<Take*>(context))(key, element);
  });
}

bool is_left_out(const Field& field, const void* member) {
  const Type& type = *field.type;
  if (field.is_required && type.shape != Shape::optional) return false;
  switch (type.shape) {
    case Shape::string:
      // Left out, it would be read back as its default.
      return as<std::string>(member).empty() && (!field.has_default || as<std::string>(field.initial).empty());
    case Shape::time:
      return as<Time>(member) == Time{};
    case Shape::boolean:
      return field.omits_zero && !as<bool>(member);
    case Shape::int32:
      return field.omits_zero && as<std::int32_t>(member) == 0;
    case Shape::int64:
      return field.omits_zero && as<std::int64_t>(member) == 0;
    case Shape::optional:
    case Shape::list:
    case Shape::map:
      return type.is_empty(member);
    case Shape::object:
      // One that holds nothing but required lists, all empty, says nothing either.
      return type.kind.empty() && std::ranges::all_of(type.fields, [&](const Field& inner) {
               const void* part = member_of(member, inner);
               return inner.type->shape == Shape::list ? inner.type->is_empty(part) : is_left_out(inner, part);
             });
    default:
      return false;
  }
}

/// Calls `take` with each field that is encoded and its member, in the order of their names.
void for_each_field(const Type& type, const void* value, const auto& take) {
  for (const std::size_t index : type.by_name) {
    const Field& field = type.fields[index];
    if (const void* member = member_of(value, field); !is_left_out(field, member)) take(field, member);
  }
}

Json encode_object(const Type& type, const void* value) {
  Json json(Json::value_t::object);
  auto& members = json.get_ref<Json::object_t&>();
  if (!type.kind.empty()) {
    members.emplace("apiVersion", type.api_version);
    members.emplace("kind", type.kind);
  }
  for_each_field(type, value, [&](const Field& field, const void* member) {
    members.emplace(field.name, encode_value(*field.type, member));
  });
  return json;
}

Json encode_container(const Type& type, const void* value, Json json) {
  for_each_in(type, value, [&](std::string_view key, const void* element) {
    Json encoded = encode_value(*type.element, element);
    if (type.shape == Shape::list) {
      json.push_back(std::move(encoded));
    } else if (type.shape == Shape::map) {
      json.get_ref<Json::object_t&>().emplace(key, std::move(encoded));
    } else {
      json = std::move(encoded);
    }
  });
  return json;
}

void print_elements(const Type& type, const void* value, JsonWriter& out) {
  for_each_in(type, value, [&](std::string_view key, const void* element) {
    print_value(*type.element, element, type.shape == Shape::map ? out.name(key) : out);
  });
}

}  // namespace

Json encode_value(const Type& type, const void* value) {
  switch (type.shape) {
    case Shape::string:
      return as<std::string>(value);
    case Shape::boolean:
      return as<bool>(value);
    case Shape::int32:
      return as<std::int32_t>(value);
    case Shape::int64:
      return as<std::int64_t>(value);
    case Shape::number:
      return as<double>(value);
    case Shape::quantity:
      return as<Quantity>(value).str();
    case Shape::time:
      return format_time(as<Time>(value));
    case Shape::duration:
      return format_duration(as<Duration>(value));
    case Shape::enumeration:
      return enumerator_of(type, value);
    case Shape::object:
      return encode_object(type, value);
    case Shape::list:
      return encode_container(type, value, Json::value_t::array);
    case Shape::map:
      return encode_container(type, value, Json::value_t::object);
    case Shape::optional:
      break;
  }
  return encode_container(type, value, nullptr);
}

void print_value(const Type& type, const void* value, JsonWriter& out) {
  switch (type.shape) {
    case Shape::string:
      return out.string(as<std::string>(value));
    case Shape::quantity:
      return out.string(as<Quantity>(value).str());
    case Shape::time:
      return out.string(format_time(as<Time>(value)));
    case Shape::enumeration:
      return out.string(enumerator_of(type, value));
    case Shape::object:
      if (!type.kind.empty()) break;
      return out.object([&] {
        for_each_field(type, value, [&](const Field& field, const void* member) {
          print_value(*field.type, member, out.name(field.name));
        });
      });
    case Shape::list:
      return out.array([&] { print_elements(type, value, out); });
    case Shape::map:
      return out.object([&] { print_elements(type, value, out); });
    case Shape::optional:
      if (type.is_empty(value)) break;
      return print_elements(type, value, out);
    default:
      break;
  }
  out.tree(encode_value(type, value));
}

std::string patch_between(const Type& type, const void* before, const void* after) {
  JsonWriter patch;
  JsonWriter was;
  JsonWriter is;
  const auto text_of = [](const Field& field, const void* owner, JsonWriter& out) -> std::string_view {
    if (is_left_out(field, member_of(owner, field))) return "null";
    out.clear();
    print_value(*field.type, member_of(owner, field), out);
    return out.text();
  };
  patch.object([&] {
    for (const std::size_t index : type.by_name) {
      const Field& field = type.fields[index];
      const std::string_view old_text = text_of(field, before, was);
      const std::string_view new_text = text_of(field, after, is);
      if (old_text == new_text) continue;
      if (old_text.starts_with('{') && new_text.starts_with('{')) {
        patch.name(field.name)
            .tree(make_merge_patch(encode_value(*field.type, member_of(before, field)),
                                   encode_value(*field.type, member_of(after, field))));
      } else {
        patch.name(field.name).verbatim(new_text);
      }
    }
  });
  return std::move(patch).take();
}

}  // namespace berth::api::schema
