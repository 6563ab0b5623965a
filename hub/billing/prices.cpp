#include "hub/billing/prices.h"

#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/api/validation/validation.h"
#include "common/objects/statuses.h"

namespace berth::billing {
namespace {

using storage::values::prices_prefix;

std::string name_for(Time since) { return std::string(prices_prefix) + format_micro_time(since); }

}  // namespace

Unit unit_of(std::string_view resource) {
  if (resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-"))
    return {"GiB-hours", 1 << 30};
  return {resource == "cpu" ? "core-hours" : api::is_accelerator(resource) ? "GPU-hours" : "hours"};
}

void Prices::load(const Values& values) {
  for (auto it = values.lower_bound(std::string(prices_prefix));
       it != values.end() && it->first.starts_with(prices_prefix); ++it) {
    if (const Result<Time> since = parse_time(it->first.substr(prices_prefix.size())))
      lists_[*since] =
          api::decode<api::PriceListSpec>(parse_json(it->second).value_or(Json())).value_or(api::PriceListSpec{});
  }
}

void Prices::follow(control::ClusterModel& model, Values& unsaved) {
  const api::ObjectKey key{&api::kinds::price_list, "", std::string(api::price_list_name)};
  const control::Document* document = model.cache.find(key);
  const api::PriceList list =
      document != nullptr ? api::decode<api::PriceList>(document->json()).value_or(api::PriceList{}) : api::PriceList{};
  const api::FieldErrors errors = document != nullptr
                                      ? api::validate_object(*key.kind, document->json(), nullptr, model.configuration)
                                      : api::FieldErrors{};
  if (errors.empty() && list.spec != (lists_.empty() ? api::PriceListSpec{} : lists_.rbegin()->second)) {
    const Time since = lists_.empty() ? model.now : std::max(model.now, lists_.rbegin()->first);
    unsaved[name_for(since)] = dump(api::encode(lists_[since] = list.spec));
    for (; lists_.size() > 1 && std::next(lists_.begin())->first < storage::oldest_sums(since);
         lists_.erase(lists_.begin()))
      unsaved[name_for(lists_.begin()->first)].clear();
  }
  if (document == nullptr) return;
  api::PriceListStatus status = list.status;
  set_condition(
      status.conditions,
      {std::string(api::conditions::active), api::status_of(errors.empty()), errors.empty() ? "Charged" : "Invalid",
       errors.empty() ? "These prices are charged since " + format_time(lists_.rbegin()->first)
                      : "The earlier prices, if any, go on: " + describe(errors),
       model.now, list.metadata.generation});
  control::write_status(model.cache, key, list.status, status);
}

std::optional<double> Prices::price_at(Time time, std::string_view cluster, std::string_view flavor,
                                       std::string_view resource) const {
  const auto later = lists_.upper_bound(time);
  if (later == lists_.begin()) return std::nullopt;
  const auto precedence = [](const api::Price& price) {
    return std::pair(!price.flavor.empty(), !price.cluster_name.empty());
  };
  const api::Price* best = nullptr;
  for (const api::Price& price : std::prev(later)->second.prices) {
    if (price.resource == resource && (price.flavor.empty() || price.flavor == flavor) &&
        (price.cluster_name.empty() || price.cluster_name == cluster) &&
        (best == nullptr || precedence(price) > precedence(*best)))
      best = &price;
  }
  return best != nullptr ? std::optional(best->per_hour / unit_of(resource).size) : std::nullopt;
}

Time Prices::change_after(Time time) const {
  const auto later = lists_.upper_bound(time);
  return later == lists_.end() ? never : later->first;
}

std::set<std::string> Prices::currencies_in(const Period& period) const {
  std::set<std::string> currencies;
  for (const auto& [since, list] : lists_) {
    if (!list.currency.empty() && period.within({since, change_after(since)}).length() > Duration{})
      currencies.insert(list.currency);
  }
  return currencies;
}

}  // namespace berth::billing
