#include "common/jobs/avoidance.h"

namespace berth::jobs {
namespace {

/// Kubernetes takes only one value in each requirement on this field.
constexpr const char* name_field = "metadata.name";

}  // namespace

Json affinity_avoiding(const Json& pod_template, std::span<const std::string> nodes) {
  if (nodes.empty()) return nullptr;
  Json affinity = at(pod_template, {"spec", "affinity"});
  Json& terms =
      make_at(affinity, {"nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"});
  if (!terms.is_array() || terms.empty()) terms = Json::array({Json::object()});
  // A node need match only one term, so each gets the requirements.
  for (Json& term : terms) {
    Json fields = array_at(term, {"matchFields"});
    for (const std::string& node : nodes)
      fields.push_back({{"key", name_field}, {"operator", "NotIn"}, {"values", Json::array({node})}});
    make_at(term, {"matchFields"}) = std::move(fields);
  }
  return affinity;
}

void avoid(api::PodSpec& spec, std::span<const std::string> nodes) {
  if (nodes.empty()) return;
  std::optional<api::NodeSelector>& required = spec.affinity.node_affinity.required;
  if (!required || required->node_selector_terms.empty()) required = api::NodeSelector{{{}}};
  for (api::NodeSelectorTerm& term : required->node_selector_terms) {
    for (const std::string& node : nodes)
      term.match_fields.push_back({name_field, api::SelectorOperator::not_in, {node}});
  }
}

}  // namespace berth::jobs
