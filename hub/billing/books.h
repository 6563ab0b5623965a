#pragma once

#include <functional>
#include <set>
#include <vector>

#include "hub/billing/budgets.h"
#include "hub/billing/usage_report.h"

namespace berth::billing {

/// The hub's accounts: turns attempts into priced rows of usage, and keeps prices, budgets and each user's recent use.
class Books {
 public:
  /// `metered` goes through what workers have reported and is not billed yet. Other attempts are found in the model.
  Books(control::ClusterModel& model, std::function<void(Time now, const OnUnbilled&)> metered)
      : model_(model),
        metered_(std::move(metered)),
        budgets_(model, prices_, [this](const OnUnbilled& visit) { visit_unbilled(model_.now, visit); }) {}

  void load(const Values& values);
  /// Takes in a changed object of any kind.
  void notice(const api::ObjectKey& key);
  /// Once the queues are known, and before any job is looked at.
  void begin();
  /// Before the engine decides. Until `may_judge`, what runs on the workers is not known.
  void step(bool may_judge);
  /// For an attempt that is over. `entry` may be null.
  void bill(const Unbilled& attempt, const control::WorkloadEntry* entry);
  /// At the end of a step: bills the attempts that have ended in it by the hub's own clock, and adds what is to be
  /// stored. Gives those attempts' Workloads, whose statuses are the only other record of them.
  [[nodiscard]] std::vector<api::ObjectKey> save(storage::QueueChanges& changes);

  /// Adds what is not in the database yet.
  void add_unbilled(UsageReport& report, Time now) const;
  [[nodiscard]] const Prices& prices() const { return prices_; }
  [[nodiscard]] Budgets& budgets() { return budgets_; }

 private:
  void visit_unbilled(Time now, const OnUnbilled& visit) const;
  void save_recent_use();

  control::ClusterModel& model_;
  std::function<void(Time now, const OnUnbilled&)> metered_;
  Prices prices_;
  Budgets budgets_;
  bool are_prices_stale_ = true;
  std::set<std::string> changed_budgets_;
  std::vector<storage::UsageRow> unsaved_rows_;
  Values unsaved_values_;
  /// As it is stored, and when it is next looked at.
  std::string recent_use_;
  Time recent_use_due_ = never;
};

}  // namespace berth::billing
