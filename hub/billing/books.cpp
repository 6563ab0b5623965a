#include "hub/billing/books.h"

#include <nlohmann/json.hpp>

namespace berth::billing {
namespace {

using control::Milestone;

const std::string recent_use_name(storage::values::recent_use);
constexpr Duration recent_use_interval = std::chrono::minutes(5);

/// What a job asked for, so that a snapshot can play it again. Null if it has no Workload.
Json shape_of(control::ClusterModel& model, const control::WorkloadEntry& entry) {
  const control::Document* document = model.cache.find(entry.key());
  if (document == nullptr) return nullptr;
  Json spec = at(document->json(), {"spec"});
  if (!spec.is_object()) return nullptr;
  spec["active"] = true;
  spec.erase("priorityClassRef");
  spec.erase("preemptionGates");
  return {{"name", entry.job_name().empty() ? entry.key().name : entry.job_name()},
          {"created", format_time(entry.summary().created_at)},
          {"spec", std::move(spec)}};
}

}  // namespace

void Books::load(const Values& values) {
  prices_.load(values);
  recent_use_ = api::value_of(values, recent_use_name);
}

void Books::notice(const api::ObjectKey& key) {
  are_prices_stale_ |= key.kind == &api::kinds::price_list;
  if (key.kind == &api::kinds::budget) changed_budgets_.insert(key.name);
}

void Books::begin() {
  std::vector<admission::RecentUse> uses;
  for (const Json& item : parse_json(recent_use_).value_or(Json::array())) {
    if (!at(item, {"user"}).is_number_unsigned() || !at(item, {"share"}).is_number()) continue;
    uses.push_back({string_at(item, {"queue"}), item["user"].get<std::uint64_t>(), item["share"].get<double>(),
                    parse_time(string_at(item, {"time"})).value_or(model_.now)});
  }
  model_.ledger.restore(uses);
  recent_use_due_ = model_.now + recent_use_interval;
  step(false);
}

void Books::step(bool may_judge) {
  if (std::exchange(are_prices_stale_, false)) {
    prices_.follow(model_, unsaved_values_);
    budgets_.notice_use();
  }
  for (const std::string& name : std::exchange(changed_budgets_, {})) budgets_.notice({&api::kinds::budget, "", name});
  budgets_.step(may_judge);
}

void Books::bill(const Unbilled& attempt, const control::WorkloadEntry* entry) {
  std::vector<Charge> charges = charges_of(attempt, prices_);
  for (Charge& charge : charges) {
    budgets_.add(charge);
    charge.row.shares =
        encode(charge.shares, &charge == &charges.back() && entry != nullptr ? shape_of(model_, *entry) : Json());
    unsaved_rows_.push_back(std::move(charge.row));
  }
}

std::vector<api::ObjectKey> Books::save(storage::QueueChanges& changes) {
  std::vector<api::ObjectKey> billed;
  for (const Milestone& one : model_.summaries.untaken_milestones()) {
    if (one.kind == Milestone::Kind::admitted || one.kind == Milestone::Kind::grown) budgets_.notice_use();
    if (one.is_copy || one.kind != Milestone::Kind::vacated) continue;
    const api::ObjectKey& key = billed.emplace_back(&api::kinds::workload, one.namespace_, one.workload);
    bill({one.uid,
          one.queue.str(),
          {one.cluster_queue.str(), one.namespace_, one.user.str()},
          one.cluster.str(),
          one.reason,
          one.intervals,
          {Time{}, never}},
         model_.workloads.find(key));
    model_.cache.release(key);
  }
  if (model_.now >= recent_use_due_) save_recent_use();
  changes.usage = std::exchange(unsaved_rows_, {});
  changes.values.merge(std::exchange(unsaved_values_, {}));
  return billed;
}

void Books::save_recent_use() {
  recent_use_due_ = model_.now + recent_use_interval;
  Json list = Json::array();
  for (const admission::RecentUse& use : model_.ledger.engine().recent_use())
    list.push_back(
        {{"queue", use.cluster_queue}, {"user", use.user}, {"share", use.share}, {"time", format_time(use.time)}});
  if (std::string text = list.empty() ? "" : dump(list); text != recent_use_)
    unsaved_values_[recent_use_name] = recent_use_ = std::move(text);
}

void Books::visit_unbilled(Time now, const OnUnbilled& visit) const {
  for (const control::WorkloadEntry* entry : model_.summaries.holders()) {
    const control::WorkloadSummary& row = entry->summary();
    if (!row.span->admitted_at || row.span->is_metered_elsewhere || row.span->is_vacated || row.is_copy) continue;
    visit({.payer = {row.cluster_queue.str(), entry->key().namespace_, row.user.str()},
           .cluster = row.cluster.str(),
           .outcome = row.span->reason,
           .usage = row.span->intervals,
           .period = {Time{}, row.span->ended_at.value_or(now)}});
  }
  metered_(now, visit);
}

void Books::add_unbilled(UsageReport& report, Time now) const {
  report.records_begin = now;
  visit_unbilled(now, [&](const Unbilled& attempt) {
    report.records_begin = std::min(report.records_begin, attempt.usage.front().start);
    for (const Charge& charge : charges_of(attempt, prices_)) {
      sum_up(charge.row, charge.shares, report.period(),
             [&](const storage::UsageKey& key, const storage::UsageFigures& figures) {
               report.has_presumed |= report.add(key, figures) && attempt.is_presumed;
             });
    }
  });
}

}  // namespace berth::billing
