#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "common/json/field_error.h"
#include "common/json/json.h"
#include "common/json/json_writer.h"

namespace berth::api {

// These templates are instantiated at the end of the *_schema.cpp files: for every kind, its spec and status, and
// the parts that are needed alone. A link error means that a type is missing from those lists.

/// `strict` also refuses unknown fields, except inside Kubernetes' own types, of which Berth knows only a part.
enum class Strictness { lenient, strict };

/// A kind gets its `apiVersion` and `kind`. Absent optionals and empty strings, lists, maps and structs are left
/// out unless the schema requires them; numbers, quantities and enums are always written.
template <class T>
[[nodiscard]] Json encode(const T& value);
/// The same as text, which is several times faster than by way of the tree.
template <class T>
void print(const T& value, JsonWriter& out);
/// The text of the merge patch between the encodings of two structs: `{}` if they are the same.
template <class T>
[[nodiscard]] std::string patch_between(const T& before, const T& after);

/// Null decodes like `{}`. A missing or null field takes the schema's default. A value of the wrong type, a number out
/// of range and an unknown enum value are errors in either mode. Required fields and bounds are left to
/// `validate_object`.
template <class T>
[[nodiscard]] std::expected<T, FieldErrors> decode(const Json& json, Strictness strictness = Strictness::lenient);

/// An enum value as the API spells it, such as `BestEffortFIFO`.
template <class Enum>
[[nodiscard]] std::string_view name_of(Enum value);

}  // namespace berth::api
