#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/kinds.h"
#include "common/api/meta.h"

namespace berth::api {

namespace kinds {
inline constexpr Kind price_list{berth_group, "v1", "PriceList", "pricelists", false, true};
inline constexpr Kind budget{berth_group, "v1", "Budget", "budgets", false, true};
}  // namespace kinds

// The fields are described in billing_schema.cpp. An empty string stands for an absent one.

/// A fleet has one list, so that it has one currency.
inline constexpr std::string_view price_list_name = "default";

struct Price {
  std::string resource = "nvidia.com/gpu";
  std::string flavor;
  std::string cluster_name;
  double per_hour = 0;
  bool operator==(const Price&) const = default;
};

struct PriceListSpec {
  std::string currency;
  std::vector<Price> prices;
  bool operator==(const PriceListSpec&) const = default;
};

struct PriceListStatus {
  Conditions conditions;
  bool operator==(const PriceListStatus&) const = default;
};

struct PriceList {
  ObjectMeta metadata;
  PriceListSpec spec;
  PriceListStatus status;
  bool operator==(const PriceList&) const = default;
};

enum class BudgetPeriod { month, quarter, stated };
enum class WhenSpent { wait, run_last };

struct BudgetSpec {
  std::string cluster_queue;
  std::string namespace_;
  std::string user;
  std::optional<double> gpu_hours;
  std::optional<double> money;
  BudgetPeriod period = BudgetPeriod::month;
  std::string start;
  std::string end;
  std::string time_zone;
  WhenSpent when_spent = WhenSpent::wait;
  std::int32_t warn_at_percent = 80;
  bool operator==(const BudgetSpec&) const = default;
};

struct BudgetStatus {
  Conditions conditions;
  std::optional<Time> start;
  std::optional<Time> end;
  std::optional<double> spent;
  std::optional<std::int64_t> percent;
  bool operator==(const BudgetStatus&) const = default;
};

struct Budget {
  ObjectMeta metadata;
  BudgetSpec spec;
  BudgetStatus status;
  bool operator==(const Budget&) const = default;
};

}  // namespace berth::api
