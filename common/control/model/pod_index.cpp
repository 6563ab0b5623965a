#include "common/control/model/pod_index.h"

#include <algorithm>
#include <tuple>

namespace berth::control {

std::vector<Member*> PodIndex::sorted(const api::ObjectKey& job) const {
  const auto it = members_.find(job);
  if (it == members_.end()) return {};
  std::vector<Member*> members(it->second.begin(), it->second.end());
  std::ranges::sort(members, {}, [](const Member* member) { return std::tie(member->created, member->key.name); });
  return members;
}

std::vector<const Member*> PodIndex::members(const api::ObjectKey& job) const {
  const std::vector<Member*> all = sorted(job);
  return {all.begin(), all.end()};
}

void PodIndex::put(Member member) {
  Member& kept = pods_[member.key];
  kept = std::move(member);
  for (const api::ObjectKey& job : kept.jobs) members_[job].insert(&kept);
}

std::optional<Member> PodIndex::take(const api::ObjectKey& pod) {
  auto node = pods_.extract(pod);
  if (!node) return std::nullopt;
  for (const api::ObjectKey& job : node.mapped().jobs) {
    members_[job].erase(&node.mapped());
    if (members_[job].empty()) members_.erase(job);
  }
  return std::move(node.mapped());
}

}  // namespace berth::control
