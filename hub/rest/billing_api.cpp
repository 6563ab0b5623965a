#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/webhooks/user_review.h"
#include "hub/billing/usage_report.h"
#include "hub/rest/fleet_api.h"

namespace berth::rest {
namespace {

namespace kinds = api::kinds;

Result<storage::Period> period_in(const Call& call, Time now) {
  const auto at_fault = [](std::string_view name, const Error& error) {
    return fail(fmt::format("{}: {}", name, error.message));
  };
  const Result<Zone> zone = Zone::named(call->parameter("timeZone"));
  if (!zone) return at_fault("timeZone", zone.error());
  const std::string since = call->parameter("since");
  const std::string until = call->parameter("until");
  if (const std::string month = call->parameter("month"); !month.empty()) {
    if (!since.empty() || !until.empty()) return fail("month: cannot go with since or until");
    const Result<storage::Period> period = billing::month_named(month, *zone, now);
    return period ? period : at_fault("month", period.error());
  }
  const Result<Time> first = parse_moment(since.empty() ? "7d" : since, Tense::past, *zone, now);
  const Result<Time> last = parse_moment(until.empty() ? "0s" : until, Tense::past, *zone, now);
  if (!first || !last) return first ? at_fault("until", last.error()) : at_fault("since", first.error());
  return storage::Period{*first, *last};
}

/// Whether it could cover a job of that user, or all jobs of another, in those namespaces.
bool concerns(const control::ClusterModel& model, const api::BudgetSpec& budget, const std::string& user,
              const std::set<std::string>& namespaces) {
  if (!budget.user.empty() && budget.user != user && budget.namespace_.empty()) return false;
  return std::ranges::any_of(namespaces, [&](const std::string& name) {
    const auto leads_there = [&](const api::ObjectKey& key) {
      const api::ClusterQueue* queue = model.catalog.cluster_queue_behind({name, key.name});
      return queue != nullptr && queue->metadata.name == budget.cluster_queue;
    };
    return (budget.namespace_.empty() || budget.namespace_ == name) &&
           (budget.cluster_queue.empty() ||
            std::ranges::any_of(model.cache.keys(kinds::local_queue, name), leads_there));
  });
}

Json row_of(const billing::Budgets& budgets, const billing::BudgetStanding& one) {
  const api::BudgetSpec& spec = one.object.spec;
  return {{"name", one.object.metadata.name},
          {"clusterQueue", spec.cluster_queue},
          {"namespace", spec.namespace_},
          {"user", spec.user},
          {"unit", budgets.unit_of(one)},
          {"size", one.size()},
          {"spent", one.spent},
          {"percent", one.percent()},
          {"start", format_time(one.period.since)},
          {"end", format_time(one.period.until)},
          {"state", billing::budget_state_names[std::to_underlying(one.state)]},
          {"whenSpent", spec.when_spent == api::WhenSpent::wait ? "Wait" : "RunLast"},
          {"message", one.message}};
}

}  // namespace

void FleetApi::usage(const Asked& asked) {
  with_scope(asked, [this, call = asked->call](overview::Scope namespaces) {
    const Time now = std::max(model().now, system::now());
    const Result<storage::Period> period = period_in(call, now);
    if (!period) return call->respond(failure(400, period.error().message));
    const std::string format = call->parameter("format");
    if (!format.empty() && format != "json" && format != "csv")
      return call->respond(failure(400, "format: must be json or csv"));
    const std::string by = call->parameter("by");
    const billing::Books& books = fleet_.hub.books();
    auto created =
        billing::UsageReport::create(by.empty() ? "namespace" : by, *period, std::move(namespaces), books.prices());
    if (!created) return call->respond(failure(400, created.error().message));
    const auto report = std::make_shared<billing::UsageReport>(std::move(*created));
    const storage::OnSum add = std::bind_front(&billing::UsageReport::add, report);
    auto on_begin = [=, &books] { books.add_unbilled(*report, now); };
    auto done = [call, report, format](const Result<storage::UsageCoverage>& coverage) {
      if (!coverage) return call->respond(failure(503, coverage.error().message));
      report->records_begin = std::max(coverage->whole_since, std::min(report->records_begin, coverage->begins));
      report->has_part_of_sum = !coverage->is_exact;
      call->respond(format == "csv" ? net::Response{200, {{"Content-Type", "text/csv; charset=utf-8"}}, report->csv()}
                                    : net::json_response(200, dump(report->json())));
    };
    fleet_.usage.read_sums({*period, now, on_begin, add, done});
  });
}

void FleetApi::budgets(const Asked& asked) {
  with_scope(asked, [this, asked](const overview::Scope& namespaces) {
    const billing::Budgets& budgets = fleet_.hub.books().budgets();
    Json items = Json::array();
    for (const auto& [name, one] : budgets.all()) {
      if (!namespaces || concerns(model(), one.object.spec, asked->user.name, *namespaces))
        items.push_back(row_of(budgets, one));
    }
    asked->call->respond(net::json_response(200, dump({{"items", std::move(items)}})));
  });
}

void FleetApi::prices(const Asked& asked) {
  with_scope(asked, [this, call = asked->call](const overview::Scope& namespaces) {
    const billing::Prices& prices = fleet_.hub.books().prices();
    Json items = Json::array();
    for (const api::Price& price : prices.present()) {
      if (namespaces && namespaces->empty()) break;
      items.push_back({{"resource", price.resource},
                       {"flavor", price.flavor},
                       {"cluster", price.cluster_name},
                       {"perHour", price.per_hour},
                       {"unit", billing::unit_of(price.resource).name}});
    }
    call->respond(net::json_response(200, dump({{"currency", prices.currency()}, {"items", std::move(items)}})));
  });
}

void FleetApi::priorities(const Asked& asked) {
  auto answer = [this, asked](const std::vector<bool>& may_patch) {
    const std::string given = asked->call->parameter("queue");
    const std::string name = given.empty() ? std::string(api::default_local_queue_name) : given;
    std::vector<const api::ClusterQueue*> queues = {model().catalog.cluster_queue_behind({asked->namespace_, name})};
    if (queues.front() == nullptr && !given.empty())
      return asked->call->respond(
          failure(404, fmt::format(R"(queue: namespace {} has no LocalQueue "{:.253}" with a ClusterQueue)",
                                   asked->namespace_, name)));
    // Without a default, a class is allowed if any of the namespace's queues allows it.
    if (queues.front() == nullptr) {
      for (const api::ObjectKey& key : model().cache.keys(kinds::local_queue, asked->namespace_))
        queues.push_back(model().catalog.cluster_queue_behind({key.namespace_, key.name}));
      std::erase(queues, nullptr);
    }
    std::multimap<std::int32_t, Json, std::greater<>> classes;
    for (const auto& [class_name, one] : model().catalog.workload_classes()) {
      const bool is_allowed =
          queues.empty() || std::ranges::any_of(queues, [&](const api::ClusterQueue* queue) {
            return one.value <=
                   control::highest_priority_for({asked->user.name, asked->user.groups}, *queue).value_or(one.value);
          });
      classes.emplace(
          one.value,
          Json{
              {"name", class_name}, {"value", one.value}, {"description", one.description}, {"isAllowed", is_allowed}});
    }
    Json items = Json::array();
    for (auto& [value, item] : classes) items.push_back(std::move(item));
    asked->call->respond(net::json_response(
        200, dump({{"maySetNumbers", static_cast<bool>(may_patch.front())}, {"items", std::move(items)}})));
  };
  require(asked, access_to("list", kinds::workload, asked->namespace_), [this, asked, answer] {
    backend_.authorize(asked->call, asked->user, {access_to("patch", kinds::workload, asked->namespace_)},
                       lifetime_.guard(answer));
  });
}

}  // namespace berth::rest
