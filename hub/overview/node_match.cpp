#include "hub/overview/node_match.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "common/api/names.h"
#include "common/api/quota_requests.h"

namespace berth::overview {
namespace {

using protocol::NodeSort;

bool may_match(const NodeSort& sort, const api::SelectorRequirement& requirement) {
  const auto label = std::ranges::find(sort.labels, requirement.key, &protocol::LabelValues::key);
  if ((label == sort.labels.end() || label->is_partial) && api::matches(requirement, {})) return true;
  if (label == sort.labels.end()) return false;
  if (label->values.empty()) return requirement.operator_ != api::SelectorOperator::does_not_exist;
  return std::ranges::any_of(
      label->values, [&](const std::string& value) { return api::matches(requirement, {{requirement.key, value}}); });
}

bool may_match(const NodeSort& sort, const api::NodeSelector& affinity) {
  return std::ranges::any_of(affinity.node_selector_terms, [&](const api::NodeSelectorTerm& term) {
    return std::ranges::all_of(term.match_expressions, [&](const auto& one) { return may_match(sort, one); });
  });
}

/// Null if there is none. Berth adds the toleration of a taint that is named after a device which the pod requests.
const api::Taint* repelling_taint(const NodeSort& sort, const api::PodSpec& pod, const api::ResourceList& requests) {
  const auto found = std::ranges::find_if(sort.taints, [&](const api::Taint& taint) {
    const bool is_of_its_device =
        taint.effect != api::effects::no_execute && api::is_device(taint.key) && requests.contains(taint.key);
    return !is_of_its_device && !api::tolerates(pod.tolerations, taint);
  });
  return found == sort.taints.end() ? nullptr : &*found;
}

std::int64_t pods_on_one(const NodeSort& sort, const api::ResourceList& requests) {
  std::int64_t pods = std::numeric_limits<std::int32_t>::max();
  for (const auto& [resource, quantity] : requests) {
    const auto there = sort.allocatable.find(resource);
    if (there == sort.allocatable.end()) return 0;
    pods = std::min(pods, api::amount_of(resource, there->second) / api::amount_of(resource, quantity));
  }
  return pods;
}

std::string text_of(const api::ResourceList& requests) {
  std::vector<std::string> parts;
  for (const auto& [resource, quantity] : requests) parts.push_back(quantity.str() + ' ' + resource);
  return fmt::format("{}", fmt::join(parts, " and "));
}

}  // namespace

std::optional<NodeMismatch> mismatch_with(std::span<const NodeSort> sorts, const api::PodSet& pod_set) {
  const std::int64_t count = pod_set.min_count.value_or(pod_set.count);
  if (sorts.empty() || count <= 0) return std::nullopt;
  const api::PodSpec& pod = pod_set.template_.spec;
  api::ResourceList requests = api::pod_requests(pod);
  std::erase_if(requests, [&](const auto& request) {
    return api::amount_of(request.first, request.second) <= 0 || pod_set.devices.replaced.contains(request.first);
  });
  std::vector<const NodeSort*> left;
  for (const NodeSort& sort : sorts) left.push_back(&sort);
  int passed = -1;
  const auto none_passes = [&](const auto& test) {
    ++passed;
    std::erase_if(left, [&](const NodeSort* sort) { return !test(*sort); });
    return left.empty();
  };

  if (none_passes([&](const NodeSort& sort) { return pods_on_one(sort, requests) > 0; }))
    return NodeMismatch{passed, fmt::format("none has {}, which a pod needs", text_of(requests))};
  for (const auto& [key, value] : pod.node_selector) {
    const api::SelectorRequirement requirement{key, api::SelectorOperator::in, {value}};
    if (none_passes([&](const NodeSort& sort) { return may_match(sort, requirement); }))
      return NodeMismatch{passed, fmt::format("none that would suit it otherwise has the label {}={}", key, value)};
  }
  const std::optional<api::NodeSelector>& affinity = pod.affinity.node_affinity.required;
  if (none_passes([&](const NodeSort& sort) { return !affinity || may_match(sort, *affinity); }))
    return NodeMismatch{passed, "none that would suit it otherwise matches its required node affinity"};
  const api::Taint* taint = repelling_taint(*left.front(), pod, requests);
  if (none_passes([&](const NodeSort& sort) { return repelling_taint(sort, pod, requests) == nullptr; })) {
    return NodeMismatch{passed, fmt::format("each that would suit it has a taint that it does not tolerate, such as "
                                            "{}{}{}:{}",
                                            taint->key, taint->value.empty() ? "" : "=", taint->value, taint->effect)};
  }
  std::map<std::string_view, std::int64_t> by_flavor;
  std::int64_t most = 0;
  for (const NodeSort* sort : left)
    most = std::max(most, by_flavor[sort->flavor] += std::min(sort->nodes, count) * pods_on_one(*sort, requests));
  if (most >= count) return std::nullopt;
  return NodeMismatch{passed + 1, fmt::format("those that suit it have room for only {} of its {} pods", most, count)};
}

}  // namespace berth::overview
