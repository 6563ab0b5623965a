// The tables as the OpenAPI schemas of CRDs.

#include <fmt/format.h>

#include "common/api/schema/schema.h"

namespace berth::api::schema {
namespace {

Json typed(std::string_view type, std::string_view format = {}) {
  Json schema;
  schema["type"] = type;
  if (!format.empty()) schema["format"] = format;
  return schema;
}

void set_bound(Json& schema, const char* name, std::size_t bound) {
  if (bound != 0) schema[name] = bound;
}

void add_rule(Json& schema, std::string_view cel, std::string_view message, std::string_view field = {}) {
  Json rule;
  rule["rule"] = cel;
  rule["message"] = message;
  if (!field.empty()) rule["fieldPath"] = fmt::format(".{}", field);
  schema["x-kubernetes-validations"].push_back(std::move(rule));
}

Json quantity_schema() {
  Json schema;
  schema["anyOf"] = Json::array({typed("integer"), typed("string")});
  schema["pattern"] = R"(^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$)";
  schema["x-kubernetes-int-or-string"] = true;
  return schema;
}

Json value_schema(const Type& type, const Field& field, bool with_rules) {
  Json schema = typed("string");
  switch (type.shape) {
    case Shape::optional:
      return value_schema(*type.element, field, with_rules);
    case Shape::object:
      return to_openapi(type, with_rules);
    case Shape::boolean:
      return typed("boolean");
    case Shape::number:
      return typed("number");
    case Shape::quantity:
      return quantity_schema();
    case Shape::time:
      return typed("string", "date-time");
    case Shape::duration:
      break;
    case Shape::string:
      set_bound(schema, "minLength", field.text_rule.min);
      set_bound(schema, "maxLength", field.text_rule.max);
      if (field.text_rule.pattern != nullptr) schema["pattern"] = field.text_rule.pattern->regex;
      break;
    case Shape::enumeration:
      for (const std::string_view value : type.values) {
        if (value != field.excluded_value) schema["enum"].push_back(value);
      }
      break;
    case Shape::int32:
    case Shape::int64:
      schema = typed("integer", type.shape == Shape::int32 ? "int32" : "int64");
      if (field.minimum) schema["minimum"] = *field.minimum;
      break;
    case Shape::list:
      schema = typed("array");
      schema["items"] = value_schema(*type.element, field, with_rules);
      set_bound(schema, "minItems", field.min_items);
      set_bound(schema, "maxItems", field.max_items);
      for (const std::string_view key : field.list_keys) {
        if (!key.empty()) schema["x-kubernetes-list-map-keys"].push_back(key);
      }
      schema["x-kubernetes-list-type"] = field.is_set ? "set" : (field.list_keys[0].empty() ? "atomic" : "map");
      break;
    case Shape::map:
      schema = typed("object");
      schema["additionalProperties"] = value_schema(*type.element, field, with_rules);
      set_bound(schema, "maxProperties", field.max_items);
      break;
  }
  return schema;
}

}  // namespace

Json to_openapi(const Type& type, bool with_rules) {
  Json schema = typed("object");
  if (type.coverage == Coverage::view) {
    schema["x-kubernetes-preserve-unknown-fields"] = true;
    // Server-side apply would otherwise track an owner for every field inside.
    schema["x-kubernetes-map-type"] = "atomic";
    return schema;
  }
  for (const Field& field : type.fields) {
    Json& property = schema["properties"][std::string(field.name)] = value_schema(*field.type, field, with_rules);
    property["description"] = field.description;
    if (field.has_default) property["default"] = default_of(field);
    if (field.is_immutable && with_rules) add_rule(property, "self == oldSelf", "is immutable");
    if (field.is_required) schema["required"].push_back(field.name);
  }
  for (const Rule& rule : type.rules) {
    if (with_rules && !rule.cel.empty()) add_rule(schema, rule.cel, rule.message, rule.field);
  }
  if (!type.kind.empty()) {
    schema["description"] = type.description;
    Json& properties = schema["properties"];
    // The API server describes these itself, and allows nothing more here.
    properties["apiVersion"] = typed("string");
    properties["kind"] = typed("string");
    properties["metadata"] = typed("object");
  }
  return schema;
}

}  // namespace berth::api::schema
