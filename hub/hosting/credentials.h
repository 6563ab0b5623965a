#pragma once

#include <expected>
#include <map>
#include <string>

#include "common/api/configuration.h"
#include "common/api/multikueue.h"
#include "common/control/model/workload_entry.h"
#include "common/kube/config.h"
#include "common/objects/home.h"
#include "common/system/event_loop.h"

namespace berth::hub {

/// How to reach a worker's API server.
struct WorkerAccess {
  kube::Config config;
  /// Changes whenever the config does.
  std::string source;
};

/// Finds the credentials of clusters that have a kubeconfig or a ClusterProfile. Secrets and profiles are watched from
/// the first cluster that names one.
class WorkerCredentials {
 public:
  /// Both are looked for in `namespace_`. The home and the configuration must outlive this.
  WorkerCredentials(control::Home& home, const api::Configuration& configuration, std::string namespace_)
      : home_(home), configuration_(configuration), namespace_(std::move(namespace_)) {}

  /// A failure has the reason and the message for the cluster's Active condition, and never quotes a credential.
  [[nodiscard]] std::expected<WorkerAccess, Reason> find(const api::ClusterSource& source);

 private:
  struct Shelf {
    bool is_listed = false;
    /// By name: a Secret's kubeconfig in base64, or a profile's status.
    std::map<std::string, std::string> texts;
  };

  [[nodiscard]] const Shelf& shelf_of(const api::Kind& kind);
  [[nodiscard]] Result<std::string> read_path(const std::string& path) const;
  [[nodiscard]] std::expected<WorkerAccess, Reason> from_kubeconfig(const api::KubeConfig& reference);
  [[nodiscard]] std::expected<WorkerAccess, Reason> from_profile(const std::string& name);

  control::Home& home_;
  const api::Configuration& configuration_;
  std::string namespace_;
  std::map<const api::Kind*, Shelf> shelves_;
  system::Lifetime lifetime_;
};

}  // namespace berth::hub
