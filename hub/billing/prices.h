#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/api/billing.h"
#include "common/control/model/cluster_model.h"
#include "hub/billing/periods.h"

namespace berth::billing {

using Values = std::map<std::string, std::string>;

/// What prices and bills count a resource in.
struct Unit {
  std::string_view name;
  /// In whole units of the resource.
  double size = 1;
};
[[nodiscard]] Unit unit_of(std::string_view resource);

/// The PriceList as it has been over time. A change counts from when the hub sees it.
class Prices {
 public:
  void load(const Values& values);
  /// Takes in the list as it is now, and keeps its status. What is to be stored is added to `unsaved`.
  void follow(control::ClusterModel& model, Values& unsaved);

  /// Of one whole unit for an hour.
  [[nodiscard]] std::optional<double> price_at(Time time, std::string_view cluster, std::string_view flavor,
                                               std::string_view resource) const;
  /// `never` if there is none.
  [[nodiscard]] Time change_after(Time time) const;
  [[nodiscard]] std::set<std::string> currencies_in(const Period& period) const;
  [[nodiscard]] std::vector<api::Price> present() const {
    return lists_.empty() ? std::vector<api::Price>{} : lists_.rbegin()->second.prices;
  }
  /// Empty without a list.
  [[nodiscard]] std::string currency() const { return lists_.empty() ? "" : lists_.rbegin()->second.currency; }

 private:
  /// By their first moments. An empty one stands for none.
  std::map<Time, api::PriceListSpec> lists_;
};

}  // namespace berth::billing
