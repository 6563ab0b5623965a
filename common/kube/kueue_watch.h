#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/kube/watcher.h"

namespace berth::kube {

/// Whether a ValidatingWebhookConfiguration is Kueue's.
[[nodiscard]] bool has_kueues_webhook(const Json& configuration);

/// Tells whether a Kueue controller is at work on the cluster: its webhooks are registered, or its Lease is held
/// in `kueue-system` or in Berth's own namespace. Anywhere else, a tenant could have made that.
class KueueWatch {
 public:
  /// `on_change` is called once both are known, and whenever `sign` changes. The client must outlive this.
  KueueWatch(Client& client, std::string own_namespace, std::function<void()> on_change);

  /// What shows that it is, with the remedy. Empty if nothing does, and absent until that is known.
  [[nodiscard]] const std::optional<std::string>& sign() const { return sign_; }

 private:
  void watch(control::Watch watch, void (KueueWatch::*see)(const control::Change&));
  void see_webhooks(const control::Change& change);
  void see_lease(const control::Change& change);
  void judge();

  Client& client_;
  std::string own_namespace_;
  std::function<void()> on_change_;
  std::vector<std::unique_ptr<Watcher>> watchers_;
  std::map<const api::Kind*, bool> is_listed_;
  /// Until when each counts, by `uptime`.
  std::map<api::ObjectKey, Duration> signs_;
  std::optional<std::string> sign_;
  system::Timer timer_;
};

}  // namespace berth::kube
