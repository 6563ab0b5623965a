#include "common/control/topology/placed_pods.h"

#include <algorithm>
#include <limits>

#include "common/admission/model/topology_assignment.h"
#include "common/api/names.h"
#include "common/jobs/fields.h"

namespace berth::control {
namespace {

constexpr std::int64_t no_rank = std::numeric_limits<std::int64_t>::max();

const api::PodSetTopologyRequest* request_of(const api::Workload& workload, const std::string& pod_set) {
  const auto it = std::ranges::find(workload.spec.pod_sets, pod_set, &api::PodSet::name);
  return it != workload.spec.pod_sets.end() && it->topology_request ? &*it->topology_request : nullptr;
}

/// The pod's index among all of its pod set, as its labels give it.
std::int64_t index_of(const PlacedPod& pod, const api::PodSetTopologyRequest* request, std::int64_t count) {
  if (request == nullptr || !request->pod_index_label) return no_rank;
  const auto number = [&](const std::string& label) -> std::int64_t {
    return jobs::parse_int32(api::value_of(pod.labels, label)).value_or(-1);
  };
  std::int64_t index = number(*request->pod_index_label);
  const std::int64_t offset = pod.index_offset.empty() ? 0 : jobs::parse_int32(pod.index_offset).value_or(-1);
  if (index < 0 || offset < 0) return no_rank;
  if (request->sub_group_index_label) {
    const std::int64_t groups = request->sub_group_count.value_or(0);
    const std::int64_t group = number(*request->sub_group_index_label);
    if (group < 0 || group >= groups || index >= count / groups) return no_rank;
    index += group * (count / groups);
  }
  return index >= offset ? index - offset : no_rank;
}

/// The size of the group's leader, if this pod set is its workers. Of two of one size, the first leads.
std::int64_t leaders_of(const api::Workload& workload, const api::Admission& admission,
                        const api::PodSetAssignment& own) {
  const auto group_of = [&](const api::PodSetAssignment& assignment) {
    const api::PodSetTopologyRequest* request = request_of(workload, assignment.name);
    return request != nullptr ? request->pod_set_group_name.value_or("") : "";
  };
  const std::string group = group_of(own);
  for (const api::PodSetAssignment& other : admission.pod_set_assignments) {
    if (!group.empty() && group_of(other) == group && std::pair(other.count, &other) < std::pair(own.count, &own))
      return other.count.value_or(0);
  }
  return 0;
}

/// Hands out the places of one pod set.
class DomainAssigner {
 public:
  DomainAssigner(const api::TopologyAssignment& assignment, const std::set<std::string>& closed_hosts)
      : levels_(assignment.levels), domains_(admission::expand(assignment)) {
    std::erase_if(domains_, [&](const auto& domain) { return domain.values.size() != levels_.size(); });
    for (const admission::DomainCount& domain : domains_) {
      room_[domain.values] += std::max(0, domain.count);
      rank_ends_.push_back(count() + std::max(0, domain.count));
      is_closed_.push_back(admission::names_hosts(assignment) && closed_hosts.contains(domain.values.back()));
    }
  }

  [[nodiscard]] std::int64_t count() const { return rank_ends_.empty() ? 0 : rank_ends_.back(); }

  /// For a pod that has its place already.
  void note(const api::StringMap& node_selector) {
    std::vector<std::string> values;
    values.reserve(levels_.size());
    for (const std::string& level : levels_) values.push_back(api::value_of(node_selector, level));
    --room_[values];
  }

  /// `waiting` has the gated pods with their ranks, in that order.
  void seat(const std::vector<std::pair<std::int64_t, std::string>>& waiting, std::vector<Ungating>& ungatings) {
    std::vector<const std::string*> others;
    for (const auto& [rank, pod] : waiting) {
      const auto domain = static_cast<std::size_t>(std::ranges::upper_bound(rank_ends_, rank) - rank_ends_.begin());
      if (!take(domain, pod, ungatings)) others.push_back(&pod);
    }
    std::size_t domain = 0;
    for (const std::string* pod : others) {
      while (domain < domains_.size() && (is_closed_[domain] || !take(domain, *pod, ungatings))) ++domain;
    }
  }

 private:
  /// A place on a closed node is taken all the same: its pod waits there for the node that replaces it.
  bool take(std::size_t domain, const std::string& pod, std::vector<Ungating>& ungatings) {
    if (domain >= domains_.size()) return false;
    const std::vector<std::string>& values = domains_[domain].values;
    if (room_[values] <= 0) return false;
    --room_[values];
    if (is_closed_[domain]) return true;
    Ungating& ungating = ungatings.emplace_back(pod);
    for (std::size_t level = 0; level < levels_.size(); ++level) ungating.node_selector[levels_[level]] = values[level];
    return true;
  }

  const std::vector<std::string>& levels_;
  std::vector<admission::DomainCount> domains_;
  /// By domain: the first rank that lies beyond it.
  std::vector<std::int64_t> rank_ends_;
  std::vector<bool> is_closed_;
  std::map<std::vector<std::string>, std::int64_t> room_;
};

}  // namespace

PlacedPod placed_pod(const api::Pod& pod) {
  return {.uid = pod.metadata.uid,
          .labels = pod.metadata.labels,
          .node_selector = pod.spec.node_selector,
          .index_offset = api::value_of(pod.metadata.annotations, api::annotations::pod_index_offset),
          .node_name = pod.spec.node_name,
          .is_gated = std::ranges::count(pod.spec.scheduling_gates, api::scheduling_gates::topology,
                                         &api::PodSchedulingGate::name) > 0,
          .is_pending = pod.status.phase.empty() || pod.status.phase == "Pending",
          .is_deleting = pod.metadata.deletion_timestamp.has_value()};
}

std::vector<Ungating> choose_domains(const api::Workload& workload, const api::Admission& admission,
                                     const PlacedPods& pods, const std::set<std::string>& closed_hosts) {
  std::vector<Ungating> ungatings;
  if (std::ranges::none_of(pods, [](const auto& pair) { return pair.second.is_gated && !pair.second.promised; }))
    return ungatings;
  for (const api::PodSetAssignment& assignment : admission.pod_set_assignments) {
    if (!assignment.topology_assignment) continue;
    DomainAssigner assigner(*assignment.topology_assignment, closed_hosts);
    const api::PodSetTopologyRequest* request = request_of(workload, assignment.name);
    std::vector<std::pair<std::int64_t, std::string>> waiting;
    std::int64_t lowest = no_rank;
    for (const auto& [name, pod] : pods) {
      if (api::value_of(pod.labels, api::labels::podset) != assignment.name) continue;
      const std::int64_t index = index_of(pod, request, assigner.count());
      lowest = std::min(lowest, index);
      if (!pod.is_gated || pod.promised) {
        assigner.note(pod.promised ? *pod.promised : pod.node_selector);
      } else if (!pod.is_deleting) {
        waiting.emplace_back(index, name);
      }
    }
    // Some kinds of job count a group's workers on from its leaders, and others from zero again.
    if (const std::int64_t leaders = leaders_of(workload, admission, assignment); lowest >= leaders) {
      for (auto& [rank, name] : waiting) rank -= leaders;
    }
    std::ranges::sort(waiting);
    assigner.seat(waiting, ungatings);
  }
  return ungatings;
}

}  // namespace berth::control
