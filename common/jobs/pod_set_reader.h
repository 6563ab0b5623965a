#pragma once

#include <string>
#include <vector>

#include "common/jobs/adapter.h"
#include "common/jobs/fields.h"

namespace berth::jobs {

/// Collects a job's pod sets, and the faults of their templates.
class PodSetReader {
 public:
  explicit PodSetReader(const Json& job) : job_(job) {}

  /// The template is at that place in the job. The reference lasts until the next call.
  PodSetSource& read(const std::string& name, std::int32_t count, api::Steps place);
  /// The template has been worked out from what is at that place.
  PodSetSource& read(const std::string& name, std::int32_t count, api::Steps place, Json pod_template);
  void refuse(api::FieldPath path, std::string message);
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
