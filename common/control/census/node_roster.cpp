#include "common/control/census/node_roster.h"

#include <algorithm>
#include <ranges>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/jobs/fields.h"

namespace berth::control {
namespace {

bool has_lost_touch(const Json& node) {
  return std::ranges::any_of(
             array_at(node, {"spec", "taints"}),
             [](const Json& taint) { return string_at(taint, {"key"}) == "node.kubernetes.io/unreachable"; }) ||
         std::ranges::any_of(array_at(node, {"status", "conditions"}), [](const Json& condition) {
           return string_at(condition, {"type"}) == "Ready" && string_at(condition, {"status"}) == "Unknown";
         });
}

/// Memory and storage are left out, as they differ a little between like machines.
std::size_t size_of(const Json& node) {
  std::string text;
  for (const auto& item : at(node, {"status", "allocatable"}).items()) {
    if (item.key() == "cpu" || item.key().contains('/')) text += item.key() + dump(item.value());
  }
  return std::hash<std::string>{}(text);
}

std::optional<api::Node> usable_part_of(const Json& json) {
  auto node = api::decode<api::Node>(json);
  if (!node || node->spec.unschedulable || has_lost_touch(json)) return std::nullopt;
  return api::Node{.metadata = {.name = std::move(node->metadata.name), .labels = std::move(node->metadata.labels)},
                   .spec = std::move(node->spec),
                   .status = {.allocatable = std::move(node->status.allocatable)}};
}

/// How many of the set's pods the node could hold if it were empty.
std::int64_t seats_for(const api::PodSet& pod_set, const api::ResourceList& requests, const api::Node& node) {
  const api::PodSpec& spec = pod_set.template_.spec;
  const std::optional<api::NodeSelector>& required = spec.affinity.node_affinity.required;
  const auto keeps_away = [&](const api::Taint& taint) {
    return api::blocks_scheduling(taint) && !api::tolerates(spec.tolerations, taint) && !requests.contains(taint.key);
  };
  if (!matches(api::LabelSelector{.match_labels = spec.node_selector}, node.metadata.labels) ||
      (required && !matches(*required, node.metadata.labels, node.metadata.name)) ||
      std::ranges::any_of(node.spec.taints, keeps_away))
    return 0;
  std::int64_t seats = pod_set.count;
  for (const auto& [resource, quantity] : requests) {
    if (quantity.milli() <= 0) continue;
    const auto has = node.status.allocatable.find(resource);
    seats = std::min(seats, has != node.status.allocatable.end() ? has->second.milli() / quantity.milli() : 0);
  }
  return seats;
}

}  // namespace

bool NodeRoster::apply(const std::string& name, const Json* node) {
  const bool was_lost = is_lost(name);
  if (node == nullptr) {
    nodes_.erase(name);
    clear(name);
  } else {
    Node now{size_of(*node), has_lost_touch(*node), jobs::annotation(*node, api::annotations::cleared),
             usable_part_of(*node)};
    if (const auto known = nodes_.find(name); known != nodes_.end() && known->second.cleared != now.cleared)
      clear(name);
    nodes_[name] = std::move(now);
  }
  return was_lost != is_lost(name);
}

bool NodeRoster::is_unreachable(const std::string& name) const {
  const auto it = nodes_.find(name);
  return it != nodes_.end() && it->second.is_unreachable;
}

bool NodeRoster::is_lost(const std::string& name) const {
  return is_unreachable(name) || (is_listed_ && !nodes_.contains(name));
}

void NodeRoster::note_failure(const std::string& node, const std::string& witness, std::string what, Time now) {
  const auto known = nodes_.find(node);
  // Kubernetes keeps pods off an unreachable node by itself, and all its jobs have failed for one reason.
  if (known == nodes_.end() || known->second.is_unreachable || is_avoided(node)) return;
  std::map<std::string, Time>& failures = failures_[node];
  std::erase_if(failures, [&](const auto& failure) { return failure.second + failure_memory < now; });
  failures[witness] = now;
  if (failures.size() < failures_to_avoid || avoided_.size() >= most_avoided) return;
  std::size_t alike = 0;
  std::size_t avoided = 0;
  for (const auto& [name, other] : nodes_) {
    if (other.size != known->second.size) continue;
    ++alike;
    avoided += is_avoided(name) ? 1 : 0;
  }
  if (alike < 2 || avoided >= std::max<std::size_t>(1, alike / 4)) return;
  avoided_.push_back({node, std::chrono::ceil<std::chrono::seconds>(now + avoidance),
                      fmt::format("{} different jobs have failed on it, the last {}", failures.size(), what)});
  failures_.erase(node);
  changed_.insert(node);
}

void NodeRoster::clear(const std::string& node) {
  failures_.erase(node);
  if (std::erase_if(avoided_, [&](const protocol::AvoidedNode& one) { return one.name == node; }) > 0)
    changed_.insert(node);
}

void NodeRoster::expire(Time now) {
  while (!avoided_.empty() && avoided_.front().until <= now) clear(std::string(avoided_.front().name));
}

std::optional<Time> NodeRoster::next_expiry() const {
  return avoided_.empty() ? std::nullopt : std::optional(avoided_.front().until);
}

bool NodeRoster::is_avoided(const std::string& node) const {
  return std::ranges::count(avoided_, node, &protocol::AvoidedNode::name) > 0;
}

std::vector<std::string> NodeRoster::to_avoid(std::span<const std::string> more,
                                              std::span<const api::PodSet> pod_sets) const {
  std::vector<std::string> names;
  if (more.empty() && avoided_.empty()) return names;
  struct Seating {
    const api::PodSet* pod_set;
    api::ResourceList requests;
    std::int64_t spare;

    [[nodiscard]] std::int64_t on(const Node& node) const {
      return node.usable ? seats_for(*pod_set, requests, *node.usable) : 0;
    }
  };
  std::vector<Seating> seatings;
  for (const api::PodSet& pod_set : pod_sets) {
    Seating& seating = seatings.emplace_back(&pod_set, api::pod_requests(pod_set.template_.spec), -pod_set.count);
    for (const auto& [name, node] : nodes_) seating.spare += seating.on(node);
  }
  const auto avoid = [&](const std::string& name) {
    if (std::ranges::count(names, name) > 0) return;
    if (const auto known = nodes_.find(name); known != nodes_.end()) {
      const Node& node = known->second;
      if (std::ranges::any_of(seatings,
                              [&](const Seating& one) { return one.on(node) > std::max<std::int64_t>(one.spare, 0); }))
        return;
      for (Seating& seating : seatings) seating.spare -= seating.on(node);
    }
    names.push_back(name);
  };
  std::ranges::for_each(more | std::views::reverse, avoid);
  std::ranges::for_each(avoided_, avoid, &protocol::AvoidedNode::name);
  return names;
}

}  // namespace berth::control
