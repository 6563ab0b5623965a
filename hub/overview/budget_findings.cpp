#include "hub/overview/budget_findings.h"

#include <nlohmann/json.hpp>

#include "hub/overview/troubles.h"

namespace berth::overview {

void examine_budgets(const control::ClusterModel& model, billing::Books& books, Json& findings) {
  for (const auto& [name, one] : books.budgets().all()) {
    const api::BudgetSpec& spec = one.object.spec;
    const auto add = [&](const char* level, const std::string& message, const char* fix) {
      findings.push_back(finding(level, "Budget " + name, message, fix));
    };
    if (!one.fault.empty()) add("error", one.message, "Correct its spec");
    if (one.state == billing::BudgetState::inactive) continue;
    if (one.state != billing::BudgetState::open)
      add("warning", one.message, "Raise it, if the jobs that it covers are to go on as before");
    if (spec.money && books.prices().currency().empty())
      add("warning", "It counts money, and nothing has a price", "Apply a PriceList named default");
    if (!spec.cluster_queue.empty() && model.catalog.cluster_queue(spec.cluster_queue) == nullptr)
      add("warning", "There is no ClusterQueue " + spec.cluster_queue, "Correct its clusterQueue");
    if (!spec.namespace_.empty() && model.catalog.namespace_(spec.namespace_) == nullptr)
      add("warning", "There is no namespace " + spec.namespace_, "Correct its namespace");
  }
}

}  // namespace berth::overview
