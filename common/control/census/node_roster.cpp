#include "common/control/census/node_roster.h"

#include <algorithm>

#include "common/api/names.h"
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

}  // namespace

bool NodeRoster::apply(const std::string& name, const Json* node) {
  const bool was_lost = is_lost(name);
  if (node == nullptr) {
    nodes_.erase(name);
    clear(name);
  } else {
    Node now{size_of(*node), has_lost_touch(*node), jobs::annotation(*node, api::annotations::cleared)};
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

std::pair<std::size_t, std::size_t> NodeRoster::count_alike(const Node& node,
                                                            std::span<const std::string> names) const {
  std::pair<std::size_t, std::size_t> counts;
  for (const auto& [name, other] : nodes_) {
    if (other.size != node.size) continue;
    ++counts.first;
    counts.second += static_cast<std::size_t>(std::ranges::count(names, name));
  }
  return counts;
}

void NodeRoster::note_failure(const std::string& node, const std::string& witness, std::string what, Time now) {
  const auto known = nodes_.find(node);
  // Kubernetes keeps pods off an unreachable node by itself, and all its jobs have failed for one reason.
  if (known == nodes_.end() || known->second.is_unreachable || is_avoided(node)) return;
  std::map<std::string, Time>& failures = failures_[node];
  std::erase_if(failures, [&](const auto& failure) { return failure.second + failure_memory < now; });
  failures[witness] = now;
  if (failures.size() < failures_to_avoid || avoided_.size() >= most_avoided) return;
  const auto [alike, avoided] = count_alike(known->second, to_avoid({}));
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

std::vector<std::string> NodeRoster::to_avoid(std::span<const std::string> more) const {
  std::vector<std::string> names;
  names.reserve(avoided_.size() + more.size());
  for (const protocol::AvoidedNode& node : avoided_) names.push_back(node.name);
  for (const std::string& name : more) {
    if (std::ranges::count(names, name) > 0) continue;
    if (const auto known = nodes_.find(name); known != nodes_.end()) {
      if (const auto [alike, avoided] = count_alike(known->second, names); avoided + 1 >= alike) continue;
    }
    names.push_back(name);
  }
  return names;
}

}  // namespace berth::control
