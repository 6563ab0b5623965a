
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "common/api/names.h"
#include "common/api/schema/schema.h"
#include "common/json/fault_limit.h"

namespace berth::api::schema {
namespace {

/// Of all lists in one value. An item of three bytes, `{},`, may decode to a thousand.
constexpr std::size_t most_list_bytes = std::size_t{64} << 20;

/// Writes nothing to a null `target`.
template <class T>
void store(void* target, const T& value) {
  if (target != nullptr) *static_cast<T*>(target) = value;
}

void* advance(void* base, std::size_t bytes) { return base == nullptr ? nullptr : static_cast<char*>(base) + bytes; }

/// One step of the path being decoded. They live on the stack, and become text only for an error.
struct Step {
  enum class Kind { field, index, key };
  const Step* parent = nullptr;
  Kind kind = Kind::field;
  std::string_view name;
  std::size_t index = 0;
};

FieldPath path_of(const Step* step) {
  if (step == nullptr) return {};
  const FieldPath parent = path_of(step->parent);
  if (step->kind == Step::Kind::field) return parent / step->name;
  return step->kind == Step::Kind::index ? parent[step->index] : parent.key(step->name);
}

std::string show(const Json& json) {
  if (json.is_object()) return "a map";
  return json.is_array() ? "a list" : fmt::format("{:.64}", dump(json));
}

class Decoder {
 public:
  explicit Decoder(Strictness strictness) : is_strict_(strictness == Strictness::strict) {}

  void read(const Type& type, const Json& json, void* target, const Step* step) {
    if (errors_.size() >= most_faults) return;
    switch (type.shape) {
      case Shape::string:
        if (expect_string(json, step)) store(target, json.get_ref<const std::string&>());
        return;
      case Shape::boolean:
        if (expect(json.is_boolean(), "true or false", json, step)) store(target, json.get<bool>());
        return;
      case Shape::int32:
        return read_integer<std::int32_t>(json, target, step);
      case Shape::int64:
        return read_integer<std::int64_t>(json, target, step);
      case Shape::number:
        if (expect(json.is_number(), "a number", json, step)) store(target, json.get<double>());
        return;
      case Shape::quantity:
        if (json.is_number()) return take(Quantity::parse(dump(json)), target, step);
        return read_text(Quantity::parse, "a quantity, such as 2 or 8Gi", json, target, step);
      case Shape::time:
        return read_text(parse_time, "a time, such as 2025-01-31T12:00:00Z", json, target, step);
      case Shape::duration:
        return read_text(parse_duration, "a duration, such as 90s or 15m", json, target, step);
      case Shape::enumeration:
        return read_enum(type, json, target, step);
      case Shape::object:
        return read_object(type, json, target, step);
      case Shape::optional:
        return read(*type.element, json, target == nullptr ? nullptr : type.add(target, {}), step);
      case Shape::list:
        return read_list(type, json, target, step);
      case Shape::map:
        return read_map(type, json, target, step);
    }
  }

  FieldErrors take_errors() { return std::move(errors_); }

 private:
  void refuse(const Step* step, std::string message) {
    if (errors_.size() < most_faults) errors_.push_back({path_of(step), std::move(message)});
  }

  bool expect(bool holds, std::string_view wanted, const Json& json, const Step* step) {
    if (!holds) refuse(step, fmt::format("must be {}, not {}", wanted, show(json)));
    return holds;
  }

  bool expect_string(const Json& json, const Step* step) {
    return expect(json.is_string(), json.is_number() || json.is_boolean() ? "a string in quotes" : "a string", json,
                  step);
  }

  template <class T>
  void take(const Result<T>& parsed, void* target, const Step* step) {
    if (!parsed) return refuse(step, parsed.error().message);
    store(target, *parsed);
  }

  template <class T>
  void read_text(Result<T> (*parse)(std::string_view), std::string_view wanted, const Json& json, void* target,
                 const Step* step) {
    if (expect(json.is_string(), wanted, json, step)) take(parse(json.get_ref<const std::string&>()), target, step);
  }

  template <class T>
  void read_integer(const Json& json, void* target, const Step* step) {
    std::optional<std::int64_t> value = int_at(json, {});
    if (json.is_number_float()) {
      const auto number = json.get<double>();
      if (!expect(std::trunc(number) == number, "a whole number", json, step)) return;
      if (std::abs(number) < 0x1p53) value = static_cast<std::int64_t>(number);
    }
    if (!expect(json.is_number(), "a whole number", json, step)) return;
    if (value && std::in_range<T>(*value)) return store(target, static_cast<T>(*value));
    using Limits = std::numeric_limits<T>;
    refuse(step, fmt::format("must be between {} and {}, not {}", Limits::min(), Limits::max(), show(json)));
  }

  void read_enum(const Type& type, const Json& json, void* target, const Step* step) {
    const std::string& text = string_at(json, {});
    const auto it = std::ranges::find(type.values, text);
    if (it == type.values.end()) {
      return refuse(step, fmt::format("must be one of {}, not {}{}", fmt::join(type.values, ", "), show(json),
                                      did_you_mean(text, type.values)));
    }
    const auto index = static_cast<int>(it - type.values.begin());
    if (target != nullptr) std::memcpy(target, &index, sizeof index);
  }

  void read_object(const Type& type, const Json& json, void* target, const Step* parent) {
    if (!expect(json.is_object(), "a map", json, parent)) return;
    for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
      const Step step{parent, Step::Kind::field, name};
      if (const Field* field = type.find(name)) {
        if (!value.is_null()) read(*field->type, value, advance(target, field->offset), &step);
      } else if (is_strict_ && type.coverage == Coverage::complete) {
        if (type.kind.empty() || (name != "apiVersion" && name != "kind")) refuse_unknown(type, step);
      }
    }
  }

  void refuse_unknown(const Type& type, const Step& step) {
    if (errors_.size() >= most_faults) return;
    std::vector<std::string_view> names(type.fields.size());
    std::ranges::transform(type.fields, names.begin(), &Field::name);
    refuse(&step, "unknown field" + did_you_mean(step.name, names));
  }

  void read_list(const Type& type, const Json& json, void* target, const Step* parent) {
    if (!expect(json.is_array(), "a list", json, parent)) return;
    if (json.size() * type.element_size > most_list_bytes - list_bytes_)
      return refuse(parent, fmt::format("has too many items ({}) for one object", json.size()));
    list_bytes_ += json.size() * type.element_size;
    void* first = target == nullptr ? nullptr : type.resize(target, json.size());
    Step step{parent, Step::Kind::index};
    for (const Json& item : json.get_ref<const Json::array_t&>()) {
      read(*type.element, item, advance(first, step.index * type.element_size), &step);
      ++step.index;
    }
  }

  void read_map(const Type& type, const Json& json, void* target, const Step* parent) {
    if (!expect(json.is_object(), "a map", json, parent)) return;
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
      const Step step{parent, Step::Kind::key, key};
      if (!value.is_null()) read(*type.element, value, target == nullptr ? nullptr : type.add(target, key), &step);
    }
  }

  bool is_strict_;
  std::size_t list_bytes_ = 0;
  FieldErrors errors_;
};

}  // namespace

FieldErrors decode_value(const Type& type, const Json& json, void* value, Strictness strictness) {
  Decoder decoder(strictness);
  // So that a part which the object lacks, such as its status, decodes to its defaults.
  if (!json.is_null()) decoder.read(type, json, value, nullptr);
  return decoder.take_errors();
}

}  // namespace berth::api::schema
