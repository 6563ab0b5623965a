#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/api/queues.h"
#include "common/control/catalog/catalog.h"
#include "common/copies/uplink.h"
#include "hub/hosted_agent/remote_job.h"

namespace berth::agent {

/// What a worker's ClusterQueues and LocalQueues show of their room, for a hosted agent, which has no engine to ask.
class RemoteQueues {
 public:
  explicit RemoteQueues(const HostedAgentSettings& settings) : settings_(settings) {}

  /// `object` is null for one that is gone. True if offers may now fare otherwise.
  bool notice(const api::ObjectKey& key, const Json* object);
  /// Tells the hub what has changed since the last call.
  void report(Uplink& uplink);

  /// Why that can never be admitted from the LocalQueue, as far as the queues' own figures tell.
  [[nodiscard]] std::optional<std::string> objection(const control::LocalQueueName& queue,
                                                     const std::vector<api::PodSet>& pod_sets) const;

 private:
  [[nodiscard]] protocol::Capacity capacity_of(const std::string& name) const;

  const HostedAgentSettings& settings_;
  std::map<control::LocalQueueName, std::string> routes_;
  std::map<std::string, api::ClusterQueue> queues_;
  std::set<control::LocalQueueName> unreported_routes_;
  std::set<std::string> unreported_queues_;
};

}  // namespace berth::agent
