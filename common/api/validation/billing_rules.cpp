// Rules for PriceLists and Budgets.

#include <fmt/format.h>

#include <set>

#include "common/api/validation/findings.h"
#include "common/base/zone.h"

namespace berth::api {
namespace {

constexpr double largest_amount = 1e15;

void check_amount(double amount, const FieldPath& path, Findings& findings) {
  if (amount < 0 || amount > largest_amount) findings.add(path, "must be from 0 to 1e15");
}

void check_period(const BudgetSpec& spec, Findings& findings) {
  if (const Result<Zone> zone = Zone::named(spec.time_zone); !zone)
    findings.add(spec_path("timeZone"), zone.error().message);
  const auto read = [&](const std::string& text, std::string_view field) -> std::optional<Zone::Reading> {
    if (text.empty() == (spec.period == BudgetPeriod::stated))
      findings.add(spec_path(field), text.empty() ? "is required with period: Stated" : "needs period: Stated");
    const Result<Zone::Reading> reading = Zone::parse(text);
    if (!reading && !text.empty()) findings.add(spec_path(field), reading.error().message);
    return reading ? std::optional(*reading) : std::nullopt;
  };
  const auto start = read(spec.start, "start");
  const auto end = read(spec.end, "end");
  if (start && end && (*end <= *start || *end - *start > std::chrono::days(731)))
    findings.add(spec_path("end"), "must be after the start, and within two years of it, as usage is kept no longer");
}

}  // namespace

void check_price_list(const PriceList& list, Findings& findings) {
  if (list.metadata.name != price_list_name)
    findings.add(FieldPath("metadata.name"), fmt::format("must be {}, as a fleet has one list", price_list_name));
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  for (std::size_t index = 0; const Price& price : list.spec.prices) {
    const FieldPath path = spec_path(fmt::format("prices[{}]", index++));
    findings.check_qualified_name(price.resource, path / "resource");
    check_amount(price.per_hour, path / "perHour", findings);
    if (!seen.emplace(price.resource, price.flavor, price.cluster_name).second)
      findings.add(path, "has the resource, flavor and clusterName of an earlier price");
  }
}

void check_budget(const Budget& budget, Findings& findings) {
  const BudgetSpec& spec = budget.spec;
  if ((spec.cluster_queue + spec.namespace_ + spec.user).empty())
    findings.add(FieldPath("spec"), "must have a clusterQueue, a namespace or a user");
  if (spec.gpu_hours.has_value() == spec.money.has_value()) {
    findings.add(spec_path("gpuHours"), "give either this or money");
  } else {
    check_amount(spec.money ? *spec.money : *spec.gpu_hours, spec_path(spec.money ? "money" : "gpuHours"), findings);
  }
  if (spec.warn_at_percent > 100) findings.add(spec_path("warnAtPercent"), "must not exceed 100");
  check_period(spec, findings);
}

}  // namespace berth::api
