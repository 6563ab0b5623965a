#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/control/model/pod_index.h"

namespace berth::control {

/// A pod on its own or a pod group, at one moment: which pods count towards it, and how it stands.
class PodGroup {
 public:
  struct Role {
    std::int32_t count = 0;
    const Member* example = nullptr;
  };

  /// Sets each member's `is_counted`. The group's settings are read from `first`, whose pod is `model`.
  /// `admitted_counts` are by role, and empty unless the group holds quota. The arguments must outlive the group.
  PodGroup(const std::vector<Member*>& members, const Member& first, const Json& model, bool is_group,
           const std::map<std::string, std::int32_t>& admitted_counts);

  /// Why it cannot be queued; empty if it can.
  [[nodiscard]] std::string problem() const;
  /// Whether Berth has stopped a pod, or someone has deleted one of a copy.
  [[nodiscard]] bool is_cut_short() const;
  [[nodiscard]] Json status(Time now, bool counts_succeeded_as_ready) const;

  const bool is_group;
  std::map<std::string, Role> roles;

 private:
  const std::vector<Member*>& members_;
  const Member& first_;
  const Json& model_;
  bool is_serving_;
  bool is_fast_;
  std::int32_t total_;
  std::int32_t counted_ = 0;
};

}  // namespace berth::control
