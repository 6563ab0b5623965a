#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/api/workload.h"

namespace berth::control {

/// A pod, not yet ended, of a workload that has a topology assignment.
struct PlacedPod {
  std::string uid;
  api::StringMap labels;
  api::StringMap node_selector;
  /// The value of its `pod-index-offset` annotation.
  std::string index_offset;
  std::string node_name;
  /// It has the topology gate.
  bool is_gated = false;
  bool is_pending = false;
  bool is_deleting = false;
  /// The labels that a write in flight adds to its selector as it takes the gate off.
  std::optional<api::StringMap> promised;

  bool operator==(const PlacedPod&) const = default;
  /// It is free to be scheduled, and has no node yet.
  [[nodiscard]] bool is_unscheduled() const { return !is_gated && is_pending && node_name.empty() && !is_deleting; }
};

/// One workload's, by name.
using PlacedPods = std::map<std::string, PlacedPod>;

[[nodiscard]] PlacedPod placed_pod(const api::Pod& pod);

struct Ungating {
  std::string pod;
  api::StringMap node_selector;
};

/// The gated pods that may go now, and where. No domain gets more pods than it was assigned. A pod goes to the domain
/// of its rank if it has one and there is room, and else to the first with room. None goes to a node in `closed_hosts`.
[[nodiscard]] std::vector<Ungating> choose_domains(const api::Workload& workload, const api::Admission& admission,
                                                   const PlacedPods& pods, const std::set<std::string>& closed_hosts);

}  // namespace berth::control
