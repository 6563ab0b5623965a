#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "hub/hosting/credentials.h"
#include "hub/hosting/hosted_link.h"

namespace berth::hub {

/// Runs an agent inside the hub for each MultiKueueCluster that has none of its own, and follows changes to its
/// credentials.
class HostedLinks {
 public:
  /// `own_cluster` is how the hub reaches the manager; absent for an embedded hub. The home must outlive this.
  HostedLinks(Host host, control::Home& home, std::string credentials_namespace,
              std::optional<kube::Config> own_cluster);

  /// Null if the cluster has none at the moment. Lasts until the loop's next turn.
  [[nodiscard]] HostedLink* find(const ClusterName& cluster);

 private:
  struct Hosted {
    /// What the agent was made from, or else why there is none.
    std::string source;
    std::unique_ptr<HostedLink> agent;
  };

  void look();
  /// `served` has the clusters so far, by their API servers.
  void follow(const api::MultiKueueCluster& object, std::map<std::string, std::string>& served);

  Host host_;
  WorkerCredentials credentials_;
  std::optional<kube::Config> own_cluster_;
  std::map<ClusterName, Hosted> hosted_;
  system::Timer timer_;
};

}  // namespace berth::hub
