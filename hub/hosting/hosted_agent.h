#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/kube/config.h"
#include "common/net/websocket.h"
#include "common/runtime/pod_reader.h"
#include "common/system/backoff.h"
#include "common/system/mandate.h"
#include "hub/federation/hub.h"

namespace berth::hub {

/// The running hub, as the agents that it hosts see it. All of it must outlive them.
struct Host {
  system::EventLoop& loop;
  const system::Mandate& mandate;
  Hub& hub;
  /// Has the hub stepped.
  std::function<void()> wake;
  /// Takes the hub's end of a hosted agent's link.
  std::function<void(const std::string& cluster, std::shared_ptr<net::Channel>)> accept;
};

/// Keeps an envoy linked to the hub for as long as its cluster's API server answers. After any trouble it begins anew,
/// so that each hello follows from fresh lists.
class HostedAgent {
 public:
  /// `local_queue` is set if the cluster is the manager.
  HostedAgent(const Host& host, std::string cluster, kube::Config config, std::string local_queue);
  ~HostedAgent();

  /// As `PodReader::read_logs`, for the job with the query's UID. The logs break off with the link.
  [[nodiscard]] system::Subscription read_logs(runtime::LogQuery query, runtime::LogSink sink);

 private:
  class Connection;

  void connect();
  void give_up(const std::string& why);

  const Host& host_;
  std::string cluster_;
  kube::Config config_;
  std::string local_queue_;
  std::unique_ptr<Connection> connection_;
  std::string trouble_;
  system::Backoff backoff_{std::chrono::milliseconds(500), std::chrono::seconds(10)};
  system::Timer timer_;
};

}  // namespace berth::hub
