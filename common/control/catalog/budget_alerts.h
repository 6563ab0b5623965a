#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/billing.h"

namespace berth::control {

/// Whose a job is.
struct Payer {
  std::string_view cluster_queue;
  std::string_view namespace_;
  std::string_view user;
  auto operator<=>(const Payer&) const = default;
};

[[nodiscard]] inline bool covers(const api::BudgetSpec& budget, const Payer& payer) {
  const auto fits = [](const std::string& wanted, std::string_view given) { return wanted.empty() || wanted == given; };
  return fits(budget.cluster_queue, payer.cluster_queue) && fits(budget.namespace_, payer.namespace_) &&
         fits(budget.user, payer.user);
}

/// A Budget that is spent, or nearly.
struct BudgetAlert {
  api::BudgetSpec spec;
  /// `never` if it is not.
  Time spent_since = never;
  /// Such as "Budget vision is spent: 500 GPU-hours until 2027-02-01 00:00 UTC".
  std::string message;
  bool operator==(const BudgetAlert&) const = default;
};

/// What the hub's budgets have to say about jobs. Empty on a worker.
struct BudgetAlerts {
  std::vector<BudgetAlert> all;

  /// One that was spent by that time, and then has that effect. Null if there is none.
  [[nodiscard]] const BudgetAlert* spent_for(const Payer& payer, api::WhenSpent effect, Time time) const {
    const auto found = std::ranges::find_if(all, [&](const BudgetAlert& alert) {
      return alert.spent_since <= time && alert.spec.when_spent == effect && covers(alert.spec, payer);
    });
    return found == all.end() ? nullptr : &*found;
  }
  [[nodiscard]] bool lets_any_run_last() const {
    return std::ranges::any_of(all, [](const BudgetAlert& alert) {
      return alert.spent_since != never && alert.spec.when_spent == api::WhenSpent::run_last;
    });
  }
};

}  // namespace berth::control
