#pragma once

#include <functional>
#include <vector>

#include "common/control/catalog/budget_alerts.h"
#include "common/protocol/usage.h"
#include "hub/billing/prices.h"

/// From what an attempt has held to rows with prices.
namespace berth::billing {

/// An attempt's usage that is not in the database yet. It refers to what others own.
struct Unbilled {
  std::string_view uid;
  std::string_view queue;
  control::Payer payer;
  std::string_view cluster;
  std::string_view outcome;
  const protocol::Usage& usage;
  /// The part of it that counts. An interval that has no end yet lasts as long.
  Period period;
  /// Its worker cannot say whether it still runs.
  bool is_presumed = false;
};
using OnUnbilled = std::function<void(const Unbilled&)>;

/// A row, whose `shares` are not encoded yet.
struct Charge {
  storage::UsageRow row;
  std::vector<storage::PricedShare> shares;
};

/// One for each time in which quota and prices stay the same.
[[nodiscard]] std::vector<Charge> charges_of(const Unbilled& attempt, const Prices& prices);

}  // namespace berth::billing
