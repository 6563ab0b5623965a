#pragma once

#include <memory>
#include <string>

#include "common/api/configuration.h"
#include "common/control/webhooks/review.h"
#include "common/net/http_server.h"
#include "common/objects/home.h"
#include "hub/delivery/secrets.h"
#include "hub/rest/fleet_api.h"
#include "hub/server/history_limits.h"
#include "storage/queue_store.h"

namespace berth::hub {

/// The hub's state machine at work: fed by the home, the database, the clock and the agents' websockets.
class Machine {
 public:
  Machine(system::EventLoop& loop, const api::Configuration& configuration, const system::LeaderLease& leader_lease,
          storage::Committer& committer, HistoryLimits history_limits);
  ~Machine();

  /// Follows the home, for the sake of admission reviews. It must outlive the machine, and so must `pods`, which is
  /// null for a home without any.
  void watch(control::Home& home, runtime::PodReader* pods);
  /// Must come before `lead`. `dashboard_url` is for the links in notifications, and may be empty.
  void notify_with(notifications::SecretReader read_secret, std::string dashboard_url);
  /// Begins to decide, with the stored queue. The committer must have its database by now.
  void lead(const std::vector<storage::QueueRow>& rows, const std::map<std::string, std::string>& values);
  /// While the leader lease has lapsed there are no links, so that agents can find another replica.
  void drop_links();
  /// Takes a request at `protocol::agent_path`.
  void accept_agent(net::Exchange& exchange);
  /// Takes the link of an agent that the hub hosts.
  void accept_hosted(const std::string& cluster, const std::shared_ptr<net::Channel>& channel);
  /// Tells the agents that the hub is going away, and takes no more.
  void close_links();

  /// The first lists are in.
  [[nodiscard]] bool has_begun() const;
  [[nodiscard]] const control::ClusterModel& model() const;
  [[nodiscard]] rest::Fleet fleet();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace berth::hub
