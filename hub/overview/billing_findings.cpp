#include "hub/overview/billing_findings.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "hub/overview/troubles.h"

namespace berth::overview {

namespace {

void examine_prices(hub::Hub& hub, Json& findings) {
  std::set<std::string> resources;
  std::set<std::string> flavors;
  for (const auto& [name, queue] : hub.model().catalog.cluster_queues()) {
    for (const api::ResourceGroup& group : queue.spec.resource_groups) {
      resources.insert(group.covered_resources.begin(), group.covered_resources.end());
      for (const api::FlavorQuotas& flavor : group.flavors) flavors.insert(flavor.name);
    }
  }
  for (const auto& [name, cluster] : hub.registry().clusters()) {
    for (const auto& [queue, capacity] : hub.workers().at(name).capacity) {
      for (const protocol::FreeQuota& quota : capacity.quota) flavors.insert(quota.flavor);
    }
  }
  for (std::size_t index = 0; const api::Price& price : hub.books().prices().present()) {
    const std::string slip = !resources.contains(price.resource) ? "no queue covers " + price.resource
                             : !price.flavor.empty() && !flavors.contains(price.flavor)
                                 ? "the manager and the connected workers have no flavor " + price.flavor
                             : !price.cluster_name.empty() && !hub.registry().contains(ClusterName(price.cluster_name))
                                 ? "there is no cluster " + price.cluster_name
                                 : "";
    if (!slip.empty()) {
      findings.push_back(finding("warning", "PriceList default",
                                 fmt::format("prices[{}] applies to nothing, as {}", index, slip),
                                 "Correct it; hours that have passed cannot be priced afterwards"));
    }
    ++index;
  }
}

/// Those who have jobs, by their names without a prefix such as "oidc:".
std::map<std::string, std::string> prefixed_users(const control::ClusterModel& model) {
  std::map<std::string, std::string> users;
  model.workloads.scan([&](const control::WorkloadEntry& entry) {
    if (const std::string& user = entry.summary().user.str(); user.contains(':'))
      users.try_emplace(user.substr(user.find(':') + 1), user);
  });
  return users;
}

}  // namespace

void examine_billing(hub::Hub& hub, Json& findings) {
  const control::ClusterModel& model = hub.model();
  billing::Books& books = hub.books();
  examine_prices(hub, findings);
  if (books.budgets().all().empty()) return;
  const std::map<std::string, std::string> users = prefixed_users(model);
  for (const auto& [name, one] : books.budgets().all()) {
    const api::BudgetSpec& spec = one.object.spec;
    const auto add = [&](const char* level, const std::string& message, const char* fix) {
      findings.push_back(finding(level, "Budget " + name, message, fix));
    };
    if (!one.fault.empty()) add("error", one.message, "Correct its spec");
    if (one.state == billing::BudgetState::inactive) continue;
    if (one.state != billing::BudgetState::open)
      add("warning", one.message, "Raise it, if the jobs that it covers are to go on as before");
    if (const auto meant = users.find(spec.user); meant != users.end() && one.spent == 0)
      add("warning", fmt::format("It has counted nothing, and there are jobs of {}", meant->second),
          "Name the user as `berthctl whoami` does");
    if (spec.money && books.prices().currency().empty())
      add("warning", "It counts money, and nothing has a price", "Apply a PriceList named default");
    if (!spec.cluster_queue.empty() && model.catalog.cluster_queue(spec.cluster_queue) == nullptr)
      add("warning", "There is no ClusterQueue " + spec.cluster_queue, "Correct its clusterQueue");
    if (!spec.namespace_.empty() && model.catalog.namespace_(spec.namespace_) == nullptr)
      add("warning", "There is no namespace " + spec.namespace_, "Correct its namespace");
  }
}

}  // namespace berth::overview
