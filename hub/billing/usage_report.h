#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hub/billing/prices.h"

namespace berth::billing {

/// Sums resource-hours and money within a period.
class UsageReport {
 public:
  /// `by` has some of queue, namespace, user, cluster and flavor, with commas between. Without `namespaces` all count.
  [[nodiscard]] static Result<UsageReport> create(std::string_view by, const Period& period,
                                                  std::optional<std::set<std::string>> namespaces,
                                                  const Prices& prices);

  [[nodiscard]] const Period& period() const { return period_; }
  /// It must lie within the period. Says whether it counts.
  bool add(const storage::UsageKey& key, const storage::UsageFigures& figures);

  /// No usage is missing from then on.
  Time records_begin;
  /// It has a part of a daily sum, or a job whose worker cannot say whether it still runs.
  bool has_part_of_sum = false;
  bool has_presumed = false;

  [[nodiscard]] Json json() const;
  /// No cell begins with a character that would make a spreadsheet run it.
  [[nodiscard]] std::string csv() const;

 private:
  [[nodiscard]] bool is_exact() const { return !has_part_of_sum && !has_presumed; }
  [[nodiscard]] bool sees_nothing() const { return namespaces_ && namespaces_->empty(); }
  [[nodiscard]] std::vector<std::string> warnings() const;

  std::vector<std::string> by_;
  Period period_;
  std::optional<std::set<std::string>> namespaces_;
  /// Money is shown only if there is exactly one.
  std::set<std::string> currencies_;
  /// By the values of `by_`, and then the resource.
  std::map<std::vector<std::string>, storage::UsageFigures> sums_;
};

}  // namespace berth::billing
