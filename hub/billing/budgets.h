#pragma once

#include <map>
#include <string>
#include <vector>

#include "hub/billing/charges.h"

namespace berth::billing {

enum class BudgetState : std::uint8_t { open, nearly_spent, spent, inactive };
inline constexpr std::string_view budget_state_names[] = {"Open", "NearlySpent", "Spent", "Inactive"};

struct BudgetStanding {
  /// How far the stored usage of its period has been counted.
  enum class Count : std::uint8_t { wanted, asked, under_way, done };

  api::Budget object;
  /// What is wrong with its spec.
  std::string fault;
  Period period;
  Count count = Count::wanted;
  /// By attempts that are over, and by all.
  double settled = 0;
  double spent = 0;
  BudgetState state = BudgetState::open;
  /// `never` unless it is spent.
  Time spent_since = never;
  std::string message;
  Time shown_at;

  [[nodiscard]] double size() const { return object.spec.money.value_or(object.spec.gpu_hours.value_or(0)); }
  [[nodiscard]] std::int64_t percent() const;
};

/// The Budgets: counts what each has spent, keeps its status, and tells the model of those that are spent or nearly so.
/// Until the stored usage has been counted, a budget stands as its status shows it.
class Budgets {
 public:
  /// `running` goes through the attempts that are not billed yet.
  Budgets(control::ClusterModel& model, const Prices& prices, std::function<void(const OnUnbilled&)> running)
      : model_(model), prices_(prices), running_(std::move(running)) {}

  /// Takes in a changed Budget.
  void notice(const api::ObjectKey& key);
  /// Something has started, or holds other quota.
  void notice_use() { due_ = all_.empty() ? due_ : std::min(due_, not_before_); }
  /// It is being stored.
  void add(const Charge& charge);
  /// Until `may_judge`, what runs on the workers is not known.
  void step(bool may_judge);
  [[nodiscard]] std::optional<Time> next_wake() const;

  /// Periods whose stored usage is needed. For each of them: begin, give each sum of what was committed before that,
  /// and end. Two countings of one period must not overlap.
  [[nodiscard]] std::vector<Period> take_recounts();
  void begin_recount(const Period& period);
  void recount(const Period& period, const storage::UsageKey& key, const storage::UsageFigures& figures);
  void end_recount(const Period& period, bool is_whole);

  [[nodiscard]] const std::map<std::string, BudgetStanding>& all() const { return all_; }
  /// Such as GPU-hours or EUR.
  [[nodiscard]] std::string unit_of(const BudgetStanding& one) const;

 private:
  [[nodiscard]] std::vector<BudgetStanding*> covering(const control::Payer& payer) const;
  /// Gives how much each spends in an hour at present.
  std::map<const BudgetStanding*, double> count_running();
  void judge(BudgetStanding& one);
  void show(BudgetStanding& one);
  void tell_model();

  control::ClusterModel& model_;
  const Prices& prices_;
  std::function<void(const OnUnbilled&)> running_;
  std::map<std::string, BudgetStanding> all_;
  /// By its user, or else its namespace, or else its queue.
  std::multimap<std::string, BudgetStanding*, std::less<>> by_payer_;
  Time due_ = never;
  /// A look at all that runs costs time, so there is a pause after each.
  Time not_before_;
  bool could_judge_ = false;
  /// Absent while no count is wanted.
  std::optional<Time> recount_at_;
};

}  // namespace berth::billing
