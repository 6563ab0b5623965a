#pragma once

// The tables that drive the JSON codec, schema validation and the CRDs. Private to this folder.
// Types are described at run time, so that each one costs a table and no code of its own.

#include <nlohmann/json.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/api/billing.h"
#include "common/api/capacity_reservation.h"
#include "common/api/checks.h"
#include "common/api/configuration.h"
#include "common/api/flavors.h"
#include "common/api/kinds.h"
#include "common/api/multikueue.h"
#include "common/api/notifications.h"
#include "common/api/pod.h"
#include "common/api/queues.h"
#include "common/api/schema/codec.h"
#include "common/api/workload.h"

namespace berth::api::schema {

struct Type;

/// A regular expression for the API server, and the same test for when there is none.
struct Pattern {
  std::string_view regex;
  bool (*matches)(std::string_view);
  std::string_view expectation;
};

/// What a string must be like. A `max` of zero sets no limit.
struct Text {
  std::size_t min = 0;
  std::size_t max = 0;
  const Pattern* pattern = nullptr;
};

extern const Pattern dns_label_pattern;
extern const Pattern dns_subdomain_pattern;
extern const Pattern label_key_pattern;
inline constexpr Text object_name{0, 253, &dns_subdomain_pattern};

/// A rule over an object's fields, in CEL for the API server and in C++ for when there is none.
struct Rule {
  std::string_view field;  ///< The one to blame; empty for the object itself.
  std::string_view cel;    ///< Empty if only Berth checks it. If it mentions `oldSelf` it applies to updates alone.
  std::string_view message;
  bool (*holds)(const Json& self, const Json& old);
};

struct Field {
  std::string_view name;
  std::string_view description;
  const Type* type = nullptr;
  std::size_t offset = 0;
  const void* initial = nullptr;  ///< The member in a default-constructed struct.
  bool is_required = false;
  bool has_default = false;
  std::optional<std::int64_t> default_number;
  bool omits_zero = false;
  bool is_immutable = false;
  bool is_set = false;
  std::size_t min_items = 0;
  std::size_t max_items = 0;
  std::array<std::string_view, 2> list_keys{};
  // These apply to the value itself, or to each element of a list or map.
  Text text_rule{};
  std::optional<std::int64_t> minimum;
  std::string_view excluded_value;

  Field& required();
  /// Publishes the member's initial value as the schema's default.
  Field& defaulted();
  /// For an optional member whose absence means this number.
  Field& defaulted_to(std::int64_t number);
  Field& omit_zero();
  Field& immutable();
  Field& unique();
  Field& items(std::size_t min, std::size_t max);
  Field& keyed_by(std::string_view first, std::string_view second = {});
  Field& text(const Text& rule);
  Field& at_least(std::int64_t least);
  /// Allows every value of the enum but this one.
  Field& except(std::string_view value);
};

enum class Shape {
  string,
  boolean,
  int32,
  int64,
  number,
  quantity,
  time,
  duration,
  enumeration,
  object,
  optional,
  list,
  map
};

/// How much of an object's type the table has.
enum class Coverage {
  complete,
  core,  ///< One of Kubernetes' own, which may gain fields: unknown ones are no error.
  view,  ///< Only a part: the CRD keeps whatever is there, and checks nothing.
};

using Visitor = void (*)(void* context, std::string_view key, const void* element);

struct Type {
  Shape shape = Shape::object;

  std::vector<std::string_view> values;  ///< Of an enum, in the order of its enumerators.

  std::vector<Field> fields;
  std::vector<std::uint16_t> by_name;  ///< Their indices, in the order of their names.
  std::vector<Rule> rules;
  Coverage coverage = Coverage::complete;
  std::string_view api_version;  ///< With `kind`, set for a top-level object.
  std::string_view kind;
  std::string_view description;

  const Type* element = nullptr;  ///< Of an optional, list or map.
  /// Gives a list that many fresh elements, and returns the first; the others follow at `element_size` bytes each.
  void* (*resize)(void* list, std::size_t size) = nullptr;
  std::size_t element_size = 0;
  void* (*add)(void* container, const std::string& key) = nullptr;
  void (*visit)(const void* container, void* context, Visitor visitor) = nullptr;
  bool (*is_empty)(const void* container) = nullptr;

  [[nodiscard]] const Field* find(std::string_view name) const;
};

[[nodiscard]] Type object(std::initializer_list<Field> fields, std::initializer_list<Rule> rules = {});
[[nodiscard]] Type core_object(std::initializer_list<Field> fields, std::initializer_list<Rule> rules = {});
[[nodiscard]] Type view(std::initializer_list<Field> fields);
[[nodiscard]] Type enumeration(std::initializer_list<std::string_view> values);
[[nodiscard]] Type scalar(Shape shape);
/// Makes `type` a top-level object.
[[nodiscard]] Type top_level(std::string_view api_version, std::string_view kind, std::string_view description,
                             Type type);

/// Specialised for each struct and enum.
template <class T>
Type define();

template <class T>
const Type& type_of();

template <class T>
struct Definition {
  static Type make() { return define<T>(); }
};

template <class T>
struct Definition<std::optional<T>> {
  using Container = std::optional<T>;
  static Type make() {
    return {.shape = Shape::optional,
            .element = &type_of<T>(),
            .add = [](void* self, const std::string&) -> void* { return &static_cast<Container*>(self)->emplace(); },
            .visit =
                [](const void* self, void* context, Visitor visitor) {
                  if (const auto& value = *static_cast<const Container*>(self)) visitor(context, {}, &*value);
                },
            .is_empty = [](const void* self) { return !static_cast<const Container*>(self)->has_value(); }};
  }
};

template <class T>
struct Definition<std::vector<T>> {
  using Container = std::vector<T>;
  static Type make() {
    return {.shape = Shape::list,
            .element = &type_of<T>(),
            .resize = [](void* self, std::size_t size) -> void* {
              return (*static_cast<Container*>(self) = Container(size)).data();
            },
            .element_size = sizeof(T),
            .visit =
                [](const void* self, void* context, Visitor visitor) {
                  for (const T& value : *static_cast<const Container*>(self)) visitor(context, {}, &value);
                },
            .is_empty = [](const void* self) { return static_cast<const Container*>(self)->empty(); }};
  }
};

template <class T>
struct Definition<std::map<std::string, T>> {
  using Container = std::map<std::string, T>;
  static Type make() {
    return {.shape = Shape::map,
            .element = &type_of<T>(),
            .add = [](void* self, const std::string& key) -> void* { return &(*static_cast<Container*>(self))[key]; },
            .visit =
                [](const void* self, void* context, Visitor visitor) {
                  for (const auto& [key, value] : *static_cast<const Container*>(self)) visitor(context, key, &value);
                },
            .is_empty = [](const void* self) { return static_cast<const Container*>(self)->empty(); }};
  }
};

template <class T>
[[gnu::noinline]] const Type& type_of() {
  if constexpr (std::is_enum_v<T>) static_assert(sizeof(T) == sizeof(int));
  static const Type type = Definition<T>::make();
  return type;
}

// clang-format off
template <> Type define<std::string>();
template <> Type define<bool>();
template <> Type define<std::int32_t>();
template <> Type define<std::int64_t>();
template <> Type define<double>();
template <> Type define<Quantity>();
template <> Type define<Time>();
template <> Type define<Duration>();
template <> Type define<ObjectMeta>();
template <> Type define<Condition>();
template <> Type define<LabelSelector>();
template <> Type define<Taint>();
template <> Type define<Toleration>();
template <> Type define<PodTemplate>();
template <> Type define<AdmissionCheck>();
template <> Type define<CapacityReservation>();
template <> Type define<ClusterQueue>();
template <> Type define<Cohort>();
template <> Type define<LocalQueue>();
template <> Type define<MultiKueueCluster>();
template <> Type define<MultiKueueConfig>();
template <> Type define<NotificationDestination>();
template <> Type define<NotificationRule>();
template <> Type define<PriceList>();
template <> Type define<Budget>();
template <> Type define<ProvisioningRequestConfig>();
template <> Type define<ResourceFlavor>();
template <> Type define<Topology>();
template <> Type define<Workload>();
template <> Type define<WorkloadPriorityClass>();
template <> Type define<Configuration>();
// clang-format on

template <class Struct>
[[gnu::noinline]] const Struct& initial_value() {
  static const Struct value{};
  return value;
}

[[nodiscard]] Field make_field(std::string_view name, std::string_view description, const Type& type, const void* owner,
                               const void* member);

template <class Struct, class Member>
Field field(Member Struct::* member, std::string_view name, std::string_view description = {}) {
  const auto& owner = initial_value<Struct>();
  return make_field(name, description, type_of<Member>(), &owner, &(owner.*member));
}

template <class Struct>
Field metadata_field() {
  return field(&Struct::metadata, "metadata");
}

template <class Status>
Field conditions_field(std::string_view description) {
  return field(&Status::conditions, "conditions", description).items(0, 16).keyed_by("type");
}

/// Whether the member is there and not null, like CEL's `has`.
[[nodiscard]] bool has(const Json& self, std::string_view name);

[[nodiscard]] Json encode_value(const Type& type, const void* value);
void print_value(const Type& type, const void* value, JsonWriter& out);
/// `type` must be an object's.
[[nodiscard]] std::string patch_between(const Type& type, const void* before, const void* after);
/// With a null `value` it only checks.
[[nodiscard]] FieldErrors decode_value(const Type& type, const Json& json, void* value, Strictness strictness);

/// Null unless `kind` is one of `custom_kinds`.
[[nodiscard]] const Type* type_of_kind(const Kind& kind);
/// What the schema gives an absent field that `has_default`.
[[nodiscard]] Json default_of(const Field& field);
/// Drops null fields and fills in defaults, as the API server does.
void fill_defaults(const Type& type, Json& json);
/// Checks required fields, bounds, patterns, duplicates and rules. `json` must have decoded without errors.
/// `old` is null JSON on a create.
[[nodiscard]] FieldErrors check_constraints(const Type& type, const Json& json, const Json& old);
[[nodiscard]] Json to_openapi(const Type& type, bool with_rules);

}  // namespace berth::api::schema

namespace berth::api {

template <class T>
Json encode(const T& value) {
  return schema::encode_value(schema::type_of<T>(), &value);
}

template <class T>
void print(const T& value, JsonWriter& out) {
  schema::print_value(schema::type_of<T>(), &value, out);
}

template <class T>
std::string patch_between(const T& before, const T& after) {
  return schema::patch_between(schema::type_of<T>(), &before, &after);
}

template <class T>
std::expected<T, FieldErrors> decode(const Json& json, Strictness strictness) {
  std::expected<T, FieldErrors> result;
  FieldErrors errors = schema::decode_value(schema::type_of<T>(), json, &*result, strictness);
  if (!errors.empty()) result = std::unexpected(std::move(errors));
  return result;
}

template <class Enum>
std::string_view name_of(Enum value) {
  return schema::type_of<Enum>().values[static_cast<std::size_t>(value)];
}

}  // namespace berth::api

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define BERTH_CODEC(T)                                       \
  template Json encode<T>(const T&);                         \
  template void print<T>(const T&, JsonWriter&);             \
  template std::string patch_between<T>(const T&, const T&); \
  template std::expected<T, FieldErrors> decode<T>(const Json&, Strictness)
// NOLINTEND(bugprone-macro-parentheses)
