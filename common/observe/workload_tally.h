#pragma once

#include <compare>
#include <map>
#include <string>

#include "common/observe/table_walk.h"

namespace berth::observe {

/// Counts the workloads that wait or are over, for one scrape.
class WorkloadTally {
 public:
  struct Group {
    std::string namespace_;
    std::string queue;
    std::string cluster_queue;
    std::string reason;
    control::ShownPhase phase = control::ShownPhase::pending;

    auto operator<=>(const Group&) const = default;
  };
  struct Figures {
    double count = 0;
    /// By resource, what those that are pending ask for.
    std::map<std::string, double> requests;
  };

  /// As `TableWalk::go_on`.
  [[nodiscard]] bool go_on(const control::WorkloadTable& table);
  [[nodiscard]] const std::map<Group, Figures>& groups() const { return groups_; }

 private:
  TableWalk walk_;
  std::map<Group, Figures> groups_;
};

}  // namespace berth::observe
