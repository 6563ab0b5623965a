#include "worker-agent/offers/volume_sites.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/schema/codec.h"

namespace berth::agent {
namespace {

/// Each further volume multiplies the terms. Past this, the rest are left to the scheduler.
constexpr std::size_t most_terms = 256;

void narrow(std::optional<api::NodeSelector>& required, const api::NodeSelector& site) {
  if (!required || required->node_selector_terms.empty()) required = api::NodeSelector{{{}}};
  if (required->node_selector_terms.size() * site.node_selector_terms.size() > most_terms) return;
  std::vector<api::NodeSelectorTerm> terms;
  for (const api::NodeSelectorTerm& own : required->node_selector_terms) {
    for (const api::NodeSelectorTerm& added : site.node_selector_terms) {
      api::NodeSelectorTerm& both = terms.emplace_back(own);
      std::ranges::copy(added.match_expressions, std::back_inserter(both.match_expressions));
      std::ranges::copy(added.match_fields, std::back_inserter(both.match_fields));
    }
  }
  required->node_selector_terms = std::move(terms);
}

}  // namespace

void VolumeSites::on(const control::Change& change) {
  const Json& spec = at(*change.object, {"spec"});
  if (change.key.kind == &api::kinds::volume_claim) {
    const std::pair claim(change.key.namespace_, change.key.name);
    bound_.erase(claim);
    if (const std::string& volume = string_at(spec, {"volumeName"}); !change.is_removal && !volume.empty())
      bound_[claim] = volume;
    return;
  }
  sites_.erase(change.key.name);
  Json pod;
  make_at(pod, {"spec", "containers"}) = Json::array();
  make_at(pod, {"spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"}) =
      at(spec, {"nodeAffinity", "required"});
  const std::optional<api::NodeSelector> site =
      api::decode<api::PodTemplate>(pod).value_or(api::PodTemplate{}).spec.affinity.node_affinity.required;
  if (!change.is_removal && site && !site->node_selector_terms.empty()) sites_[change.key.name] = *site;
}

void VolumeSites::confine(const std::string& namespace_, protocol::Demand& demand) const {
  for (const protocol::Need& need : demand.needs) {
    const auto volume =
        need.kind == api::kinds::volume_claim.name ? bound_.find({namespace_, need.name}) : bound_.end();
    const auto site = volume != bound_.end() ? sites_.find(volume->second) : sites_.end();
    if (site == sites_.end()) continue;
    for (api::PodSet& pod_set : demand.pod_sets) {
      if (need.pod_sets.empty() || std::ranges::count(need.pod_sets, pod_set.name) > 0)
        narrow(pod_set.template_.spec.affinity.node_affinity.required, site->second);
    }
  }
}

}  // namespace berth::agent
