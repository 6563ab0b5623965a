#include "common/jobs/adapter.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/schema/codec.h"
#include "common/base/text.h"
#include "common/jobs/fields.h"

namespace berth::jobs {
namespace {

void add_to_metadata(const Additions& additions, Json& metadata) {
  for (const auto& [key, value] : additions.labels) make_at(metadata, {"labels", key}) = value;
  for (const auto& [key, value] : additions.annotations) make_at(metadata, {"annotations", key}) = value;
}

void add_to_spec(const Additions& additions, Json& spec) {
  for (const auto& [key, value] : additions.node_selector) make_at(spec, {"nodeSelector", key}) = value;
  for (const api::Toleration& toleration : additions.tolerations) {
    Json& list = make_at(spec, {"tolerations"});
    if (!list.is_array()) list = Json::array();
    list.push_back(api::encode(toleration));
  }
  for (const std::string& gate : additions.gates) add_gate(spec, gate);
  if (!additions.affinity.is_null()) make_at(spec, {"affinity"}) = additions.affinity;
}

}  // namespace

const Json& PodSetSource::whole_template(const Json& job) const {
  return derived ? *derived : api::find_at(job, place);
}

api::FieldPath PodSetSource::annotations_path() const {
  if (!derived || lower_case(place.back()).ends_with("template"))
    return api::field_path(place) / "metadata" / "annotations";
  // A TrainJob's come from its runtime and any of its patches, so they go by the name of their job, as in Kueue.
  if (std::ranges::count(place, "runtimePatches") > 0) return api::FieldPath("job").key(place.back()) / "annotations";
  return api::field_path(place) / "annotations";
}

void Additions::apply_to(Json& pod) const {
  if (!labels.empty() || !annotations.empty()) add_to_metadata(*this, make_at(pod, {"metadata"}));
  if (!node_selector.empty() || !tolerations.empty() || !gates.empty() || !affinity.is_null())
    add_to_spec(*this, make_at(pod, {"spec"}));
}

void Additions::apply_to_members(Json& fields) const {
  add_to_metadata(*this, fields);
  add_to_spec(*this, fields);
}

Json Adapter::pod_spec_in_workload(const PodSetSource& source, const Json& job) const {
  return at(source.whole_template(job), {"spec"});
}

void Adapter::add_to_pods(Json& job, const PodSetSource& source, const Additions& additions) const {
  additions.apply_to(api::reach(job, source.place));
}

}  // namespace berth::jobs
