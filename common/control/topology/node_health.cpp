#include "common/control/topology/node_health.h"

#include <algorithm>
#include <utility>

#include "common/api/names.h"

namespace berth::control {
namespace {

NodeHealth::State state_of(const api::Node& node) {
  NodeHealth::State state{.name = node.metadata.name,
                          .hostname = api::value_of(node.metadata.labels, api::labels::hostname)};
  const auto ready = std::ranges::find(node.status.conditions, "Ready", &api::CoreCondition::type);
  if (ready != node.status.conditions.end()) {
    state.is_ready = ready->status == "True";
    state.since = ready->last_transition_time;
  }
  std::ranges::copy_if(node.spec.taints, std::back_inserter(state.taints), api::blocks_scheduling);
  return state;
}

}  // namespace

void NodeHealth::apply(const std::string& name, const api::Node* node) {
  std::optional<State> state = node != nullptr ? std::optional(state_of(*node)) : std::nullopt;
  if (const auto known = by_name_.find(name); known != by_name_.end()) {
    if (known->second == state) return;
    changed_.insert(known->second.hostname);
    hostnames_and_names_.erase({known->second.hostname, name});
    by_name_.erase(known);
  }
  if (!state) return;
  changed_.insert(state->hostname);
  hostnames_and_names_.emplace(state->hostname, name);
  by_name_.emplace(name, std::move(*state));
}

std::set<std::string> NodeHealth::take_changed() { return std::exchange(changed_, {}); }

const NodeHealth::State* NodeHealth::find(const std::string& hostname) const {
  const State* best = nullptr;
  for (auto it = hostnames_and_names_.lower_bound({hostname, ""});
       it != hostnames_and_names_.end() && it->first == hostname; ++it) {
    const State& state = by_name_.at(it->second);
    if (best == nullptr || state.is_ready > best->is_ready) best = &state;
  }
  return best;
}

Ailment ailment_from(const std::vector<api::Taint>& taints, const std::vector<api::Toleration>& tolerations) {
  Ailment worst = Ailment::none;
  for (const api::Taint& taint : taints) {
    if (!api::tolerates(tolerations, taint)) return Ailment::taint;
    const auto is_for_good = [&](const api::Toleration& toleration) {
      return !toleration.toleration_seconds && api::tolerates(toleration, taint);
    };
    if (taint.effect == api::effects::no_execute && std::ranges::none_of(tolerations, is_for_good))
      worst = Ailment::passing_toleration;
  }
  return worst;
}

}  // namespace berth::control
