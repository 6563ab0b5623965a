#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/api/field_error.h"
#include "common/api/json.h"
#include "common/api/json_path.h"
#include "common/jobs/adapter.h"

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

[[nodiscard]] bool has_gate(const Json& pod_spec, std::string_view gate);
/// Both do nothing if there is nothing to do.
void add_gate(Json& pod_spec, std::string_view gate);
void remove_gate(Json& pod_spec, std::string_view gate);

[[nodiscard]] std::optional<std::int32_t> parse_int32(std::string_view text);
/// The spellings that Kubernetes' controllers take: true, True, TRUE, t, T, 1, and likewise for false.
[[nodiscard]] std::optional<bool> parse_bool(std::string_view text);
[[nodiscard]] std::string lower_case(std::string text);

/// A number of pods: never negative, and capped where it would not fit.
[[nodiscard]] std::int32_t count_at(const Json& value, JsonPath path, std::int32_t otherwise);
[[nodiscard]] std::int32_t times(std::int32_t one, std::int32_t other);
/// How many pods the spec of a batch Job runs at once.
[[nodiscard]] std::int32_t pods_of_job(const Json& spec);

/// Collects a job's pod sets, and the faults of their templates.
class PodSetReader {
 public:
  explicit PodSetReader(const Json& job) : job_(job) {}

  /// The template is at that place in the job. The reference lasts until the next call.
  PodSetSource& read(const std::string& name, std::int32_t count, api::Steps place);
  /// The template has been worked out from what is at that place.
  PodSetSource& read(const std::string& name, std::int32_t count, api::Steps place, Json pod_template);
  void refuse(api::FieldPath path, std::string message) { errors_.push_back({std::move(path), std::move(message)}); }
  [[nodiscard]] PodSetSources finish();

 private:
  PodSetSource& add(const std::string& name, std::int32_t count, api::Steps place, const Json& pod_template);

  const Json& job_;
  std::vector<PodSetSource> sources_;
  api::FieldErrors errors_;
};

/// Says which label numbers the pods, and for pods that come in several like groups, which numbers those.
void index_pods(api::PodSet& pod_set, std::string_view label);
void index_groups(api::PodSet& pod_set, std::string_view label, std::int32_t groups);

}  // namespace berth::jobs
