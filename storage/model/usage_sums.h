#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/json/json.h"
#include "storage/model/queue_rows.h"

/// How rows of usage become sums.
namespace berth::storage {

/// What a row holds of one resource on one flavor.
struct PricedShare {
  std::string flavor;
  std::string resource;
  /// In whole units: cores, or bytes.
  double amount = 0;
  /// For how long from the row's start the quota was held without the pods running.
  Duration idle{};
  /// Of all of `amount`, for an hour.
  std::optional<double> price;
};

/// A list of [flavor, resource, amount, idle seconds, price], of which the last two may be missing. The job's `shape`,
/// unless it is null, is an object at its end.
[[nodiscard]] std::string encode(std::span<const PricedShare> shares, Json shape = nullptr);
[[nodiscard]] std::vector<PricedShare> shares_in(const UsageRow& row);

struct UsageFigures {
  /// Whole units times hours: held, held by attempts that were preempted, and held while the pods ran.
  double hours = 0;
  double lost_hours = 0;
  double running_hours = 0;
  /// Absent if none of it had a price.
  std::optional<double> money;

  void add(const UsageFigures& other, double part = 1);
};

struct UsageKey {
  std::string cluster_queue;
  std::string namespace_;
  std::string user;
  std::string cluster;
  std::string flavor;
  std::string resource;
  auto operator<=>(const UsageKey&) const = default;
};
using OnSum = std::function<void(const UsageKey&, const UsageFigures&)>;

/// From `since` up to but not including `until`.
struct Period {
  Time since;
  Time until;
  auto operator<=>(const Period&) const = default;

  [[nodiscard]] Period within(const Period& other) const {
    return {std::max(since, other.since), std::min(until, other.until)};
  }
  [[nodiscard]] Duration length() const { return until > since ? until - since : Duration{}; }
};

/// Gives the part of the row that lies in the period.
void sum_up(const UsageRow& row, std::span<const PricedShare> shares, const Period& period, const OnSum& on_sum);

/// Usage is summed by days of UTC, which are cut further wherever a month begins in any time zone.
[[nodiscard]] Period summed_period_around(Time time);
/// Sums from before this are dropped.
[[nodiscard]] Time oldest_sums(Time now);

}  // namespace berth::storage
