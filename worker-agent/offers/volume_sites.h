#pragma once

#include <map>
#include <string>

#include "common/objects/home.h"
#include "common/protocol/messages.h"

namespace berth::agent {

/// Knows from which nodes the cluster's bound PersistentVolumeClaims can be reached.
class VolumeSites {
 public:
  /// Takes a change to a claim or a volume.
  void on(const control::Change& change);
  /// Adds where its volumes are to the affinity of the pods that mount them.
  void confine(const std::string& namespace_, protocol::Demand& demand) const;

 private:
  /// The volume's name, by the claim's namespace and name.
  std::map<std::pair<std::string, std::string>, std::string> bound_;
  /// By volume. Those that every node can reach are left out.
  std::map<std::string, api::NodeSelector> sites_;
};

}  // namespace berth::agent
