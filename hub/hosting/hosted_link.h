#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/kube/config.h"
#include "common/net/websocket.h"
#include "common/runtime/pod_reader.h"
#include "common/system/backoff.h"
#include "common/system/leader_lease.h"
#include "hub/federation/hub.h"

namespace berth::hub {

/// The running hub, as the agents that it hosts see it. All of it must outlive them.
struct Host {
  system::EventLoop& loop;
  const system::LeaderLease& leader_lease;
  Hub& hub;
  /// Has the hub stepped.
  std::function<void()> wake;
  /// Takes the hub's end of a hosted agent's link.
  std::function<void(const ClusterName& cluster, std::shared_ptr<net::Channel>)> accept;
};

/// Keeps a hosted agent linked to the hub for as long as its cluster's API server answers. After any trouble it begins
/// anew, so that each hello follows from fresh lists.
class HostedLink {
 public:
  /// `local_queue` is set if the cluster is the manager.
  HostedLink(const Host& host, ClusterName cluster, kube::Config config, std::string local_queue);
  ~HostedLink();

  /// As `PodReader::read_logs`, for the job with the query's UID. The logs break off with the link.
  [[nodiscard]] system::Subscription read_logs(runtime::LogQuery query, runtime::LogSink sink);
  /// As `PodStreams::serve`, for the job with that UID. The stream breaks off with the link.
  void serve_stream(const std::shared_ptr<net::Channel>& caller, protocol::Reach reach, system::Subscription token);

 private:
  class Connection;

  void connect();
  void give_up(const std::string& why);

  const Host& host_;
  ClusterName cluster_;
  kube::Config config_;
  std::string local_queue_;
  std::unique_ptr<Connection> connection_;
  std::string trouble_;
  system::Backoff backoff_{std::chrono::milliseconds(500), std::chrono::seconds(10)};
  system::Timer timer_;
};

}  // namespace berth::hub
