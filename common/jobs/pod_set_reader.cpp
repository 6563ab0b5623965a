#include "common/jobs/pod_set_reader.h"

#include "common/api/schema/codec.h"
#include "common/base/text.h"
#include "common/jobs/topology.h"
#include "common/json/fault_limit.h"

namespace berth::jobs {
namespace {

/// Far more than a Workload takes.
constexpr std::size_t most_read = 1000;

}  // namespace

PodSetSource& PodSetReader::read(const std::string& name, std::int32_t count, api::Steps place) {
  const Json& pod_template = api::find_at(job_, place);
  return add(name, count, std::move(place), pod_template);
}

PodSetSource& PodSetReader::read(const std::string& name, std::int32_t count, api::Steps place, Json pod_template) {
  PodSetSource& source = add(name, count, std::move(place), pod_template);
  source.derived = std::make_shared<const Json>(std::move(pod_template));
  return source;
}

PodSetSource& PodSetReader::add(const std::string& name, std::int32_t count, api::Steps place,
                                const Json& pod_template) {
  // A job with a fault gives no pod sets, so past either limit only the last is kept, for the caller to fill in.
  if (sources_.size() == most_read) refuse(api::FieldPath("spec"), "has too many pod sets");
  if (sources_.size() >= most_read || errors_.size() >= api::most_faults) {
    sources_.resize(most_read + 1);
    return sources_.back();
  }
  PodSetSource& source = sources_.emplace_back();
  source.place = std::move(place);
  source.pod_set.name = lower_case(name);
  source.pod_set.count = count;
  if (auto decoded = api::decode<api::PodTemplate>(pod_template)) {
    source.pod_set.template_ = std::move(*decoded);
    source.pod_set.topology_request = topology_request_of(source.pod_set.template_.metadata.annotations);
  } else {
    const api::FieldPath path = api::field_path(source.place);
    for (const api::FieldError& error : decoded.error())
      refuse(error.path.str().empty() ? path : path / error.path.str(), error.message);
  }
  return source;
}

void PodSetReader::refuse(api::FieldPath path, std::string message) {
  if (errors_.size() < api::most_faults) errors_.push_back({std::move(path), std::move(message)});
}

PodSetSources PodSetReader::finish() {
  if (sources_.empty() && errors_.empty()) refuse(api::FieldPath("spec"), "has no pod template");
  if (!errors_.empty()) return std::unexpected(std::move(errors_));
  return std::move(sources_);
}

void index_pods(api::PodSet& pod_set, std::string_view label) {
  if (label.empty()) return;
  if (!pod_set.topology_request) pod_set.topology_request.emplace();
  pod_set.topology_request->pod_index_label = label;
}

void index_groups(api::PodSet& pod_set, std::string_view label, std::int32_t groups) {
  if (label.empty()) return;
  if (!pod_set.topology_request) pod_set.topology_request.emplace();
  pod_set.topology_request->sub_group_index_label = label;
  pod_set.topology_request->sub_group_count = groups;
}

}  // namespace berth::jobs
