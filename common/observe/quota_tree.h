#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/control/model/cluster_model.h"

namespace berth::observe {

/// One resource on one flavor, in whole units: cores, not millicores. A cohort's figures cover all beneath it.
struct QuotaFigures {
  double nominal = 0;
  /// As `nominal`, less what lending limits keep from the cohort.
  double pooled = 0;
  /// Held with a reservation, and by admitted workloads.
  double used = 0;
  double admitted = 0;
  double borrowed = 0;
  /// Its share of what its siblings borrow. Quota is pooled, so that is spread over the lenders by what they leave
  /// idle.
  double lent = 0;
  std::optional<double> borrowing_limit;
  std::optional<double> lending_limit;
};

/// A ClusterQueue, or a cohort, which need not have an object.
struct QuotaNode {
  std::string name;
  /// Null for a cohort.
  const api::ClusterQueue* queue = nullptr;
  std::string parent;
  std::string root;
  std::int64_t pending = 0;
  std::int64_t reserving = 0;
  std::int64_t admitted = 0;
  std::optional<std::int64_t> weighted_share;
  std::optional<double> exact_share;
  /// By flavor and resource.
  std::map<std::pair<std::string, std::string>, QuotaFigures> quota;
};

/// Every tree, parents before their children. Lasts until the controller's next step. A cycle of cohorts is cut open.
[[nodiscard]] std::vector<QuotaNode> quota_trees(const control::ClusterModel& model);

}  // namespace berth::observe
