#include "common/kube/kueue_watch.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/kube/kinds.h"
#include "common/system/log.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view workload_webhook = "vworkload.kb.io";
constexpr std::string_view leader_lease = "c1f6bfd2.kueue.x-k8s.io";
/// By how much the clock of a Lease's holder may be behind.
constexpr Duration clock_allowance = 1min;

bool reviews_workloads(const Json& webhook) {
  return string_at(webhook, {"name"}) == workload_webhook &&
         std::ranges::any_of(array_at(webhook, {"rules"}), [](const Json& rule) {
           return std::ranges::count(array_at(rule, {"apiGroups"}), Json(api::kueue_group)) > 0;
         });
}

}  // namespace

bool has_kueues_webhook(const Json& configuration) {
  return std::ranges::any_of(array_at(configuration, {"webhooks"}), reviews_workloads);
}

KueueWatch::KueueWatch(Client& client, std::string own_namespace, std::function<void()> on_change)
    : client_(client),
      own_namespace_(std::move(own_namespace)),
      on_change_(std::move(on_change)),
      timer_(client.loop()) {
  watch({.kind = &kinds::validating_webhooks}, &KueueWatch::see_webhooks);
  watch({.kind = &api::kinds::lease, .field_selector = fmt::format("metadata.name={}", leader_lease)},
        &KueueWatch::see_lease);
}

void KueueWatch::watch(control::Watch watch, void (KueueWatch::*see)(const control::Change&)) {
  is_listed_[watch.kind] = false;
  auto on_change = [this, see](const control::Change& change) {
    signs_.erase(change.key);
    if (!change.is_removal) (this->*see)(change);
    judge();
  };
  auto on_listed = [this](const control::Listed& listed) {
    if (listed.is_missing)
      log::warning("a Kueue on this cluster could go unnoticed, for want of a right", {{"list", listed.kind->plural}});
    is_listed_[listed.kind] = true;
    judge();
  };
  watchers_.push_back(std::make_unique<Watcher>(client_, std::move(watch), WatchOptions{.is_forbidden_missing = true},
                                                std::move(on_change), std::move(on_listed)));
}

void KueueWatch::see_webhooks(const control::Change& change) {
  if (has_kueues_webhook(*change.object)) signs_[change.key] = Duration::max();
}

void KueueWatch::see_lease(const control::Change& change) {
  if (change.key.namespace_ != "kueue-system" && change.key.namespace_ != own_namespace_) return;
  const Json& spec = at(*change.object, {"spec"});
  const Duration term =
      std::chrono::seconds(std::clamp<std::int64_t>(int_at(spec, {"leaseDurationSeconds"}).value_or(0), 1, 3600));
  const Time renewed = parse_time(string_at(spec, {"renewTime"})).value_or(Time{});
  if (!string_at(spec, {"holderIdentity"}).empty() && system::now() < renewed + term + clock_allowance)
    signs_[change.key] = system::uptime() + term;
}

void KueueWatch::judge() {
  if (!std::ranges::all_of(is_listed_, [](const auto& pair) { return pair.second; })) return;
  std::erase_if(signs_, [](const auto& pair) { return pair.second <= system::uptime(); });
  std::vector<std::string> texts;
  for (const auto& [key, until] : signs_) {
    const bool is_lease = key.kind == &api::kinds::lease;
    texts.push_back(fmt::format(fmt::runtime(is_lease ? "it holds {}" : "it has {}"), describe(key)));
    if (is_lease) timer_.start(until - system::uptime(), [this] { judge(); });
  }
  const std::string sign = texts.empty()
                               ? ""
                               : fmt::format(
                                     "Kueue is still active on this cluster: {}. Stop its controller and delete its "
                                     "webhook configurations, and Berth takes over",
                                     fmt::join(texts, ", and "));
  if (std::exchange(sign_, sign) != sign) on_change_();
}

}  // namespace berth::kube
