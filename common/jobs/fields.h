#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/api/field_error.h"
#include "common/api/json.h"
#include "common/api/workload.h"

/// Reading the labels, annotations and pod templates that every kind of job has.
namespace berth::jobs {

[[nodiscard]] const std::string& label(const Json& object, std::string_view key);
[[nodiscard]] const std::string& annotation(const Json& object, std::string_view key);
[[nodiscard]] api::FieldPath label_path(std::string_view key);
[[nodiscard]] api::FieldPath annotation_path(std::string_view key);

[[nodiscard]] std::optional<std::int32_t> parse_int32(std::string_view text);
/// The spellings that Kubernetes' controllers take: true, True, TRUE, t, T, 1, and likewise for false.
[[nodiscard]] std::optional<bool> parse_bool(std::string_view text);

/// A pod set with the template at `path` and the topology request that its annotations make. Faults go to `errors`.
[[nodiscard]] api::PodSet read_pod_set(const Json& pod_template, const api::FieldPath& path, api::FieldErrors& errors);

}  // namespace berth::jobs
