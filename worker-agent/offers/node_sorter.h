#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/protocol/messages.h"

namespace berth::agent {

/// Sums nodes up into a description whose size does not grow with their number.
class NodeSorter {
 public:
  /// So many nodes that are alike.
  void add(const std::string& flavor, const api::ResourceList& allocatable, const std::vector<api::Taint>& taints,
           const api::StringMap& labels, std::int64_t nodes);
  /// Empty if the description would be too long.
  [[nodiscard]] std::vector<protocol::NodeSort> sorts() const;

 private:
  struct Label {
    /// At most one more than can be listed.
    std::set<std::string> values;
    std::int64_t nodes = 0;
  };
  struct Sum {
    protocol::NodeSort sort;
    std::map<std::string, Label> labels;
  };

  std::map<std::string, Sum> sums_;
};

}  // namespace berth::agent
