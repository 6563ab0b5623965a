#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/api/names.h"
#include "common/json/field_error.h"
#include "common/json/json.h"
#include "common/json/json_path.h"

/// Reading the labels, annotations and pod templates that every kind of job has.
namespace berth::jobs {

[[nodiscard]] const std::string& label(const Json& object, std::string_view key);
[[nodiscard]] const std::string& annotation(const Json& object, std::string_view key);
[[nodiscard]] api::FieldPath label_path(std::string_view key);
[[nodiscard]] api::FieldPath annotation_path(std::string_view key);
[[nodiscard]] const std::string& name_of(const Json& object);
[[nodiscard]] const std::string& namespace_of(const Json& object);
/// The owner reference that is marked as the controller's, or null.
[[nodiscard]] const Json& controller_of(const Json& object);
/// The condition of that type in a status, or null unless it is true.
[[nodiscard]] const Json& true_condition(const Json& status, std::string_view type);

/// For a copy, which must not wait again for jobs that its cluster has never seen.
void drop_dependencies(Json& object);

[[nodiscard]] bool has_gate(const Json& pod_spec, std::string_view gate);
/// Both do nothing if there is nothing to do.
void add_gate(Json& pod_spec, std::string_view gate);
void remove_gate(Json& pod_spec, std::string_view gate);

[[nodiscard]] std::optional<std::int32_t> parse_int32(std::string_view text);
/// The spellings that Kubernetes' controllers take: true, True, TRUE, t, T, 1, and likewise for false.
[[nodiscard]] std::optional<bool> parse_bool(std::string_view text);

/// A number of pods: never negative, and capped where it would not fit.
[[nodiscard]] std::int32_t count_at(const Json& value, JsonPath path, std::int32_t otherwise);
[[nodiscard]] std::int32_t times(std::int32_t one, std::int32_t other);
/// How many pods the spec of a batch Job runs at once.
[[nodiscard]] std::int32_t pods_of_job(const Json& spec);

}  // namespace berth::jobs
