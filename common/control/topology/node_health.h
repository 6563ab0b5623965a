#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/api/pod.h"

namespace berth::control {

/// What keeps a node from taking or keeping a pod.
enum class Ailment : std::uint8_t {
  none,
  /// A NoExecute taint that the pod tolerates only for a while.
  passing_toleration,
  taint,
  not_ready,
  /// It is deleted, or says nothing of its readiness.
  gone,
};

/// The health of the cluster's nodes, by the hostname labels that topology assignments name them with.
class NodeHealth {
 public:
  struct State {
    std::string name;
    std::string hostname;
    std::optional<bool> is_ready;
    /// Of its readiness.
    Time since;
    /// Those that keep pods away.
    std::vector<api::Taint> taints;

    bool operator==(const State&) const = default;
  };

  /// `node` is null for one that is gone.
  void apply(const std::string& name, const api::Node* node);
  /// The hostnames of the nodes whose state has changed.
  [[nodiscard]] std::set<std::string> take_changed();
  /// Null if there is none. Of nodes that share the label, a ready one.
  [[nodiscard]] const State* find(const std::string& hostname) const;

 private:
  std::map<std::string, State> by_name_;
  std::set<std::pair<std::string, std::string>> hostnames_and_names_;
  std::set<std::string> changed_;
};

/// The worst that the taints mean for a pod with these tolerations.
[[nodiscard]] Ailment ailment_from(const std::vector<api::Taint>& taints,
                                   const std::vector<api::Toleration>& tolerations);

}  // namespace berth::control
