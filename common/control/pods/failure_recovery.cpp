#include "common/control/pods/failure_recovery.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/fields.h"
#include "common/objects/next_write.h"
#include "common/objects/pod_writes.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

/// Counted from the end of the pod's own grace period.
constexpr Duration patience = 1min;
constexpr std::string_view unreachable_taint = "node.kubernetes.io/unreachable";
constexpr std::string_view condition_type = "KueueFailureRecovery";
constexpr std::string_view forced_reason = "KueueForcefullyDeleted";

bool has_item(const Json& items, std::string_view field, std::string_view value) {
  return std::ranges::any_of(items, [&](const Json& item) { return string_at(item, {field}) == value; });
}

class FailureRecovery final : public FeatureController {
 public:
  explicit FailureRecovery(const PodContext& context) : context_(context) {
    context.watches.add_other_pods();
    context.watches.add({.kind = &api::kinds::node});
  }

  void notice(const api::ObjectKey& key) override {
    if (key.kind == &api::kinds::pod) notice_pod(key);
    if (key.kind != &api::kinds::node) return;
    const Document* node = context_.cache.find(key);
    if (node == nullptr || !has_item(array_at(node->json(), {"spec", "taints"}), "key", unreachable_taint)) {
      unreachable_.erase(key.name);
    } else if (unreachable_.insert(key.name).second) {
      for (const auto& [pod, stuck] : terminating_) {
        if (stuck.node == key.name) alarms_.set(pod, stuck.deadline);
      }
    }
  }

  void step() override {
    for (const api::ObjectKey& key : alarms_.take_due(context_.now)) {
      force_out(key, terminating_.at(key));
      context_.cache.release(key);
    }
  }

  std::optional<Time> next_wake() const override { return alarms_.next(); }

 private:
  struct Terminating {
    std::string uid;
    std::string node;
    Time deadline;
    /// Finalizers may keep it for a long time after that.
    bool is_forced = false;
  };

  void notice_pod(const api::ObjectKey& key) {
    const Document* pod = context_.cache.find(key);
    alarms_.cancel(key);
    if (pod == nullptr || !pod->is_deleting() ||
        jobs::annotation(pod->json(), api::annotations::safe_to_forcefully_delete) != "true") {
      terminating_.erase(key);
      return;
    }
    Terminating& stuck = terminating_[key];
    if (stuck.uid != pod->uid()) stuck = {.uid = pod->uid(), .node = string_at(pod->json(), {"spec", "nodeName"})};
    stuck.deadline =
        parse_time(string_at(pod->json(), {"metadata", "deletionTimestamp"})).value_or(context_.now) + patience;
    alarms_.set(key, stuck.deadline);
  }

  void force_out(const api::ObjectKey& key, Terminating& stuck) {
    ObjectCache& cache = context_.cache;
    const Document* pod = cache.find(key);
    if (pod == nullptr || !unreachable_.contains(stuck.node) || cache.is_busy(key)) return;
    const Json& json = pod->json();
    if (!has_item(array_at(json, {"status", "conditions"}), "type", condition_type)) {
      const std::string message =
          fmt::format("Deleted by force, as node {} is unreachable {} after the pod's grace period and the pod has {}",
                      stuck.node, format_duration(patience), api::annotations::safe_to_forcefully_delete);
      const std::string reason(forced_reason);
      cache.send(fail_pod_write(key, json, {std::string(condition_type), "True", reason, message, context_.now}),
                 {{key, pod->uid(), reason, message, true}});
    } else if (!std::exchange(stuck.is_forced, true) || cache.has_failed(key)) {
      Write write = remove_write(key, json);
      Json options = Json::parse(write.body);
      options["gracePeriodSeconds"] = 0;
      write.body = dump(options);
      cache.send(std::move(write));
    }
  }

  PodContext context_;
  std::set<std::string> unreachable_;
  /// Those that may be forced out.
  std::map<api::ObjectKey, Terminating> terminating_;
  Alarms<api::ObjectKey> alarms_;
};

}  // namespace

std::unique_ptr<FeatureController> make_failure_recovery(const PodContext& context) {
  return std::make_unique<FailureRecovery>(context);
}

}  // namespace berth::control
