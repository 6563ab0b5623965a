#include "common/api/schema/schema.h"

#include <algorithm>
#include <numeric>

#include "common/api/names.h"

namespace berth::api::schema {

const Pattern dns_label_pattern{"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", is_dns_label,
                                "lower-case letters, digits and '-', starting and ending with a letter or digit"};
const Pattern dns_subdomain_pattern{
    R"(^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$)", is_dns_subdomain,
    "lower-case letters, digits, '-' and '.', starting and ending with a letter or digit"};
const Pattern label_key_pattern{
    R"(^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$)",
    is_qualified_name, "a name of letters, digits, '-', '_' and '.', optionally after a domain and '/'"};

Field& Field::required() {
  is_required = true;
  return *this;
}

Field& Field::defaulted() {
  has_default = true;
  return *this;
}

Field& Field::defaulted_to(std::int64_t number) {
  default_number = number;
  return defaulted();
}

Field& Field::omit_zero() {
  omits_zero = true;
  return *this;
}

Field& Field::immutable() {
  is_immutable = true;
  return *this;
}

Field& Field::unique() {
  is_set = true;
  return *this;
}

Field& Field::items(std::size_t min, std::size_t max) {
  min_items = min;
  max_items = max;
  return *this;
}

Field& Field::keyed_by(std::string_view first, std::string_view second) {
  list_keys = {first, second};
  return *this;
}

Field& Field::text(const Text& rule) {
  text_rule = rule;
  return *this;
}

Field& Field::at_least(std::int64_t least) {
  minimum = least;
  return *this;
}

Field& Field::except(std::string_view value) {
  excluded_value = value;
  return *this;
}

Field make_field(std::string_view name, std::string_view description, const Type& type, const void* owner,
                 const void* member) {
  const auto offset = static_cast<std::size_t>(static_cast<const char*>(member) - static_cast<const char*>(owner));
  return {.name = name, .description = description, .type = &type, .offset = offset, .initial = member};
}

const Field* Type::find(std::string_view name) const {
  const auto it = std::ranges::find(fields, name, &Field::name);
  return it == fields.end() ? nullptr : &*it;
}

Type object(std::initializer_list<Field> fields, std::initializer_list<Rule> rules) {
  Type type{.fields = fields, .by_name = std::vector<std::uint16_t>(fields.size()), .rules = rules};
  // NOLINTNEXTLINE(modernize-use-ranges): libstdc++ 12 has no ranges::iota.
  std::iota(type.by_name.begin(), type.by_name.end(), std::uint16_t{0});
  std::ranges::sort(type.by_name, {}, [&](std::size_t index) { return type.fields[index].name; });
  return type;
}

Type core_object(std::initializer_list<Field> fields, std::initializer_list<Rule> rules) {
  Type type = object(fields, rules);
  type.coverage = Coverage::core;
  return type;
}

Type view(std::initializer_list<Field> fields) {
  Type type = object(fields);
  type.coverage = Coverage::view;
  return type;
}
Type enumeration(std::initializer_list<std::string_view> values) {
  return {.shape = Shape::enumeration, .values = values};
}
Type scalar(Shape shape) { return {.shape = shape}; }

Type top_level(std::string_view api_version, std::string_view kind, std::string_view description, Type type) {
  type.api_version = api_version;
  type.kind = kind;
  type.description = description;
  return type;
}

bool has(const Json& self, std::string_view name) { return !at(self, {name}).is_null(); }

template <>
Type define<std::string>() {
  return scalar(Shape::string);
}
template <>
Type define<bool>() {
  return scalar(Shape::boolean);
}
template <>
Type define<std::int32_t>() {
  return scalar(Shape::int32);
}
template <>
Type define<std::int64_t>() {
  return scalar(Shape::int64);
}
template <>
Type define<double>() {
  return scalar(Shape::number);
}
template <>
Type define<Quantity>() {
  return scalar(Shape::quantity);
}
template <>
Type define<Time>() {
  return scalar(Shape::time);
}
template <>
Type define<Duration>() {
  return scalar(Shape::duration);
}

}  // namespace berth::api::schema
