#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/kube/watcher.h"

namespace berth::kube {

struct ApiServiceSettings {
  /// Such as `v1.api.berth.dev`.
  std::vector<std::string> names;
  /// The Service that they lead to.
  std::string namespace_;
  std::string service;
  int port = 0;
  /// The ValidatingWebhookConfiguration that owns them, so that they go when the chart is uninstalled.
  std::string owner;
  /// For how long one may be unavailable. A restart of the program takes less.
  Duration patience = std::chrono::seconds(30);
  WatchOptions watch;
};

/// Keeps a program's APIServices registered only while they answer. Kubernetes finishes deleting no namespace while
/// any APIService is unavailable, so one that stays unavailable is deleted.
///
/// Needs `list`, `watch` and `delete` on them, and to register them `create` and `patch` too, all of which may be
/// limited by `resourceNames`. One that leads to another Service is left alone for as long as it is available.
class ApiServices {
 public:
  ApiServices(Client& client, ApiServiceSettings settings);
  ~ApiServices();

  /// From now on it registers them too, trusting these certificates. One that had to be deleted is registered again
  /// after a pause that grows.
  void register_with(const std::string& pem);
  /// Registers no more, and deletes those that lead to the Service. `done` is called whether or not that worked.
  void withdraw(system::Task done);

 private:
  class Registration;

  void review_all();

  Client& client_;
  ApiServiceSettings settings_;
  /// In base64. Nothing is registered while this or the owner's UID is empty.
  std::string bundle_;
  std::string owner_uid_;
  std::optional<Watcher> owner_watcher_;
  std::vector<std::unique_ptr<Registration>> registrations_;
};

}  // namespace berth::kube
