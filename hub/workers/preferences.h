#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/api/selectors.h"
#include "hub/workers/workers.h"

namespace berth::hub {

/// On a job, as label selectors: the clusters that it may run on, and those that are tried first.
inline constexpr std::string_view required_clusters_annotation = "berth.dev/clusters";
inline constexpr std::string_view preferred_clusters_annotation = "berth.dev/preferred-clusters";
/// With "true", clusters are tried in the order of the job's price there.
inline constexpr std::string_view cheapest_annotation = "berth.dev/prefer-cheapest";
/// Selectors see every cluster as having this label, with its name.
inline constexpr std::string_view cluster_name_label = "berth.dev/cluster";

/// A cluster gets a job only if none of a lower rank has room. A rank is whether the job does not prefer the cluster,
/// then its price there if it asks for the cheapest, and then the cluster's cost.
using Rank = std::tuple<bool, double, std::int32_t>;

/// Where a job may go, and where it would rather go.
class Preferences {
 public:
  Preferences() = default;
  /// Fails for a selector that cannot be read, naming the annotation.
  [[nodiscard]] static Result<Preferences> of(const Json& job);

  /// Whether new work may be sent there.
  [[nodiscard]] bool allow(const Worker& worker) const { return !worker.is_cordoned() && is_required(worker); }
  [[nodiscard]] bool is_required(const Worker& worker) const {
    return (only_.empty() || worker.name == only_) && matches(required_, worker.labels);
  }
  [[nodiscard]] Rank rank_of(const Worker& worker) const {
    if (std::ranges::count(homes_, worker.name) > 0) return {false, 0, std::numeric_limits<std::int32_t>::min()};
    const auto price = prices_.find(worker.name);
    return {!matches(preferred_, worker.labels) || std::ranges::count(failures_, worker.name) > 0,
            price == prices_.end() ? 0 : price->second, worker.spec.cost};
  }
  /// The job must run where another does. Empty for any cluster.
  void keep_to(std::string cluster) { only_ = std::move(cluster); }
  [[nodiscard]] const std::string& only_cluster() const { return only_; }
  /// Of an hour of the job, by cluster.
  void set_prices(std::map<ClusterName, double> prices) { prices_ = std::move(prices); }
  /// A cluster that has the job's volumes goes before all others.
  void add_home(ClusterName cluster) { homes_.push_back(std::move(cluster)); }
  /// A cluster whose failure is being retried is not preferred, as it may have no other node for the job.
  void add_failure(std::string cluster) { failures_.push_back(std::move(cluster)); }

 private:
  api::LabelSelector required_;
  api::LabelSelector preferred_;
  std::string only_;
  std::vector<ClusterName> homes_;
  std::vector<std::string> failures_;
  std::map<ClusterName, double> prices_;
};

}  // namespace berth::hub
