#include "hub/billing/budgets.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "common/api/validation/validation.h"
#include "common/control/model/queueing.h"
#include "common/objects/statuses.h"

namespace berth::billing {
namespace {

using namespace std::chrono_literals;
using Count = BudgetStanding::Count;

constexpr std::string_view spent_condition = "Spent";
constexpr Duration status_interval = 1min;
constexpr Duration least_pause = 1s;
constexpr Duration pause_per_attempt = 500us;
constexpr Duration recount_retry = 10s;

double amount_for(const api::BudgetSpec& budget, const storage::UsageKey& key, const storage::UsageFigures& figures) {
  return budget.money ? figures.money.value_or(0) : api::is_accelerator(key.resource) ? figures.hours : 0;
}

double amount_for(const api::BudgetSpec& budget, const Charge& charge, const Period& period) {
  double amount = 0;
  sum_up(charge.row, charge.shares, period,
         [&](const auto& key, const auto& figures) { amount += amount_for(budget, key, figures); });
  return amount;
}

const std::string& payer_name(const api::BudgetSpec& budget) {
  return !budget.user.empty() ? budget.user : !budget.namespace_.empty() ? budget.namespace_ : budget.cluster_queue;
}

double warning_level(const BudgetStanding& one) { return one.size() * one.object.spec.warn_at_percent / 100; }

}  // namespace

std::int64_t BudgetStanding::percent() const {
  constexpr double largest = 1e9;
  return size() > 0 ? static_cast<std::int64_t>(std::min(100 * spent / size(), largest)) : 100;
}

std::string Budgets::unit_of(const BudgetStanding& one) const {
  return !one.object.spec.money ? "GPU-hours" : prices_.currency().empty() ? "in money" : prices_.currency();
}

void Budgets::notice(const api::ObjectKey& key) {
  const control::Document* document = model_.cache.find(key);
  api::Budget object =
      document != nullptr ? api::decode<api::Budget>(document->json()).value_or(api::Budget{}) : api::Budget{};
  const auto known = all_.find(key.name);
  if (known != all_.end() && known->second.object.metadata.uid == object.metadata.uid &&
      known->second.object.spec == object.spec) {
    BudgetStanding& one = known->second;
    one.object = std::move(object);
    if (could_judge_) show(one);
    return;
  }
  due_ = Time{};
  if (known != all_.end()) {
    const auto [first, last] = by_payer_.equal_range(payer_name(known->second.object.spec));
    by_payer_.erase(std::find_if(first, last, [&](const auto& pair) { return pair.second == &known->second; }));
    all_.erase(known);
  }
  if (object.metadata.name.empty()) return;
  BudgetStanding& one = all_[key.name] = {.object = std::move(object)};
  by_payer_.emplace(payer_name(one.object.spec), &one);
  if (const api::FieldErrors errors = api::validate_object(*key.kind, document->json(), nullptr, model_.configuration);
      !errors.empty())
    one.fault = describe(errors);
}

std::vector<BudgetStanding*> Budgets::covering(const control::Payer& payer) const {
  std::vector<BudgetStanding*> found;
  for (const std::string_view name : {payer.user, payer.namespace_, payer.cluster_queue}) {
    for (auto [it, last] = by_payer_.equal_range(name); it != last; ++it) {
      if (covers(it->second->object.spec, payer) && std::ranges::count(found, it->second) == 0)
        found.push_back(it->second);
    }
  }
  return found;
}

void Budgets::add(const Charge& charge) {
  for (BudgetStanding* one : covering({charge.row.cluster_queue, charge.row.namespace_, charge.row.user})) {
    one->settled += amount_for(one->object.spec, charge, one->period);
    notice_use();
  }
}

std::vector<Period> Budgets::take_recounts() {
  if (!recount_at_ || model_.now < *recount_at_) return {};
  recount_at_.reset();
  std::set<Period> periods;
  for (auto& [name, one] : all_) {
    if (one.count != Count::wanted || !one.fault.empty() || one.period == Period{}) continue;
    one.count = Count::asked;
    periods.insert(one.period);
  }
  return {periods.begin(), periods.end()};
}

void Budgets::begin_recount(const Period& period) {
  for (auto& [name, one] : all_) {
    if (one.count != Count::asked || one.period != period) continue;
    one.count = Count::under_way;
    one.settled = 0;
  }
}

void Budgets::recount(const Period& period, const storage::UsageKey& key, const storage::UsageFigures& figures) {
  for (BudgetStanding* one : covering({key.cluster_queue, key.namespace_, key.user})) {
    if (one->count == Count::under_way && one->period == period)
      one->settled += amount_for(one->object.spec, key, figures);
  }
}

void Budgets::end_recount(const Period& period, bool is_whole) {
  for (auto& [name, one] : all_) {
    if (one.count == Count::under_way && one.period == period) one.count = is_whole ? Count::done : Count::wanted;
  }
  if (is_whole) due_ = Time{};
  if (!is_whole) recount_at_ = recount_at_.value_or(model_.now + recount_retry);
}

std::optional<Time> Budgets::next_wake() const {
  const Time next = std::min(due_, recount_at_.value_or(never));
  return next == never ? std::nullopt : std::optional(next);
}

std::map<const BudgetStanding*, double> Budgets::count_running() {
  for (auto& [name, one] : all_) {
    if (one.count == Count::done) one.spent = one.settled;
  }
  std::map<const BudgetStanding*, double> rates;
  Duration pause{};
  running_([&](const Unbilled& attempt) {
    pause += pause_per_attempt;
    const std::vector<BudgetStanding*> budgets = covering(attempt.payer);
    if (budgets.empty()) return;
    const std::vector<Charge> charges = charges_of(attempt, prices_);
    const protocol::Usage an_hour = {{model_.now, model_.now + 1h, attempt.usage.back().shares}};
    const Charge next =
        charges_of({.cluster = attempt.cluster, .usage = an_hour, .period = {Time{}, never}}, prices_).front();
    for (BudgetStanding* one : budgets) {
      if (one->count != Count::done) continue;
      for (const Charge& charge : charges) one->spent += amount_for(one->object.spec, charge, one->period);
      if (!is_closed(attempt.usage)) rates[one] += amount_for(one->object.spec, next, {Time{}, never});
    }
  });
  not_before_ = model_.now + std::max(least_pause, pause);
  return rates;
}

void Budgets::step(bool may_judge) {
  const Time now = model_.now;
  if (std::exchange(could_judge_, may_judge) == may_judge && now < due_) return;
  due_ = never;
  for (auto& [name, one] : all_) {
    const Period period = one.fault.empty() ? period_of(one.object.spec, now) : Period{};
    if (now < period.until) due_ = std::min(due_, now < period.since ? period.since : period.until);
    if (std::exchange(one.period, period) == period) continue;
    const api::BudgetStatus& shown = one.object.status;
    const api::Condition* condition =
        shown.start == period.since ? find_condition(shown.conditions, spent_condition) : nullptr;
    const bool was_spent = condition != nullptr && condition->status == api::ConditionStatus::true_;
    one.spent =
        std::max(condition != nullptr ? shown.spent.value_or(0) : 0,
                 was_spent && condition->observed_generation == one.object.metadata.generation ? one.size() : 0);
    one.spent_since = was_spent ? condition->last_transition_time : never;
    one.count = Count::wanted;
    recount_at_ = now;
  }
  const auto rates = may_judge && !all_.empty() ? count_running() : std::map<const BudgetStanding*, double>{};
  for (auto& [name, one] : all_) {
    judge(one);
    if (may_judge) show(one);
  }
  for (const auto& [one, rate] : rates) {
    if (rate <= 0 || one->state == BudgetState::inactive) continue;
    const double level = one->state == BudgetState::open ? warning_level(*one) : one->size();
    const std::chrono::duration<double, std::ratio<3600>> left((level - one->spent) / rate);
    const bool is_near = one->state != BudgetState::spent && left < status_interval;
    due_ = std::min(due_, std::max(not_before_, now + (is_near ? std::chrono::ceil<Duration>(left) : status_interval)));
  }
  tell_model();
}

void Budgets::judge(BudgetStanding& one) {
  const Time now = model_.now;
  const std::string& name = one.object.metadata.name;
  one.state = now < one.period.since || now >= one.period.until ? BudgetState::inactive
              : one.spent >= one.size()                         ? BudgetState::spent
              : one.spent >= warning_level(one)                 ? BudgetState::nearly_spent
                                                                : BudgetState::open;
  one.spent_since = one.state == BudgetState::spent
                        ? std::min<Time>(one.spent_since, std::chrono::floor<std::chrono::seconds>(now))
                        : never;
  if (!one.fault.empty()) {
    one.message = fmt::format("Budget {} cannot be applied: {}", name, one.fault);
    return;
  }
  const Zone zone = Zone::named(one.object.spec.time_zone).value();
  const std::string size = fmt::format("it allows {} {} until {}", one.size(), unit_of(one),
                                       zone.format(std::chrono::ceil<std::chrono::minutes>(one.period.until)));
  one.message = now < one.period.since    ? fmt::format("Budget {} begins on {}", name, zone.format(one.period.since))
                : now >= one.period.until ? fmt::format("Budget {} ended on {}", name, zone.format(one.period.until))
                : one.state == BudgetState::spent
                    ? fmt::format("Budget {} is spent: {}", name, size)
                    : fmt::format("Budget {} is {}% spent: {}", name, one.percent(), size);
}

void Budgets::show(BudgetStanding& one) {
  if (one.count != Count::done && one.fault.empty()) return;
  const api::ObjectMeta& metadata = one.object.metadata;
  const api::ObjectKey key{&api::kinds::budget, "", metadata.name};
  const api::BudgetStatus& shown = one.object.status;
  const std::string reason(budget_state_names[std::to_underlying(one.state)]);
  api::BudgetStatus status{.conditions = shown.conditions};
  if (one.fault.empty())
    status = {shown.conditions, one.period.since, one.period.until, std::round(one.spent * 100) / 100, one.percent()};
  set_condition(status.conditions, {std::string(spent_condition), api::status_of(one.state == BudgetState::spent),
                                    reason, one.message, std::min(one.spent_since, model_.now), metadata.generation});
  if (status == shown || model_.cache.is_busy(key)) return;
  const api::Condition* before = find_condition(shown.conditions, spent_condition);
  const bool is_news = before == nullptr || before->reason != reason || shown.start != status.start;
  if (!is_news && before->observed_generation == metadata.generation && model_.now < one.shown_at + status_interval) {
    due_ = std::min(due_, one.shown_at + status_interval);
    return;
  }
  one.shown_at = model_.now;
  control::write_status(model_.cache, key, shown, status);
  if (is_news && (one.state == BudgetState::spent || one.state == BudgetState::nearly_spent)) {
    model_.cache.record({key, metadata.uid, reason, one.message, true});
    model_.reporter.log({control::Severity::warning, one.message});
  }
}

void Budgets::tell_model() {
  std::vector<control::BudgetAlert> alerts;
  for (const auto& [name, one] : all_) {
    if (one.state == BudgetState::spent || one.state == BudgetState::nearly_spent)
      alerts.push_back({one.object.spec, one.spent_since, one.message});
  }
  std::vector<api::BudgetSpec> changed;
  for (const auto& [these, those] :
       {std::pair(&alerts, &model_.budgets.all), std::pair(&model_.budgets.all, &alerts)}) {
    for (const control::BudgetAlert& alert : *these) {
      if (alert.spent_since != never && std::ranges::count(*those, alert) == 0) changed.push_back(alert.spec);
    }
  }
  model_.budgets.all = std::move(alerts);
  if (changed.empty()) return;
  for (control::WorkloadEntry* entry : model_.workloads.all()) {
    const api::ClusterQueue* queue = entry->ending() ? nullptr : queue_of(model_.catalog, *entry);
    if (queue == nullptr) continue;
    const control::Payer payer{queue->metadata.name, entry->key().namespace_, entry->summary().user.str()};
    // A job's user is known only once it has been looked at.
    if (payer.user.empty() ||
        std::ranges::any_of(changed, [&](const api::BudgetSpec& spec) { return covers(spec, payer); }))
      model_.work.mark_soon(*entry);
  }
}

}  // namespace berth::billing
